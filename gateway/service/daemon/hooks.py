"""Answering hooks' events. Each is a connection of its own, so the policy read for one is kept for the next."""

import asyncio
import socket
import time
from contextlib import suppress

from holdgate.adapters.hooks.clients import HOOK_CLIENTS
from holdgate.engine.types import Session
from holdgate.model.errors import HoldgateError
from holdgate.service.daemon.request import FrontRequest, readable
from holdgate.service.daemon.sessions import DaemonOutdated, Sessions
from holdgate.service.daemon.variables import ClientVariables
from holdgate.service.front import messages
from holdgate.service.front.hook import HookRequest
from holdgate.service.hooks import Hook

LINGER_SECONDS = 600  # an agent pauses between its tools, and holds no connection meanwhile
_FRESH_SECONDS = 30  # after this, a kept session is opened anew, with all the checks that a new one gets
_MOST_KEPT = 32


class HookEvents:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._kept: dict[object, tuple[Session, float]] = {}
        self._expected_until = 0.0

    @property
    def are_expected(self) -> bool:
        return time.monotonic() < self._expected_until

    async def serve(self, request: FrontRequest) -> None:
        asked, connection = HookRequest.decode(request.payload), request.connection
        session, gateway = await self._session(asked, ClientVariables(request.fds[1])), self._sessions.gateway
        assert gateway
        self._expected_until = time.monotonic() + LINGER_SECONDS
        request.answer(messages.ACCEPTED)
        await readable(connection)  # the front has read that, so the answer will come as a message by itself
        if not connection.recv(1):
            return

        def is_abandoned() -> bool:
            return self._sessions.is_closing or _has_hung_up(connection)

        hook = Hook(gateway.engine, session, HOOK_CLIENTS[asked.client], asked.seconds_to_wait, is_abandoned)
        try:
            message = messages.pack(messages.OUTPUT, 0, await hook.answer(asked.event))
        except HoldgateError as error:
            reason = gateway.engine.describe_error(error, "")
            message = messages.pack(messages.REFUSED, 0, reason.encode(errors="replace"))
        await asyncio.get_running_loop().sock_sendall(connection, message)

    async def _session(self, asked: HookRequest, variables: ClientVariables) -> Session:
        if self._sessions.is_closing:
            raise DaemonOutdated
        key = (asked.client, asked.folder, variables.fingerprint)
        session, opened_at = self._kept.pop(key, (None, 0.0))
        if session and self._sessions.gateway:
            self._sessions.check_store(self._sessions.gateway)
        if not session or time.monotonic() > opened_at + _FRESH_SECONDS:
            session, opened_at = await self._sessions.open(variables, asked.folder, asked.client, []), time.monotonic()
        self._kept[key] = session, opened_at
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return session


def _has_hung_up(connection: socket.socket) -> bool:
    with suppress(BlockingIOError):
        return not connection.recv(1)
    return False
