"""MCP's stdio transport: one frame a line, in each direction."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Protocol

from holdgate.adapters.frames import INVALID_REQUEST, Frame, FrameError, decode, encode
from holdgate.adapters.pipes import LineReader, Writer

_FRAME_START = re.compile(rb'\{\s*"(?:jsonrpc|id|result|error|method|params)"')
_SALVAGE_TRIES = 4
_MIN_BACKLOG = 256 << 20


class Receiver(Protocol):
    def received(self, frame: Frame) -> None: ...

    def garbled(self, error: FrameError) -> None: ...


class StdioPeer:
    """The other end of a pair of pipes.

    Servers print banners on stdout, sometimes with no newline before their next frame. With `on_noise`,
    such text goes there and the frame behind it is kept.
    """

    def __init__(
        self,
        read_fd: int,
        write_fd: int,
        max_frame: int,
        receiver: Receiver,
        on_noise: Callable[[bytes], None] | None = None,
    ) -> None:
        self._max_frame = max_frame
        self._receiver = receiver
        self._on_noise = on_noise
        self.writer = Writer(write_fd, backlog=max(_MIN_BACKLOG, 4 * max_frame))
        self.reader = LineReader(read_fd, max_frame, self._line, self._overflow)

    def send(self, frame: Frame) -> None:
        self.writer.write(encode(frame))

    def _line(self, line: bytes) -> None:
        try:
            frame = decode(line)
        except FrameError as error:
            if not self._salvage(line):
                self._receiver.garbled(error)
        else:
            self._receiver.received(frame)

    def _salvage(self, line: bytes) -> bool:
        if self._on_noise is None:
            return False
        for start in islice(_FRAME_START.finditer(line, 1), _SALVAGE_TRIES):
            with suppress(FrameError):
                frame = decode(line[start.start() :])
                self._on_noise(line[: start.start()])
                self._receiver.received(frame)
                return True
        return False

    def _overflow(self, start: bytes, end: bytes) -> None:
        problem = f"it is larger than the limit of {self._max_frame:,} bytes (`max_frame` in the policy)"
        self._receiver.garbled(FrameError(problem, INVALID_REQUEST, start, end))
