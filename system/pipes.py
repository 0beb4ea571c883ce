"""Reading and writing pipes without blocking the event loop.

Linux and macOS say when a pipe is ready. Windows does not, so there each pipe has a thread.
"""

import asyncio
import os
import select
import selectors
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from holdgate.system import IS_WINDOWS

CHUNK = 1 << 16  # what a pipe holds
WIDE = 1 << 20  # what it is made to hold once it has carried a line that is longer than this


class PolledReader:
    """Gives `on_data` what arrives, up to `size` bytes at a time, and no bytes at the end. It owns the descriptor."""

    def __init__(self, fd: int, on_data: Callable[[bytes], None]) -> None:
        self.size = CHUNK
        self._fd, self._on_data = fd, on_data
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(fd, self._read)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        os.close(self._fd)

    def _read(self) -> None:
        try:
            data = os.read(self._fd, self.size)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._on_data(data)


class ThreadedReader:
    """Like `PolledReader`. Closing would wait for a read that is under way, so the thread closes the descriptor."""

    def __init__(self, fd: int, on_data: Callable[[bytes], None]) -> None:
        self.size = CHUNK
        self._on_data = on_data
        self._is_closed = False
        self._taken = threading.Semaphore(0)  # so that the thread never gets ahead of the loop
        threading.Thread(target=self._read, args=(fd, asyncio.get_running_loop()), daemon=True).start()

    def close(self) -> None:
        self._is_closed = True

    def _read(self, fd: int, loop: asyncio.AbstractEventLoop) -> None:
        with open(fd, "rb", buffering=0) as pipe, suppress(RuntimeError):  # the loop has ended
            with suppress(OSError):
                while not self._is_closed and (data := pipe.read(self.size)):
                    loop.call_soon_threadsafe(self._deliver, data)
                    self._taken.acquire()
            loop.call_soon_threadsafe(self._deliver, b"")

    def _deliver(self, data: bytes) -> None:
        self._taken.release()
        if not self._is_closed:
            self._on_data(data)


class _Writer:
    """Writes in order. Closes if the other end has gone, or has left more than `backlog` bytes unread."""

    def __init__(self, fd: int, backlog: int) -> None:
        self.ended = asyncio.Event()
        self._fd = fd
        self._backlog = backlog
        self._queued = 0
        self._empty = asyncio.Event()
        self._empty.set()
        self._loop = asyncio.get_running_loop()

    def write(self, data: bytes) -> None:
        if self._queued > self._backlog:
            self.close()
        if not self.ended.is_set():
            self._queued += len(data)
            self._send(data)

    @property
    def is_flushed(self) -> bool:
        """Whether all that was written has reached the other end."""
        return not (self._queued or self.ended.is_set())

    async def drain(self) -> None:
        await self._empty.wait()

    def close(self) -> None:
        if not self.ended.is_set():
            self.ended.set()
            self._release()

    def _send(self, data: bytes) -> None:
        raise NotImplementedError

    def _release(self) -> None:
        raise NotImplementedError


class PolledWriter(_Writer):
    def __init__(self, fd: int, backlog: int) -> None:
        super().__init__(fd, backlog)
        self._queue: deque[memoryview] = deque()
        self._was_blocking = os.get_blocking(fd)
        os.set_blocking(fd, False)

    def _send(self, data: bytes) -> None:
        if len(data) > WIDE:
            widen(self._fd)
        self._queue.append(memoryview(data))
        if self._empty.is_set():
            self._flush()

    def _release(self) -> None:
        self._queue.clear()
        self._idle()
        os.set_blocking(self._fd, self._was_blocking)  # a terminal is shared with the shell
        os.close(self._fd)

    def _flush(self) -> None:
        try:
            while self._queue:
                written = os.write(self._fd, self._queue[0])
                self._queued -= written
                if rest := self._queue.popleft()[written:]:
                    self._queue.appendleft(rest)
        except BlockingIOError:
            if self._empty.is_set():
                self._empty.clear()
                self._loop.add_writer(self._fd, self._flush)
        except OSError:
            self.close()
        else:
            self._idle()

    def _idle(self) -> None:
        if not self._empty.is_set():
            self._empty.set()
            self._loop.remove_writer(self._fd)


class ThreadedWriter(_Writer):
    """What was written before `close` is still sent, if the other end takes it."""

    def __init__(self, fd: int, backlog: int) -> None:
        super().__init__(fd, backlog)
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        threading.Thread(target=self._write, daemon=True).start()

    def _send(self, data: bytes) -> None:
        self._empty.clear()
        self._queue.put(data)

    def _release(self) -> None:
        self._empty.set()
        self._queue.put(None)

    def _write(self) -> None:
        with suppress(RuntimeError):  # the loop has ended
            try:
                while (data := self._queue.get()) is not None:
                    write_all(self._fd, data)
                    self._loop.call_soon_threadsafe(self._sent, len(data))
            except OSError:
                self._loop.call_soon_threadsafe(self.close)
            finally:
                os.close(self._fd)

    def _sent(self, count: int) -> None:
        self._queued -= count
        if not self._queued:
            self._empty.set()


Reader = ThreadedReader if IS_WINDOWS else PolledReader
Writer = ThreadedWriter if IS_WINDOWS else PolledWriter


def take_standard_streams() -> tuple[int, int]:
    """Input and output for the caller alone: nothing else, and no child process, can now read or write them."""
    taken = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return taken


def write_all(fd: int, data: bytes) -> None:
    """Blocks, even if whoever shares the pipe has made it non-blocking."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            with selectors.DefaultSelector() as selector:
                selector.register(fd, selectors.EVENT_WRITE)
                selector.select()


def has_input(fd: int, seconds: float) -> bool:
    """Blocks until a read would not, or for that long."""
    if sys.platform == "win32":
        from holdgate.system import win32

        deadline = time.monotonic() + seconds
        with suppress(OSError):  # it has ended, or is no pipe
            while not win32.bytes_in_pipe(fd):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.01)
        return True
    return bool(select.select([fd], [], [], seconds)[0])


def widen(fd: int) -> None:
    """Then the two ends take turns less often. It fails for a socket, and for a user who has many wide pipes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, WIDE)
