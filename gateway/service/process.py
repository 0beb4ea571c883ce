"""Reading this process's own environment. The packages below `service` never do, and are handed an `Environment`."""

import os
from contextlib import suppress
from pathlib import Path

from holdgate.config.environment import Environment
from holdgate.service.front import address
from holdgate.system import folders


def process_environment() -> Environment:
    managed = os.environ.get("HOLDGATE_MANAGED")
    return Environment(
        variables=dict(os.environ),
        launch_folder=launch_folder(),
        state_folder=state_folder(),
        default_state_folder=Path(folders.state()),
        config_folder=Path(folders.config()),
        managed_file=_absolute(managed) if managed else None,
        pid=os.getpid(),
    )


def policy_file(given: str | None = None) -> Path:
    return Path(address.policy_file(given))


def state_folder() -> Path:
    return Path(address.state_folder())


def launch_folder() -> str:
    with suppress(FileNotFoundError):
        return os.getcwd()
    return ""


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))
