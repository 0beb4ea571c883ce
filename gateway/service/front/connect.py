"""Reaching the daemon, and starting it if there is none."""

import _socket
import os
import sys
import time

from holdgate.service.front import messages
from holdgate.service.front.address import Address
from holdgate.service.front.messages import Message
from holdgate.system import confinement, linux

_TRIES = 4  # a daemon may end, or retire, just as it is reached
_LOCK_SECONDS = 5
_ANSWER_SECONDS = 20  # long enough for a start on a machine that is starting much else


class Refusal(OSError):
    """The daemon will not do this work. With no text, working alone will show the reason."""


def is_wanted() -> bool:
    switch = os.environ.get("HOLDGATE_DAEMON", "").strip().lower()
    return confinement.CAN_BE_CHECKED and switch not in ("off", "0", "no", "false")


def ask(policy: str, kind: int, payload: bytes, fds: list[int]) -> tuple[_socket.socket, Message]:
    """Make a request, and give the open connection with the daemon's answer.

    Raises `OSError` if no daemon takes it. The caller then does the work in its own process.
    """
    address, exact = Address(policy), False
    for _ in range(_TRIES):
        connection = _reach(address, address.socket_name(exact=exact))
        try:
            daemon = confinement.like_peer(connection, address.confinement)
            answer = _exchange(connection, daemon, address, kind, payload, fds)
        except OSError as error:
            if isinstance(error, TimeoutError) or not _is_ending(connection):
                connection.close()
                raise
            answer = (messages.RETIRED, 0, b"")
        if answer[0] == messages.ACCEPTED:
            return connection, answer
        connection.close()
        if answer[0] == messages.REFUSED:
            raise Refusal(answer[2].decode(errors="replace"))
        exact |= answer[0] == messages.UNSUITED
    raise ConnectionError("it keeps ending")


def ask_alone(policy: str, kind: int, payload: bytes, fds: list[int]) -> tuple[_socket.socket, Message]:
    """Like `ask`, of a new daemon that serves nobody else. For a front that is past working in its own process."""
    address = Address(policy)
    connection, theirs = linux.socket_pair()
    if linux.detach():
        _become_daemon(address, "--alone", theirs)
    os.close(theirs)
    if (answer := _exchange(connection, None, address, kind, payload, fds))[0] != messages.ACCEPTED:
        raise Refusal(answer[2].decode(errors="replace"))
    return connection, answer


def _reach(address: Address, name: str) -> _socket.socket:
    """Whoever gets the folder's lock makes the socket. Everyone can connect at once, and waits there for the start."""
    deadline, has_started = time.monotonic() + _LOCK_SECONDS, False
    while time.monotonic() < deadline:
        folder = linux.SocketFolder(address.folder)
        try:
            if connection := folder.connect(name):
                return connection
            if folder.try_lock():
                if connection := folder.connect(name):
                    return connection
                if has_started:
                    raise ConnectionError("it did not start")
                folder.clear_dead()
                has_started = True
                if linux.detach():
                    _become_daemon(address, name, folder)
        finally:
            folder.close()
        time.sleep(0.005)
    raise TimeoutError("another process is stuck while starting it")


def _is_ending(connection: _socket.socket) -> bool:
    """A daemon that is dying still takes connections for a moment, and then fails any of the checks."""
    try:
        return not connection.recv(1)
    except OSError as error:
        return isinstance(error, ConnectionError)


def _become_daemon(address: Address, name: str, socket: int | linux.SocketFolder) -> None:
    """Never returns. The daemon's own process has to call `listen`, as that is whom the kernel names to a peer."""
    try:
        argv = [sys.executable, "-P", "-m", "holdgate.service.daemon", address.policy, name]
        linux.take_private_input()
        fd = socket if isinstance(socket, int) else socket.listen(name)
        linux.become(argv, address.daemons_variables(alone=isinstance(socket, int)), fd)
    finally:
        os._exit(1)


def _exchange(
    connection: _socket.socket, daemon: int | None, address: Address, kind: int, payload: bytes, fds: list[int]
) -> Message:
    own = [confinement.prove(daemon) if daemon else linux.memory_file(), linux.memory_file(address.variables)]
    connection.settimeout(1)
    try:
        linux.send_with_descriptors(connection, messages.pack(kind, messages.PROTOCOL, payload), [*own, *fds])
    finally:
        for fd in own:
            os.close(fd)
    patience = _ANSWER_SECONDS * (1 if daemon else 3)  # a daemon of its own is a front's last resort
    decoder, deadline = messages.Decoder(), time.monotonic() + patience
    while True:
        try:
            data = connection.recv(1 << 16)
        except TimeoutError:
            if daemon and linux.is_suspended(daemon):
                raise TimeoutError(f"process {daemon} is suspended") from None
            if time.monotonic() > deadline:
                raise TimeoutError(f"{f'process {daemon}' if daemon else 'it'} does not answer") from None
            continue
        if not data:
            raise ConnectionError("it ended before it answered")
        if found := decoder.feed(data):  # the daemon says no more until it has heard more
            return found[0]
