"""Listening, until a signal begins the drain."""

import asyncio
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from holdgate.model.errors import HoldgateError
from holdgate.service.console.application import application
from holdgate.service.console.site import Site
from holdgate.service.gateway import TICK_SECONDS, Gateway
from holdgate.service.http.authentication import Authenticator
from holdgate.service.http.router import Router
from holdgate.service.http.streamable import StreamableHttp
from holdgate.service.loop import allow_many_files, settle_in
from holdgate.system import events

IDLE_SECONDS = 1800  # after which a console that was started on demand ends
MAX_CONNECTIONS = 8192
HEADER_SECONDS = 10

_KEEP_ALIVE_SECONDS = 75  # longer than load balancers keep theirs, so that they are the ones to close


class _Protocol(H11Protocol):
    """uvicorn waits for a request's headers for ever."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._expect_headers()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:  # more of a head, or of a body that was refused
            self._expect_headers()
        elif self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _expect_headers(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(HEADER_SECONDS, self.transport.abort)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def listen(host: str, port: int, *, or_any: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if or_any:
            return listen(host, 0, or_any=False)
        problem = f"Port {port} on {host} cannot be used: {error.strerror}."
        raise HoldgateError(f"{problem} Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def settings_for(site: Site, router: Router) -> uvicorn.Config:
    tls = site.settings.tls
    cert, key = site.config().places.paths([tls.cert, tls.key]) if tls else (None, None)
    settings = uvicorn.Config(
        router,
        http=_Protocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=2,
        ssl_certfile=cert,
        ssl_keyfile=key,
        ssl_keyfile_password="",
        ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
    )
    try:
        settings.load()
    except (OSError, ssl.SSLError) as error:
        raise HoldgateError(f"The certificate {cert} and the key {key} cannot be used: {error.strerror}.") from None
    return settings


class HttpServer:
    """With no gateway, it is only a console, and ends when nobody has used it for a while."""

    def __init__(self, site: Site, gateway: Gateway | None) -> None:
        self._site = site
        self._gateway = gateway
        self._mcp = StreamableHttp(gateway, Authenticator(site, gateway.config)) if gateway else None
        self._server = _Server(settings_for(site, Router(site, application(site), self._mcp)))

    async def run(self, listener: socket.socket) -> None:
        signalled = asyncio.Event()
        events.on_request_to_end(signalled.set)
        allow_many_files()
        settle_in()
        serving = self.start(listener)
        endings = [serving, asyncio.create_task(signalled.wait())]
        while not (await asyncio.wait(endings, timeout=TICK_SECONDS, return_when=asyncio.FIRST_COMPLETED))[0]:
            if self._gateway and self._mcp:
                sessions = self._mcp.sessions.all.values()
                self._gateway.tick([self._mcp.tick, *(each.connection.endpoint.tick for each in sessions)])
            elif time.monotonic() - self._site.last_used > IDLE_SECONDS:
                break
        await self.close(serving)

    def start(self, listener: socket.socket) -> asyncio.Task[None]:
        return asyncio.create_task(self._server.serve([listener]))

    async def close(self, serving: asyncio.Task[None]) -> None:
        self._site.closing = True
        if self._gateway and self._mcp:
            await self._mcp.close()
            await self._gateway.close()
        self._server.should_exit = True
        await serving
