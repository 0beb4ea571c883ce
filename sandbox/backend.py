"""Choosing how to confine a process."""

from pathlib import Path
from typing import Protocol

from holdgate.sandbox import enforcement
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import Launch
from holdgate.sandbox.process import Process
from holdgate.sandbox.settings import BackendName


class Backend(Protocol):
    name: str

    async def start(self, launch: Launch) -> Process:
        """Start a confined process, which owns the launch's egress from then on. Raises `SandboxError`."""

    def diagnose(self, stderr: str) -> str | None:
        """If a process ended because its sandbox could not be built: that, and how to fix it."""

    def caution(self) -> str | None:
        """What `doctor` should say of this back end as it is installed here, if anything."""


def choose(name: BackendName | None, state: Path) -> Backend:
    """Raises `SandboxError` if this system has no such back end."""
    if not (declared := enforcement.declared(name)):
        raise SandboxError(enforcement.why_missing(name))
    if declared.backend == "bubblewrap":
        from holdgate.sandbox.bubblewrap import Bubblewrap

        return Bubblewrap()
    from holdgate.sandbox.runtime import SandboxRuntime

    return SandboxRuntime(state, declared)
