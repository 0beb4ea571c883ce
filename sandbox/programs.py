"""Finding a server's program and the files that it needs, as if from the user's shell.

Desktop clients start the gateway with little more than HOME and a short PATH.
"""

import glob
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.paths import is_under, links_on_the_way, parents
from holdgate.system import commands
from holdgate.system.folders import root

_INTERPRETER = re.compile(r"(python|pypy|node|nodejs|bun|deno|ruby|perl|php|java|sh|bash|dash|zsh)[\d.]*(\.exe)?")
_INLINE_OR_MODULE = {"-c", "-e", "-m", "--eval"}
_TAKES_A_FILE = {"-r", "--require", "--import", "--loader", "--env-file"}


@dataclass(frozen=True)
class Program:
    argv: tuple[str, ...]
    code: tuple[str, ...]  # what it must be able to read
    path: tuple[str, ...]  # folders for its PATH


@cache
def search_path() -> tuple[str, ...]:
    return folders_searched(os.get_exec_path())


def folders_searched(path: Sequence[str]) -> tuple[str, ...]:
    """By a process that has these folders on its PATH."""
    nvm = sorted(glob.glob(os.path.expanduser("~/.nvm/versions/node/v*/bin")), key=_version, reverse=True)
    usual = map(os.path.expanduser, commands.USUAL_FOLDERS)
    folders = (*path, *usual, *nvm, os.path.dirname(sys.executable))
    return tuple(dict.fromkeys(folder for folder in folders if os.path.isabs(folder)))


def which(name: str, first: Sequence[str] = ()) -> str | None:
    """`first`, here and below, is the folders to search before the usual ones."""
    return commands.which(name, (*first, *search_path()))


def find(name: str, first: Sequence[str] = ()) -> str:
    """The program's absolute path, past any version manager's shim, which could not run in a sandbox."""
    found = which(name, first)
    if found is None and os.path.isfile(name):
        raise SandboxError(f"{name} is not executable. Run `chmod +x` on it, or name its interpreter first.")
    if found is None:
        raise SandboxError(f'There is no program "{name}". Install it, or give its full path in `command`.')
    folder = os.path.dirname(found)
    return _behind_shim(found, os.path.dirname(folder)) if _holds_shims(folder) else found


def executables(name: str, first: Sequence[str] = ()) -> list[str]:
    """A program, and its interpreter if it is a script."""
    program = find(name, first)
    return [program, *_interpreter_of(program, first)]


def locate(command: list[str], first: Sequence[str] = ()) -> Program:
    found = executables(command[0], first)
    code = [path for executable in found for path in needs(executable)]
    if script := script_of(command):
        code += needs(script)
    return Program((found[0], *command[1:]), tuple(code), tuple(map(os.path.dirname, found)))


def ask(argv: list[str], path: tuple[str, ...] = ()) -> str:
    """Put a question to one of the user's own tools, away from any project's settings."""
    env = os.environ | {"PATH": os.pathsep.join((*path, *os.get_exec_path()))}
    try:
        answer = commands.output_of(argv, env, root(), 60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"`{' '.join(argv)}` did not run: {error}") from None
    if answer.returncode:
        raise SandboxError(f"`{' '.join(argv)}` failed.", os.fsdecode(answer.stderr))
    return os.fsdecode(answer.stdout).strip()


def anchored(command: list[str], base: str) -> list[str]:
    """A command whose program and script are found from `base`, wherever it is run."""
    program = os.path.normpath(os.path.join(base, command[0])) if os.path.dirname(command[0]) else command[0]
    command = [program, *command[1:]]
    if position := _script_position(command, base):
        command[position] = os.path.normpath(os.path.join(base, command[position]))
    return command


def _script_position(command: list[str], base: str = "/") -> int | None:
    """Where the script is in an interpreter's command: the first argument that names a file, or a Node package."""
    if _INTERPRETER.fullmatch(os.path.basename(command[0])):
        for position, argument in enumerate(command[1:], 1):
            if argument in _INLINE_OR_MODULE:
                break
            if command[position - 1] in _TAKES_A_FILE:
                continue
            if os.path.isfile(path := os.path.join(base, argument)):
                return position
            if os.path.basename(command[0]) == "node" and argument and os.path.isfile(f"{path}/package.json"):
                return position
    return None


def script_of(command: list[str]) -> str | None:
    position = _script_position(command)
    return command[position] if position else None


def needs(file: str) -> Iterator[str]:
    """A program or script, with the installation that it belongs to."""
    yield file
    real = os.path.realpath(file)
    for step in dict.fromkeys((file, *links_on_the_way(file), real)):
        prefix = os.path.dirname(os.path.dirname(step))
        if os.path.dirname(step) == f"{prefix}/bin" and os.path.isfile(f"{prefix}/pyvenv.cfg"):
            yield from _parts_of(prefix, "pyvenv.cfg")
            if (python := os.path.join(prefix, "bin", "python")) != file and step == real:
                is_interpreter = _INTERPRETER.fullmatch(os.path.basename(os.path.realpath(python)))
                yield from needs(python) if os.path.islink(python) and is_interpreter else ()
    if modules := [folder for folder in parents(real) if os.path.basename(folder) == "node_modules"]:
        yield modules[-1]
    if _INTERPRETER.fullmatch(os.path.basename(real)) and os.path.basename(os.path.dirname(real)) == "bin":
        yield from _parts_of(os.path.dirname(os.path.dirname(real)))


def _parts_of(prefix: str, *more: str) -> list[str]:
    """An installation's folders, except links that lead out of it, which a server could have planted."""
    parts = (os.path.join(prefix, name) for name in (*more, "bin", "lib", "lib64"))
    return [part for part in parts if is_under(os.path.realpath(part), os.path.realpath(prefix))]


def interpreter_name(program: str) -> list[str]:
    """What a script's first line asks for, if anything."""
    try:
        with open(program, "rb") as file:
            first_line = file.readline(512)
    except OSError as error:
        raise SandboxError(f"{program} cannot be read: {error.strerror}.") from None
    words = os.fsdecode(first_line[2:]).split() if first_line.startswith(b"#!") else []
    if words and os.path.basename(words[0]) == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return words[:1]


def _interpreter_of(program: str, first: Sequence[str]) -> list[str]:
    if (words := interpreter_name(program)) and not which(words[0], first):
        raise SandboxError(f'{program} needs the interpreter "{words[0]}", which is not installed.')
    return [find(words[0], first)] if words else []


def _holds_shims(folder: str) -> bool:
    """The manager is run outside any sandbox, so it has to be the user's own: on their PATH, or in `~/.NAME`."""
    is_in_home = re.fullmatch(re.escape(os.path.expanduser("~/.")) + r"\w+/shims", folder)
    return os.path.basename(folder) == "shims" and bool(is_in_home or folder in search_path())


def _behind_shim(shim: str, root: str) -> str:
    name = os.path.basename(root).lstrip(".")
    manager = which(os.path.join(root, "bin", name)) or which(name)
    if manager is None:
        return shim
    try:
        command = [manager, "which", os.path.basename(shim)]
        answer = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"{name} did not say what {shim} stands for: {error}") from None
    if answer.returncode:
        raise SandboxError(f"{name} has no version of {shim} selected.", os.fsdecode(answer.stderr))
    return os.fsdecode(answer.stdout).strip()


def _version(path: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path)]
