"""Getting sockets inside a sandbox's empty network."""

import resource
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from holdgate.sandbox.errors import SandboxError

_SPARE_DESCRIPTORS = 1024


@dataclass(frozen=True)
class Sockets:
    dns: socket.socket
    refusals: socket.socket  # sees each attempt to reach a closed port
    listeners: list[socket.socket]


def sockets_inside(pid: int, ports: list[int]) -> Sockets:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, len(ports) + _SPARE_DESCRIPTORS)), hard))
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    script = [sys.executable, "-I", "-S", str(Path(__file__).with_name("join.py"))]
    with ours, theirs:
        argv = [*script, *map(str, (pid, theirs.fileno(), *ports))]
        helper = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, pass_fds=[theirs.fileno()])
        theirs.close()
        received = []
        while fds := socket.recv_fds(ours, 1, 1)[1]:
            received.append(socket.socket(fileno=fds[0]))
            received[-1].set_inheritable(False)
    complaint = helper.communicate()[1].decode(errors="replace")
    if helper.returncode or len(received) != 2 + len(ports):
        for each in received:
            each.close()
        raise SandboxError("The sandbox's network could not be set up.", complaint[-1000:])
    return Sockets(received[0], received[1], received[2:])
