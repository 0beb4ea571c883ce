"""One run of a local server: its frames, its log, and its end."""

import asyncio
import logging
import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from holdgate.adapters.frames import FrameError
from holdgate.adapters.pipes import LineReader
from holdgate.adapters.stdio import StdioPeer
from holdgate.config.server import Server
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import ReplyLost, ServerError
from holdgate.model.values import Json
from holdgate.model.walls import Wall
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.process import Process
from holdgate.sandbox.view import View
from holdgate.store.leases import Lease
from holdgate.upstream.launcher import Launcher
from holdgate.upstream.messages import KINDS
from holdgate.upstream.packages import advice_for, backend_of
from holdgate.upstream.start import start
from holdgate.upstream.transport import Listener
from holdgate.upstream.walls import WallWatch, in_failed_install

log = logging.getLogger(__name__)

_LOG_LINE = 1 << 20
_LINES_KEPT, _LINES_SEARCHED = 8, 60
_PORT_SECONDS, _GRANTED_PORT_SECONDS = 2.0, 0.1  # between looks at what a silent server listens on


async def connect(launcher: Launcher, upstream: Listener) -> "LocalServer":
    watcher, settings = launcher.watcher, launcher.settings()
    server = watcher.server
    try:
        credentials = await launcher.secrets.credentials_for(watcher.last_valid, server, await launcher.secret_values())
        lease = await launcher.db.read(launcher.db.lease)
        try:
            process, view = await start(server, watcher.person, credentials, upstream.blocked)
        except BaseException:
            launcher.db.write_later(lease.release)
            raise
    except (SandboxError, SecretError) as error:
        output = launcher.db.redactor.redact(getattr(error, "output", ""))
        for wall in in_failed_install(server, output):  # for `status`; the error has the same advice
            upstream.blocked(wall)
        raise ServerError(f'The server "{server.name}" cannot start. {error}', output) from None
    return LocalServer(launcher, server, settings, process, view, lease, upstream)


def _explained(server: Server, walls: Iterable[Wall], upstream: Listener) -> str:
    """Report walls, and give the sentences to add to an error."""
    notes = ""
    for wall in walls:
        upstream.blocked(wall)
        notes += f" {wall.note(server.name)}"
    return notes


@dataclass(eq=False, repr=False)
class LocalServer:
    launcher: Launcher
    server: Server
    settings: object  # `launcher.settings()` when this run began
    child: Process
    view: View | None
    lease: Lease
    upstream: Listener | None  # None once this run is over

    def __post_init__(self) -> None:
        self.process = self.lease.name
        self._spoke = self._in_key = False
        self._last_lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._printed: deque[str] = deque(maxlen=_LINES_SEARCHED)  # since the last reply
        self._walls = WallWatch(self.server, self.child, self.view) if self.view else None
        self._following_ports = asyncio.create_task(self._follow_ports())
        max_frame = self.launcher.watcher.last_valid.settings.max_frame
        self._peer = StdioPeer(self.child.stdout, self.child.stdin, max_frame, self, self._log)
        self._stderr = LineReader(self.child.stderr, _LOG_LINE, self._log, lambda *_: self._log(b"(a very long line)"))
        self._watching = asyncio.create_task(self._watch())

    def send(self, frame: Json) -> None:
        if self._walls and frame.get("method") in KINDS:
            self._walls.call_sent(frame.get("id"))
        self._peer.send(frame)

    def is_current(self) -> bool:
        return self.launcher.settings() == self.settings and (self.view is None or self.view.is_current())

    async def close(self) -> None:
        self.upstream = None
        self._peer.writer.close()
        await asyncio.shield(self._watching)

    def received(self, frame: Json) -> None:
        self._spoke = True
        if self._walls and "method" not in frame:
            self._report(self._walls.in_reply(frame, "\n".join(self._printed)))
            self._printed.clear()
        elif self._walls and self.server.sandbox.listen:  # the frame may send the person to that port
            self._report(self._walls.ports())
        if self.upstream:
            self.upstream.received(frame)

    def garbled(self, error: FrameError) -> None:
        self._log(error.excerpt if error.id is None else f"(a message from the server was refused: {error})".encode())
        if self.upstream and error.is_reply:
            self.upstream.failed(error.id, ReplyLost(f"The server's reply was refused: {error}."))

    def _log(self, line: bytes) -> None:
        if self._in_key and re.fullmatch(rb"[\w+/=]*\s*", line):  # the lines of a private key come one at a time
            return
        self._in_key = bool(re.search(rb"BEGIN [A-Z ]*PRIVATE KEY-----\s*$", line))
        text = self.launcher.db.redactor.redact(line.decode(errors="replace").rstrip())  # before it is cut
        self._last_lines.append(text[:300])
        self._printed.append(text[:1000])
        if self._walls and self.server.sandbox.listen:
            self._report(self._walls.ports())
        log.info("%s: %s", self.server.name, text[:2000])

    def _report(self, walls: Iterable[Wall]) -> str:
        """An explanation is only a help, so an error in making one must not lose the reply."""
        try:
            return _explained(self.server, walls, self.upstream) if self.upstream else ""
        except Exception:
            log.exception("An error while looking for what the sandbox blocked")
            return ""

    async def _follow_ports(self) -> None:
        if self._walls and self.server.sandbox.listen and not self.child.ports:
            log.warning("`sandbox.listen` needs bubblewrap, so the ports of %s cannot be reached.", self.server.name)
        while self._walls and self.child.ports:
            await asyncio.sleep(_GRANTED_PORT_SECONDS if self.server.sandbox.listen else _PORT_SECONDS)
            self._report(self._walls.ports())

    async def _watch(self) -> None:
        """Wait for the process or either pipe to end, then end the rest."""
        endings = (self.child.wait(), self._peer.reader.ended.wait(), self._peer.writer.ended.wait())
        _, others = await asyncio.wait(map(asyncio.ensure_future, endings), return_when=asyncio.FIRST_COMPLETED)
        for waiting in (*others, self._following_ports):
            waiting.cancel()
        self._peer.writer.close()
        status = await self.child.stop()
        await self.launcher.db.read(self.lease.release)
        for reader in (self._peer.reader, self._stderr):
            with suppress(TimeoutError):
                await asyncio.wait_for(reader.ended.wait(), 0.2)  # whatever it printed last
            reader.close()
        if self.upstream:
            self.upstream.ended(self._why_it_ended(status))

    def _why_it_ended(self, status: int) -> ServerError:
        output, name = "\n".join(self._last_lines), self.server.name
        if self.view and not self._spoke and (diagnosis := backend_of(self.server).diagnose(output)):
            return ServerError(f'The server "{name}" was not started. {diagnosis}', output)
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        notes = self._report(self._walls.in_failure("\n".join(self._printed), has_ended=True)) if self._walls else ""
        return ServerError(f'The server "{name}" {how}.{notes}{advice_for(self.server)}', output)
