"""One client's connection. Each request gets exactly one answer, unless the client cancels it."""

import asyncio
import copy
import logging
from collections.abc import Callable

from holdgate.adapters.frames import (
    INTERNAL_ERROR,
    INVALID_REQUEST,
    FrameError,
    RequestId,
    error_frame,
    is_id,
)
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError
from holdgate.core.text import quote, shorten, visible
from holdgate.core.values import Caller, Json, Kind, member
from holdgate.ledger.books import Books
from holdgate.pipeline.exchange import PROTOCOL, Herald, Request
from holdgate.pipeline.steps import Pipeline
from holdgate.relay.changes import Changes
from holdgate.relay.client import ClientSide
from holdgate.relay.from_server import FromServer
from holdgate.relay.methods import Methods
from holdgate.relay.upstream import LISTEN, Upstream

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 1024

_PASSED_ON = {f"notifications/{name}" for name in ("initialized", "progress", "roots/list_changed", "tasks/status")}
_LISTS = {"tools/list": Kind.TOOL, "prompts/list": Kind.PROMPT}


class Session:
    def __init__(
        self,
        live: LiveConfig,
        books: Books,
        upstream: Upstream,
        herald: Herald,
        caller: Caller,
        send: Callable[[Json], None],
    ) -> None:
        self._pipeline = pipeline = Pipeline(live, books, upstream, herald)
        upstream.events = self._from_server = FromServer(live, upstream, pipeline, send)
        self._methods = Methods(live, books, upstream, pipeline)
        self._changes = Changes(live, pipeline.offerings, self._from_server, send)
        self._live = live
        self._upstream = upstream
        self._caller = caller
        self._send = send
        self.patience: float | None = None  # set by the gateway's own client, which never waits at a hold
        self._handshake: Json = {}
        self._in_flight: dict[asyncio.Task[None], Request] = {}
        self._latest: dict[RequestId, asyncio.Task[None]] = {}
        self._opening: asyncio.Task[None] | None = None
        self._client = ClientSide(send)

    def received(self, frame: Json) -> None:
        if "method" not in frame:
            if not self._client.answered(frame):
                self._from_server.answered(frame)
        elif "id" not in frame:
            self._notified(frame)
        elif len(self._in_flight) >= MAX_IN_FLIGHT:
            self._send(error_frame(frame["id"], INVALID_REQUEST, f"More than {MAX_IN_FLIGHT} requests are in flight."))
        else:
            self._live.refresh()
            request = self._request(frame)
            # A client that reuses an id gets its answers in order, so that they cannot be mixed up.
            earlier = [task for task in (self._latest.get(frame["id"]), self._opening) if task and not task.done()]
            task = asyncio.create_task(self._answer(request, earlier))
            task.add_done_callback(self._forget)
            self._in_flight[task], self._latest[frame["id"]] = request, task
            if request.method == "initialize":
                self._opening = task

    def garbled(self, error: FrameError) -> None:
        refusal = error_frame(error.id, error.code, f"Holdgate refused a frame: {visible(str(error))}.")
        if error.is_reply and error.id is not None and self._from_server.is_waiting_for(error.id):
            self._from_server.answered(refusal)
        else:
            self._send(refusal)

    def tick(self) -> None:
        """Notice what changed while the client was quiet."""
        self._live.refresh()
        self._upstream.refresh()
        self._changes.announce()
        self._pipeline.holding.prompts.withdraw_decided()
        self._pipeline.underway.apply_stops()
        self._pipeline.recording.catch_up()
        self._pipeline.recording.settling.sweep()

    async def close(self, grace: float) -> None:
        """Holds stay, and their waiters leave at once. Calls already under way get `grace` seconds to end."""
        self._client.gone.set()
        background = self._pipeline.underway.background
        if working := [*background, *(task for task, request in self._in_flight.items() if request.method != LISTEN)]:
            await asyncio.wait(working, timeout=grace)
        for task in (unfinished := [*self._in_flight, *background]):
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        await self._upstream.close()

    async def _answer(self, request: Request, earlier: list[asyncio.Task[None]]) -> None:
        if earlier:
            await asyncio.wait(earlier)
        try:
            reply = await self._methods.answer(request)
            if request.method in _LISTS:
                self._changes.listed(_LISTS[request.method])
        except HoldgateError as error:
            reply = error_frame(None, INTERNAL_ERROR, f"Holdgate: {self._pipeline.outcomes.explain(error)}")
        except Exception:
            log.exception("An error while answering %s", quote(request.method))
            reply = error_frame(None, INTERNAL_ERROR, "Holdgate met an error; its log has the details.")
        self._send(reply | {"id": request.frame["id"]})

    def _forget(self, task: asyncio.Task[None]) -> None:
        request_id = self._in_flight.pop(task).frame["id"]
        if self._latest.get(request_id) is task:
            del self._latest[request_id]
            self._from_server.subscriptions.pop(request_id, None)

    def _notified(self, frame: Json) -> None:
        method = frame["method"]
        if method == "notifications/cancelled":
            self._cancel(frame)
        elif not method.startswith("notifications/"):
            self._send(error_frame(None, INVALID_REQUEST, f"Holdgate refused a frame: {quote(method)} needs an id."))
        elif method in _PASSED_ON or self._live.server.offers(method):
            self._behind_handshake(lambda: self._pass_on(frame))

    def _pass_on(self, frame: Json) -> None:
        self._upstream.tell(frame)
        if frame["method"] == "notifications/initialized":
            self._upstream.remember("initialized", frame)
            self._changes.handshaken = True

    def _behind_handshake(self, action: Callable[[], None]) -> None:
        """A client may write ahead, before the server has even started. Its frames keep their order."""
        if self._opening and not self._opening.done():
            self._opening.add_done_callback(lambda _: action())
        else:
            action()

    def _cancel(self, notice: Json) -> None:
        cancelled = member(notice, "params").get("requestId")
        for task, request in self._in_flight.items():
            if is_id(cancelled) and request.frame["id"] == cancelled:
                request.cancellation = notice
                task.cancel()

    def _request(self, frame: Json) -> Request:
        """Who is asking. `--client` names the client; without it, the client names itself."""
        params = member(frame, "params")
        if frame["method"] == "initialize":
            self._handshake = copy.deepcopy(params)
        meta = member(params, "_meta")
        info = member(meta, f"{PROTOCOL}clientInfo") or member(self._handshake, "clientInfo")
        capabilities = member(meta, f"{PROTOCOL}clientCapabilities") or member(self._handshake, "capabilities")
        name = self._caller.client or visible(shorten(str(info.get("name", "unknown")), 80))
        caller = Caller(self._caller.person, name, self._caller.policy, self._live.last_valid.places.workspace)
        return Request(
            frame, caller, self._client, dict(capabilities) if self.patience is None else {}, patience=self.patience
        )
