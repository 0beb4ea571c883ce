"""A stub DNS server. It forwards nothing, so a query cannot carry data out."""

import ipaddress
import struct
from dataclasses import dataclass

MAX_NAMES = 4096
TYPE_A = 1

_FIRST_ADDRESS = ipaddress.IPv4Address("127.64.0.1")
_HEADER = struct.Struct("!6H")
_REPLY, _NO_SUCH_NAME, _TTL = 0x8580, 3, 3600


@dataclass(frozen=True, slots=True)
class Query:
    id: int
    name: str
    type: int
    question: bytes

    @staticmethod
    def parse(packet: bytes) -> "Query":
        """Raises `ValueError` unless this is one plain question."""
        if len(packet) < _HEADER.size:
            raise ValueError("too short")
        query_id, flags, questions, *_ = _HEADER.unpack_from(packet)
        labels, at = [], _HEADER.size
        while at < len(packet) and 0 < (size := packet[at]) < 64:
            labels.append(packet[at + 1 : at + 1 + size].decode("ascii"))
            at += 1 + size
        if flags & 0xF800 or questions != 1 or len(packet) < at + 5 or packet[at] or at > _HEADER.size + 255:
            raise ValueError("not one plain question")
        if any("." in label for label in labels):
            raise ValueError("a label would be taken for two")
        return Query(query_id, ".".join(labels), int.from_bytes(packet[at + 1 : at + 3]), packet[_HEADER.size : at + 5])

    def reply(self, address: str | None) -> bytes:
        """With no address, "no such name". A name has an IPv4 address and no other record."""
        record = b""
        if address and self.type == TYPE_A:
            record = struct.pack("!3HIH", 0xC00C, TYPE_A, 1, _TTL, 4) + ipaddress.IPv4Address(address).packed
        flags = _REPLY if address else _REPLY | _NO_SUCH_NAME
        return _HEADER.pack(self.id, flags, 1, bool(record), 0, 0) + self.question + record


class Names:
    """The address that each name has inside one sandbox."""

    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def address_for(self, name: str) -> str | None:
        """None once the limit is reached. An address is never reused, as the sandbox may remember it."""
        if name not in self._addresses and len(self._addresses) < MAX_NAMES:
            address = self._addresses[name] = str(_FIRST_ADDRESS + len(self._addresses))
            self._names[address] = name
        return self._addresses.get(name)

    def name_at(self, address: str) -> str:
        return self._names.get(address, address)
