"""What the pipeline needs from the relay: one client request, and a way to the server."""

import asyncio
from dataclasses import dataclass, field
from typing import Protocol

from holdgate.core.values import Caller, Json, member

PROTOCOL = "io.modelcontextprotocol/"


@dataclass(slots=True)
class Request:
    frame: Json
    caller: Caller
    client_gone: asyncio.Event
    cancellation: Json | None = None  # the client's notice, once it has cancelled
    notes: list[str] = field(default_factory=list)  # for the model, with the result

    @property
    def method(self) -> str:
        return str(self.frame["method"])

    @property
    def params(self) -> Json:
        return member(self.frame, "params")

    @property
    def stateless(self) -> bool:
        return self.method != "initialize" and f"{PROTOCOL}protocolVersion" in member(self.params, "_meta")

    def own(self, method: str, params: Json) -> Json:
        """A request of the gateway's own, in this client's era."""
        if self.stateless:
            meta = member(self.params, "_meta")
            params = params | {"_meta": {key: meta[key] for key in meta if key.startswith(PROTOCOL)}}
        return {"jsonrpc": "2.0", "method": method, "params": params}

    def reply(self, result: Json) -> Json:
        """A reply of the gateway's own, in this client's era."""
        return {"jsonrpc": "2.0", "result": result | ({"resultType": "complete"} if self.stateless else {})}


class Link(Protocol):
    """A server, as the pipeline sees it."""

    async def ready(self) -> None:
        """Start it, or start it again under the current policy. Raises `ServerError`."""

    async def send(self, frame: Json, origin: Request | None = None) -> Json:
        """Send at once and wait for the reply. Raises `ReplyLost`, or `ServerError` if nothing was sent."""
