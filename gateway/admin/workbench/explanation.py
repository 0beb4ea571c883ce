"""What would happen to a call if it were made now, for `explain`."""

import time
from dataclasses import dataclass
from typing import assert_never

from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.engine.admission import dry_run
from holdgate.engine.markers import Markers
from holdgate.facts.basis import page_in
from holdgate.facts.gather import assess
from holdgate.facts.pages import depends_on_page
from holdgate.facts.taint import Taint
from holdgate.model.approvals import Hold
from holdgate.model.definition import Offer
from holdgate.model.errors import PolicyError
from holdgate.model.states import State
from holdgate.model.text import did_you_mean, escape_controls, quote, shorten
from holdgate.model.values import Call, Json, Kind, Person, Principal, Verdict, to_json
from holdgate.policy import decision as steps
from holdgate.policy.browser import Page, site_of
from holdgate.policy.classify import Classification
from holdgate.policy.decision import Decision, Finding
from holdgate.policy.roles import Role
from holdgate.proxy.intake import clean_call
from holdgate.service.startup import require_own_tests
from holdgate.store.database import Database

_RECENT_CALLS = 50


@dataclass(frozen=True)
class Explanation:
    next: str  # run, hold, deny, wait or replay
    answer: Finding
    reason: str
    findings: list[Finding]
    unenforced: Finding | None
    classification: Classification
    client: str
    schema_checked: bool
    notes: list[str]
    arguments: Json  # as they would be sent


def explain_call(
    config: ConfigSnapshot, db: Database | None, who: Person, client: str | None, call: Call, url: str | None = None
) -> Explanation:
    """The server is not started, so its definitions are those that it last listed."""
    server, notes, hold = config.target(call.server), [], None
    client = client or (_last_client(db, who, call.server) if db else "")
    principal = Principal(who.name, client, str(config.path), config.places.workspace, who.claimed_groups)
    page = None
    if depends_on_page(server, call):
        page = Page(site_of(url)) if url else _last_page(db, server, principal) if db else None
        known_site = page and f"This is for a page on {page.site or 'an unknown site'}."
        advice = "A real call asks the browser which page is open. Name a page with --page URL."
        notes.append(f"{known_site or 'This leaves out which site the browser is on.'} {advice * (not url)}".strip())
    if db:
        SecretResolver(config.environment, db.redactor).learn_quietly(config)
        call = clean_call(server, Markers(db.keys["markers"]), call.kind, call.name, call.arguments)
        assessment, hold = dry_run(db, config, principal, call, _last_offer(config, db, call), page)
        notes += [f"This is for the client {quote(client)}. Name another with --client."] * bool(client)
    else:
        assessment = assess(config, Redactor(""), Taint(), principal, call, Offer(), time.time(), page)
        notes.append("Without the store, this leaves out limits, grants, pauses and earlier calls.")
    decision, offer = assessment.decision, assessment.facts.offer
    sent = assessment.call.arguments
    for name in (name for name in sent if to_json(sent[name]) != to_json(call.arguments.get(name))):
        notes.append(
            f"{quote(name)} is checked, and would be sent, as {escape_controls(shorten(to_json(sent[name])))}."
        )
    if call.kind is Kind.TOOL and offer == Offer():
        notes.append("The schema was not checked, as this server has not listed its tools yet.")
    try:
        require_own_tests(config)
    except PolicyError:
        failing = "The policy fails its own tests, so a gateway denies every call for now. See `holdgate test`."
        decision = decision.tightened(Finding("policy", Verdict.DENY, failing)).then(steps.Deny())
    step, answer = _answer(decision, hold)
    findings = [*decision.findings, *[answer] * (answer not in decision.findings)]
    reason = decision.reason if answer is decision.decisive else answer.reason
    known, has_schema = assessment.facts.classification, offer.definition is not None
    return Explanation(step, answer, reason, findings, decision.unenforced, known, client, has_schema, notes, sent)


def _answer(decision: Decision, hold: Hold | None) -> tuple[str, Finding]:
    """The next step in a word, and the finding that best answers "would it run?"."""
    is_approved = hold and hold.record.state is State.AUTHORIZED
    match decision.step:
        case steps.Send(grant_id) if grant_id:
            return "run", Finding(
                "grant", Verdict.ALLOW, f"Covered by grant {grant_id}, so it would run without asking."
            )
        case steps.Send() if hold and is_approved:
            return "run", Finding(
                "approval", Verdict.ALLOW, f"Call {hold.record.id} is approved, so it would run once."
            )
        case steps.Send():
            return "run", decision.decisive
        case steps.Ask():
            return "hold", decision.decisive
        case steps.Deny():
            return "deny", decision.decisive
        case steps.WaitForTarget():
            return "wait", decision.decisive
        case steps.WaitForResume(reason):
            return "hold", Finding("pause", Verdict.ASK, reason)
        case steps.ReplayResult(call_id):
            return "replay", Finding(
                "history", Verdict.ALLOW, f"It would not be sent. The assistant would get the result of call {call_id}."
            )
        case steps.ReportRejection():
            return "deny", Finding("approval", Verdict.DENY, hold.record.outcome if hold else "")
        case step:
            assert_never(step)


def _last_client(db: Database, who: Person, server: str) -> str:
    """Grants and holds belong to one client. The gateway's own reads and undos do not count."""
    clients = (each.principal.client for each in db.calls.newest(_RECENT_CALLS, server=server, person=who.name))
    return next((each for each in clients if not each.startswith("holdgate ")), "")


def _last_page(db: Database, server: Server, principal: Principal) -> Page | None:
    """The site that this client's browser was last seen on, or was last sent to."""
    for each in db.calls.newest(_RECENT_CALLS, server=server.name, person=principal.person, client=principal.client):
        if page := page_in(db.calls.basis(each.id)):
            return page
        tool = server.tool(each.call.kind, each.call.name) if each.state is State.SUCCEEDED else None
        for name in tool.with_role(Role.URL) if tool else ():
            if isinstance(url := each.call.arguments.get(name), str):
                return Page(site_of(url))
    return None


def _last_offer(config: ConfigSnapshot, db: Database, call: Call) -> Offer:
    if config.is_builtin(call.server):
        return Offer()
    (pins := config.target(call.server).pins(db)).refresh()
    known = pins.latest(call.kind)
    if definition := known.get(call.name):
        changed = "Its definition is new or has changed. See `holdgate tools review`."
        return Offer(definition, None if pins.accepts(definition) else changed)
    missing = f"The server has not listed a {call.kind} {quote(call.name)}.{did_you_mean(call.name, known)}"
    return Offer(withheld=missing if known else None)
