"""What to start, in terms that every back end understands."""

import os
import pwd
from contextlib import suppress
from dataclasses import dataclass, field

from holdgate.sandbox.programs import Program
from holdgate.sandbox.view import View


@dataclass(frozen=True)
class Launch:
    program: Program
    view: View
    cwd: str = "/"
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # made up for the sandbox, by path
    host_network: bool = False


def home() -> str:
    """Inside a sandbox this is an empty folder at the same path, so that `~` means the same on both sides."""
    return os.path.expanduser("~")


def user_name() -> str:
    with suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return "user"


def clean_environment(path: tuple[str, ...]) -> dict[str, str]:
    """All that a server gets, besides its own `env`."""
    return {
        "HOME": home(),
        "USER": user_name(),
        "LOGNAME": user_name(),
        "LANG": "C.UTF-8",
        "PATH": os.pathsep.join(dict.fromkeys((*path, "/usr/local/bin", "/usr/bin", "/bin"))),
    }
