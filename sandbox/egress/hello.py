"""Reading the server name (SNI) from the start of a TLS connection."""

HANDSHAKE = 0x16
MAX_HELLO = 1 << 16

_CLIENT_HELLO, _SERVER_NAME = 1, 0


class Incomplete(Exception):
    """More bytes are needed."""


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def __bool__(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        if self._at + size > len(self._data):
            raise ValueError("a length runs past the end")
        self._at += size
        return self._data[self._at - size : self._at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def vector(self, length_size: int) -> bytes:
        return self.take(self.number(length_size))


def server_name(data: bytes) -> str | None:
    """The name that a ClientHello asks for, if any. Raises `Incomplete`, or `ValueError` if it is malformed."""
    hello = _Reader(_first_message(data))
    hello.take(2 + 32)  # version and random
    for length_size in (1, 2, 1):  # session id, cipher suites and compression methods
        hello.vector(length_size)
    extensions, names = _Reader(hello.vector(2) if hello else b""), []
    while extensions:
        kind, body = extensions.number(2), extensions.vector(2)
        entries = _Reader(_Reader(body).vector(2) if kind == _SERVER_NAME else b"")
        while entries:
            entries.take(1)
            names.append(entries.vector(2).decode("ascii"))
    if len(names) > 1:
        raise ValueError("more than one server name")
    return next(iter(names), None)


def _first_message(data: bytes) -> bytes:
    """A handshake message can be split over any number of records."""
    message, at = bytearray(), 0
    while len(message) < 4 or len(message) < 4 + int.from_bytes(message[1:4]):
        size = int.from_bytes(data[at + 3 : at + 5])
        if at + 5 + size > MAX_HELLO or (at < len(data) and data[at] != HANDSHAKE):
            raise ValueError("not a TLS handshake of ordinary size")
        if len(data) < at + 5 + size:
            raise Incomplete
        message += data[at + 5 : at + 5 + size]
        at += 5 + size
    if message[0] != _CLIENT_HELLO:
        raise ValueError("not a ClientHello")
    return bytes(message[4 : 4 + int.from_bytes(message[1:4])])
