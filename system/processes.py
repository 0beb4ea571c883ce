"""Starting a process together with all that it starts in turn, so that the whole tree can be ended."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from holdgate.system import commands, folders

Streams = tuple[int, int, int]  # the descriptors that become its input, output and error output

if sys.platform == "win32":
    from holdgate.system import win32

    _DETACHED = commands.NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP

    def start_in_job(
        argv: Sequence[str], env: Mapping[str, str], cwd: str | None, streams: Streams
    ) -> "tuple[subprocess.Popen[bytes], win32.Job]":
        (command, env), (stdin, stdout, stderr) = commands.prepared(argv, env), streams
        flags = commands.NO_WINDOW | win32.CREATE_SUSPENDED
        child = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr, creationflags=flags
        )
        try:
            return child, win32.Job(child.pid)
        except OSError:
            child.kill()
            raise

    class Tree:
        """A Job Object."""

        def __init__(self, child: "subprocess.Popen[bytes]", job: win32.Job) -> None:
            self._job, loop = job, asyncio.get_running_loop()
            self._status: asyncio.Future[int] = loop.create_future()

            def wait() -> None:
                with suppress(RuntimeError):  # the loop has ended
                    loop.call_soon_threadsafe(self._status.set_result, child.wait())

            threading.Thread(target=wait, daemon=True).start()

        @classmethod
        async def start(
            cls, argv: Sequence[str], env: Mapping[str, str], cwd: str, streams: Streams, pass_fds: Sequence[int]
        ) -> Self:
            return cls(*start_in_job(argv, env, cwd, streams))

        async def wait(self) -> int:
            return await asyncio.shield(self._status)

        def tie_to_this_process(self) -> None:
            """A job always is."""

        def terminate(self) -> None:
            """Windows cannot ask a program that has no window to end, so this only leaves it more time."""

        def kill(self) -> None:
            self._job.end()

    def parent() -> int:
        """Windows keeps giving the id of a parent that has died. Its end shows as the end of its pipes, or its job."""
        return 0

else:
    _DETACHED = 0
    # Its stdin closes when this process dies, even by SIGKILL.
    _WATCHDOG = 'read -r _; kill -s KILL -- "-$1"'

    class Tree:
        """A process group."""

        def __init__(self, child: asyncio.subprocess.Process) -> None:
            self._child = child
            self._watchdog: subprocess.Popen[bytes] | None = None

        @classmethod
        async def start(
            cls, argv: Sequence[str], env: Mapping[str, str], cwd: str, streams: Streams, pass_fds: Sequence[int]
        ) -> Self:
            stdin, stdout, stderr = streams
            starting = asyncio.create_subprocess_exec(
                *argv,
                env=env,
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=pass_fds,
                start_new_session=True,
            )
            return cls(await starting)

        async def wait(self) -> int:
            return await self._child.wait()

        def tie_to_this_process(self) -> None:
            """Have the tree killed if this process dies."""
            argv = ["/bin/sh", "-c", _WATCHDOG, "holdgate-watchdog", str(self._child.pid)]
            self._watchdog = start_detached(argv, {}, stdin=subprocess.PIPE)

        def terminate(self) -> None:
            self._signal(signal.SIGTERM)

        def kill(self) -> None:
            self._signal(signal.SIGKILL)
            if watchdog := self._watchdog:
                self._watchdog = None
                watchdog.kill()
                watchdog.communicate()

        def _signal(self, number: int) -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, number)

    def parent() -> int:
        """This changes when the process that started this one dies."""
        return os.getppid()


def start_detached(
    argv: list[str], env: Mapping[str, str], stdin: int = subprocess.DEVNULL
) -> "subprocess.Popen[bytes]":
    """A process that prints nothing, and that closing the terminal does not end."""
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        argv,
        env=env,
        cwd=folders.root(),
        stdin=stdin,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
        creationflags=_DETACHED,
    )
