"""Choosing how this system shows a notice."""

from typing import Protocol

from holdgate.adapters.notify.desktop import Desktop, Toast
from holdgate.adapters.notify.dialog import Dialog
from holdgate.adapters.notify.notice import Notice
from holdgate.system import IS_MACOS, IS_WINDOWS


class Screen(Protocol):
    async def check(self) -> None:
        """Raises `Undelivered` if nothing can be shown."""

    async def show(self, notice: Notice) -> str:
        """Gives a handle for `withdraw`."""

    async def withdraw(self, handle: str) -> None: ...


def screen() -> Screen:
    return Toast() if IS_WINDOWS else Dialog() if IS_MACOS else Desktop()
