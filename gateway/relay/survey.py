"""A small client of the gateway's own. It goes through a session like any other client."""

import asyncio
from collections.abc import Callable
from typing import Self

from holdgate.adapters.frames import METHOD_NOT_FOUND, error_frame, notification
from holdgate.core.errors import ServerError
from holdgate.core.values import Json, member
from holdgate.pipeline.exchange import PROTOCOL
from holdgate.relay.session import Session

_CLIENT = {"name": "holdgate", "version": "1"}


class Survey:
    """Opens in either era. It declares every capability, so that a server offers all that it has."""

    def __init__(self, new_session: Callable[[Callable[[Json], None]], Session]) -> None:
        self._replies: asyncio.Queue[Json] = asyncio.Queue()
        self._session = new_session(self._received)
        self._session.patience = 0
        self._envelope: Json = {}
        self._offers: Json = {}

    async def __aenter__(self) -> Self:
        capabilities: Json = {"elicitation": {"form": {}, "url": {}}, "roots": {}, "sampling": {}}
        reply = await self._ask(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": dict(capabilities), "clientInfo": _CLIENT}
        )
        if "error" in reply:
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": capabilities, "clientInfo": _CLIENT}
            self._envelope = {"_meta": {PROTOCOL + key: value for key, value in meta.items()}}
            if "error" in (discovered := await self._ask("server/discover", {})):
                await self.__aexit__()
                raise ServerError(str(reply["error"].get("message")))
            reply = discovered
        else:
            self._session.received(notification("notifications/initialized"))
        self._offers = member(reply["result"], "capabilities")
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._session.close(grace=0)

    async def run(self, *, lists: bool = True) -> None:
        """List everything, so that the pins see the definitions of this moment."""
        async with self:
            for feature in {"tools", "prompts"} & self._offers.keys() if lists else ():
                await self._result(f"{feature}/list", {})

    async def call(self, tool: str, arguments: Json) -> Json:
        return await self._result("tools/call", {"name": tool, "arguments": arguments})

    async def _result(self, method: str, params: Json) -> Json:
        if "error" in (reply := await self._ask(method, params)):
            raise ServerError(str(reply["error"].get("message")))
        return member(reply, "result")

    async def _ask(self, method: str, params: Json) -> Json:
        self._session.received({"jsonrpc": "2.0", "id": 1, "method": method, "params": params | self._envelope})
        try:
            return await self._replies.get()
        except asyncio.CancelledError:
            await self.__aexit__()
            raise

    def _received(self, frame: Json) -> None:
        if "method" not in frame:
            self._replies.put_nowait(frame)
        elif "id" in frame:
            self._session.received(error_frame(frame["id"], METHOD_NOT_FOUND, "Nobody is here to answer."))
