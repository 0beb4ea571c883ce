"""One HTTP request to an MCP endpoint, and its response."""

import asyncio
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from holdgate.adapters.frames import FrameError, decode, encode, has_more_values
from holdgate.model.values import Json, get_object
from holdgate.proxy.connection import refusal_of
from holdgate.service.http.authentication import Credential
from holdgate.service.http.refusals import Refusal
from holdgate.service.http.sessions import Outlet

PAUSE_SECONDS, BODY_SECONDS = 5, 60  # the time allowed for a body: at first, and at most
SLOWEST = 16 << 10  # bytes; each time this much arrives, the deadline moves by a second

MAX_VALUES = 200_000
_KEEP_ALIVE_SECONDS = 15
_STREAM = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


@dataclass
class Exchange:
    scope: Scope
    receive: Receive
    send: Send
    headers: Headers
    credential: Credential
    server: str  # empty for all of them
    statuses: dict[int, int] = field(default_factory=dict)  # by error code
    more_headers: list[tuple[bytes, bytes]] = field(default_factory=lambda: [(b"cache-control", b"no-store")])

    async def frame(self, most: int) -> Json:
        if self.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise Refusal(415, "The body has to be application/json.")  # which a form on another site cannot send
        body, began = bytearray(), asyncio.get_running_loop().time()
        try:
            async with asyncio.timeout(PAUSE_SECONDS) as deadline:
                while (message := await self.receive()).get("more_body") and len(body) <= most:
                    body += message["body"]
                    deadline.reschedule(began + min(PAUSE_SECONDS + len(body) / SLOWEST, BODY_SECONDS))
        except TimeoutError:
            raise Refusal(408, "The request's body arrived too slowly.", {"connection": "close"}) from None
        if len(body := body + message.get("body", b"")) > most:
            raise too_large(most)
        if has_more_values(whole := bytes(body), MAX_VALUES):
            raise Refusal(413, f"The body has more than {MAX_VALUES:,} JSON values.")
        try:
            return decode(whole)
        except FrameError as error:
            raise Refusal(400, refusal_of(error)) from None

    async def respond(self, outlet: Outlet) -> None:
        """Plain JSON if the reply is all that there is, and otherwise a stream. Ends if the client hangs up."""
        watching = asyncio.create_task(self._until_hung_up(outlet))
        try:
            if outlet.request:
                await _change(outlet, _KEEP_ALIVE_SECONDS if outlet.streams else None)
            if outlet.reply and not outlet.events:
                code, body = get_object(outlet.reply, "error").get("code"), encode(outlet.reply)
                headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
                await self._start(self.statuses.get(code, 200) if type(code) is int else 200, headers)
                await self.send({"type": "http.response.body", "body": body})
            else:
                await self._stream(outlet)
        finally:
            watching.cancel()

    async def _stream(self, outlet: Outlet) -> None:
        await self._start(200, _STREAM)
        while outlet.events or not outlet.has_ended:
            if not outlet.events:
                await _change(outlet, _KEEP_ALIVE_SECONDS)
            chunk = _event(outlet.take()) if outlet.events else b":\n\n"
            await self.send({"type": "http.response.body", "body": chunk, "more_body": True})
        await self.send({"type": "http.response.body", "body": _event(encode(outlet.reply)) if outlet.reply else b""})

    async def _start(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        await self.send({"type": "http.response.start", "status": status, "headers": headers + self.more_headers})

    async def _until_hung_up(self, outlet: Outlet) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass
        outlet.finish()


def too_large(most: int) -> Refusal:
    return Refusal(413, f"The body is larger than the limit of {most:,} bytes (`serve.max_body`).")


async def _change(outlet: Outlet, seconds: float | None) -> None:
    if not (outlet.events or outlet.has_ended):
        outlet.changed.clear()
        timer = asyncio.get_running_loop().call_later(seconds or 1e9, outlet.changed.set)
        try:
            await outlet.changed.wait()
        finally:
            timer.cancel()


def _event(line: bytes) -> bytes:
    return b"event: message\ndata: %b\n" % line
