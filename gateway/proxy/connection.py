"""One client's requests in flight. Each gets exactly one answer, unless the client cancels it."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from holdgate.adapters.frames import INTERNAL_ERROR, INVALID_REQUEST, FrameError, RequestId, error_frame, is_id
from holdgate.model.text import escape_controls, quote
from holdgate.model.values import Json, get_object
from holdgate.proxy.request import RequestContext
from holdgate.upstream.messages import LISTEN

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 1024

Send = Callable[[Json], None]


class Endpoint(Protocol):
    """What a client talks to: a relay to one server, or several of those merged."""

    async def answer(self, frame: Json, context: RequestContext) -> Json:
        """The reply, with any id."""

    def notified(self, frame: Json) -> None: ...

    def replied(self, frame: Json) -> bool:
        """Whether this answered a question that was open."""

    async def tick(self) -> None:
        """Notice what changed while the client was quiet."""

    def leave(self) -> Iterable[asyncio.Task[Any]]:
        """The client has gone. Gives the work that goes on without a request."""

    async def close(self) -> None: ...


class Connection:
    def __init__(self, endpoint: Endpoint, send: Send) -> None:
        self.endpoint = endpoint
        self._send = send
        self._in_flight: dict[asyncio.Task[None], tuple[Json, RequestContext]] = {}
        self._latest: dict[RequestId, asyncio.Task[None]] = {}
        self._opening: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._in_flight)

    def received(self, frame: Json) -> None:
        if "method" not in frame:
            self.endpoint.replied(frame)
        elif "id" not in frame:
            self._notified(frame)
        else:
            self.start(frame, RequestContext(), self._send)

    def start(self, frame: Json, context: RequestContext, reply: Send) -> asyncio.Task[None] | None:
        if len(self._in_flight) >= MAX_IN_FLIGHT:
            reply(error_frame(frame["id"], INVALID_REQUEST, f"More than {MAX_IN_FLIGHT} requests are in flight."))
            return None
        # A client that reuses an id gets its answers in order, so that they cannot be mixed up.
        earlier = [task for task in (self._latest.get(frame["id"]), self._opening) if task and not task.done()]
        task = asyncio.create_task(self._answer(frame, context, reply, earlier))
        task.add_done_callback(self._forget)
        self._in_flight[task], self._latest[frame["id"]] = (frame, context), task
        if frame["method"] == "initialize":
            self._opening = task
        return task

    def garbled(self, error: FrameError) -> None:
        if not (error.is_reply and error.id is not None and self.endpoint.replied(refusal_of(error))):
            self._send(refusal_of(error))

    async def close(self, grace: float) -> None:
        """Holds stay, and their waiters leave at once. Calls already under way get `grace` seconds to end."""
        working = [task for task, (frame, _) in self._in_flight.items() if frame["method"] != LISTEN]
        if working := [*working, *self.endpoint.leave()]:
            await asyncio.wait(working, timeout=grace)
        for task in (unfinished := [*self._in_flight, *self.endpoint.leave()]):
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        await self.endpoint.close()

    async def _answer(
        self, frame: Json, context: RequestContext, reply: Send, earlier: list[asyncio.Task[None]]
    ) -> None:
        if earlier:
            await asyncio.wait(earlier)
        try:
            answer = await self.endpoint.answer(frame, context)
        except Exception:
            log.exception("An error while answering %s", quote(frame["method"]))
            answer = error_frame(None, INTERNAL_ERROR, "Holdgate met an error; its log has the details.")
        reply(answer | {"id": frame["id"]})

    def _forget(self, task: asyncio.Task[None]) -> None:
        request_id = self._in_flight.pop(task)[0]["id"]
        if self._latest.get(request_id) is task:
            del self._latest[request_id]

    def _notified(self, frame: Json) -> None:
        if (method := frame["method"]) == "notifications/cancelled":
            self._cancel(frame)
        elif not method.startswith("notifications/"):
            self._send(error_frame(None, INVALID_REQUEST, f"Holdgate refused a message: {quote(method)} needs an id."))
        elif self._opening and not self._opening.done():  # a client may write ahead, and its frames keep their order
            self._opening.add_done_callback(lambda _: self.endpoint.notified(frame))
        else:
            self.endpoint.notified(frame)

    def _cancel(self, notice: Json) -> None:
        cancelled = get_object(notice, "params").get("requestId")
        for task, (frame, context) in self._in_flight.items():
            if is_id(cancelled) and frame["id"] == cancelled:
                context.cancellation = notice
                task.cancel()


def refusal_of(error: FrameError) -> Json:
    return error_frame(error.id, error.code, f"Holdgate refused a message: {escape_controls(str(error))}.")
