"""The gateway that all of a daemon's clients share, and each client's session."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path

from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import operator
from holdgate.config.watcher import ConfigWatcher
from holdgate.credentials.redaction import Redactor
from holdgate.engine.types import Session
from holdgate.model.errors import PolicyError, StoreError
from holdgate.proxy.connection import Endpoint
from holdgate.service import startup
from holdgate.service.daemon.installation import Installation
from holdgate.service.daemon.link import Link
from holdgate.service.daemon.logs import ClientLogs
from holdgate.service.daemon.request import FrontRequest
from holdgate.service.daemon.resumption import Unavailable
from holdgate.service.daemon.suitability import suits
from holdgate.service.daemon.variables import ClientVariables, SharedVariables
from holdgate.service.front import messages
from holdgate.service.front.messages import Greeting
from holdgate.service.gateway import GRACE_SECONDS, TICK_SECONDS, Gateway
from holdgate.service.process import process_environment

log = logging.getLogger(__name__)

DRAIN_SECONDS = 5.0  # for calls under way, when the daemon leaves a client that stays
_USUAL_MAX_FRAME = 64 << 20


class DaemonOutdated(Exception):
    """The daemon's code or store is no longer the one that a new client would use."""


class Unsuited(Exception):
    """See `suitability`."""


@dataclass(eq=False)
class Client:
    greeting: Greeting
    variables: ClientVariables
    session: Session
    link: Link
    endpoint: Endpoint
    checked: ConfigSnapshot  # the policy under which the daemon was last found to suit it
    is_sent_on: bool = False  # the daemon ends the session, and the front goes on with another

    def send_on(self) -> None:
        self.is_sent_on = True
        self.link.stop_reading()


class Sessions:
    def __init__(self, policy: Path) -> None:
        self.gateway: Gateway | None = None  # opened for the first client, whose variables may name the store
        self.clients: list[Client] = []
        self.is_closing = False
        self._policy = policy
        self._logs = ClientLogs()
        self._opening = asyncio.Lock()
        self._installation = Installation()

    async def open(
        self, variables: ClientVariables, folder: str, client: str, servers: list[str], pid: int = 0
    ) -> Session:
        """A session in a client's environment. Raises `HoldgateError`, `DaemonOutdated` or `Unsuited`."""
        async with self._opening:
            config = await asyncio.to_thread(self._load, variables, folder, servers, pid)
        assert self.gateway
        self.gateway.engine.fingerprinter.warm(operator().name)
        return Session(operator(), config, SecretResolver(config.environment, self.gateway.db.redactor), client)

    async def serve(self, request: FrontRequest, on_change: asyncio.Event) -> None:
        """One client's session, from its greeting until its servers have ended."""
        greeting, (_, variables_fd, log_fd, receipts_fd) = Greeting.decode(request.payload), request.fds
        variables = ClientVariables(variables_fd)
        session = await self.open(variables, greeting.folder, greeting.client, greeting.servers, request.pid)
        gateway, config = self.gateway, session.config.last_valid
        assert gateway
        if self.is_closing:
            raise DaemonOutdated
        with self._logs.for_session(log_fd, gateway.db.redactor, greeting.log_format) as own_log:
            names = [config.server(name).name for name in dict.fromkeys(greeting.servers)]
            link = Link(request.connection, receipts_fd, config.settings.max_frame, greeting.generation)
            try:
                gateway.log_standing_warnings()
                connection = link.begin(gateway.endpoint(session, names, link.send))
                self.clients.append(client := Client(greeting, variables, session, link, connection.endpoint, config))
                try:
                    on_change.set()
                    gateway.set_idle(False)
                    request.answer(messages.ACCEPTED, config.settings.max_frame)
                    await link.ended.wait()
                finally:
                    link.stop_reading()
                    self.clients.remove(client)
                    gateway.set_idle(not self.clients)
                    on_change.set()
                    await connection.close(await _drain(link) if client.is_sent_on else GRACE_SECONDS)
                await gateway.checkpoint()
                await asyncio.to_thread(own_log.flush)
            finally:
                await link.close(GRACE_SECONDS, may_rest=self.is_closing)

    async def serve_unavailable(self, request: FrontRequest, reason: str) -> None:
        """Answer what a front is waiting for with the reason. It tries again when its client says more."""
        greeting, (_, _, log_fd, receipts_fd) = Greeting.decode(request.payload), request.fds
        with self._logs.for_session(log_fd, Redactor(""), greeting.log_format) as own_log:
            log.warning("Holdgate cannot start. %s", reason)
            link = Link(request.connection, receipts_fd, _USUAL_MAX_FRAME, greeting.generation)
            connection = link.begin(Unavailable(reason))
            request.answer(messages.ACCEPTED, _USUAL_MAX_FRAME)
            await asyncio.wait([asyncio.ensure_future(link.ended.wait())], timeout=TICK_SECONDS)
            link.stop_reading()
            await connection.close(GRACE_SECONDS)
            await asyncio.to_thread(own_log.flush)
            await link.close(GRACE_SECONDS, may_rest=True)

    def tick(self) -> None:
        if self.gateway:
            self.gateway.tick([self._send_on_unsuited, self._send_on_after_upgrade])
        for client in self.clients:
            if client.link.is_cut_off:
                client.link.stop_reading()
            elif self.gateway:
                self.gateway.start_chore(client.endpoint.tick, client.link.context)

    async def _send_on_unsuited(self) -> None:
        """An edit can make a client's work depend on its own variables. It then moves, once it has nothing open."""
        for client in list(self.clients):
            if (config := client.session.config.last_valid) is not client.checked and client.link.is_quiet:
                client.checked = config
                if not await asyncio.to_thread(self._suits, config, client.greeting.servers, client.variables):
                    client.send_on()

    async def _send_on_after_upgrade(self) -> None:
        """Starting a server loads more code, which would be the new version's. A client with none running can move."""
        assert self.gateway
        if await asyncio.to_thread(self._installation.is_replaced):
            for client in self.clients:
                if client.link.is_quiet and not self.gateway.runs_a_server_for(client.session):
                    client.send_on()

    def _load(self, variables: ClientVariables, folder: str, servers: list[str], pid: int) -> ConfigWatcher:
        """Each session reads the policy afresh, as what a path or an `env_file` stands for may have changed. Blocks."""
        if self._installation.has_changed():
            raise DaemonOutdated
        environment = replace(process_environment(), variables=variables, launch_folder=folder, pid=pid)
        watcher = startup.watch_config(self._policy, environment)
        for name in servers:
            watcher.last_valid.server(name)
        if not self.gateway:
            shared = replace(environment, variables=SharedVariables(variables), launch_folder="")
            own = startup.watch_config(self._policy, shared)
            self.gateway = Gateway(own, startup.open_database(own.last_valid))
        self.check_store(self.gateway)
        if not self._suits(watcher.last_valid, servers, variables):
            raise Unsuited
        return watcher

    def _suits(self, config: ConfigSnapshot, servers: list[str], variables: ClientVariables) -> bool:
        assert self.gateway
        self.gateway.config.refresh()
        return suits(self.gateway.config.last_valid, config, servers, variables)

    def check_store(self, gateway: Gateway) -> None:
        try:
            gateway.db.check_in_place()
            gateway.config.refresh()
            gateway.config.current()
        except (StoreError, PolicyError) as error:
            raise DaemonOutdated(str(error)) from None


async def _drain(link: Link) -> float:
    """Let calls finish while their client still counts as present. Gives the time left for work without a request.

    What is still open then, such as a wait at a hold, is broken off. The front takes it to the next daemon.
    """
    began = time.monotonic()
    while not link.is_quiet:
        if time.monotonic() - began > (DRAIN_SECONDS if link.awaits_server else GRACE_SECONDS):
            return 0
        await asyncio.sleep(0.02)
    return max(0, began + DRAIN_SECONDS - time.monotonic())
