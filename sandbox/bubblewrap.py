"""The Linux back end. It keeps to options that bubblewrap 0.8 has."""

import os
import sys
from collections.abc import Iterator

from holdgate.sandbox import programs
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import Launch, clean_environment, home, user_name
from holdgate.sandbox.paths import deepest, is_under, parents
from holdgate.sandbox.process import Process, close_all
from holdgate.sandbox.view import SYSTEM, Access, View

_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--clearenv"),
)
_FROM_ETC = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime", "/etc/ssl/certs", "/etc/mime.types")
_HOST_NETWORK = ("/etc/resolv.conf", "/etc/hosts")

_APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
_APPARMOR_FIX = (
    "AppArmor restricts user namespaces here, as it does on Ubuntu 24.04 and later. Load its profile for"
    " bubblewrap: sudo apt install apparmor-profiles && sudo ln -s"
    " /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r"
    " /etc/apparmor.d/bwrap-userns-restrict"
)
_GENERAL_FIX = (
    "It needs bubblewrap 0.8 or later, and a kernel that lets this user make user namespaces (see the"
    " sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone; containers often forbid them)."
)
_WAY_OUT = "To run a server unconfined instead, give it `sandbox: none`."


def executable() -> str:
    if sys.platform != "linux":
        raise SandboxError(f"The sandbox needs Linux. {_WAY_OUT}")
    if found := programs.which("bwrap"):
        return found
    raise SandboxError(f"The sandbox needs bubblewrap: sudo apt install bubblewrap. {_WAY_OUT}")


def diagnose(stderr: str) -> str | None:
    """If a process ended because its sandbox could not be built: that, and how to fix it."""
    if not stderr.startswith("bwrap:") or stderr.startswith("bwrap: execvp"):
        return None
    restricted = os.path.exists(_APPARMOR_SWITCH) and _read(_APPARMOR_SWITCH) == "1"
    return f"The sandbox could not start. {_APPARMOR_FIX if restricted else _GENERAL_FIX} {_WAY_OUT}"


async def start(launch: Launch) -> Process:
    """Options travel through a descriptor, which keeps the server's environment out of `ps`."""
    bwrap = executable()
    files = {path: _memory_file(data) for path, data in (_identity_files() | launch.files).items()}
    options = _memory_file(b"".join(os.fsencode(option) + b"\0" for option in _options(launch, files)))
    try:
        argv = [bwrap, "--args", str(options), "--", *launch.program.argv]
        return await Process.start(argv, env={}, pass_fds=[options, *files.values()])
    finally:
        close_all(options, *files.values())


def _options(launch: Launch, files: dict[str, int]) -> Iterator[str]:
    view = launch.view
    yield from _ISOLATION
    if launch.host_network:
        yield "--share-net"
    for name, value in (clean_environment(launch.program.path) | launch.env).items():
        yield from ("--setenv", name, value)

    if "/" not in view.mounts:
        yield from _system((*_FROM_ETC, *(_HOST_NETWORK if launch.host_network else ())))
    scratch = [folder for folder in dict.fromkeys(("/tmp", os.path.realpath(home()))) if folder != "/"]
    for folder in scratch:
        yield from ("--tmpfs", folder)
    for link, target in view.links.items():
        yield from ("--symlink", target, link)
    yield from _mounts(view)
    yield from ("--proc", "/proc", "--dev", "/dev")
    for path, fd in files.items():
        if not deepest(path, view.mounts):
            yield from ("--ro-bind-data", str(fd), path)

    cwd = os.path.realpath(launch.cwd)
    holder = deepest(cwd, view.mounts)
    if holder is None and not deepest(cwd, SYSTEM):
        yield from ("--dir", cwd)
    yield from ("--chdir", "/" if holder and view.mounts[holder] is Access.HIDDEN else cwd)
    for path, access in view.mounts.items():
        if access is Access.HIDDEN and os.path.isdir(path):
            yield from ("--remount-ro", path)
    if "/" not in view.mounts:
        yield from ("--remount-ro", "/")


def _system(settings: tuple[str, ...]) -> Iterator[str]:
    for folder in SYSTEM:
        yield from (
            ("--symlink", os.readlink(folder), folder) if os.path.islink(folder) else ("--ro-bind-try", folder, folder)
        )
    for path in settings:
        yield from ("--ro-bind-try", path, path)


def _mounts(view: View) -> Iterator[str]:
    for path, access in view.mounts.items():
        if access is Access.WRITE:
            # A protected file could be moved aside by renaming a folder above it. The kernel refuses to
            # rename a mount point, even a covered one, and covering them keeps moves between folders working.
            if above := _folders_above_mounts(view, path):
                for folder in (path, *above):
                    yield from ("--bind", folder, folder)
            yield from ("--bind", path, path)
        elif access is Access.READ:
            yield from ("--ro-bind", path, path)
        else:
            yield from ("--tmpfs", path) if os.path.isdir(path) else ("--ro-bind", "/dev/null", path)


def _folders_above_mounts(view: View, grant: str) -> list[str]:
    inside = (path for path in view.mounts if deepest(os.path.dirname(path), view.mounts) == grant)
    return sorted({folder for path in inside for folder in parents(path) if is_under(folder, grant)} - {grant})


def _identity_files() -> dict[str, bytes]:
    name, uid, gid = user_name(), os.getuid(), os.getgid()
    return {
        "/etc/passwd": os.fsencode(f"{name}:x:{uid}:{gid}::{home()}:/bin/sh\n"),
        "/etc/group": os.fsencode(f"{name}:x:{gid}:\n"),
        "/etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files dns\n",
    }


def _memory_file(data: bytes) -> int:
    fd = os.memfd_create("holdgate")
    with open(fd, "wb", closefd=False) as file:
        file.write(data)
    os.lseek(fd, 0, os.SEEK_SET)
    return fd


def _read(path: str) -> str:
    with open(path) as file:
        return file.read().strip()
