"""Building the parts and connecting them."""

import asyncio
import atexit
import gc
import logging
import os
import selectors
import signal
import stat
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from holdgate.adapters.stdio import StdioPeer
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError, StoreError
from holdgate.core.places import current_person, state_folder
from holdgate.core.text import visible, visible_lines
from holdgate.core.values import Caller, Json
from holdgate.credentials.redaction import Redactor
from holdgate.desk import settling_for
from holdgate.launch.local import Launcher
from holdgate.ledger.books import Books
from holdgate.notices.notifier import Notifier
from holdgate.relay.session import Session
from holdgate.relay.upstream import Upstream
from holdgate.store import Store

log = logging.getLogger(__name__)

T = TypeVar("T")

_TICK_SECONDS = 1.0
_GRACE_SECONDS = 1.0


def open_books() -> Books:
    """Whoever opens the store first takes over what a dead gateway left."""
    books = Books(Store(state_folder()))
    atexit.register(books.calls.close)
    with suppress(StoreError):  # a store that cannot be written can still be read
        settling_for(books).sweep()
    return books


def new_session(
    live: LiveConfig, books: Books, client: str, send: Callable[[Json], None], notifier: Notifier | None = None
) -> Session:
    upstream = Upstream(Launcher(live, books.redactor).connect, live, books.redactor)
    caller = Caller(current_person(), visible(client), str(live.last_valid.path), workspace="")
    return Session(live, books, upstream, notifier or Notifier(lambda: live.last_valid, books), caller, send)


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """epoll refuses a file or /dev/null as standard input. poll() takes them, but is slower with many sockets."""
    piped = all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in (os.fstat(fd).st_mode for fd in (0, 1)))
    selector = selectors.DefaultSelector if piped else selectors.PollSelector
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector())) as runner:
        return runner.run(work)


async def serve_stdio(live: LiveConfig, books: Books, client: str) -> None:
    """Relay until the client closes a pipe, dies, or sends a signal."""
    stdin, stdout = os.dup(0), os.dup(1)
    os.dup2(2, 1)  # nothing else can now write into the client's stream
    notifier = Notifier(lambda: live.last_valid, books)
    session = new_session(live, books, client, lambda frame: peer.send(frame), notifier)
    peer = StdioPeer(stdin, stdout, live.last_valid.settings.max_frame, session)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, peer.reader.close)

    gc.freeze()  # what is loaded by now lives as long as the process
    parent = os.getppid()
    hung_up = asyncio.ensure_future(peer.reader.ended.wait())
    while not (await asyncio.wait([hung_up], timeout=_TICK_SECONDS))[0]:
        if os.getppid() != parent or peer.writer.ended.is_set():
            peer.reader.close()
        try:
            session.tick()
            notifier.tick()
        except HoldgateError as error:
            log.warning("%s", error)
    await session.close(_GRACE_SECONDS)
    await asyncio.wait(map(asyncio.ensure_future, (peer.writer.drain(), notifier.close())), timeout=_GRACE_SECONDS)
    peer.writer.close()
    _sign_off(books)


def _sign_off(books: Books) -> None:
    from holdgate.ledger import audit

    try:
        audit.checkpoint(books)
    except (HoldgateError, OSError) as error:
        log.warning("No checkpoint was written. %s", error)


class _PlainText(logging.Formatter):
    """Servers write to this log, and people read it in terminals."""

    def __init__(self, redactor: Redactor) -> None:
        super().__init__("holdgate: %(message)s")
        self._redactor = redactor

    def format(self, record: logging.LogRecord) -> str:
        return visible_lines(self._redactor.redact(super().format(record)))


def log_to_stderr(level: int, books: Books) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_PlainText(books.redactor))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("holdgate").setLevel(level)
