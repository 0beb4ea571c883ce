"""What confines a process. A daemon serves only a process that could have done the same work by itself.

A client may run its agent in a sandbox of its own. If the daemon served that agent, the agent's calls would reach
servers outside that sandbox. So each side checks that the other is confined exactly as it is itself. Only Linux tells
enough for that, which is why there is no daemon elsewhere.
"""

import _socket
import os
import select
import sys

CAN_BE_CHECKED = sys.platform == "linux"

_NAMESPACES = ("user", "mnt", "net", "pid", "ipc", "uts", "cgroup")
_PRIVILEGES = (b"Uid:", b"Gid:", b"Groups:", b"CapPrm:", b"CapEff:", b"CapBnd:", b"NoNewPrivs:", b"Seccomp")
_SO_PEERPIDFD = 77  # since Linux 6.5


def describe(pid: int) -> str:
    """Equal for two processes that are confined alike. Raises `OSError` if that cannot be known."""
    privileges = _privileges(pid)
    # Only the number of a process's seccomp filters can be seen. Those of a whole container are the same for all.
    if b"Seccomp:\t0" not in privileges and _filters(privileges) != _filters(_privileges(1)):
        raise PermissionError("it has a seccomp filter of its own")
    root = os.stat(f"/proc/{pid}/root")
    namespaces = [os.readlink(f"/proc/{pid}/ns/{name}") for name in _NAMESPACES]
    return repr((privileges, namespaces, root.st_dev, root.st_ino, _security_label(pid), _service(pid)))


def own() -> str:
    if os.readlink("/proc/self") != str(os.getpid()):
        raise PermissionError("/proc shows the processes of another namespace")
    return describe(os.getpid())


def like_peer(connection: _socket.socket, ours: str) -> int:
    """The id of the process at the other end. Raises `OSError` unless it is this user's, and is confined as we are."""
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    pid, uid = (int.from_bytes(credentials[at : at + 4], sys.byteorder) for at in (0, 4))
    if uid != os.geteuid() or describe(pid) != ours or _has_ended(connection):
        raise PermissionError("the two processes belong to different users, or are in different sandboxes")
    return pid


def prove(daemon: int) -> int:
    """A descriptor that only a process with full access to the daemon can get: that of its standard input.

    Landlock does not show in /proc. But the kernel lets no process under it look into a process outside it.
    """
    return os.open(f"/proc/{daemon}/fd/0", os.O_PATH)


def is_proof(fd: int) -> bool:
    """In the daemon, whose standard input is a pipe that nobody else has."""
    return os.path.samestat(os.fstat(fd), os.fstat(0))


def _privileges(pid: int) -> list[bytes]:
    return [line for line in _read(pid, "status").split(b"\n") if line.startswith(_PRIVILEGES)]


def _filters(privileges: list[bytes]) -> list[bytes]:
    return [line for line in privileges if line.startswith(b"Seccomp")]


def _security_label(pid: int) -> bytes:
    """AppArmor's profile or SELinux's context."""
    try:
        return _read(pid, "attr/current")
    except OSError:  # there is no such module
        return b""


def _service(pid: int) -> bytes:
    """The systemd service that it runs in, which may limit its network. A desktop's applications are all alike."""
    units = _read(pid, "cgroup").rpartition(b"0::")[2].strip().split(b"/")
    services = (unit for unit in units if unit.endswith(b".service") and not unit.startswith((b"user@", b"app-")))
    return b"/".join(services)


def _has_ended(connection: _socket.socket) -> bool:
    """If it has, its id may be another process's by now."""
    try:
        process = connection.getsockopt(_socket.SOL_SOCKET, _SO_PEERPIDFD)
    except OSError as error:
        import errno

        return error.errno != errno.ENOPROTOOPT
    try:
        (poller := select.poll()).register(process, select.POLLIN)
        return bool(poller.poll(0))
    finally:
        os.close(process)


def _read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()
