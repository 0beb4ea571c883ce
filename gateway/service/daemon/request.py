"""The message that opens a connection to the daemon."""

import asyncio
import os
import socket
import sys
from contextlib import suppress
from dataclasses import dataclass, field

from holdgate.service.front import messages
from holdgate.system import linux

_MOST_BYTES = 64 << 20


@dataclass(eq=False)
class FrontRequest:
    """It owns its connection and descriptors. Whoever keeps one beyond the request makes a copy."""

    connection: socket.socket
    kind: int = 0
    protocol: int = 0
    payload: bytes = b""
    fds: list[int] = field(default_factory=list)  # the proof, the client's variables, and those of this kind

    @property
    def pid(self) -> int:
        """The front's."""
        return int.from_bytes(self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)

    async def receive(self) -> None:
        """Raises `OSError`."""
        decoder, size = messages.Decoder(), 0
        while size < _MOST_BYTES:
            await readable(self.connection)
            data, fds = linux.receive_with_descriptors(self.connection, 1 << 16)
            self.fds += fds
            if not data or (fds and size):
                break
            size += len(data)
            if found := decoder.feed(data):
                self.kind, self.protocol, self.payload = found[0]
                return
        raise ConnectionError("it made no request")

    def answer(self, kind: int, number: int = 0, text: str = "") -> None:
        with suppress(OSError):  # it has gone
            self.connection.send(messages.pack(kind, number, text.encode(errors="replace")))

    def close(self) -> None:
        self.connection.close()
        for fd in self.fds:
            os.close(fd)


async def readable(connection: socket.socket) -> None:
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        loop.remove_reader(connection)
