"""Choosing how to confine a process."""

import sys
from pathlib import Path
from typing import Protocol

from holdgate.sandbox.bubblewrap import Bubblewrap
from holdgate.sandbox.launch import Launch
from holdgate.sandbox.process import Process
from holdgate.sandbox.settings import BackendName


class Backend(Protocol):
    name: str

    async def start(self, launch: Launch) -> Process:
        """Start a confined process, which owns the launch's egress from then on. Raises `SandboxError`."""

    def diagnose(self, stderr: str) -> str | None:
        """If a process ended because its sandbox could not be built: that, and how to fix it."""


def choose(name: BackendName | None, state: Path) -> Backend:
    if name == "bubblewrap" or (name is None and sys.platform != "darwin"):
        return Bubblewrap()
    from holdgate.sandbox.runtime import SandboxRuntime

    return SandboxRuntime(state)
