"""Trying a new set-up: starting each server as its client will, and showing a test approval. No tool is called."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from holdgate.adapters.notify.notice import Notice
from holdgate.adapters.notify.screen import screen
from holdgate.admin.onboarding.beyond_project import beyond_project, is_local
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.admin.onboarding.summary import OFFER_ROOTS
from holdgate.config import files, policy_text
from holdgate.config.document import read
from holdgate.config.paths import WORKSPACE_OR_HOME
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError
from holdgate.model.text import shorten
from holdgate.proxy.local_client import LocalClient
from holdgate.sandbox.egress.hosts import normalise, spell
from holdgate.sandbox.errors import SandboxError
from holdgate.service.gateway import local_client, store_answers
from holdgate.store import reports
from holdgate.store.database import Database
from holdgate.upstream import packages

_SURVEY_SECONDS = 15
_ANSWER_SECONDS = 30
_MOST_ENTRIES = 10_000
_FOR_THE_MODEL = re.compile(r"^Holdgate: |\[holdgate:[^\]]*\]|\\n")  # with markers, and line breaks spelled out
_TITLE = "Holdgate: A test approval"
_BODY = "When a call needs you, it arrives like this, with what it would change.\nThis one does nothing."


@dataclass(frozen=True)
class TrialResult:
    status: Literal["works", "starts", "not tried", "needs you", "failed"]
    message: str = ""


async def attempt(
    config: ConfigSnapshot, db: Database, proposal: Proposal, report: Callable[[str], None]
) -> TrialResult:
    server = config.server(proposal.name)
    if not proposal.entry.enabled:
        return TrialResult("not tried", "It is switched off in its client.")
    try:
        obstacle = _obstacle(server, proposal)
        takes_variables = any("${env:" in each for each in server.settings.install_env.values())
        takes_variables |= proposal.entry.is_projects and "outbound" in proposal.settings  # its proxy would see logins
        if not (obstacle and takes_variables) and (installation := packages.installation_of(server, afresh=True)):
            if not installation.is_complete:
                report(f"installing {installation.package.name}")
            await packages.install(installation, config, server)
        if obstacle:
            return obstacle
        report("starting")
        client, head = local_client(config, db, server.name), await db.read(db.ledger.head)
        await asyncio.wait_for(client.run(), _ANSWER_SECONDS)
    except (HoldgateError, SandboxError, SecretError) as error:
        if "(HTTP 401)" in str(error) and server.settings.url and not server.secrets:
            return _needs_sign_in(config, server)
        said = _FOR_THE_MODEL.sub(" ", f"{error} {getattr(error, 'output', '')}")
        return TrialResult("failed", shorten(db.redactor.redact(" ".join(said.split())), 400))
    except TimeoutError:
        return TrialResult("failed", f"It did not answer in {_ANSWER_SECONDS} s.")
    if server.settings.pins == "review":
        return TrialResult("needs you", f"It starts. Accept its tools with `holdgate tools accept {server.name}`.")
    doubts = list(_doubts(server, proposal, client))
    blocked = await db.write(_blocked_since, db, head, server.name)  # which waits for the writes before it
    with suppress(HoldgateError, TimeoutError):  # then its client's first session starts it
        await asyncio.wait_for(store_answers(config, db, server.name), _SURVEY_SECONDS)
    kept = [_in_words(blocked)] * bool(blocked)
    # A profile lists the vendor's hosts, so another public name is most likely for telemetry.
    is_doubtful = doubts or any(not server.profile or is_local(entry) for entry in blocked)
    return TrialResult("starts" if is_doubtful else "works", db.redactor.redact(" ".join((*doubts, *kept))))


def _blocked_since(db: Database, head: int, server: str) -> dict[str, bool]:
    """Each host that the server did not reach, and whether its sandbox is known to be why."""
    details = (json.loads(row[-1]) for row in reports.entries_after(db, head, _MOST_ENTRIES) if row[-1])
    blocked = (each for each in details if each["server"] == server and normalise(each["host"]))
    return {spell(each["host"], each["port"]): bool(each["opening"] or each.get("background")) for each in blocked}


def _in_words(hosts: dict[str, bool]) -> str:
    closed, failed = [each for each in hosts if hosts[each]], [each for each in hosts if not hosts[each]]
    kinds = {"its sandbox blocked": closed, "it could not reach": failed}
    said = (f"{words} {', '.join(some[:3])}" for words, some in kinds.items() if some)
    return f"As it started, {', and '.join(said)}."


def _obstacle(server: Server, proposal: Proposal) -> TrialResult | None:
    if server.oauth:
        return _sign_in(server)
    if taken := beyond_project(server, proposal):
        return TrialResult("not tried", f"It is defined by a project, and would get {'; '.join(taken)}.")
    if unset := [name for name in proposal.texts.awaited if not os.environ.get(name)]:
        return TrialResult("not tried", f"Only its client has a value for {', '.join(dict.fromkeys(unset))}.")
    if server.lacks_workspace(server.settings.cwd, *server.settings.command, *server.settings.env.values()):
        return TrialResult("not tried", "It starts only in a project's folder.")
    return None


def _doubts(server: Server, proposal: Proposal, client: LocalClient) -> Iterator[str]:
    """Why a server that has started may still not do its job."""
    yield from proposal.doubts
    if not server.profile and (installation := packages.installation_of(server)):
        yield from filter(None, [installation.skipped_scripts()])
    if client.listed.get("tools") == 0:
        yield "It lists no tools."
    if server.settings.cwd == WORKSPACE_OR_HOME and not server.places.workspace:
        yield "It works on the open project, and none is open here."
    used_roots = "roots/list" in client.asked and proposal.entry.client.name in OFFER_ROOTS
    if used_roots and server.confined and server.command and not (server.profile or server.boundary.read):
        yield "It asks its client which folders to work in, but its sandbox has no folders."


def _needs_sign_in(config: ConfigSnapshot, server: Server) -> TrialResult:
    """Clients sign in by themselves when a server asks, so a client's file does not say which servers need OAuth."""
    try:
        source = read(config.path)
        text = policy_text.add(config.path, source.decode(), ("servers", server.name), {"auth": "oauth"})
        ConfigSnapshot(config.path, config.environment, draft=text.encode())
        files.replace(config.path, source, text.encode())
    except HoldgateError as error:
        return TrialResult("failed", f"It wants you to sign in, and `auth: oauth` could not be added. {error}")
    return _sign_in(server)


def _sign_in(server: Server) -> TrialResult:
    return TrialResult("needs you", f"Sign in with `holdgate login {server.name}`.")


class SampleApproval:
    """Only a notification: no call or hold is behind it, so no answer can run anything."""

    def __init__(self) -> None:
        self._screen = screen()
        self._answers: asyncio.Queue[str] = asyncio.Queue()
        self._handle = ""

    async def send(self, *, with_buttons: bool) -> None:
        """Raises `Undelivered`. Buttons work only for as long as `answer` waits."""
        titles = ("Approve", "Reject") if with_buttons else ()
        buttons = {title: partial(self._answers.put_nowait, title) for title in titles}
        self._handle = await self._screen.show(Notice(_TITLE, _BODY, buttons, lasting=with_buttons))

    async def answer(self, seconds: float) -> str | None:
        pressed = None
        with suppress(TimeoutError):
            pressed = await asyncio.wait_for(self._answers.get(), seconds)
        await self._screen.withdraw(self._handle)
        return pressed
