"""Desktop notifications with buttons, through D-Bus on Linux, and as toasts on Windows."""

import asyncio
import html
import logging
import secrets
from contextlib import suppress
from typing import Any

from holdgate.adapters.notify.notice import Notice, Undelivered
from holdgate.system import session_bus

_TIMEOUT_SECONDS = 3
_TOAST_CHARACTERS = 500  # Windows refuses a toast of over 5 KB


class Desktop:
    def __init__(self) -> None:
        self._notifier: Any = None

    async def check(self) -> None:
        """Raises `Undelivered` unless a notification service answers."""
        if self._notifier is None:
            if not self._has_session():
                raise Undelivered("there is no desktop session")
            logging.getLogger("desktop_notifier").setLevel(logging.CRITICAL)
            try:
                from desktop_notifier import DesktopNotifier

                notifier = DesktopNotifier("Holdgate", app_icon=None)
                await asyncio.wait_for(notifier.get_capabilities(), _TIMEOUT_SECONDS)
            except Exception:
                raise Undelivered("no desktop notification service answers") from None
            self._notifier = notifier

    async def show(self, notice: Notice) -> str:
        """Gives a handle for `withdraw`. The library's `send` hides failure, so dispatch is watched for."""
        await self.check()
        from desktop_notifier import Button, Notification

        shown = asyncio.Event()
        buttons = tuple(
            Button(title, notice.buttons[title], identifier=title.lower()) for title in self._offered(notice)
        )
        notification = Notification(
            notice.title,
            self._as_body(notice.body),
            buttons=buttons,
            on_clicked=notice.buttons.get("Review"),
            on_dispatched=shown.set,
            timeout=0 if notice.lasting else -1,
            identifier=secrets.token_hex(8),
        )
        with suppress(TimeoutError):
            await asyncio.wait_for(self._notifier.send_notification(notification), _TIMEOUT_SECONDS)
        if not shown.is_set():
            self._notifier = None
            raise Undelivered("the desktop did not take the notification")
        return notification.identifier

    async def withdraw(self, handle: str) -> None:
        with suppress(Exception):  # it is gone already
            await asyncio.wait_for(self._notifier.clear(handle), _TIMEOUT_SECONDS)

    def _has_session(self) -> bool:
        return session_bus.find()

    def _offered(self, notice: Notice) -> list[str]:
        return list(notice.buttons)

    def _as_body(self, text: str) -> str:
        return html.escape(text, quote=False)  # services read a body as markup


class Toast(Desktop):
    """A toast shows four lines and hides the rest. Approve is offered only beside a whole card, so not here."""

    def _has_session(self) -> bool:
        return True

    def _offered(self, notice: Notice) -> list[str]:
        return [title for title in ("Review", "Reject") if title in notice.buttons]

    def _as_body(self, text: str) -> str:
        return text[:_TOAST_CHARACTERS]
