"""Relaying HTTP/1.1 one parsed message at a time, so that every request on a connection is checked."""

import asyncio
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import anyio
import h11
from anyio.abc import ByteStream

from holdgate.sandbox.egress.broker import Brokered, Headers, Scrubber, attach
from holdgate.sandbox.egress.hosts import Blocked, split_authority
from holdgate.sandbox.egress.streams import CHUNK, race, receive, splice

_MAX_HEAD = 1 << 16
_LINGER_SECONDS = 2  # how long a reply may still take once one side has stopped
_FOR_THE_PROXY = (b"proxy-authorization", b"proxy-connection")
_HIDES_AN_ECHO = (b"accept-encoding", b"range", b"if-range", b"sec-websocket-extensions")


class HeadTooLarge(ValueError):
    def __init__(self, *, is_request: bool) -> None:
        super().__init__(f"an HTTP head is larger than the limit of {_MAX_HEAD:,} bytes")
        self.status = 431 if is_request else 502


class Side:
    """One end of the relay. Writes are gathered, and go out when there is nothing more to read."""

    def __init__(
        self, role: type[h11.CLIENT] | type[h11.SERVER], stream: ByteStream, already_read: bytes = b""
    ) -> None:
        self.stream = stream
        self.http = h11.Connection(role, max_incomplete_event_size=_MAX_HEAD)
        self._unsent: list[bytes] = []
        if already_read:
            self.http.receive_data(already_read)

    async def next(self, flush_first: "Side | None" = None) -> Any:
        while (event := self._parsed()) is h11.NEED_DATA:
            if flush_first:
                await flush_first.flush()
            self.http.receive_data(await receive(self.stream))
        return event

    def _parsed(self) -> Any:
        """h11's own limit is only on a head that is still incomplete."""
        try:
            event = self.http.next_event()
        except h11.RemoteProtocolError as error:
            if error.error_status_hint != 431:
                raise
        else:
            if not isinstance(event, h11.Request | h11.Response | h11.InformationalResponse):
                return event
            first_line = event.target if isinstance(event, h11.Request) else event.reason
            if len(first_line) + sum(len(name) + len(value) for name, value in event.headers) <= _MAX_HEAD:
                return event
        raise HeadTooLarge(is_request=self.http.our_role is h11.SERVER)

    def write(self, event: Any) -> None:
        self._unsent.append(self.http.send(event) or b"")

    async def flush(self) -> None:
        data, self._unsent = b"".join(self._unsent), []
        if data:
            await self.stream.send(data)

    async def refuse(self, status: int, why: str) -> None:
        """Say why, unless a reply has already begun."""
        with suppress(h11.LocalProtocolError):
            body = f"Holdgate: {why}.\n".encode()
            headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), ("Connection", "close")]
            for event in (h11.Response(status_code=status, headers=headers), h11.Data(body), h11.EndOfMessage()):
                self.write(event)
        await self.flush()


class Relay:
    """Between a server in its sandbox and one host. `secrets` is empty unless the host is behind verified TLS."""

    def __init__(
        self,
        inside: Side,
        outside: ByteStream,
        host: str,
        port: int,
        secrets: Sequence[Brokered],
        watch: Callable[[h11.Request], None],
    ) -> None:
        self._inside = inside
        self._outside = Side(h11.CLIENT, outside)
        self._host = host
        self._port = port
        self._secrets = secrets
        self._watch = watch  # sees each request as it leaves
        self._scrubber = Scrubber(spelling for secret in secrets for spelling in secret.spellings)

    async def run(self, request: h11.Request, *, once: bool = False) -> None:
        inside, outside = self._inside, self._outside
        while True:
            await self._exchange(request, once)
            if outside.http.their_state is h11.SWITCHED_PROTOCOL:  # a WebSocket
                unread = (inside.http.trailing_data[0], outside.http.trailing_data[0])
                await splice(inside.stream, outside.stream, *unread, self._scrubber)
                return
            if inside.http.their_state is h11.SEND_BODY:  # closing on unread input would reset the reply away
                with anyio.move_on_after(_LINGER_SECONDS):
                    while await receive(inside.stream):
                        pass
            if {*inside.http.states.values(), *outside.http.states.values()} != {h11.DONE}:
                return
            inside.http.start_next_cycle()
            outside.http.start_next_cycle()
            request, _ = await race(inside.next(), receive(outside.stream))  # the host may close an idle connection
            if not isinstance(request, h11.Request):
                return

    async def _exchange(self, request: h11.Request, close: bool) -> None:
        """Both directions at once, or `Expect: 100-continue` and early replies would stall."""
        self._outside.write(checked := self._checked(request))
        self._watch(checked)
        await race(self._upload_then_watch(), self._download(close))

    async def _upload_then_watch(self) -> None:
        """Ends, and so ends the exchange, if the server gives up on a reply that is slow to come."""
        with suppress(anyio.BrokenResourceError, OSError):  # a host can reply early and stop reading
            await self._upload()
            if early := await receive(self._inside.stream):  # the next request, or a WebSocket's first frame
                self._inside.http.receive_data(early)
                await asyncio.Future()
        await asyncio.sleep(_LINGER_SECONDS)

    def _checked(self, request: h11.Request) -> h11.Request:
        method, target = request.method.decode(), request.target.decode("ascii")
        headers = _without(request.headers.raw_items(), _FOR_THE_PROXY)
        named = dict(request.headers).get(b"host", b"").decode("ascii")
        if (split_authority(named, self._port) or ("",))[0] != self._host or not target.startswith("/"):
            raise Blocked(self._host, self._port, "a request on the connection was addressed to another host")
        if {b"content-length", b"transfer-encoding"} <= dict(request.headers).keys():
            raise ValueError("two lengths")
        if self._secrets:
            upgrade = dict(request.headers).get(b"upgrade", b"websocket").lower()
            unwanted = _HIDES_AN_ECHO if upgrade == b"websocket" else (*_HIDES_AN_ECHO, b"upgrade")
            headers = attach(self._secrets, self._host, self._port, method, target, _without(headers, unwanted))
            headers.append((b"Accept-Encoding", b"identity"))
        return h11.Request(method=method, target=target, headers=headers)

    async def _upload(self) -> None:
        while isinstance(event := await self._inside.next(self._outside), h11.Data):
            self._outside.write(event)
        self._outside.write(h11.EndOfMessage())
        await self._outside.flush()

    async def _download(self, close: bool) -> None:
        inside, outside, scrub = self._inside, self._outside, self._scrubber.whole
        while True:
            head = await outside.next(inside)
            if not isinstance(head, h11.InformationalResponse | h11.Response):
                raise ValueError("no reply")
            headers = [(scrub(name), scrub(value)) for name, value in head.headers.raw_items()]
            if isinstance(head, h11.Response):
                break
            inside.write(
                h11.InformationalResponse(status_code=head.status_code, headers=headers, reason=scrub(head.reason))
            )
            if head.status_code == 101:
                await inside.flush()
                return
        inflater = self._inflater(head)
        if inflater:
            headers = _without(headers, (b"content-encoding", b"content-length"))
        if close:
            headers = [*_without(headers, (b"connection",)), (b"Connection", b"close")]
        inside.write(h11.Response(status_code=head.status_code, headers=headers, reason=scrub(head.reason)))
        while isinstance(event := await outside.next(inside), h11.Data):
            for piece in _inflated(inflater, event.data) if inflater else [bytes(event.data)]:
                if scrubbed := self._scrubber.feed(piece):  # an empty chunk would end the body
                    inside.write(h11.Data(scrubbed))
                if inflater:
                    await inside.flush()
        if rest := self._scrubber.finish():
            inside.write(h11.Data(rest))
        inside.write(h11.EndOfMessage())
        await inside.flush()

    def _inflater(self, head: h11.Response) -> "zlib._Decompress | None":
        """A reply that was compressed, though the gateway asked for it plain, could hide an echoed secret."""
        encodings = [value.lower() for name, value in head.headers if name == b"content-encoding"]
        if not self._secrets or encodings in ([], [b"identity"]):
            return None
        if encodings in ([b"gzip"], [b"deflate"]):
            return zlib.decompressobj(32 + zlib.MAX_WBITS)
        raise Blocked(self._host, self._port, "its reply is compressed in a way that cannot be searched for the secret")


def _inflated(inflater: "zlib._Decompress", data: bytes) -> Iterator[bytes]:
    while piece := inflater.decompress(data, CHUNK):
        yield piece
        data = inflater.unconsumed_tail
    if inflater.unused_data:
        raise ValueError("data after the end of a compressed reply")


def _without(headers: Sequence[tuple[bytes, bytes]], names: tuple[bytes, ...]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]
