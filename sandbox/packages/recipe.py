"""What a package manager has to run in order to install something."""

import os
import subprocess
from dataclasses import dataclass, field

from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.programs import Program


@dataclass(frozen=True)
class Recipe:
    steps: list[Program]
    runtime: str  # the interpreter that will run the package
    registries: list[str]  # the addresses that the steps need
    env: dict[str, str] = field(default_factory=dict)


def ask(argv: list[str], path: tuple[str, ...] = ()) -> str:
    """Put a question to one of the user's own tools, away from any project's settings."""
    env = os.environ | {"PATH": os.pathsep.join((*path, *os.get_exec_path()))}
    try:
        answer = subprocess.run(argv, cwd="/", env=env, input="", capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SandboxError(f"`{' '.join(argv)}` did not run: {error}") from None
    if answer.returncode:
        raise SandboxError(f"`{' '.join(argv)}` failed.", answer.stderr)
    return answer.stdout.strip()
