"""What only the daemon needs, and only Linux has: the local socket, files in memory, and a detached fork."""

import _socket
import os
import sys

from holdgate.system import locks

SOCKET_FD = 3  # where a daemon finds its socket
_MOST_DESCRIPTORS = 8
_LIMITS = (b"Max cpu time", b"Max file size", b"Max data size", b"Max address space", b"Max processes")


class SocketFolder:
    """A folder that only this user can enter. Its sockets are named through its descriptor, so its path may be long."""

    def __init__(self, path: str) -> None:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        os.makedirs(path, mode=0o700, exist_ok=True)
        self._fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        folder, parent = os.fstat(self._fd), os.stat(os.path.dirname(path))
        if {folder.st_uid, parent.st_uid} != {os.geteuid()} or folder.st_mode & 0o077:
            self.close()
            raise PermissionError(f"{path} is not yours alone")

    def close(self) -> None:
        os.close(self._fd)

    def connect(self, name: str) -> _socket.socket | None:
        """None if nothing listens there."""
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(1)
        try:
            connection.connect(self._path_of(name))
        except (FileNotFoundError, ConnectionRefusedError):
            connection.close()
            return None
        return connection

    def listen(self, name: str) -> int:
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(self._path_of(name))
        listener.listen(1024)
        return listener.detach()

    def try_lock(self) -> bool:
        """The lock lasts until this process, and any that it forks, has closed the folder or become another program."""
        return locks.try_lock(self._fd)

    def clear_dead(self) -> None:
        """Remove the sockets that killed daemons left. The caller has the lock."""
        for name in (name for name in os.listdir(self._fd) if name.endswith(".sock")):
            if connection := self.connect(name):
                connection.close()
            else:
                try:  # noqa: SIM105
                    os.unlink(name, dir_fd=self._fd)
                except FileNotFoundError:
                    pass

    def _path_of(self, name: str) -> str:
        return f"/proc/self/fd/{self._fd}/{name}"


def socket_pair() -> tuple[_socket.socket, int]:
    ours, theirs = _socket.socketpair()
    return ours, theirs.detach()


def send_with_descriptors(connection: _socket.socket, data: bytes, fds: list[int]) -> None:
    rights = b"".join(fd.to_bytes(4, sys.byteorder) for fd in fds)
    if rest := data[connection.sendmsg([data], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)]) :]:
        connection.sendall(rest)


def receive_with_descriptors(connection: _socket.socket, size: int) -> tuple[bytes, list[int]]:
    space = _socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS)
    data, extras, _, _ = connection.recvmsg(size, space, _socket.MSG_CMSG_CLOEXEC)
    rights = b"".join(content for _, kind, content in extras if kind == _socket.SCM_RIGHTS)
    return data, [int.from_bytes(rights[at : at + 4], sys.byteorder) for at in range(0, len(rights), 4)]


def memory_file(content: bytes = b"") -> int:
    """A file with no name, which never reaches a disk. Some builds of Python, such as conda's, have no memfd."""
    has_memfd = hasattr(os, "memfd_create")
    fd = os.memfd_create("holdgate") if has_memfd else os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)
    with open(fd, "wb", closefd=False) as file:
        file.write(content)
    return fd


def inherited_limits() -> bytes:
    """What a daemon, and each of its servers, inherits from the process that starts it."""
    os.umask(mask := os.umask(0o077))
    with open("/proc/self/limits", "rb", buffering=0) as file:
        return b"%o %b" % (mask, b"".join(line for line in file.readall().split(b"\n") if line.startswith(_LIMITS)))


def is_suspended(pid: int) -> bool:
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        return file.readall().rpartition(b") ")[2][:1] == b"T"


def detach() -> bool:
    """Fork. True in a new process that is nobody's child, so that no client ends it along with its own."""
    if child := os.fork():
        try:  # noqa: SIM105
            os.waitpid(child, 0)
        except ChildProcessError:  # SIGCHLD is ignored
            pass
        return False
    try:
        os.setsid()
        if not os.fork():
            return True
    except OSError:
        pass
    os._exit(0)


def take_private_input() -> None:
    """An empty pipe that no other process has. See `confinement.prove`."""
    os.dup2(os.pipe()[0], 0)


def become(argv: list[str], variables: dict[str, str], socket_fd: int) -> None:
    """Run a program that has nothing of this process but its input and the socket."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    os.dup2(socket_fd, SOCKET_FD)
    os.set_inheritable(SOCKET_FD, True)
    os.closerange(SOCKET_FD + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)
    os.chdir("/")
    os.execve(argv[0], argv, variables)
