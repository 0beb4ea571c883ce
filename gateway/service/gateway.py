"""Building the parts and connecting them."""

import asyncio
import contextvars
import logging
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

from holdgate.approvals.notifier import Notifier
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import operator
from holdgate.config.watcher import ConfigWatcher, ServerWatcher
from holdgate.engine.engine import Engine
from holdgate.engine.reconciler import Reconciler
from holdgate.engine.types import Session
from holdgate.model.errors import HoldgateError, ServerError, StoreError
from holdgate.model.values import Person
from holdgate.proxy.connection import Endpoint, Send
from holdgate.proxy.local_client import LocalClient
from holdgate.proxy.on_demand import TRY_DOCTOR, OnDemand
from holdgate.proxy.relay import Relay
from holdgate.service.health import Fault, FaultKind, FaultReport, Severity, policy_faults
from holdgate.service.log_handler import DroppingHandler
from holdgate.service.retention import Retention
from holdgate.service.startup import watch_config
from holdgate.store import leases
from holdgate.store.database import Database
from holdgate.upstream import local
from holdgate.upstream.launcher import Launcher
from holdgate.upstream.protocol_versions.bridge import Bridge
from holdgate.upstream.server import Upstream
from holdgate.upstream.stored import StoredAnswers
from holdgate.upstream.transport import Listener, Transport

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0
GRACE_SECONDS = 1.0

Chore = Callable[[], Awaitable[object]]


class Gateway:
    """What all the sessions of one process share."""

    def __init__(self, config: ConfigWatcher, db: Database) -> None:
        self.config = config
        self.db = db
        self._is_idle = False
        self.secrets = SecretResolver(config.environment, db.redactor)
        self.engine = Engine(db, Reconciler(db, config.environment, config), Notifier(lambda: config.last_valid, db))
        self._retention = Retention(config, db)
        self._chores: dict[Chore, asyncio.Task[None]] = {}
        self._warnings: dict[str, float] = {}
        self._upstreams: WeakKeyDictionary[Upstream, ConfigWatcher] = WeakKeyDictionary()  # with its session's policy
        self._policy_faults = lru_cache(1)(lambda policy: list(policy_faults(policy)))
        self._report = FaultReport(db.folder)
        db.limit_waits()
        leases.clear_dead(db.folder)
        self.log_standing_warnings()

    def log_standing_warnings(self) -> None:
        """What a log that begins now would otherwise miss."""
        if self.config.last_valid.rules.report_only:
            log.warning(
                "Some or all of the policy is NOT ENFORCED: its verdicts are only recorded. See `holdgate status`."
            )
        _log_shared(self._report.faults)

    def set_idle(self, is_idle: bool) -> None:
        """While a daemon has no client, no call can fail in it, so it reports no fault."""
        self._is_idle = is_idle
        if is_idle:
            self._report.update([])

    def session(self, person: Person, client: str = "") -> Session:
        """A new session in the gateway's own environment. A client that brings another needs a `Session` of its own."""
        return Session(person, self.config, self.secrets, client)

    def launcher(self, session: Session, server: str) -> Launcher:
        return Launcher(ServerWatcher(session.config, server, session.person), self.db, session.secrets)

    def relay(
        self, session: Session, server: str, send: Send, *, passes_probe: bool = False, is_own_client: bool = False
    ) -> Relay:
        """Each has its own run of the server, so no two sessions ever share a process."""
        launcher = self.launcher(session, server)
        upstream = _upstream(launcher, passes_probe)
        self._upstreams[upstream] = session.config
        on_demand = OnDemand(launcher, upstream, passes_probe=passes_probe, is_own_client=is_own_client)
        return Relay(self.engine, session, launcher.watcher, upstream, on_demand, send)

    def runs_a_server_for(self, session: Session) -> bool:
        return any(each is session.config and not run.supervisor.is_asleep for run, each in self._upstreams.items())

    def merged(self, session: Session, servers: Sequence[str], send: Send) -> Endpoint:
        """With no `servers`, all that the policy has."""
        from holdgate.proxy.merged.endpoint import MergedServers

        new_relay = partial(self.relay, session)
        return MergedServers(lambda: servers or session.config.last_valid.servers, new_relay, self.db, send)

    def endpoint(self, session: Session, servers: Sequence[str], send: Send) -> Endpoint:
        """For `holdgate run` with these servers."""
        if len(servers) == 1:
            return self.relay(session, servers[0], send, passes_probe=True)
        return self.merged(session, servers, send)

    def tick(self, more: Iterable[Chore]) -> None:
        """Start each chore that is not still running. Each is a task of its own, so none can hold up or end another."""
        self.config.refresh()
        own = (self._catch_up, self._sweep, self._report_faults, self._retention.tick, self.engine.notifier.tick)
        for chore in (*own, self.engine.fingerprinter.tick, *more):
            self.start_chore(chore)

    def start_chore(self, chore: Chore, context: contextvars.Context | None = None) -> None:
        if chore not in self._chores:
            self._chores[chore] = asyncio.create_task(self._do(chore), context=context)

    async def close(self) -> None:
        self._report.update([])
        self._retention.is_stopped = True
        await asyncio.wait([asyncio.ensure_future(self.engine.notifier.close())], timeout=GRACE_SECONDS)
        await self.engine.fingerprinter.close()
        await self.checkpoint()

    async def checkpoint(self) -> None:
        """When a client leaves, all that it did is written, and the ledger's head is noted."""
        from holdgate.store import audit

        try:
            self.db.check_in_place()  # or the checkpoint would be of another ledger than the one beside it
            await self.db.write(self.db.catch_up)
            await self.db.counters.flush()
            await self.db.write(audit.checkpoint, self.db)
        except (HoldgateError, OSError) as error:
            log.warning("No checkpoint was written. %s", error)

    async def _catch_up(self) -> None:
        if self.config.last_valid.settings.store:  # a lost connection has to be found, since it holds the leases
            await self.db.write(self.db.ledger.head)
        if self.db.unwritten:
            await self.db.write(self.db.catch_up)
        await self.db.counters.flush()

    async def _sweep(self) -> None:
        await self.db.read(self.db.pauses.record_files)
        await self.db.read(self.engine.reconciler.sweep)

    async def _report_faults(self) -> None:
        """What only this process can know, and mistakes in the policy. Each is logged when it begins."""
        faults = list(self._policy_faults(self.config.error or self.config.last_valid))
        try:
            self.db.check_in_place()
            if self.db.has_failed:
                await asyncio.to_thread(self.db.probe)
        except StoreError as error:
            faults.append(Fault(FaultKind.STORE, Severity.OUTAGE, f"No call can run. {error}"))
        for failure in sorted({self.db.redactor.redact(each.failure) for each in self._upstreams if each.failure}):
            faults.append(Fault(FaultKind.SERVER, Severity.DEGRADED, f"{failure} {TRY_DOCTOR}"))
        if DroppingHandler.dropped:
            said = f"Gateway {os.getpid()} has dropped log lines, because its client does not read them."
            faults.append(Fault(FaultKind.LOG, Severity.WARNING, f"{said} Calls are not affected."))
        _log_shared(self._report.update([] if self._is_idle else faults))

    async def _do(self, chore: Chore) -> None:
        """A fault that lasts, such as a store that is down, is logged once a minute."""
        try:
            await chore()
        except Exception as error:
            now = asyncio.get_running_loop().time()
            self._warnings = {text: at for text, at in self._warnings.items() if at > now - 60}
            if self._warnings.setdefault(str(error), now) is now:
                log.warning("%s", error, exc_info=not isinstance(error, HoldgateError))
        finally:
            del self._chores[chore]


def _log_shared(faults: list[Fault]) -> None:
    """A server's failure is logged by its own session, since a daemon's other clients have logs of their own."""
    for fault in faults:
        if fault.kind is not FaultKind.SERVER:
            log.warning("%s", fault.message)


def _upstream(launcher: Launcher, passes_probe: bool) -> Upstream:
    connect = partial(Bridge.over, partial(_connect, launcher), passes_probe)
    return Upstream(connect, launcher.watcher, launcher.db, launcher.secrets)


async def _connect(launcher: Launcher, listener: Listener) -> Transport:
    if not launcher.watcher.is_open:
        server = launcher.watcher.server
        raise ServerError(str(server.ban or f'The policy no longer offers the server "{server.name}".'))
    if not launcher.watcher.server.settings.url:
        return await local.connect(launcher, listener)
    from holdgate.upstream import streamable

    return await streamable.connect(launcher, listener)


def local_client(config: ConfigSnapshot, db: Database, server: str) -> LocalClient:
    gateway = Gateway(watch_config(config.path, config.environment), db)
    return LocalClient(partial(gateway.relay, gateway.session(operator(), "holdgate"), server, is_own_client=True))


async def store_answers(config: ConfigSnapshot, db: Database, server: str) -> None:
    """After a `local_client` has listed everything: learn whether the server answers the same to any client."""
    from holdgate.upstream.survey import survey

    gateway = Gateway(watch_config(config.path, config.environment), db)
    launcher = gateway.launcher(gateway.session(operator(), "holdgate"), server)
    if launcher.watcher.server.settings.start == "on-demand":
        await survey(partial(_upstream, launcher, True), StoredAnswers(launcher, passes_probe=True))
