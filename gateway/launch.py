"""Starting a local server inside its sandbox, and watching that one run of it."""

import asyncio
import logging
import signal
from collections import deque
from contextlib import suppress
from dataclasses import replace

from holdgate.adapters.frames import FrameError
from holdgate.adapters.pipes import LineReader
from holdgate.adapters.stdio import StdioPeer
from holdgate.config.live import LiveConfig
from holdgate.config.server import Server
from holdgate.core.errors import ServerError
from holdgate.core.places import state_folder
from holdgate.core.values import Json
from holdgate.relay.upstream import Upstream
from holdgate.sandbox import bubblewrap, programs
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import Launch, clean_environment, home
from holdgate.sandbox.packages import command
from holdgate.sandbox.packages.install import Installation
from holdgate.sandbox.packages.recipe import ask
from holdgate.sandbox.process import Process
from holdgate.sandbox.view import View, plan

log = logging.getLogger(__name__)

_LOG_LINE = 8192
_LINES_KEPT = 8


def installation_of(server: Server) -> Installation | None:
    package = command.parse(server.command) if server.confined else None
    if package is None:
        return None
    return Installation(package, state_folder() / "packages", server.name, server.sandbox.install_scripts)


async def connect(live: LiveConfig, upstream: Upstream) -> "LocalServer":
    server = live.server
    try:
        if missing := server.lacks_workspace(*server.settings.command, *server.settings.env.values()):
            raise SandboxError(missing)
        process, view = await (_start_confined(server) if server.confined else _start_unconfined(server))
    except SandboxError as error:
        raise ServerError(f'The server "{server.name}" cannot start. {error}', error.output) from None
    return LocalServer(live, server, process, view, upstream)


async def _start_confined(server: Server) -> tuple[Process, View | None]:
    installation = installation_of(server)
    if installation and not installation.is_complete:
        log.info("Installing %s for %s", " ".join(installation.package.requirements), server.name)
        await installation.install()
    program = installation.program() if installation else programs.locate(server.command)
    view = plan(server.boundary, (*program.code, *server.code))
    launch = Launch(program, view, server.places.base, server.env)
    if server.profile and server.profile.git_identity:
        launch = replace(launch, files={f"{home()}/.gitconfig": _git_identity()})
    return await bubblewrap.start(launch), view


async def _start_unconfined(server: Server) -> tuple[Process, View | None]:
    log.warning('The server "%s" runs unconfined.', server.name)
    program = programs.locate(server.command)
    env = clean_environment((*program.path, *programs.search_path())) | server.env
    process = await Process.start(program.argv, env, server.places.base)
    process.tie_to_gateway()
    return process, None


def _git_identity() -> bytes:
    """The user's name and address, without the rest of their git settings."""
    lines = ["[user]"]
    for key in ("name", "email"):
        with suppress(SandboxError):
            value = ask([programs.find("git"), "config", "--get", f"user.{key}"])
            lines.append('{} = "{}"'.format(key, value.replace("\\", "\\\\").replace('"', '\\"')))
    return "\n".join([*lines, ""]).encode()


def _launch_settings(server: Server) -> object:
    return (
        server.command,
        server.env,
        server.settings.sandbox,
        server.places.workspace,
        server.boundary.protected,
    )


class LocalServer:
    def __init__(
        self, live: LiveConfig, server: Server, process: Process, view: View | None, upstream: Upstream
    ) -> None:
        self._live = live
        self._server = server
        self._process = process
        self._view = view
        self._upstream: Upstream | None = upstream  # until this run is over
        self._spoke = False
        self._last_lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._peer = StdioPeer(process.stdout, process.stdin, live.last_valid.settings.max_frame, self, self._log)
        self._stderr = LineReader(process.stderr, _LOG_LINE, self._log, lambda start, _: self._log(start))
        self._watching = asyncio.create_task(self._watch())

    def send(self, frame: Json) -> None:
        self._peer.send(frame)

    def is_current(self) -> bool:
        server = self._live.server
        if server is not self._server and _launch_settings(server) != _launch_settings(self._server):
            return False
        self._server = server
        return self._view is None or self._view.is_current()

    async def close(self) -> None:
        self._upstream = None
        self._peer.writer.close()
        await asyncio.shield(self._watching)

    def received(self, frame: Json) -> None:
        self._spoke = True
        if self._upstream:
            self._upstream.received(frame)

    def garbled(self, error: FrameError) -> None:
        self._log(error.excerpt[:200] if error.id is None else f"(a frame was refused: {error})".encode())
        if self._upstream:
            self._upstream.garbled(error)

    def _log(self, line: bytes) -> None:
        text = line.decode(errors="replace").rstrip()
        self._last_lines.append(text[:300])
        log.info("%s: %s", self._server.name, text)

    async def _watch(self) -> None:
        """Wait for the process or either pipe to end, then end the rest."""
        endings = (self._process.wait(), self._peer.reader.ended.wait(), self._peer.writer.ended.wait())
        _, others = await asyncio.wait(map(asyncio.ensure_future, endings), return_when=asyncio.FIRST_COMPLETED)
        for waiting in others:
            waiting.cancel()
        self._peer.writer.close()
        status = await self._process.stop()
        for reader in (self._peer.reader, self._stderr):
            with suppress(TimeoutError):
                await asyncio.wait_for(reader.ended.wait(), 0.2)  # its last words
            reader.close()
        if self._upstream:
            self._upstream.ended(self._obituary(status))

    def _obituary(self, status: int) -> ServerError:
        output, name = "\n".join(self._last_lines), self._server.name
        if self._view and not self._spoke and (diagnosis := bubblewrap.diagnose(output)):
            return ServerError(f'The server "{name}" was not started. {diagnosis}', output)
        how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        return ServerError(f'The server "{name}" {how}.', output)
