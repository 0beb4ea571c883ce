"""Serving one client on standard input and output."""

import asyncio
from collections.abc import Sequence

from holdgate.adapters.stdio import StdioPeer
from holdgate.config.team import operator
from holdgate.model.values import Json
from holdgate.proxy.connection import Connection
from holdgate.service.gateway import GRACE_SECONDS, TICK_SECONDS, Gateway
from holdgate.service.loop import settle_in
from holdgate.system import events, pipes, processes


async def serve_stdio(gateway: Gateway, servers: Sequence[str], client: str) -> None:
    """Relay until the client closes a pipe, dies, or sends a signal."""
    stdin, stdout = pipes.take_standard_streams()

    def send(frame: Json) -> None:
        peer.send(frame)

    session = gateway.session(operator(), client)
    endpoint = gateway.endpoint(session, servers, send)
    connection = Connection(endpoint, send)
    peer = StdioPeer(stdin, stdout, session.config.last_valid.settings.max_frame, connection)
    events.on_request_to_end(peer.reader.close)

    settle_in()
    parent = processes.parent()
    hung_up = asyncio.ensure_future(peer.reader.ended.wait())
    while not (await asyncio.wait([hung_up], timeout=TICK_SECONDS))[0]:
        if processes.parent() != parent or peer.writer.ended.is_set():
            peer.reader.close()
        gateway.tick([endpoint.tick])
    await connection.close(GRACE_SECONDS)
    await asyncio.wait([asyncio.ensure_future(peer.writer.drain())], timeout=GRACE_SECONDS)
    peer.writer.close()
    await gateway.close()
