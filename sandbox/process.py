"""A server's process tree, which ends when the gateway does, however the gateway ends."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.private import PrivateFolder
from holdgate.system.processes import Tree

if TYPE_CHECKING:
    from holdgate.sandbox.ports import Ports

_GRACE_SECONDS = 0.4


class Process:
    """The caller owns the three descriptors."""

    def __init__(self, tree: Tree, stdin: int, stdout: int, stderr: int) -> None:
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self.cleanup = ExitStack()  # what ends with it
        self.ports: Ports | None = None  # these three are set by a back end that can look inside its sandbox
        self.home: PrivateFolder | None = None
        self.tmp: PrivateFolder | None = None
        self._tree = tree

    @classmethod
    async def start(
        cls, argv: Sequence[str], env: Mapping[str, str], cwd: str = "/", pass_fds: Sequence[int] = ()
    ) -> "Process":
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
        try:
            tree = await Tree.start(argv, env, cwd, (their_in, their_out, their_err), pass_fds)
        except OSError as error:
            close_all(our_in, our_out, our_err)
            raise SandboxError(f"{argv[0]} cannot be started: {error.strerror}.") from None
        finally:
            close_all(their_in, their_out, their_err)
        return cls(tree, our_in, our_out, our_err)

    def tie_to_gateway(self) -> None:
        """For a process that no sandbox will end: have its tree killed if the gateway dies."""
        self._tree.tie_to_this_process()

    async def wait(self) -> int:
        return await self._tree.wait()

    async def stop(self) -> int:
        """Give it a moment to leave by itself, then terminate, then kill the whole tree."""
        try:
            for end in (self._tree.terminate, self._tree.kill):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._tree.wait(), _GRACE_SECONDS)
                    break
                end()
        finally:
            self._tree.kill()
            self.cleanup.close()
        return await self._tree.wait()

    async def finish(self, seconds: float) -> tuple[int, str]:
        """For a short-lived helper: wait for its end, and give its exit status and all that it printed."""
        os.close(self.stdin)
        # Not the loop's own few threads: several installs would take them all, and leave none to resolve their hosts.
        loop, readers = asyncio.get_running_loop(), ThreadPoolExecutor(2)
        reading = asyncio.gather(*(loop.run_in_executor(readers, _read_all, fd) for fd in (self.stdout, self.stderr)))
        readers.shutdown(wait=False)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.wait(), seconds)
        finally:
            status = await self.stop()
        return status, "".join(await reading)


def close_all(*fds: int) -> None:
    for fd in fds:
        os.close(fd)


def _read_all(fd: int) -> str:
    with open(fd, errors="replace") as pipe:
        tail = ""
        while text := pipe.read(1 << 16):
            tail = (tail + text)[-(1 << 16) :]
        return tail
