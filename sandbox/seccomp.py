"""A seccomp filter that closes the ways round an empty network namespace.

A unix socket in a granted folder can be connected to, even read-only, and a vsock ignores namespaces.
io_uring can make sockets without the system call. The kernel's keyrings may hold the user's credentials.
"""

import errno
import struct
from dataclasses import dataclass

from holdgate.sandbox.errors import SandboxError


@dataclass(frozen=True)
class _Machine:
    audit: int
    socket: int
    socketpair: int
    keyrings: tuple[int, ...]  # add_key, request_key, keyctl


_MACHINES = {
    "x86_64": _Machine(0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": _Machine(0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP, _X32_BIT = 425, 0x40000000
_UNIX, _INET, _INET6, _NETLINK = 1, 2, 10, 16
_STREAM, _SEQPACKET = 1, 5

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _KILL, _ERRNO = 0x7FFF0000, 0x80000000, 0x00050000


def program(machine_name: str, *, unix_sockets: bool) -> bytes:
    if machine_name not in _MACHINES:
        raise SandboxError(f"The sandbox supports x86-64 and arm64, not {machine_name}.")
    machine = _MACHINES[machine_name]
    families = (_INET, _INET6, _NETLINK, *([_UNIX] if unix_sockets else []))
    # Either end of a datagram pair can send to any path. The other kinds stay connected to each other.
    pairs = [(_RETURN, _ALLOW)] if unix_sockets else [(_IF_EQUAL, kind, "allow") for kind in (_STREAM, _SEQPACKET)]
    return _assemble(
        (_LOAD, _ARCHITECTURE),
        (_IF_EQUAL, machine.audit, "native"),
        (_RETURN, _KILL),
        "native",
        (_LOAD, _NUMBER),
        (_IF_AT_LEAST, _X32_BIT, "absent"),
        *((_IF_EQUAL, number, "absent") for number in (_IO_URING_SETUP, *machine.keyrings)),
        (_IF_EQUAL, machine.socket, "socket"),
        (_IF_EQUAL, machine.socketpair, "socketpair"),
        (_RETURN, _ALLOW),
        "socket",
        (_LOAD, _FIRST_ARGUMENT),
        *((_IF_EQUAL, family, "allow") for family in families),
        (_RETURN, _ERRNO | errno.EPERM),
        "socketpair",
        (_LOAD, _SECOND_ARGUMENT),
        (_AND, 0xF),
        *pairs,
        (_RETURN, _ERRNO | errno.EPERM),
        "absent",
        (_RETURN, _ERRNO | errno.ENOSYS),
        "allow",
        (_RETURN, _ALLOW),
    )


def _assemble(*lines: str | tuple[int, int] | tuple[int, int, str]) -> bytes:
    """A string is a label. A test jumps to its label when it holds, and otherwise goes on."""
    steps: list[tuple[int, int] | tuple[int, int, str]] = []
    labels = {}
    for line in lines:
        if isinstance(line, str):
            labels[line] = len(steps)
        else:
            steps.append(line)
    jumps = (labels[step[2]] - at - 1 if len(step) == 3 else 0 for at, step in enumerate(steps))
    return b"".join(struct.pack("<HBBI", step[0], jump, 0, step[1]) for step, jump in zip(steps, jumps, strict=True))
