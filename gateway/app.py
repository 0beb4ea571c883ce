"""Building the parts and connecting them."""

import asyncio
import logging
import os
import signal
from collections.abc import Sequence
from functools import partial
from typing import Any

from holdgate.adapters.stdio import StdioPeer
from holdgate.config.live import LiveConfig, LivePolicy
from holdgate.config.load import Config
from holdgate.core import leases
from holdgate.core.errors import HoldgateError, ServerError
from holdgate.core.loop import settle_in
from holdgate.core.places import state_folder
from holdgate.core.values import Person
from holdgate.desk.unknowns import settling_for
from holdgate.identity.team import operator
from holdgate.keeper import Secrets
from holdgate.launch import local
from holdgate.launch.launcher import Launcher
from holdgate.ledger.books import Books
from holdgate.notices.notifier import Notifier
from holdgate.opening import live_policy
from holdgate.relay.channel import Channel, Listener
from holdgate.relay.connection import Connection, Endpoint, Send
from holdgate.relay.eras.bridge import Bridge
from holdgate.relay.session import Session
from holdgate.relay.survey import Survey
from holdgate.relay.upstream import Upstream

log = logging.getLogger(__name__)


TICK_SECONDS = 1.0

_GRACE_SECONDS = 1.0


class Gateway:
    """What all the sessions of one process share."""

    def __init__(self, policy: LivePolicy, books: Books) -> None:
        self.policy = policy
        self.books = books
        self.secrets = Secrets(state_folder(), books.redactor)
        self._notifier = Notifier(lambda: policy.last_valid, books)
        self._settling = settling_for(books)
        self._last_warning = ""
        books.store.limit_waits()
        leases.clear_dead(books.store.folder)
        if policy.last_valid.policy.is_on_trial:
            log.warning("Some or all of the policy is NOT ENFORCED, and only reports. See `holdgate status`.")

    def launcher(self, server: str, person: Person) -> Launcher:
        return Launcher(LiveConfig(self.policy, server, person), self.books, self.secrets)

    def session(self, person: Person, client: str, server: str, send: Send, *, passes_probe: bool = False) -> Session:
        """Each has its own run of the server, so no two people ever share a process."""
        launcher = self.launcher(server, person)
        connect = partial(Bridge.over, partial(_connect, launcher), passes_probe)
        upstream = Upstream(connect, launcher.live, self.books, self.secrets)
        return Session(launcher.live, self.books, upstream, self._notifier, client, send)

    def merged(self, person: Person, client: str, servers: Sequence[str], send: Send) -> Endpoint:
        """With no `servers`, all that the policy has."""
        from holdgate.relay.merged.endpoint import Merged

        new_session = partial(self.session, person, client)
        return Merged(lambda: servers or self.policy.last_valid.servers, new_session, self.books, send)

    def tick(self, endpoints: Sequence[Endpoint]) -> None:
        """What is done once a second. A fault that lasts, such as a store that is down, is logged once."""
        self.policy.refresh()
        warning = ""
        for chore in (
            self.books.catch_up,
            *(each.tick for each in endpoints),
            self._settling.sweep,
            self._notifier.tick,
        ):
            try:
                chore()
            except HoldgateError as error:
                warning = str(error)
        if warning not in ("", self._last_warning):
            log.warning("%s", warning)
        self._last_warning = warning

    async def close(self) -> None:
        from holdgate.ledger import audit

        await asyncio.wait([asyncio.ensure_future(self._notifier.close())], timeout=_GRACE_SECONDS)
        try:
            self.books.catch_up()
            audit.checkpoint(self.books)
        except (HoldgateError, OSError) as error:
            log.warning("No checkpoint was written. %s", error)


async def _connect(launcher: Launcher, listener: Listener) -> Channel:
    if not launcher.live.is_open:
        server = launcher.live.server
        raise ServerError(str(server.ban or f'The policy no longer offers the server "{server.name}".'))
    if not launcher.live.server.settings.url:
        return await local.connect(launcher, listener)
    from holdgate.launch import streamable

    return await streamable.connect(launcher, listener)


def survey(config: Config, books: Books, server: str, client: str = "holdgate", person: Person | None = None) -> Survey:
    gateway = Gateway(live_policy(config.path, config.places.launch_folder), books)
    return Survey(partial(gateway.session, person or operator(), client, server))


async def serve_stdio(gateway: Gateway, servers: Sequence[str], client: str) -> None:
    """Relay until the client closes a pipe, dies, or sends a signal."""
    stdin, stdout = os.dup(0), os.dup(1)
    os.dup2(2, 1)  # nothing else can now write into the client's stream

    def send(frame: dict[str, Any]) -> None:
        peer.send(frame)

    if len(servers) == 1:
        endpoint: Endpoint = gateway.session(operator(), client, servers[0], send, passes_probe=True)
    else:
        endpoint = gateway.merged(operator(), client, servers, send)
    connection = Connection(endpoint, send)
    peer = StdioPeer(stdin, stdout, gateway.policy.last_valid.settings.max_frame, connection)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, peer.reader.close)

    settle_in()
    parent = os.getppid()
    hung_up = asyncio.ensure_future(peer.reader.ended.wait())
    while not (await asyncio.wait([hung_up], timeout=TICK_SECONDS))[0]:
        if os.getppid() != parent or peer.writer.ended.is_set():
            peer.reader.close()
        gateway.tick([endpoint])
    await connection.close(_GRACE_SECONDS)
    await asyncio.wait([asyncio.ensure_future(peer.writer.drain())], timeout=_GRACE_SECONDS)
    peer.writer.close()
    await gateway.close()
