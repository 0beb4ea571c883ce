"""A small client of the gateway's own, which asks a session what its server offers."""

import asyncio
from collections.abc import Callable

from holdgate.adapters.frames import METHOD_NOT_FOUND, error_frame, notification
from holdgate.core.errors import ServerError
from holdgate.core.values import Json, member
from holdgate.pipeline.exchange import PROTOCOL
from holdgate.relay.session import Session

_CAPABILITIES: Json = {"elicitation": {"form": {}, "url": {}}, "roots": {}, "sampling": {}}
_CLIENT = {"name": "holdgate", "version": "1"}


class Survey:
    def __init__(self, new_session: Callable[[Callable[[Json], None]], Session]) -> None:
        self._replies: asyncio.Queue[Json] = asyncio.Queue()
        self._session = new_session(self._received)

    async def run(self, *, lists: bool = True) -> None:
        """Open in either era and list everything, so that the pins see the definitions of this moment."""
        try:
            opening = {
                "protocolVersion": "2025-11-25",
                "capabilities": dict(_CAPABILITIES),
                "clientInfo": _CLIENT,
            }
            params: Json = {}
            reply = await self._ask("initialize", opening)
            if "error" in reply:
                meta = {
                    "protocolVersion": "2026-07-28",
                    "clientCapabilities": dict(_CAPABILITIES),
                    "clientInfo": _CLIENT,
                }
                params = {"_meta": {PROTOCOL + key: value for key, value in meta.items()}}
                if "error" in (discovered := await self._ask("server/discover", params)):
                    raise ServerError(str(reply["error"].get("message")))
                reply = discovered
            else:
                self._session.received(notification("notifications/initialized"))
            for feature in ("tools", "prompts") if lists else ():
                if feature in member(reply["result"], "capabilities"):
                    listed = await self._ask(f"{feature}/list", params)
                    if "error" in listed:
                        raise ServerError(str(listed["error"].get("message")))
        finally:
            await self._session.close(grace=0)

    async def _ask(self, method: str, params: Json) -> Json:
        self._session.received({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return await self._replies.get()

    def _received(self, frame: Json) -> None:
        if "method" not in frame:
            self._replies.put_nowait(frame)
        elif "id" in frame:
            self._session.received(error_frame(frame["id"], METHOD_NOT_FOUND, "Only definitions are being read."))
