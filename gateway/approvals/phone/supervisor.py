"""Choosing the one process that works a channel. Slack allows an app ten connections, and a person has many gateways.

Nothing is connected, and no heavy module is imported, until a call is held.
"""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from holdgate.adapters.notify.notice import Undelivered
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import operator
from holdgate.credentials.errors import SecretError
from holdgate.store.database import Database
from holdgate.store.phones import TURN_SECONDS

if TYPE_CHECKING:
    from holdgate.approvals.phone.worker import Worker

log = logging.getLogger(__name__)

_LINGER_SECONDS = 60  # after the last hold, since another often follows
_RETRY_SECONDS = 15  # after a worker could not start, as when the vault is locked
_FLUSH_SECONDS = 0.7


class PhoneSupervisor:
    def __init__(
        self, channel: str, config: Callable[[], ConfigSnapshot], db: Database, resolver: SecretResolver
    ) -> None:
        self._channel = channel
        self._config = config
        self._db = db
        self._resolver = resolver
        self._policy = str(config().path)
        self._name = secrets.token_hex(8)
        self._task: asyncio.Task[None] | None = None
        self._worker: Worker | None = None
        self._made_from: object = None  # the policy and the secrets' stamps
        self._needed_at = self._renewed_at = self._failed_at = -math.inf
        self._is_closed = False
        self.has_buttons = False  # whether a press may come, for which some gateway has to stay

    async def tick(self) -> None:
        config, now = self._config(), time.monotonic()
        if not (settings := config.settings.approvals.phones.get(self._channel)):
            self.has_buttons = False
            return await self._stop()
        is_needed, is_vacant, self.has_buttons = await self._db.read(self._look)
        self._needed_at = now if is_needed else self._needed_at
        if not (self._task or (is_needed and is_vacant)):
            return None
        source = (config, self._resolver.stamps(config, settings.secrets, operator()))
        is_same = source == self._made_from
        if self._task and (self._task.done() or not is_same or now > self._needed_at + _LINGER_SECONDS):
            return await self._stop()
        if not self._task and is_same and now < self._failed_at + _RETRY_SECONDS:
            return None
        if not self._task or now > self._renewed_at + TURN_SECONDS / 4:
            if not await self._db.write(self._db.phone_workers.claim, self._policy, self._channel, self._name):
                return await self._stop()
            self._renewed_at = now
        if not (self._task or self._is_closed):
            self._made_from, self._task = source, asyncio.create_task(self._work(config))
        elif worker := self._worker:  # `close` may take it away meanwhile
            await self._db.read(self._db.holds.expire_overdue)
            worker.wake()
        return None

    async def close(self) -> None:
        self._is_closed = True
        if self._worker:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._worker.flush(), _FLUSH_SECONDS)
        await self._stop()

    def _look(self) -> tuple[bool, bool, bool]:
        """Whether a worker is needed, whether none is at work, and whether a call is held."""
        messages, workers = self._db.phone_messages, self._db.phone_workers
        if not messages.any_open(self._policy, self._channel):
            return False, False, False
        return True, workers.is_vacant(self._policy, self._channel), messages.any_held(self._policy)

    async def _work(self, config: ConfigSnapshot) -> None:
        try:
            self._worker = await asyncio.to_thread(self._new_worker, config)
            await self._worker.run()
        except Exception as error:
            self._failed_at, is_known = time.monotonic(), isinstance(error, Undelivered | SecretError)
            problem = self._db.redactor.redact(str(error)) if is_known else "The gateway's log has the error."
            log.warning("The channel %s does not work. %s", self._channel, error, exc_info=not is_known)
            self._db.write_later(self._db.phone_workers.report, self._policy, self._channel, "listening", problem)

    def _new_worker(self, config: ConfigSnapshot) -> "Worker":
        from holdgate.approvals.phone.worker import Worker

        return Worker(self._channel, config, self._db, self._resolver)

    async def _stop(self) -> None:
        """A message that is on its way may finish first, or the next worker would post it again."""
        task, worker, self._task, self._worker = self._task, self._worker, None, None
        if not task:
            return
        if worker and not self._is_closed:
            with suppress(TimeoutError):
                await asyncio.wait_for(worker.busy.acquire(), TURN_SECONDS / 2)
        task.cancel()
        await self._db.write(self._db.phone_workers.release, self._name)
        await asyncio.wait([task], timeout=_FLUSH_SECONDS)
