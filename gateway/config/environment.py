"""What a policy is read in: a client's variables and folder, and the user's own folders.

`service/process.py` makes an `Environment` from the running process. The packages below it are handed one.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from holdgate.system import IS_WINDOWS, user
from holdgate.system.paths.disk import DISK, Disk

VARIABLE = re.compile(r"\$\{env:(\w+)(?::-((?:\$\{secret:[^}]*\}|[^}])*))?\}")


@dataclass(frozen=True)
class Environment:
    variables: Mapping[str, str] = field(repr=False)
    launch_folder: str  # empty where there is none, so that `$workspace` stands for nothing
    state_folder: Path
    default_state_folder: Path  # protected even when another one is in use
    config_folder: Path
    managed_file: Path | None = None  # a managed policy that is being tried out
    pid: int = 0  # of the process that the client started
    disk: Disk = DISK  # on which its paths are looked up

    def in_folder(self, folder: str) -> Self:
        return replace(self, launch_folder=folder)

    def fill(self, text: str) -> str:
        """Replace `${env:NAME}` and `${env:NAME:-default}`. Only the policy may name a secret, so no variable can."""

        def value_of(found: re.Match[str]) -> str:
            value = self.variables.get(found[1].upper() if IS_WINDOWS else found[1], "")
            return value if value and "${secret:" not in value else found[2] or ""

        return VARIABLE.sub(value_of, text)


def expand(path: str, base: str | Path) -> str:
    """A path as written in a policy: `~` expands, and a relative path starts at `base`."""
    return DISK.full(path, str(base))


@cache
def current_person() -> str:
    """The account's name, from the system and never from an environment variable."""
    return user.name()
