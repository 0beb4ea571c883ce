"""Building the parts and connecting them."""

import asyncio
import logging
import os
import selectors
import signal
import sys
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from holdgate import launch
from holdgate.adapters.stdio import StdioPeer
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError
from holdgate.core.places import current_person, state_folder
from holdgate.core.text import visible, visible_lines
from holdgate.core.values import Caller, Json
from holdgate.ledger.books import Books
from holdgate.relay.session import Session
from holdgate.relay.upstream import Upstream
from holdgate.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_TICK_SECONDS = 1.0
_GRACE_SECONDS = 1.0


def open_books() -> Books:
    return Books(Store(state_folder()))


def new_session(live: LiveConfig, books: Books, client: str, send: Callable[[Json], None]) -> Session:
    upstream = Upstream(partial(launch.connect, live), lambda: live.server.settings.timeout)
    caller = Caller(current_person(), visible(client), str(live.last_valid.path), workspace="")
    return Session(live, books, upstream, caller, send)


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """On poll(), which unlike epoll also takes a file or /dev/null as standard input."""
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.PollSelector())) as runner:
        return runner.run(work)


async def serve_stdio(live: LiveConfig, books: Books, client: str) -> None:
    """Relay until the client closes a pipe, dies, or sends a signal."""
    stdin, stdout = os.dup(0), os.dup(1)
    os.dup2(2, 1)  # nothing else can now write into the client's stream
    session = new_session(live, books, client, lambda frame: peer.send(frame))
    peer = StdioPeer(stdin, stdout, live.last_valid.settings.max_frame, session)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, peer.reader.close)

    parent = os.getppid()
    hung_up = asyncio.ensure_future(peer.reader.ended.wait())
    while not (await asyncio.wait([hung_up], timeout=_TICK_SECONDS))[0]:
        if os.getppid() != parent or peer.writer.ended.is_set():
            peer.reader.close()
        try:
            session.tick()
        except HoldgateError as error:
            log.warning("%s", error)
    await session.close(_GRACE_SECONDS)
    await asyncio.wait([asyncio.ensure_future(peer.writer.drain())], timeout=_GRACE_SECONDS)
    peer.writer.close()


class _PlainText(logging.Formatter):
    """Servers write to this log, and people read it in terminals."""

    def format(self, record: logging.LogRecord) -> str:
        return visible_lines(super().format(record))


def log_to_stderr(level: int) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_PlainText("holdgate: %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("holdgate").setLevel(level)
