"""Lines over file descriptors, without blocking the event loop and in bounded memory."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from holdgate.adapters.frames import EDGE
from holdgate.system.pipes import CHUNK, WIDE, Reader, widen


@dataclass(eq=False, repr=False)
class LineReader:
    """Calls `on_line` for each line, or `on_overflow` with the two ends of a line that is over `limit`."""

    fd: int
    limit: int
    on_line: Callable[[bytes], None]
    on_overflow: Callable[[bytes, bytes], None]

    def __post_init__(self) -> None:
        self.ended = asyncio.Event()
        self._partial = bytearray()
        self._overflow_start: bytes | None = None
        self._source = Reader(self.fd, self._read)

    def close(self) -> None:
        if not self.ended.is_set():
            self.ended.set()
            self._source.close()

    def _read(self, chunk: bytes) -> None:
        if not chunk:
            self._finish_line()
            self.close()
            return
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            self._extend(chunk[start:end])
            self._finish_line()
            start = end + 1
        self._extend(chunk[start:])
        self._source.size = WIDE if len(self._partial) > WIDE else CHUNK

    def _extend(self, piece: bytes) -> None:
        if len(self._partial) <= WIDE < len(self._partial) + len(piece):
            widen(self.fd)
        self._partial += piece
        if self._overflow_start is None and len(self._partial) > self.limit:
            self._overflow_start = bytes(self._partial[:EDGE])
        if self._overflow_start is not None:
            self._partial = self._partial[-EDGE:]

    def _finish_line(self) -> None:
        line, start = bytes(self._partial), self._overflow_start
        self._partial, self._overflow_start = bytearray(), None
        if start is not None:
            self.on_overflow(start, line)
        elif line and not line.isspace():
            self.on_line(line)
