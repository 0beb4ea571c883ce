"""The Linux back end. It keeps to options that bubblewrap 0.8 has."""

import asyncio
import ctypes
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from holdgate.sandbox import programs, seccomp
from holdgate.sandbox.egress.sockets import PROXY_PORT, Joiner, Sockets
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import GeneratedFile, Launch, home, proxy_environment
from holdgate.sandbox.paths import deepest, is_under, parents
from holdgate.sandbox.ports import Ports
from holdgate.sandbox.private import PrivateFolder
from holdgate.sandbox.process import Process, close_all
from holdgate.sandbox.view import SYSTEM, Access, View
from holdgate.system import user
from holdgate.system.commands import basic_variables

_CLOSE_ON_EXEC = 1
_HOSTNAME = "sandbox"
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--clearenv", "--hostname", _HOSTNAME),
)
_FROM_ETC = tuple(
    f"/etc/{name}" for name in ("ld.so.cache", "alternatives", "localtime", "mime.types", "fonts", "chromium.d")
)

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_FIX = (
    "On Ubuntu 24.04 and later, load AppArmor's profile for bubblewrap: `sudo apt install apparmor-profiles &&"
    " sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ &&"
    " sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`."
)
_GENERAL_FIX = (
    "It needs bubblewrap 0.8 or later, and a kernel that lets this user make user namespaces (see the sysctls"
    f" user.max_user_namespaces and kernel.unprivileged_userns_clone; containers often forbid them). {_APPARMOR_FIX}"
)
_WAY_OUT = "To run a server unconfined instead, give it `sandbox: none`."


class Bubblewrap:
    name = "bubblewrap"

    async def start(self, launch: Launch) -> Process:
        """Build the sandbox, give it the gateway's sockets, and only then let the server run."""
        joiner = Joiner.for_egress(launch.egress.ports)
        (info, their_info), (their_gate, gate) = os.pipe(), os.pipe()
        with open(info, "rb") as report, open(gate, "wb"):
            try:
                process = await _spawn(launch, their_info, their_gate)
            except BaseException:
                joiner.finish()
                raise
            finally:
                close_all(their_info, their_gate)
            process.cleanup.callback(launch.egress.close)
            try:
                pid, sockets = await asyncio.to_thread(_prepare, report, launch, joiner)
                launch.egress.serve(sockets)
                _look_inside(process, pid, launch)
            except SandboxError as error:
                _, output = await process.finish(0)
                raise SandboxError(self.diagnose(output) or str(error), output or error.output) from None
            except BaseException:
                await process.finish(0)
                raise
        return process

    def diagnose(self, stderr: str) -> str | None:
        if not stderr.startswith("bwrap:") or stderr.startswith("bwrap: execvp"):
            return None
        if "symlink" in stderr:
            return "The sandbox did not start, because a link has appeared where a protected file was."
        if "maximum number of arguments" in stderr:
            return (
                "The grants hold more repositories and protected files than bubblewrap can mount. "
                "Give the server fewer or smaller folders."
            )
        restricted = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
        fix = f"AppArmor restricts user namespaces here. {_APPARMOR_FIX}" if restricted else _GENERAL_FIX
        return f"The sandbox could not start. {fix} {_WAY_OUT}"

    def caution(self) -> str | None:
        said = subprocess.run([programs.find("bwrap"), "--version"], capture_output=True, text=True).stdout
        if [int(number) for number in re.findall(r"\d+", said)[:2]] >= [0, 12]:
            return None
        return (
            f"{said.strip()} follows a link that appears while it sets up (CVE-2026-87766), unless your distribution"
            " has patched it. A server could use that on another that shares a write grant with it."
            " Upgrade to 0.12 or later."
        )


def _prepare(report: BinaryIO, launch: Launch, joiner: Joiner) -> tuple[int, Sockets]:
    try:
        _pin_links(pid := _pid_in(report), launch)
    except BaseException:
        joiner.finish()
        raise
    dns, refusals, *listeners = joiner.sockets_inside(pid)
    return pid, Sockets(dns, refusals, listeners)


def _pid_in(report: BinaryIO) -> int:
    text = b""
    while not text.rstrip().endswith(b"}") and (line := report.readline()):
        text += line
    if not text:
        raise SandboxError("The sandbox did not start.")
    return int(json.loads(text)["child-pid"])


def _pin_links(pid: int, launch: Launch) -> None:
    if links := launch.view.pinned:
        argv = [sys.executable, "-I", "-S", str(Path(__file__).with_name("pin.py")), str(pid), *links]
        if (pinning := subprocess.run(argv, input="", capture_output=True, text=True, errors="replace")).returncode:
            problem = (
                f"The link {links[0]} leads to something that git runs, and the sandbox could not fix it in place."
            )
            raise SandboxError(f"{problem} Replace the link with what it leads to.", pinning.stderr[-1000:])


def _look_inside(process: Process, pid: int, launch: Launch) -> None:
    root, real_home, view = f"/proc/{pid}/root", os.path.realpath(home()), launch.view
    mounts = {*view.mounts, *view.links, *(file.path for file in launch.files), real_home}
    process.ports = Ports(pid, launch.egress.left_free, launch.egress.ports)
    if real_home != "/" and not deepest(real_home, view.mounts):
        process.home = PrivateFolder(root, real_home, real_home, mounts, is_own_disk=not launch.kept_home)
    if not deepest("/tmp", view.mounts):
        process.tmp = PrivateFolder(root, "/tmp", "/tmp", mounts, is_own_disk=True)
    process.cleanup.callback(process.ports.close)
    for folder in filter(None, (process.home, process.tmp)):
        process.cleanup.callback(folder.close)


async def _spawn(launch: Launch, info: int, gate: int) -> Process:
    """Options travel through a descriptor, which keeps the server's environment out of `ps`."""
    if not (bwrap := programs.which("bwrap")):
        raise SandboxError(f"The sandbox needs bubblewrap: sudo apt install bubblewrap. {_WAY_OUT}")
    with ExitStack() as opened:

        def in_memory(data: bytes) -> int:
            file = opened.enter_context(open(_memory_file(), "w+b", buffering=0))
            os.pwrite(file.fileno(), data, 0)
            return file.fileno()

        generated = (*_system_files(), *launch.all_files())
        files = {file.path: in_memory(file.data) for file in generated}
        rules = in_memory(seccomp.program(os.uname().machine, unix_sockets=launch.unix_sockets))
        options = [*_ISOLATION, "--seccomp", str(rules), "--info-fd", str(info), "--block-fd", str(gate)]
        options += (*_environment(launch, generated), *_file_system(launch, files))
        listed = in_memory(b"".join(os.fsencode(option) + b"\0" for option in options))
        argv = [bwrap, "--args", str(listed), "--", *launch.program.argv]
        return await Process.start(argv, env={}, pass_fds=[listed, rules, info, gate, *files.values()])


def _memory_file() -> int:
    """From the C library, since some builds of Python, such as conda's, have no `os.memfd_create`."""
    fd: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"holdgate", _CLOSE_ON_EXEC)
    if fd < 0:
        raise SandboxError(f"The sandbox's settings cannot be kept in memory: {os.strerror(ctypes.get_errno())}.")
    return fd


def _environment(launch: Launch, generated: tuple[GeneratedFile, ...]) -> Iterator[str]:
    env = basic_variables(launch.program.path) | {name: file.path for file in generated for name in file.variables}
    for name, value in (env | (proxy_environment(PROXY_PORT) if launch.egress.proxy else {}) | launch.env).items():
        yield from ("--setenv", name, value)


def _file_system(launch: Launch, files: dict[str, int]) -> Iterator[str]:
    view, real_home, cwd = launch.view, os.path.realpath(home()), os.path.realpath(launch.cwd)
    if "/" not in view.mounts:
        yield from _system()
    yield from ("--tmpfs", "/tmp")
    if launch.kept_home:
        _clear_links(launch.kept_home, real_home, [*view.mounts, *view.links, *files, cwd])
        yield from ("--bind", launch.kept_home, real_home)
    elif real_home != "/":
        yield from ("--tmpfs", real_home)
    for link, target in view.links.items():
        yield from ("--symlink", target, link)
    yield from _mounts(view)
    yield from ("--proc", "/proc", "--dev", "/dev")
    for path, fd in files.items():
        replaces_etc_file = is_under(path, "/etc") and os.path.isfile(path) and not os.path.islink(path)
        if not deepest(path, view.mounts) or replaces_etc_file:
            yield from ("--ro-bind-data", str(fd), path)

    holder = deepest(cwd, view.mounts)
    if holder is None and not deepest(cwd, SYSTEM):
        yield from ("--dir", cwd)
    yield from ("--chdir", "/" if holder and view.mounts[holder] is Access.HIDDEN else cwd)
    for path, access in view.mounts.items():
        if access is Access.HIDDEN and os.path.isdir(path):
            yield from ("--remount-ro", path)
    if "/" not in view.mounts:
        yield from ("--remount-ro", "/")


def _clear_links(kept: str, real_home: str, mount_points: list[str]) -> None:
    """A link that the server left in its home could send the next run's mounts somewhere else."""
    steps = {step for path in mount_points for step in (path, *parents(path)) if is_under(step, real_home)}
    for step in sorted(steps - {real_home}):
        if os.path.islink(path := os.path.join(kept, os.path.relpath(step, real_home))):
            os.unlink(path)


def _system() -> Iterator[str]:
    for folder in SYSTEM:
        is_link = os.path.islink(folder)
        yield from ("--symlink", os.readlink(folder), folder) if is_link else ("--ro-bind-try", folder, folder)
    for path in _FROM_ETC:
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
    inside = (path for path in (*view.mounts, *view.pinned) if deepest(os.path.dirname(path), view.mounts) == grant)
    return sorted({folder for path in inside for folder in parents(path) if is_under(folder, grant)} - {grant})


def _system_files() -> list[GeneratedFile]:
    name, uid, gid = user.login(), os.getuid(), os.getgid()
    texts = {
        "passwd": f"{name}:x:{uid}:{gid}::{home()}:/bin/sh",
        "group": f"{name}:x:{gid}:",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns",
        "hosts": f"127.0.0.1 localhost {_HOSTNAME}",
        "gitconfig": "[safe]\nbareRepository = explicit",  # or any folder could pose as a repository, with hooks
        "resolv.conf": "nameserver 127.0.0.1\nsearch .",
    }
    return [GeneratedFile(f"/etc/{file}", os.fsencode(f"{text}\n")) for file, text in texts.items()]
