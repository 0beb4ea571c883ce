"""What `holdgate doctor` checks. Each check does the real thing, and each failure comes with its fix."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from holdgate.admin import phone_setup
from holdgate.admin.hooks import hook_statuses
from holdgate.approvals.notifier import Notifier
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.server import Server
from holdgate.config.snapshot import SIGN_IN_KEY, ConfigSnapshot
from holdgate.credentials.errors import NoKeyring, SecretError
from holdgate.credentials.keychain import Keychain
from holdgate.credentials.redaction import SHORTEST
from holdgate.model.errors import HoldgateError
from holdgate.sandbox import backend, containers, enforcement, selftest
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.settings import BackendName
from holdgate.service import startup
from holdgate.service.gateway import local_client
from holdgate.service.health import Severity, find_faults
from holdgate.service.overview.protection import not_enforced
from holdgate.service.process import process_environment, state_folder
from holdgate.store.database import Database
from holdgate.store.ledger import verify_chain
from holdgate.system import IS_LINUX
from holdgate.upstream.packages import installation_of

_SERVER_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Check:
    subject: str
    status: Literal["ok", "warning", "failed"]
    message: str


async def examine(policy: Path) -> AsyncIterator[Check]:
    config = db = None
    try:
        startup.require_own_tests(loaded := ConfigSnapshot(policy, process_environment()))
        config = loaded
        yield Check("policy", "ok", f"{policy} is valid.")
        if trial := not_enforced(config):
            yield Check("policy", "warning", trial)
    except HoldgateError as error:
        yield Check("policy", "failed" if policy.exists() else "warning", str(error))
    try:
        db = await asyncio.to_thread(startup.open_database, policy)
        faults = await asyncio.to_thread(find_faults, config or "", db, state_folder())
        for fault in (each for each in faults if config or each.kind != "policy"):
            yield Check(fault.kind, "warning" if fault.severity is Severity.WARNING else "failed", fault.message)
        if any(each.kind == "store" and each.severity is Severity.OUTAGE for each in faults):
            db = None
        else:
            yield await db.write(_store, db)
    except HoldgateError as error:
        yield Check("store", "failed", str(error))

    servers = list(config.servers.values()) if config else []
    sandboxed = [server for server in servers if server.confined and server.command]
    for name in dict.fromkeys(server.sandbox.backend for server in sandboxed) or [None]:
        async for check in _sandbox(name, is_used=bool(sandboxed), needed=bool(sandboxed) or not servers):
            yield check
    yield _keyring()
    for hook in await asyncio.to_thread(hook_statuses, config, db):
        yield Check(
            f"hook {hook.client}", "ok" if hook.in_force else "failed" if hook.installed else "warning", hook.message
        )
    if config and db:
        for check in _secrets(config, db):
            yield check
        for check in await _channels(config, db):
            yield check
        for server in servers:
            yield await _server(config, db, server)
            for check in _exposures(server):
                yield check


def _store(db: Database) -> Check:
    db.check()
    entries, _ = verify_chain(db.ledger.rows())
    return Check("store", "ok", f"{db.name} can be written, and its {entries:,} ledger entries are intact.")


async def _sandbox(name: BackendName | None, *, is_used: bool, needed: bool) -> AsyncIterator[Check]:
    if not (declared := enforcement.declared(name)):
        yield Check("sandbox", "failed" if is_used else "warning", enforcement.why_missing(name))
        return
    chosen = backend.choose(name, state_folder())
    try:
        claims = await selftest.run(chosen.start, chosen.diagnose)
    except SandboxError as error:
        yield Check(chosen.name, "failed" if needed else "warning", f"{error} {error.output}".strip())
        return
    if caution := chosen.caution():
        yield Check(chosen.name, "warning", caution)
    for limit in declared.other_limits:
        yield Check(chosen.name, "warning", limit)
    fix = "Do not rely on this sandbox. Upgrade it, or run Holdgate on a system where this passes."
    for claim, held in claims.items():
        message = f"Proved: {claim}." if held else f"This test failed: {claim}. {fix}"
        yield Check(chosen.name, "ok" if held else "failed", message)


def _keyring() -> Check:
    try:
        Keychain(patience=5).check()
    except NoKeyring as error:
        advice = "Secrets go to the encrypted vault." + " For a keyring, install gnome-keyring." * IS_LINUX
        return Check("keyring", "warning", f"{error} {advice}")
    except SecretError as error:
        return Check("keyring", "warning", str(error))
    return Check("keyring", "ok", "It answers.")


def _secrets(config: ConfigSnapshot, db: Database) -> Iterator[Check]:
    secrets = SecretResolver(config.environment, db.redactor)
    for name, secret in config.secrets.items():
        if secret.per or (name == SIGN_IN_KEY and not secrets.has_sign_in_key(config)):  # a server's check says more
            continue
        subject = f"secret {name}"
        try:
            value = secrets.read(config, name)
        except SecretError as error:
            yield Check(subject, "failed", str(error))
            continue
        if len(value) < SHORTEST:
            yield Check(subject, "warning", "It is too short to be redacted. Choose a longer one.")
        elif value.isalpha() and value.islower():
            message = "It looks like a word, which will be redacted and refused wherever it comes up."
            yield Check(subject, "warning", message)
        elif secret.expose:
            yield Check(subject, "warning", "It is exposed: a server that uses it sees its real value.")
        else:
            yield Check(subject, "ok", "It can be read, and no server is given its value.")


async def _channels(config: ConfigSnapshot, db: Database) -> list[Check]:
    notifier, checks = Notifier(lambda: config, db), []
    for channel in config.settings.notifications.channels:
        subject, is_desktop = f"notifications: {channel}", channel == "desktop"
        if problem := await notifier.problem_with(channel):
            checks.append(Check(subject, "warning" if is_desktop else "failed", f"Not working: {problem}."))
        elif await db.read(db.outbox.is_failing, str(config.path), channel):
            checks.append(Check(subject, "warning", "Its last delivery failed, and is being retried."))
        else:
            checks.append(Check(subject, "ok", "It answers." if is_desktop else "Its settings can be read."))
    for name in config.settings.approvals.phones:
        try:
            await phone_setup.try_out(config, db, name, sends=False)
            checks.append(Check(f"approvals: {name}", "ok", "It answers, and button presses can reach Holdgate."))
        except (HoldgateError, SecretError) as error:
            checks.append(Check(f"approvals: {name}", "failed", str(error)))
    if not any(check.status == "ok" for check in checks):
        risk = "No notification can reach anyone, so a held call may go unnoticed."
        fix = "Keep `holdgate open` in a tab, or add a webhook or an apprise address under `notifications`."
        checks.append(Check("notifications", "warning", f"{risk} {fix}"))
    return checks


async def _server(config: ConfigSnapshot, db: Database, server: Server) -> Check:
    subject = f"server {server.name}"
    try:
        if (installation := installation_of(server)) and not (installation.is_complete or installation.copy):
            return Check(subject, "warning", f"It is not installed yet. Run `holdgate install {server.name}`.")
        if why := server.lacks_workspace(server.settings.cwd, *server.settings.command, *server.settings.env.values()):
            return Check(subject, "warning", f"It was not tried. {why} Run this from a workspace.")
        await asyncio.wait_for(local_client(config, db, server.name).run(lists=False), _SERVER_SECONDS)
    except (HoldgateError, SandboxError) as error:
        return Check(subject, "failed", str(error))
    except TimeoutError:
        return Check(subject, "failed", f"It did not answer in {_SERVER_SECONDS} s. Check that it speaks MCP.")
    return Check(subject, "ok", f"It starts and answers. {server.boundary_in_words()}")


def _exposures(server: Server) -> Iterator[Check]:
    subject = f"server {server.name}"
    if not server.confined and server.command:
        reach = containers.explanation(server.command) or "It can reach all of your files and the whole network."
        yield Check(subject, "warning", f"It runs UNCONFINED. {reach}")
    elif server.sandbox.unix_sockets and server.boundary.read:
        yield Check(subject, "warning", "It can connect to any unix socket in its folders.")
    for hindrance in server.hindrances:
        yield Check(subject, "warning", hindrance)
