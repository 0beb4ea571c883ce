"""Listening for fronts, until the daemon is idle or is told to end."""

import asyncio
import contextvars
import logging
import os
import signal
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from holdgate.model.durations import iso
from holdgate.model.errors import HoldgateError
from holdgate.service.daemon.hooks import HookEvents
from holdgate.service.daemon.request import FrontRequest, readable
from holdgate.service.daemon.sessions import DaemonOutdated, Sessions, Unsuited
from holdgate.service.front import address, messages
from holdgate.service.gateway import TICK_SECONDS
from holdgate.service.loop import allow_many_files, run_async, settle_in
from holdgate.service.process import state_folder
from holdgate.store import daemons
from holdgate.system import confinement, events, linux

log = logging.getLogger(__name__)

IDLE_SECONDS = 10.0  # long enough for a client to restart
_REQUEST_SECONDS, _CLOSING_SECONDS = 30, 60
_THREADS = 64  # one client's slow secret or sandbox must not keep the others waiting


def serve(policy: str, socket_name: str | None) -> None:
    """With no name, the socket is a connection to the one front that this daemon serves."""
    handed = socket.socket(fileno=linux.SOCKET_FD)
    handed.set_inheritable(False)
    handed.setblocking(False)
    allow_many_files()
    run_async(Daemon(Path(policy), handed, socket_name).run())


class Daemon:
    def __init__(self, policy: Path, handed: socket.socket, socket_name: str | None) -> None:
        self._socket = handed
        self._path = state_folder() / address.FOLDER / socket_name if socket_name else None
        self._inode = _inode(self._path)
        self._confinement = confinement.own()
        self._sessions = Sessions(policy)
        self._requests: dict[int, Callable[[FrontRequest], Awaitable[None]]] = {messages.SESSION: self._session}
        self._hooks = HookEvents(self._sessions)
        self._requests[messages.HOOK] = self._hooks.serve
        self._work: set[asyncio.Task[None]] = set()  # connections, and the console
        self._accepting: asyncio.Task[None] | None = None
        self._console: asyncio.Task[None] | None = None
        self._changed, self._closing = asyncio.Event(), asyncio.Event()
        self._file: daemons.DaemonFile | None = None
        about = (version("holdgate"), str(policy), iso(time.time()), daemons.namespace("pid"))
        self._status = daemons.DaemonStatus(os.getpid(), *about, network=daemons.namespace("net"))

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_THREADS))
        events.on_request_to_end(self._closing.set)
        loop.add_signal_handler(signal.Signals[daemons.CONSOLE_SIGNAL], self._start_console)
        with suppress(OSError):  # then `status` does not show it, and it still ends when idle
            self._file = daemons.DaemonFile(state_folder())
        if self._path:
            self._accepting = asyncio.create_task(self._accept())
        else:
            self._spawn(self._serve(self._socket))
        settle_in()
        reporting = asyncio.create_task(self._report())
        try:
            await self._until_idle_or_signalled()
        finally:
            await self._close()
            reporting.cancel()
            if self._file:
                self._file.remove()

    async def _until_idle_or_signalled(self) -> None:
        used_at, closing = time.monotonic(), asyncio.ensure_future(self._closing.wait())
        while not (await asyncio.wait([closing], timeout=TICK_SECONDS))[0]:
            if _inode(self._path) != self._inode:  # the state folder was removed, so nobody can find this daemon
                self._retire()
            gateway = self._sessions.gateway
            if self._work or (
                gateway and self._accepting and (gateway.engine.notifier.has_buttons or self._hooks.are_expected)
            ):
                used_at = time.monotonic()
            elif not (self._accepting and gateway) or time.monotonic() > used_at + IDLE_SECONDS:
                return
            self._changed.set()
            self._sessions.tick()

    async def _close(self) -> None:
        signal.alarm(_CLOSING_SECONDS)  # which kills it, as nobody is there to do so if it is stuck
        self._retire()
        self._closing.set()
        self._sessions.is_closing = True
        for client in self._sessions.clients:
            client.send_on()
        if self._work:
            await asyncio.wait(self._work, timeout=_REQUEST_SECONDS)
        if self._sessions.gateway:
            await self._sessions.gateway.close()

    def _retire(self) -> None:
        """Take no more clients. The next front starts another daemon."""
        if self._accepting and self._path:
            if _inode(self._path) == self._inode:
                self._path.unlink(missing_ok=True)
            self._accepting.cancel()
            self._accepting = None

    async def _accept(self) -> None:
        with self._socket:
            while True:
                await readable(self._socket)
                try:
                    self._spawn(self._serve(self._socket.accept()[0]))
                except OSError:  # such as too many open files
                    await asyncio.sleep(0.1)

    async def _serve(self, connection: socket.socket) -> None:
        """One connection. Whatever goes wrong ends only this one."""
        connection.setblocking(False)
        request = FrontRequest(connection)
        try:
            await self._admit(request)
            await self._requests[request.kind](request)
        except (PermissionError, ConnectionError, TimeoutError) as error:
            request.answer(messages.REFUSED, text=str(error))
        except DaemonOutdated:
            self._retire()
            request.answer(messages.RETIRED)
        except Unsuited:
            request.answer(messages.UNSUITED)
        except HoldgateError:  # the front meets it too, and reports it as usual
            request.answer(messages.REFUSED)
        except Exception as error:
            log.exception("An error in a client's session")
            request.answer(messages.REFUSED, text=f"it met an error ({type(error).__name__})")
        finally:
            request.close()

    async def _admit(self, request: FrontRequest) -> None:
        """Nothing is read from a peer that is confined otherwise. A daemon that serves alone has only its starter."""
        if self._path:
            try:
                confinement.like_peer(request.connection, self._confinement)
            except OSError as error:
                raise PermissionError(str(error)) from None
        await asyncio.wait_for(request.receive(), _REQUEST_SECONDS)
        if len(request.fds) < 2 or (self._path and not confinement.is_proof(request.fds[0])):
            raise PermissionError("the two processes may be in different sandboxes")
        if request.protocol != messages.PROTOCOL or request.kind not in self._requests:
            raise PermissionError("it belongs to another version of Holdgate")

    async def _session(self, request: FrontRequest) -> None:
        try:
            await self._sessions.serve(request, self._changed)
        except (HoldgateError, DaemonOutdated, Unsuited) as error:
            if self._path:
                raise
            # A daemon that serves alone is its front's last resort, so refusing would end the client's session.
            reason = str(error) or "Its policy or its program was changed while it was starting. Try again."
            await self._sessions.serve_unavailable(request, reason)

    def _start_console(self) -> None:
        if (gateway := self._sessions.gateway) and (self._console is None or self._console.done()):
            from holdgate.service.daemon.console import serve_console

            self._console = self._spawn(_logging_errors(serve_console(gateway, self._closing)))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._work.add(task := asyncio.create_task(work, context=contextvars.Context()))
        task.add_done_callback(self._work.discard)
        return task

    async def _report(self) -> None:
        while self._file:
            greetings = (client.greeting for client in self._sessions.clients)
            sessions: list[dict[str, object]] = [{"client": each.client, "servers": each.servers} for each in greetings]
            self._changed.clear()
            status = replace(self._status, sessions=sessions, is_retired=not self._accepting)
            await asyncio.to_thread(self._file.update, status)
            await self._changed.wait()


async def _logging_errors(work: Awaitable[None]) -> None:
    try:
        await work
    except HoldgateError as error:
        log.warning("%s", error)


def _inode(path: Path | None) -> int | None:
    with suppress(OSError):
        return path.stat().st_ino if path else None
    return None
