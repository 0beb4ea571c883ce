"""Emptying the outbox. Every gateway does this for its own policy."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from holdgate.adapters.notify.notice import Notice, Undelivered
from holdgate.approvals import console_launcher
from holdgate.approvals.news import News
from holdgate.config.approval_settings import WebhookSettings
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.values import digest, to_json
from holdgate.store.database import Database
from holdgate.store.outbox import Batch

if TYPE_CHECKING:
    from holdgate.adapters.notify.webhook import Webhook
    from holdgate.approvals.desktop import DesktopNotifier
    from holdgate.approvals.phone.supervisor import PhoneSupervisor

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2


class Notifier:
    def __init__(self, config: Callable[[], ConfigSnapshot], db: Database) -> None:
        self._config = config
        self._db = db
        self._outbox = db.outbox
        self._secrets = SecretResolver(config().environment, db.redactor)
        self._policy = str(config().path)
        self._worker: asyncio.Task[None] | None = None
        self._deliveries: set[asyncio.Task[None]] = set()
        self._has_used_desktop = False
        self._phones: dict[str, PhoneSupervisor] = {}

    @property
    def has_buttons(self) -> bool:
        """Whether a notification is on the screen or on a phone whose buttons need this process."""
        is_on_desktop = self._has_used_desktop and self._desktop.is_showing
        return is_on_desktop or any(phone.has_buttons for phone in self._phones.values())

    def wake(self) -> None:
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def tick(self) -> None:
        """Take up retries, and what another process left behind."""
        if await self._has_work():
            self.wake()
        if self._has_used_desktop:
            await self._desktop.withdraw_decided()
        for name in self._config().settings.approvals.phones.keys() - self._phones.keys():
            from holdgate.approvals.phone.supervisor import PhoneSupervisor

            self._phones[name] = PhoneSupervisor(name, self._config, self._db, self._secrets)
        for phone in self._phones.values():
            await phone.tick()

    async def close(self) -> None:
        try:
            await asyncio.gather(self._dispatch(at_once=True), *(phone.close() for phone in self._phones.values()))
        except HoldgateError as error:
            log.warning("%s", error)
        await asyncio.gather(*self._deliveries)
        if self._has_used_desktop:
            await self._desktop.close()

    async def can_reach_anyone(self) -> bool:
        channels = self._config().settings.notifications.channels
        working = (each != "desktop" and not self._outbox.is_failing(self._policy, each) for each in channels)
        phones = self._config().settings.approvals.phones
        working_phones = (not self._db.phone_workers.problem(self._policy, each) for each in phones)
        with suppress(StoreError):
            if await self._db.read(lambda: self._db.logins.is_anyone_watching() or any(working) or any(working_phones)):
                return True
        return "desktop" in channels and await self.problem_with("desktop") is None

    async def problem_with(self, channel: str) -> str | None:
        """Why a channel cannot work, as far as that can be told without sending anything."""
        try:
            await (self._desktop.check() if channel == "desktop" else self._send_away(channel, None, ""))
        except (Undelivered, SecretError) as error:
            return str(error)
        return None

    async def _work(self) -> None:
        try:
            while await self._has_work():
                await asyncio.sleep(_POLL_SECONDS)
                await self._dispatch()
        except HoldgateError as error:
            log.warning("%s", error)

    async def _has_work(self) -> bool:
        return await self._db.read(self._outbox.has_work, self._policy)

    async def _dispatch(self, *, at_once: bool = False) -> None:
        if await self._has_work():
            for batch in await self._db.write(self._outbox.claim, self._policy, at_once=at_once):
                self._deliveries.add(task := asyncio.create_task(self._deliver(batch)))
                task.add_done_callback(self._deliveries.discard)

    async def _deliver(self, batch: Batch) -> None:
        try:
            delivered = await self._try(batch)
            await self._db.write(self._outbox.settle, batch, delivered=delivered)
        except HoldgateError as error:
            log.warning("%s", error)

    async def _try(self, batch: Batch) -> bool:
        news = await self._db.read(self._news, batch)
        if not (news.held or news.ran) or batch.channel not in self._config().settings.notifications.channels:
            return True
        try:
            if batch.channel == "desktop":
                await self._desktop.show(self._config(), news)
            else:
                delivery_id = f"msg_{digest([self._policy, batch.call_ids, batch.seqs])[:24]}"
                await self._send_away(batch.channel, news, delivery_id)
        except (Undelivered, SecretError) as error:
            level = logging.DEBUG if batch.tries else logging.WARNING
            log.log(level, "A notice was not delivered to %s: %s", batch.channel, error)
            return False
        return True

    def _news(self, batch: Batch) -> News:
        """As things stand now: a hold that has been decided meanwhile is no news."""
        holds, news = self._db.holds, News([], [])
        for record in map(self._db.calls.find, batch.call_ids):
            if record.state is State.INPUT_REQUIRED and (hold := holds.peek(record.id)):
                news.held.append(hold)
            elif record.state in (State.UNRESOLVED, State.RECOVERED) or _ran_unasked(record):
                notes = [note for entry in self._db.ledger.story(record.id) for note in entry.detail.get("notes", ())]
                news.ran.append((record, notes))
        return news

    async def _send_away(self, channel: str, news: News | None, delivery_id: str) -> None:
        """With no news, only reads the channel's settings."""
        config = self._config()
        if channel != "webhook":
            await asyncio.to_thread(self._through_apprise, config, channel, news)
        elif settings := config.settings.notifications.webhook:
            webhook, console = await asyncio.to_thread(self._webhook, config, settings)
            if news:
                body = to_json(news.as_json(console, arguments=config.settings.notifications.arguments))
                await webhook.post(delivery_id, body.encode())

    def _webhook(self, config: ConfigSnapshot, settings: WebhookSettings) -> tuple["Webhook", str]:
        """With the console's address. Blocks."""
        from holdgate.adapters.notify.webhook import Webhook
        from holdgate.approvals.phone.couriers import clients_on

        url, secret = (self._secrets.fill(config, text) for text in (settings.url, settings.secret))
        return Webhook(url, secret, clients_on(self._secrets.route(config))), console_launcher.address(config)

    def _through_apprise(self, config: ConfigSnapshot, channel: str, news: News | None) -> None:
        """Blocks."""
        from holdgate.adapters.notify import remote

        settings, console = config.settings.notifications, console_launcher.address(config)
        if channel in settings.channels:
            url = self._secrets.fill(config, settings.apprise[int(channel.split()[1]) - 1])
            notice = Notice(news.title, f"{news.text(arguments=settings.arguments)}\n{console}/") if news else None
            remote.through_apprise(url, notice)

    @cached_property
    def _desktop(self) -> "DesktopNotifier":
        from holdgate.approvals.desktop import DesktopNotifier

        self._has_used_desktop = True
        return DesktopNotifier(self._db, self._config().environment)


def _ran_unasked(record: Record) -> bool:
    return not (record.verdict.holds or record.state is State.ATTEMPTED)
