"""Entries whose client runs on Windows while Holdgate runs in WSL: the same server on Linux, started by `wsl.exe`."""

import re
import shutil
from collections.abc import Iterable
from urllib.parse import quote, unquote

from holdgate.adapters.clients.errors import Unsupported
from holdgate.adapters.clients.windows import FOLDER_VARIABLES
from holdgate.system import user, wsl
from holdgate.system.paths import WINDOWS
from holdgate.system.program_names import program_name

# These run the same package or script on either system. Python does not: its libraries are installed for Windows.
_ON_BOTH = ("npx", "npm", "pnpm", "pnpx", "bunx", "uvx", "node")
_OF_WINDOWS = {*FOLDER_VARIABLES, "PATH", "PATHEXT", "COMSPEC", "HOME", "WSLENV"}
_NATIVELY = "To protect it without a sandbox, run `holdgate init` on Windows itself."

_DRIVE_PATH = r"(?:[A-Za-z]:(?:\\|/(?!/))|\\\\\w)"
_WHOLE_PATH = re.compile(rf"(--[\w-]+=|sqlite3?:///)?({_DRIVE_PATH}.*)")
_PATH_INSIDE = re.compile(rf"(?<![\w\\]){_DRIVE_PATH}")
_FILE_URL = re.compile(r"file://(/[A-Za-z](?::|%3A)/.*)", re.IGNORECASE)
_FROM_A_FOLDER = re.compile(r"(?:--[\w-]+=)?(?:\.\.?|\$\{workspaceFolder\})\\")
_HOME = re.compile(rf"\A~(?=[\\/]|\Z)|\$\{{(?:userHome|(?:env:)?({'|'.join(map(re.escape, FOLDER_VARIABLES))}))\}}")
_LOOPBACK = re.compile(r"(?<![\w.-])(?:localhost|127\.0\.0\.1|\[::1\])(?![\w.-])", re.IGNORECASE)
_SHELL_SYNTAX = re.compile(r"""[\s$&|;<>*?'"`\\()]""")


def inside_wsl(words: list[str]) -> list[str] | None:
    """The Linux command of an entry that starts `wsl.exe` already. None for any other entry."""
    if not words or program_name(words[0]).lower() != "wsl":
        return None
    rest = words[1:]
    if rest[:1] in (["-d"], ["--distribution"]) and rest[1:]:
        if rest[1].lower() != wsl.distribution().lower():
            raise Unsupported(f"It runs in another distribution. Run `holdgate init` in {rest[1]}.")
        rest = rest[2:]
    has_shell = rest[:1] not in (["-e"], ["--exec"])
    rest = rest[rest[:1] in (["-e"], ["--exec"], ["--"]) :]
    if not rest or rest[0].startswith(("-", "~")) or (has_shell and any(map(_SHELL_SYNTAX.search, rest))):
        raise Unsupported("Holdgate cannot follow its wsl.exe command. Write it as `wsl.exe --exec PROGRAM ARGUMENTS`.")
    return rest


def linux_command(words: list[str]) -> list[str]:
    """Raises `Unsupported` if the server needs Windows."""
    if (name := program_name(words[0])) not in _ON_BOTH:
        raise Unsupported(f"Its program, {name}, is installed for Windows and cannot run in WSL. {_NATIVELY}")
    found = shutil.which(name)
    if not found or wsl.is_on_a_drive(found):
        raise Unsupported(f"WSL has no {name} of its own. Install it there, and run this again.")
    return [name, *map(linux_text, words[1:])]


def linux_variables(env: dict[str, str]) -> dict[str, str]:
    """Those that describe Windows itself are left out."""
    return {name: linux_text(value) for name, value in env.items() if name.upper() not in _OF_WINDOWS}


def linux_text(text: str) -> str:
    """An argument or a value, with its paths as WSL spells them. Raises `Unsupported` rather than miss one."""
    folders = wsl.windows_variables()
    text = _HOME.sub(lambda found: folders.get(found[1] or "USERPROFILE", found[0]), text)
    if url := _FILE_URL.fullmatch(text):
        return f"file://{quote(_linux_path(WINDOWS.from_url(unquote(url[1]))))}"
    if _FROM_A_FOLDER.match(text):
        return WINDOWS.slashed(text)
    if found := _WHOLE_PATH.fullmatch(text):
        parts = re.split(rf"([,;]) ?(?={_DRIVE_PATH})", found[2])  # Linux has `:` between the paths of a list
        separators = {",": ",", ";": ":"}
        return (found[1] or "") + "".join(separators.get(part) or _linux_path(part) for part in parts)
    if _PATH_INSIDE.search(text):
        raise Unsupported(f"It has a Windows path inside a longer text, which cannot be translated. {_NATIVELY}")
    return text


def refuse_loopback(texts: Iterable[str]) -> None:
    if any(map(_LOOPBACK.search, texts)):
        raise Unsupported(f"It names localhost, which in WSL2 is usually not the Windows machine. {_NATIVELY}")


def starting(
    command: list[str], env: dict[str, str], inherited: list[str], folder: str
) -> tuple[list[str], dict[str, str]]:
    """The Windows command and variables that run `command` here. `wsl.exe` passes on only what WSLENV lists.

    There, `/p` has a variable's path translated.
    """
    options = ["--distribution", wsl.distribution(), "--user", user.name(), *(["--cd", folder] if folder else [])]
    paths = {name for name, value in wsl.windows_variables().items() if re.match(_DRIVE_PATH, value)}
    names = ":".join(name + "/p" * (name.upper() in paths) for name in dict.fromkeys([*env, *inherited]))
    return ["wsl.exe", *options, "--exec", *command], env | ({"WSLENV": names} if names else {})


def _linux_path(path: str) -> str:
    try:
        return wsl.linux_path(path)
    except OSError:
        raise Unsupported(f"It names a drive or a network share that WSL has not mounted. {_NATIVELY}") from None
