"""Finding a program, and starting it so that each argument arrives as the text that it is.

That takes work only on Windows. There `npx` is a batch file, `npx.cmd`, and cmd.exe reads the arguments of a batch file
as a script: `a&b` would run `b`, and `%TEMP%` would be replaced.
"""

import errno
import ntpath
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

from holdgate.system import IS_WINDOWS, folders, user
from holdgate.system.paths.disk import DISK

_BATCH = (".bat", ".cmd")
_RUNNABLE = (".com", ".exe", *_BATCH)
_OPERATOR = re.compile(r"&&?|\|\|?|\d?[<>]{1,2}(&\d)?")
_BUILT_IN = ("call", "cd", "chdir", "echo", "for", "if", "pushd", "set", "start", "type")  # to cmd.exe: no programs
_PROGRAM_ALONE = re.compile(r"[A-Z]:[^:]+\.(?:exe|cmd|bat)", re.IGNORECASE)
_WORD = re.compile(r'(?:"[^"]*"|[^\s"])+')
_PLAIN = re.compile(r"[\w#$*+\-./:?@\\]*[\w#$*+\-./:?@]")
_PERCENT = "HOLDGATE_PERCENT"  # cmd.exe has no escape for `%`, but does not look again at a variable's value
_WINDOWS_VARIABLES = (
    *("APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE"),
    *("PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "WINDIR"),
)

# A desktop client has no console, so Windows would open one on the screen for each program that the gateway starts.
NO_WINDOW = 0x08000000 if IS_WINDOWS else 0

# Where programs usually are. A desktop client may start the gateway with a PATH that lacks them.
USUAL_FOLDERS = (
    ("~\\.local\\bin", "~\\.cargo\\bin", "~\\AppData\\Roaming\\npm", "~\\scoop\\shims")
    if IS_WINDOWS
    else (
        *("/usr/local/bin", "/usr/bin", "/bin", "/opt/homebrew/bin", "~/.local/bin", "~/.cargo/bin"),
        *("~/.pyenv/shims", "~/.asdf/shims", "~/.local/share/mise/shims"),
    )
)


def which(name: str, path: Sequence[str]) -> str | None:
    """Never in the current folder, where Windows would look first, and which may be a stranger's project."""
    if not IS_WINDOWS:
        return shutil.which(name, path=os.pathsep.join(path))
    names = [name] if name.lower().endswith(_RUNNABLE) else [name + suffix for suffix in _RUNNABLE]
    places = [""] if os.path.dirname(name) else filter(os.path.isabs, path)
    return next(filter(os.path.isfile, (os.path.join(place, each) for place in places for each in names)), None)


def is_executable(path: str) -> bool:
    """Windows has no such permission. There it goes by the name or by a first line with `#!`, as it does for Git."""
    if not IS_WINDOWS:
        return os.access(path, os.X_OK)
    if not DISK.is_file(path):
        return False
    with suppress(OSError), open(path, "rb") as file:
        return path.lower().endswith(_RUNNABLE) or file.read(2) == b"#!"
    return True


def without_cmd(command: Sequence[str]) -> list[str]:
    """`cmd /c npx -y a` and `cmd /c "npx -y a"` are ways to write `npx -y a`. A real script is left as it is."""
    if command and ntpath.basename(command[0]).lower() in ("cmd", "cmd.exe"):
        words = list(command[1:])
        while words and words[0].lower() in ("/d", "/s", "/q"):
            del words[0]
        if len(words) > 1 and words.pop(0).lower() == "/c":
            if len(words) == 1 and not _PROGRAM_ALONE.fullmatch(words[0]):
                has_syntax = re.search("[&|<>^]", re.sub('"[^"]*"', "", words[0]))
                words = [] if has_syntax else words_of(words[0])
            if words and words[0].lower() not in _BUILT_IN and not any(map(_OPERATOR.fullmatch, words)):
                return words
    return list(command)


def as_started(command: Sequence[str]) -> list[str]:
    """Ask before any variable is filled in, so that no value can make a script of it. WSL needs its `cmd.exe /c`."""
    return without_cmd(command) if IS_WINDOWS else list(command)


def words_of(line: str) -> list[str]:
    """Of a Windows command line, where a backslash is no escape. Empty if a quote is not closed."""
    return [] if line.count('"') % 2 else [word.replace('"', "") for word in _WORD.findall(line)]


def prepared(argv: Sequence[str], env: Mapping[str, str]) -> tuple[str | list[str], dict[str, str]]:
    """The command and the variables to give `subprocess`. Raises `OSError`."""
    if sys.platform != "win32":
        return list(argv), dict(env)
    from holdgate.system import win32

    env = {name.upper(): value for name, value in env.items()}  # `Path` is `PATH`
    if not (program := which(argv[0], env.get("PATH", "").split(os.pathsep))):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), argv[0])
    if not program.lower().endswith(_BATCH):
        return [program, *argv[1:]], env
    line = batch_line([os.path.abspath(program), *argv[1:]])
    return f'"{win32.system_folder()}\\cmd.exe" /d /e:on /v:off /s /c "{line}"', env | {_PERCENT: "%"}


def batch_line(argv: Sequence[str]) -> str:
    """Between quotes, cmd.exe takes all but `%` as text. A quote is doubled, so that the quoting never ends early."""
    words = []
    for word in argv:
        if re.search(r"[\r\n\0]", word):
            raise OSError(errno.EINVAL, "A batch file cannot be given an argument with a line break", argv[0])
        quoted = re.sub(r'\\+(?=("|\Z)?)', lambda run: run[0] * (1 if run[1] is None else 2), word)
        quoted = quoted.replace('"', '""').replace("%", f"%{_PERCENT}%")
        words.append(word if _PLAIN.fullmatch(word) else f'"{quoted}"')
    return " ".join(words)


def basic_variables(path: Sequence[str]) -> dict[str, str]:
    """What any program expects to find in its environment, with these folders first on its PATH."""
    if IS_WINDOWS:
        found = {name: os.environ[name] for name in _WINDOWS_VARIABLES if name in os.environ}
        found |= {"USERPROFILE": folders.home(), "USERNAME": user.name()}
        found["NoDefaultCurrentDirectoryInExePath"] = "1"  # or `node` in a batch file could be a project's node.cmd
    else:
        found = {"HOME": folders.home(), "USER": user.login(), "LOGNAME": user.login(), "LANG": "C.UTF-8"}
        path = (*path, "/usr/local/bin", "/usr/bin", "/bin")
    return found | {"PATH": os.pathsep.join(dict.fromkeys(path))}


def output_of(
    argv: Sequence[str], env: Mapping[str, str], cwd: str, seconds: float
) -> "subprocess.CompletedProcess[bytes]":
    """Run a helper to its end, with no input and no window."""
    command, env = prepared(argv, env)
    return subprocess.run(
        command, cwd=cwd, env=env, input=b"", capture_output=True, timeout=seconds, creationflags=NO_WINDOW
    )
