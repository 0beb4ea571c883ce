"""MCP's stdio transport: one frame a line, in each direction."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

from holdgate.adapters.frames import INTERNAL_ERROR, INVALID_REQUEST, Frame, FrameError, decode, encode, error_frame
from holdgate.adapters.pipes import LineReader
from holdgate.system.pipes import Writer, has_input
from holdgate.system.terminal import is_terminal

_FRAME_START = re.compile(rb'\{\s*"(?:jsonrpc|id|result|error|method|params)"')
_SALVAGE_TRIES = 4
# Debug output often quotes a request that the server has just received. Only a server sends these.
_SAFE_TO_SALVAGE = {"notifications/progress", "notifications/message", "elicitation/create", "roots/list"}
_OPENING_SECONDS = 1
_MIN_BACKLOG = 256 << 20


class Receiver(Protocol):
    def received(self, frame: Frame) -> None: ...

    def garbled(self, error: FrameError) -> None: ...


@dataclass(eq=False, repr=False)
class StdioPeer:
    """The other end of a pair of pipes.

    Servers print banners on stdout, sometimes with no newline before their next frame. With `on_noise`,
    such text goes there and the frame behind it is kept.
    """

    read_fd: int
    write_fd: int
    max_frame: int
    receiver: Receiver
    on_noise: Callable[[bytes], None] | None = None

    def __post_init__(self) -> None:
        self.writer = Writer(self.write_fd, backlog=max(_MIN_BACKLOG, 4 * self.max_frame))
        self.reader = LineReader(self.read_fd, self.max_frame, self._line, self._overflow)

    def send(self, frame: Frame) -> None:
        self.writer.write(encode(frame))

    def _line(self, line: bytes) -> None:
        try:
            frame = decode(line)
        except FrameError as error:
            if not self._salvage(line):
                self.receiver.garbled(error)
        else:
            self.receiver.received(frame)

    def _salvage(self, line: bytes) -> bool:
        if self.on_noise is None:
            return False
        for start in islice(_FRAME_START.finditer(line, 1), _SALVAGE_TRIES):
            with suppress(FrameError):
                frame = decode(line[start.start() :])
                if "method" in frame and frame["method"] not in _SAFE_TO_SALVAGE:
                    break
                self.on_noise(line[: start.start()])
                self.receiver.received(frame)
                return True
        return False

    def _overflow(self, start: bytes, end: bytes) -> None:
        problem = f"it is larger than the limit of {self.max_frame:,} bytes (`max_frame` in the policy)"
        self.receiver.garbled(FrameError(problem, INVALID_REQUEST, start, end))


def refuse_first_requests(reason: str) -> None:
    """Many clients show a reply's error, and hide what a program printed. A probe is followed by a handshake."""
    while not is_terminal() and has_input(0, _OPENING_SECONDS):
        try:
            frame = decode(os.read(0, 1 << 16).partition(b"\n")[0])
            os.write(1, encode(error_frame(frame.get("id"), INTERNAL_ERROR, reason)))
        except (FrameError, OSError):
            return
        if frame.get("method") != "server/discover":
            return
