"""Notices on this machine's desktop, and what their buttons do."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from holdgate.adapters.notify.notice import Notice, Undelivered
from holdgate.adapters.notify.screen import screen
from holdgate.approvals import console_launcher
from holdgate.approvals.news import DIFF_LINES, News
from holdgate.approvals.reviewers import Reviewer
from holdgate.approvals.service import SENT, Approval, ApprovalService
from holdgate.config.environment import Environment, current_person
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.approvals import ALWAYS
from holdgate.model.errors import HoldgateError
from holdgate.model.states import State
from holdgate.model.values import Verdict
from holdgate.store.database import Database

log = logging.getLogger(__name__)

_LONGEST_LINE = 450  # a desktop may cut a longer one short, and not say so


class DesktopNotifier:
    def __init__(self, db: Database, environment: Environment) -> None:
        self._db = db
        self._approvals = ApprovalService(db, environment)
        self._screen = screen()
        self._showing: dict[str, list[str]] = {}  # the held calls in each notification
        self._work: set[asyncio.Task[None]] = set()

    @property
    def is_showing(self) -> bool:
        return bool(self._showing)

    async def check(self) -> None:
        await self._screen.check()

    async def show(self, config: ConfigSnapshot, news: News) -> None:
        """Approve is offered only beside a whole card, so never for several calls at once."""
        await self.check()
        by, buttons = Reviewer(current_person(), "desktop"), {}
        only = news.held[0].record if len(news.held) == 1 and not news.ran else None
        if only and "desktop" in config.settings.approvals.channels:
            request = news.held[0].request
            diff = request.card.diff
            fits = len(diff) <= DIFF_LINES and all(len(line) <= _LONGEST_LINE for line in diff)
            if only.verdict is Verdict.ASK and request.is_card_whole and fits and not request.would_fail:
                buttons["Approve"] = self._pressed(lambda: self._approve(only.id, by, request.version))
                if request.always and request.is_always_whole:
                    buttons[ALWAYS] = self._pressed(lambda: self._approve(only.id, by, request.version, always=True))
            buttons["Reject"] = self._pressed(lambda: self._reject(only.id, by))
        page = f"/calls/{only.id}" if only else "/" if news.held or news.has_unknown_outcome else "/activity"
        buttons["Review"] = self._pressed(lambda: self._review(config, page))
        body = news.text(arguments=True, first=ALWAYS if ALWAYS in buttons else "")
        notice = Notice(news.title, body, buttons, lasting=bool(news.held))
        handle = await self._screen.show(notice)
        if news.held:
            self._showing[handle] = [hold.record.id for hold in news.held]

    async def withdraw_decided(self) -> None:
        if self._showing:
            await self._db.read(self._db.holds.expire_overdue)
        for handle, call_ids in list(self._showing.items()):
            if State.INPUT_REQUIRED not in [await self._db.read(self._db.calls.state_of, each) for each in call_ids]:
                del self._showing[handle]
                self._spawn(self._screen.withdraw(handle))

    async def close(self) -> None:
        """Buttons work only while this process lives."""
        await asyncio.gather(*map(self._screen.withdraw, self._showing))

    def _pressed(self, action: Callable[[], Coroutine[Any, Any, str | None]]) -> Callable[[], None]:
        async def act() -> None:
            try:
                word = await action()
            except HoldgateError as error:
                word = str(error)
            try:
                if word:
                    await self._screen.show(Notice("Holdgate", word))
            except Undelivered:
                log.warning("%s", word)

        return lambda: self._spawn(act())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._work.add(task := asyncio.create_task(work))
        task.add_done_callback(self._work.discard)

    async def _approve(self, call_id: str, by: Reviewer, shown: str, *, always: bool = False) -> str | None:
        await self._db.write(self._approvals.approve, call_id, by, Approval(shown=shown, always=always))
        word = await self._approvals.after_approval(call_id)
        if always:
            return f"{word} {await self._db.read(self._approvals.how_to_revoke, call_id)}"
        return None if word == SENT else word

    async def _reject(self, call_id: str, by: Reviewer) -> None:
        await self._db.write(self._approvals.reject, call_id, by, "")

    async def _review(self, config: ConfigSnapshot, page: str) -> str | None:
        console = await asyncio.to_thread(console_launcher.ensure_running, config.path, config.environment)
        link = await self._db.write(console_launcher.login_link, self._db, console, page, attended=True)
        opened = await asyncio.to_thread(console_launcher.open_in_browser, link, config.environment)
        return None if opened else "No browser could be opened. Run `holdgate open` in a terminal."
