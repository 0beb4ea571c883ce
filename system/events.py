"""The event loop, and what wakes it from outside: a request to end, or another process's nudge."""

import asyncio
import os
import secrets
import selectors
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    _POLL_SECONDS = 0.05

    def new_loop(*, on_stdio: bool) -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop()

    def on_request_to_end(action: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(action))

    def allow_open_files(count: int) -> None:
        """Windows has no such limit on sockets."""

    @contextmanager
    def listening(folder: Path, topic: str) -> Iterator[asyncio.Event]:
        """Windows has no named pipes in folders, so the listener is woken regularly and looks for itself."""
        woken = asyncio.Event()

        async def wake() -> None:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                woken.set()

        waking = asyncio.create_task(wake())
        try:
            yield woken
        finally:
            waking.cancel()

    def nudge(folder: Path, topic: str) -> None:
        """See `listening`."""

else:
    import resource

    def new_loop(*, on_stdio: bool) -> asyncio.AbstractEventLoop:
        """epoll refuses a file or /dev/null as standard input. poll() takes them, but is slower with many sockets."""
        piped = all(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode in (os.fstat(fd).st_mode for fd in (0, 1)))
        return asyncio.SelectorEventLoop(selectors.PollSelector() if on_stdio and not piped else None)

    def on_request_to_end(action: Callable[[], None]) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, action)

    def allow_open_files(count: int) -> None:
        """At least this many, or as many as the system permits."""
        with suppress(ValueError, OSError):
            allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, count)), most))

    @contextmanager
    def listening(folder: Path, topic: str) -> Iterator[asyncio.Event]:
        """The event is set when any process nudges this topic, through a named pipe in the folder."""
        woken, loop = asyncio.Event(), asyncio.get_running_loop()
        folder.mkdir(exist_ok=True)
        os.mkfifo(path := folder / f"{topic}-{secrets.token_hex(4)}")
        try:
            pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        except FileNotFoundError:  # it was nudged just now
            yield woken
            return

        def wake() -> None:
            os.read(pipe, 64)
            woken.set()

        loop.add_reader(pipe, wake)
        try:
            yield woken
        finally:
            loop.remove_reader(pipe)
            os.close(pipe)
            path.unlink(missing_ok=True)

    def nudge(folder: Path, topic: str) -> None:
        with suppress(OSError):
            for name in (each for each in os.listdir(folder) if each.startswith(topic)):
                with suppress(OSError), open(os.open(folder / name, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                    pipe.write(b"!")
                (folder / name).unlink(missing_ok=True)
