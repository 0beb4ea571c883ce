"""Passing lines between a client and the daemon, in such a way that the daemon may die at any moment.

The front keeps the client's pipes, and does not hand them over. A daemon that was killed while it read or wrote one
would take a request with it, or leave half a frame. Here, a request is kept until its whole answer has arrived.
Whatever is still kept when a daemon dies goes to the next one, which learns from the receipts what was already sent.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import select
import time

from holdgate.service.front import connect, messages
from holdgate.service.front.messages import EDGE
from holdgate.system import linux

_CHUNK = 1 << 16
_READ_AHEAD = 1 << 20  # of the client's bytes, while the daemon takes none
_MIN_BACKLOG = 256 << 20  # of answers that the client does not read
_MOST_DEATHS = 3  # in a row with nothing answered, as when one of this client's requests is what kills the daemon
_STABLE_SECONDS = 60  # a daemon that lasted this long was not killed by a request that it was given again
_CLOSING_SECONDS = 15
_TICK_MILLISECONDS = 1000


class Relay:
    def __init__(self, policy: str, greeting: messages.Greeting) -> None:
        """Raises `OSError` if no daemon takes the session."""
        self._policy = policy
        self._greeting = greeting
        self._kept: dict[int, bytes] = {}  # messages for the next daemon, in order
        self._count = self._deaths = self._rests_after = 0
        self._line, self._long_line_start = bytearray(), b""
        self._to_client, self._to_daemon = bytearray(), bytearray()
        self._closing_since = 0.0
        self._receipts = linux.memory_file()
        self._daemon: _socket.socket | None = None
        try:
            self._attach(alone=False)
        except OSError:
            os.close(self._receipts)
            raise

    def run(self) -> int:
        """Relay until the client closes a pipe, dies, or sends a signal. Gives the exit status."""
        woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        _signal.set_wakeup_fd(wake)
        for number in (_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP):
            _signal.signal(number, lambda *_: None)
        was_blocking = os.get_blocking(1)
        os.set_blocking(1, False)
        try:
            self._relay(woken)
        except OSError as error:
            say(f"Holdgate could not be restarted: {error}. Restart the AI client.", self._greeting.log_format)
            return 1
        finally:
            os.set_blocking(1, was_blocking)  # a terminal is shared with the shell
        return 0

    def _relay(self, woken: int) -> None:
        parent = os.getppid()
        while not self._closing_since or (self._has_work() and time.monotonic() < self._deadline()):
            poller = select.poll()
            if not self._closing_since:
                poller.register(woken, select.POLLIN)
                if len(self._to_daemon) < _READ_AHEAD:
                    poller.register(0, select.POLLIN)
            if self._to_client:
                poller.register(1, select.POLLOUT)
            if self._daemon:
                poller.register(self._daemon, select.POLLIN | select.POLLOUT * bool(self._to_daemon))
            for fd, events in poller.poll(_TICK_MILLISECONDS):
                if fd == 0:
                    self._read_client()
                elif fd == woken:
                    self._close()
                elif fd != 1 and events != select.POLLOUT:
                    self._read_daemon()
            if os.getppid() != parent:
                self._close()
            self._write()

    def _has_work(self) -> bool:
        return bool(self._daemon or self._to_client)

    def _deadline(self) -> float:
        return self._closing_since + (_CLOSING_SECONDS if self._daemon else 2)

    def _close(self) -> None:
        self._closing_since = self._closing_since or time.monotonic()

    # From the client

    def _read_client(self) -> None:
        try:
            chunk = os.read(0, _CHUNK)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        *lines, rest = (chunk or b"\n").split(b"\n")
        for line in lines:
            self._extend(line)
            self._finish_line()
        self._extend(rest)
        if not self._daemon and self._count > self._rests_after:
            self._recover()
        if not chunk:
            self._close()

    def _extend(self, piece: bytes) -> None:
        self._line += piece
        if not self._long_line_start and len(self._line) > self._max_frame:
            self._long_line_start = bytes(self._line[:EDGE]).ljust(EDGE)
        if self._long_line_start:
            del self._line[:-EDGE]

    def _finish_line(self) -> None:
        line, start = bytes(self._line), self._long_line_start
        self._line, self._long_line_start = bytearray(), b""
        if start or (line and not line.isspace()):
            self._count += 1
            kind = messages.LONG_LINE if start else messages.LINE
            self._kept[self._count] = message = messages.pack(kind, self._count, start + line)
            self._to_daemon += message

    # From the daemon

    def _read_daemon(self) -> None:
        assert self._daemon
        try:
            chunk = self._daemon.recv(_CHUNK)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        for kind, number, payload in self._decoder.feed(chunk):
            if kind == messages.REST:
                self._rests_after = number
            else:
                self._output(number, payload)
        if not chunk:
            self._daemon.close()
            self._daemon = None
            if self._count > self._rests_after and not self._closing_since:
                is_soon = time.monotonic() < self._attached_at + _STABLE_SECONDS
                self._deaths = self._deaths + 1 if is_soon else 1
                self._recover()

    def _output(self, number: int, payload: bytes) -> None:
        end = payload.find(b"\n") + 1
        if end > 1:
            self._to_client += memoryview(payload)[:end]
            if number > 0:
                self._deaths = 0
        if note := payload[end:]:
            self._kept[number] = messages.pack(messages.NOTE, number, note)
        else:
            self._kept.pop(number, None)

    def _write(self) -> None:
        backlog = max(_MIN_BACKLOG, 4 * self._max_frame)
        if self._to_client and (not _flush(1, self._to_client) or len(self._to_client) > backlog):
            self._close()
            self._to_client.clear()
        if self._daemon and self._to_daemon and not _flush(self._daemon.fileno(), self._to_daemon):
            self._to_daemon.clear()  # reading will find that it has gone
        if self._daemon and self._closing_since and not self._to_daemon:
            self._daemon.shutdown(_socket.SHUT_WR)

    # Finding a daemon

    def _recover(self) -> None:
        self._greeting.generation += 1
        if self._deaths > 2 * _MOST_DEATHS:
            raise ConnectionError("it keeps ending")
        try:
            self._attach(alone=self._deaths > _MOST_DEATHS)
        except OSError:
            self._attach(alone=True)

    def _attach(self, *, alone: bool) -> None:
        ask = connect.ask_alone if alone else connect.ask
        self._daemon, answer = ask(self._policy, messages.SESSION, self._greeting.encode(), [2, self._receipts])
        self._daemon.setblocking(False)
        self._max_frame, self._rests_after, self._attached_at = answer[1], -1, time.monotonic()
        self._decoder = messages.Decoder()
        self._to_daemon = bytearray().join(self._kept.values())


def _flush(fd: int, buffer: bytearray) -> bool:
    """Write what can be written now. False if the other end has gone."""
    try:
        del buffer[: os.write(fd, buffer)]
    except BlockingIOError:
        pass
    except OSError:
        return False
    return True


def say(text: str, log_format: str) -> None:
    """A line in the client's log. This is rare, so it can afford its imports."""
    import contextlib
    import json

    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    as_json = json.dumps({"at": at, "level": "warning", "logger": __name__, "message": text})
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"{as_json if log_format == 'json' else f'holdgate: {text}'}\n"))
