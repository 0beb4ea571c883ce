"""Calls that have been sent: watching for a stop, and letting one outlast the request that started it."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from holdgate.config.watcher import ServerWatcher
from holdgate.engine.engine import Engine
from holdgate.model.approvals import pause_on
from holdgate.model.errors import HoldgateError, ReplyLost, ServerError, StoreError
from holdgate.model.records import Record
from holdgate.model.values import Json
from holdgate.proxy import answers
from holdgate.proxy.deadlines import time_to_answer
from holdgate.proxy.request import Request
from holdgate.store.stop_files import is_left, stop_files
from holdgate.upstream.server import Upstream

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS = 0.1


class InFlightCalls:
    def __init__(self, engine: Engine, watcher: ServerWatcher, upstream: Upstream) -> None:
        self.background: set[asyncio.Task[Any]] = set()
        self._engine = engine
        self._db = engine.db
        self._watcher = watcher
        self._upstream = upstream
        self._awaited: dict[str, Request] = {}  # by call id, like the next two
        self._detached: dict[str, asyncio.Task[Json]] = {}
        self._tasks: dict[str, Json] = {}  # the request that would cancel each of the server's tasks
        self._watching: asyncio.Task[None] | None = None

    @property
    def has_work(self) -> bool:
        """Whether anything goes on without a request, such as one of the server's tasks."""
        return bool(self._tasks or self.background)

    @contextmanager
    def stoppable(self, call_id: str, request: Request) -> Iterator[None]:
        self._awaited[call_id] = request
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch_for_stops())
        try:
            yield
        finally:
            self._awaited.pop(call_id, None)

    async def apply_stops(self) -> None:
        if not (self._awaited or self._tasks):
            return
        # While `stop` is still trying the store, the calls stay as they are, so that it can list them.
        unrecorded = (each.pause for each in stop_files(self._db.folder) if each.pause.is_stop and is_left(each.path))
        if stop := pause_on(self._watcher.server.name, unrecorded):
            stopped = dict.fromkeys((*self._awaited, *self._tasks), stop.person)
        else:
            stopped = await self._db.read(self._db.pauses.stopped_calls)
        for call_id, person in stopped.items():
            if request := self._awaited.get(call_id):
                why = f"It was stopped by {person}, and the server was asked to cancel."
                self._upstream.abort(request, ReplyLost(why))
            if cancel := self._tasks.pop(call_id, None):
                self.spawn(self._send_quietly(cancel))

    def task_began(self, call_id: str, cancel: Json) -> None:
        self._tasks[call_id] = cancel

    def task_ended(self, call_id: str) -> None:
        self._tasks.pop(call_id, None)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self.background.add(task)
        task.add_done_callback(self.background.discard)
        task.add_done_callback(_log_failure)
        return task

    async def in_time(self, request: Request, record: Record, sending: Coroutine[Any, Any, Json]) -> Json:
        """A request that has waited for a person is near its client's timeout, so the call may finish without it."""
        if not request.waited or request.within_task:
            return await sending
        task = self.spawn(sending)
        try:
            await asyncio.wait([task], timeout=self._time_left(request))
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done():
            return task.result()
        request.answered = True
        self._detached[record.id] = task
        task.add_done_callback(lambda _: self._detached.pop(record.id))
        return answers.running(request, record)

    async def collect(self, request: Request, call_id: str) -> Json | None:
        """The result of a call that outlasted its request, or word that it is still running."""
        if task := self._detached.get(call_id):
            await asyncio.wait([task], timeout=self._time_left(request))
            if not task.done():
                return answers.running(request, await self._db.read(self._db.calls.find, call_id))
        if not (kept := await self._engine.take_result(call_id)):
            return task.result() if task else None
        return request.reply(kept["result"]) if "result" in kept else kept

    async def _watch_for_stops(self) -> None:
        while self._awaited:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreError):  # the gateway's tick reports that
                await self.apply_stops()

    def _time_left(self, request: Request) -> float:
        return max(0, request.started + time_to_answer(self._watcher, request) - time.monotonic())

    async def _send_quietly(self, frame: Json) -> None:
        with suppress(ServerError):
            await self._upstream.request(frame)


def _log_failure(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("%s", error, exc_info=None if isinstance(error, HoldgateError) else error)
