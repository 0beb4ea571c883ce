"""The gateway's side of one sandbox's network: making sockets inside it, and handling what arrives on them."""

import asyncio
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from holdgate.sandbox.egress import roots
from holdgate.sandbox.egress.broker import Brokered
from holdgate.sandbox.egress.dns import MAX_NAMES, TYPE_A, Names, Query
from holdgate.sandbox.egress.hosts import LOCALHOST, Blocked, Hosts, normalise
from holdgate.sandbox.egress.route import DIRECT, Route
from holdgate.sandbox.errors import SandboxError
from holdgate.system import events

if TYPE_CHECKING:
    from holdgate.sandbox.egress.authority import Authority
    from holdgate.sandbox.egress.connection import Connections

MAX_CONNECTIONS = 256
PROXY_PORT = 3128

_SPARE_DESCRIPTORS = 1024


@dataclass(frozen=True)
class Sockets:
    dns: socket.socket
    refusals: socket.socket  # sees each attempt to reach a closed port
    listeners: list[socket.socket]


class Joiner:
    """A run of `join.py`. Python is slow to start, so this is begun first, and told later which sandbox to join."""

    def __init__(self, request: list[str], count: int) -> None:
        self._count = count
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            argv = [
                sys.executable,
                "-I",
                "-S",
                str(Path(__file__).with_name("join.py")),
                str(theirs.fileno()),
                *request,
            ]
            self._helper = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, pass_fds=[theirs.fileno()]
            )

    @classmethod
    def for_egress(cls, ports: list[int]) -> "Joiner":
        events.allow_open_files(len(ports) + _SPARE_DESCRIPTORS)
        return cls([*map(str, ports)], 2 + len(ports))

    def sockets_inside(self, pid: int) -> list[socket.socket]:
        """Blocks."""
        received = []
        with suppress(ConnectionError):  # it has ended already, and its complaint says why
            self._channel.send(b"%d" % pid)
            while fds := socket.recv_fds(self._channel, 1, 1)[1]:
                received.append(socket.socket(fileno=fds[0]))
                received[-1].set_inheritable(False)
        complaint = self.finish()
        if self._helper.returncode or len(received) != self._count:
            for each in received:
                each.close()
            raise SandboxError("The sandbox's network could not be set up.", complaint[-1000:])
        return received

    def finish(self) -> str:
        """Gives what it printed. If it was told of no sandbox, it ends without a word."""
        self._channel.close()
        return self._helper.communicate()[1].decode(errors="replace")


def made_inside(pid: int, request: list[str], count: int) -> list[socket.socket]:
    return Joiner(request, count).sockets_inside(pid)


@dataclass(eq=False, repr=False)
class Egress:
    """With `proxy`, the way out is an HTTP proxy and no name resolves. Otherwise programs connect as usual."""

    allowed: Hosts
    on_blocked: Callable[[Blocked], None]
    brokered: Sequence[Brokered] = ()
    proxy: bool = False
    route: Route = DIRECT
    left_free: Sequence[int] = ()  # ports on which the server itself may listen

    def __post_init__(self) -> None:
        self._names = Names()
        self._sockets: list[socket.socket] = []
        self._open: set[asyncio.Task[None]] = set()

    @property
    def ports(self) -> list[int]:
        return [PROXY_PORT] if self.proxy else [port for port in self.allowed.ports if port not in self.left_free]

    def trusted_roots(self) -> bytes:
        """What the gateway itself trusts, and the authority that stands in for hosts with a secret."""
        stand_in = self._authority.certificate if self._authority else b""
        return b"\n".join([*filter(None, (roots.system(), self.route.own_roots)), stand_in])

    def serve(self, sockets: Sockets) -> None:
        self._watch(sockets.dns, self._answer_query)
        self._watch(sockets.refusals, self._notice_refusal)
        for listener in sockets.listeners:
            self.listen(listener)

    def listen(self, listener: socket.socket) -> None:
        self._watch(listener, self._accept)

    def close(self) -> None:
        for each in self._sockets:
            asyncio.get_running_loop().remove_reader(each)
            each.close()
        self._sockets.clear()
        for task in self._open:
            task.cancel()

    def _watch(self, watched: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        def readable() -> None:
            with suppress(OSError, ValueError):  # a malformed packet is dropped, and affects nothing else
                handle(watched)

        watched.setblocking(False)
        self._sockets.append(watched)
        asyncio.get_running_loop().add_reader(watched, readable)

    def _answer_query(self, dns: socket.socket) -> None:
        packet, sender = dns.recvfrom(1024)
        query = Query.parse(packet)
        name, address = normalise(query.name), None
        if name == LOCALHOST:
            address = "127.0.0.1"
        elif name and not self.allowed.covers(name):
            if query.type == TYPE_A:
                self.on_blocked(Blocked(name, None))
        elif name and not self.proxy and not (address := self._names.address_for(name)):
            self.on_blocked(Blocked(name, None, f"the server has already looked up {MAX_NAMES:,} names"))
        dns.sendto(query.reply(address), sender)

    def _notice_refusal(self, watcher: socket.socket) -> None:
        packet = watcher.recv(24)
        host, port = self._host_at(socket.inet_ntoa(packet[12:16])), int.from_bytes(packet[20:22])
        if not self.allowed.covers(host, port):
            self.on_blocked(Blocked(host, port))
        elif self.proxy:
            self.on_blocked(Blocked(host, port, "the server did not use the proxy, though `sandbox.proxy` is on"))

    def _accept(self, listener: socket.socket) -> None:
        inside, _ = listener.accept()
        address, port = inside.getsockname()
        host = self._host_at(address)
        if len(self._open) >= MAX_CONNECTIONS:
            inside.close()
            self.on_blocked(Blocked(host, port, f"the server already has {MAX_CONNECTIONS} connections open"))
            return
        task = asyncio.create_task(self._connections.serve(inside, None if self.proxy else (host, port)))
        self._open.add(task)
        task.add_done_callback(self._open.discard)

    def _host_at(self, address: str) -> str:
        return normalise(self._names.name_at(address)) or address

    # Most servers have no secret and never connect, so these two are imported when first needed.

    @cached_property
    def _authority(self) -> "Authority | None":
        if not self.brokered:
            return None
        from holdgate.sandbox.egress.authority import Authority

        return Authority([rule for secret in self.brokered for rule in secret.hosts.rules])

    @cached_property
    def _connections(self) -> "Connections":
        from holdgate.sandbox.egress.connection import Connections

        return Connections(self.allowed, self.brokered, self._authority, self.on_blocked, self.route)
