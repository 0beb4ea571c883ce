"""Building the parts and connecting them."""

import asyncio
import atexit
import gc
import logging
import os
import selectors
import signal
import stat
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from holdgate.adapters.stdio import StdioPeer
from holdgate.config.live import LiveConfig, LivePolicy
from holdgate.config.load import Config
from holdgate.core.errors import HoldgateError, PolicyError, StoreError
from holdgate.core.places import state_folder
from holdgate.core.values import Person
from holdgate.credentials.errors import SecretError
from holdgate.credentials.redaction import Redactor
from holdgate.desk import settling_for
from holdgate.identity.team import operator
from holdgate.keeper import Secrets
from holdgate.launch import local
from holdgate.launch.launcher import Launcher
from holdgate.ledger.books import Books
from holdgate.notices.notifier import Notifier
from holdgate.relay.channel import Channel, Listener
from holdgate.relay.connection import Connection, Endpoint, Send
from holdgate.relay.eras.bridge import Bridge
from holdgate.relay.session import Session
from holdgate.relay.survey import Survey
from holdgate.relay.upstream import Upstream
from holdgate.store import Store
from holdgate.store.base import REPLICA_MARK
from holdgate.store.sqlite import SqliteStore

log = logging.getLogger(__name__)

T = TypeVar("T")

TICK_SECONDS = 1.0

_GRACE_SECONDS = 1.0


def open_books(policy: Path | Config) -> Books:
    """Whoever opens the store first takes over what a dead gateway left."""
    books = Books(_open_store(policy))
    atexit.register(books.calls.close)
    with suppress(StoreError):  # a store that cannot be written can still be read
        settling_for(books).sweep()
    return books


def _open_store(policy: Path | Config) -> Store:
    """A broken policy must not stand in the way of a stop, unless it is all that says where the store is."""
    try:
        config = policy if isinstance(policy, Config) else Config(policy, "")
    except PolicyError:
        if (state_folder() / REPLICA_MARK).exists():
            raise
        return SqliteStore(state_folder())
    if not config.settings.store:
        return SqliteStore(state_folder())
    try:
        from holdgate.store.postgres import PostgresStore

        return PostgresStore(Secrets(state_folder(), Redactor("")).fill(config, config.settings.store), state_folder())
    except ImportError:
        raise StoreError('The policy names PostgreSQL, but Holdgate was installed without "[postgres]".') from None
    except SecretError as error:
        raise StoreError(f"The store cannot be opened. {error}") from None


class Gateway:
    """What all the sessions of one process share."""

    def __init__(self, policy: LivePolicy, books: Books) -> None:
        self.policy = policy
        self.books = books
        self.secrets = Secrets(state_folder(), books.redactor)
        self._notifier = Notifier(lambda: policy.last_valid, books)
        self._settling = settling_for(books)
        self._last_warning = ""

    def launcher(self, server: str, person: Person) -> Launcher:
        return Launcher(LiveConfig(self.policy, server, person), self.books, self.secrets)

    def session(self, person: Person, client: str, server: str, send: Send, *, passes_probe: bool = False) -> Session:
        """Each has its own run of the server, so no two people ever share a process."""
        launcher = self.launcher(server, person)
        upstream = Upstream(partial(Bridge.over, partial(_connect, launcher), passes_probe), launcher.live, self.books)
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
    if not launcher.live.server.settings.url:
        return await local.connect(launcher, listener)
    from holdgate.launch import streamable

    return await streamable.connect(launcher, listener)


def survey(config: Config, books: Books, server: str, client: str = "holdgate", person: Person | None = None) -> Survey:
    gateway = Gateway(LivePolicy(config.path, config.places.launch_folder), books)
    return Survey(partial(gateway.session, person or operator(), client, server))


def run_async(work: Coroutine[Any, Any, T], *, on_stdio: bool = False) -> T:
    """epoll refuses a file or /dev/null as standard input. poll() takes them, but is slower with many sockets."""
    piped = all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in (os.fstat(fd).st_mode for fd in (0, 1)))
    selector = selectors.PollSelector if on_stdio and not piped else selectors.DefaultSelector
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector())) as runner:
        return runner.run(work)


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

    gc.freeze()  # what is loaded by now lives as long as the process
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
