"""The files that carry Holdgate's own authority. No server may change them, whatever it is granted."""

import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from holdgate.config.environment import Environment
from holdgate.credentials import unlocked
from holdgate.sandbox import programs, protected
from holdgate.sandbox.protected import Protected

_PACKAGES = ("holdgate", "holdgate.adapters", "holdgate.credentials", "holdgate.sandbox", "holdgate.system")
_OWN_CODE = "Holdgate's own code"
_SERVER_CODE = "the code of a server, or of a secret's command"
_SEARCHED = "a folder in which programs are looked up"


def authority(
    environment: Environment,
    policy_files: Iterable[Path],
    commands: Iterable[list[str]],
    code: Iterable[str],
    secret_files: Iterable[str],
) -> list[Protected]:
    state = (environment.state_folder, environment.default_state_folder)
    return [
        *(Protected(str(folder), "Holdgate's state folder", hidden=True) for folder in state),
        *(Protected(str(file), "Holdgate's policy or one of its profiles") for file in policy_files),
        Protected(str(environment.config_folder), "Holdgate's configuration folder", yields=True),
        *(Protected(file, "a secret's file", hidden=True) for file in secret_files),
        *([Protected(str(unlocked.FOLDER), "where an unlocked vault's key is kept", True)] if unlocked.FOLDER else []),
        *_own_code(),
        *(each for command in commands for each in _server_code(command)),
        *(Protected(path, _SERVER_CODE, yields=True) for path in code),
        *(Protected(folder, _SEARCHED, yields=True) for folder in programs.search_path()),
        *protected.in_home(environment.disk),
    ]


def own_packages() -> Iterator[Protected]:
    for name in _PACKAGES:
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            for file in (spec.origin, os.path.realpath(spec.origin)):  # they differ in an editable install
                yield Protected(os.path.dirname(file), _OWN_CODE)


def _own_code() -> Iterator[Protected]:
    yield from own_packages()
    for name in ("purelib", "platlib", "stdlib"):
        yield Protected(sysconfig.get_path(name), _OWN_CODE)
    for path in programs.needs(sys.executable):
        yield Protected(path, _OWN_CODE)


def _file_of(program: str) -> str | None:
    return program if os.path.isabs(program) and os.path.isfile(program) else programs.which(program)


def _server_code(command: list[str]) -> Iterator[Protected]:
    for file in filter(None, (_file_of(command[0]), programs.script_of(command))):
        yield from (Protected(path, _SERVER_CODE) for path in programs.needs(file))
        yield Protected(os.path.dirname(os.path.realpath(file)), _SERVER_CODE, yields=True)  # what it may import
