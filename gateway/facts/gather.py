"""Looking up the facts about a call, and asking `evaluate` about them."""

import uuid
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Self

from holdgate.adapters.frames import miscased
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts import checkout, pages
from holdgate.facts.file_urls import is_file_url, path_in
from holdgate.facts.flow import FlowTracer
from holdgate.facts.guessed import with_guesses
from holdgate.facts.relative_paths import with_full_paths
from holdgate.facts.sensitive import sensitive_uses
from holdgate.facts.taint import Taint
from holdgate.facts.undo_plan import plan_undo
from holdgate.facts.walls import closed_paths, denied_path_wall
from holdgate.model import digests
from holdgate.model.definition import Offer
from holdgate.model.text import quote
from holdgate.model.values import Call, Effect, Json, Kind, Principal, digest, get_object, to_json
from holdgate.policy.arguments import FILE_URL, Gap, items, lookup
from holdgate.policy.browser import Page
from holdgate.policy.classify import Classification, Source, classify
from holdgate.policy.decision import Decision
from holdgate.policy.evaluate import evaluate
from holdgate.policy.flow import MOST_DESTINATIONS, given_destinations
from holdgate.policy.guess.accepted import as_accepted
from holdgate.policy.inputs import Facts, Policy, StoreState
from holdgate.policy.profile import ToolProfile
from holdgate.policy.refusals import refusals
from holdgate.policy.roles import Role
from holdgate.sandbox.git.survey import is_git_folder
from holdgate.sandbox.paths import has_repository, parents
from holdgate.system.paths import BadPath, Location

_CLIENTS_OWN = "wait_for_previous"  # Gemini CLI adds this to every tool, to order its calls, and then sends it on

Locations = dict[tuple[str, str], Location]
Closed = Container[tuple[str, str]]


@dataclass(frozen=True)
class Assessment:
    """A call, its facts, and what `evaluate` made of them."""

    config: ConfigSnapshot
    principal: Principal
    call: Call
    facts: Facts
    decision: Decision

    @property
    def policy(self) -> Policy:
        return self.config.policy_for(self.principal.who, self.call.server)

    @property
    def is_dry_run(self) -> bool:
        return bool(self.facts.profile and self.facts.profile.is_dry_run(self.call.arguments))

    def given(self, state: StoreState, now: float) -> Self:
        """The state was read to suit the call's own verdict, so that stands even if a rule's time has run out since."""
        return replace(self, decision=evaluate(self.policy, self.call, self.facts, state, now, self.decision))

    def has_moved(self) -> bool:
        """Whether a path leads somewhere else than it did."""
        return any(map(self.config.places.disk.has_moved, self.facts.locations.values()))


def assess(
    config: ConfigSnapshot,
    redactor: Redactor,
    taint: Taint,
    principal: Principal,
    call: Call,
    offer: Offer,
    now: float,
    page: Page | None = None,
) -> Assessment:
    """Gather the facts and evaluate the call by itself, without earlier calls, limits, holds, grants or pauses.

    The assessment's `call` is the one to send: its strings may have been converted, and its paths made absolute.
    `page` is what the server's browser said just now, if it has one and was asked.
    """
    server, policy = config.target(call.server), config.policy_for(principal.who, call.server)
    if config.is_builtin(call.server):
        from holdgate.facts.builtin.gather import gather

        facts = gather(config, redactor, taint, principal, call)
        return Assessment(config, principal, call, facts, evaluate(policy, call, facts, None, now))
    call = _as_meant(server, call, offer)
    page = page if page and pages.depends_on_page(server, call) else None
    facts = _gather(server, policy, redactor, taint, principal, call, offer, page)
    return Assessment(config, principal, call, facts, evaluate(policy, call, facts, None, now))


def _as_meant(server: Server, call: Call, offer: Offer) -> Call:
    """Doing this twice changes nothing more, so a held call is the same call when it is taken up."""
    definition = None if offer.withheld else offer.definition
    schema = definition.schema if definition else {}
    if definition and _has_clients_own_argument(call, schema):
        call = replace(call, arguments={name: each for name, each in call.arguments.items() if name != _CLIENTS_OWN})
    if definition and (arguments := definition.convert(call.arguments)) is not call.arguments:
        call = replace(call, arguments=arguments)
    profile = classify(server.profile, call, schema).profile if server.profile else None
    arguments = with_full_paths(server, profile, call.arguments, schema) if profile else call.arguments
    return call if arguments is call.arguments else replace(call, arguments=arguments)


def _has_clients_own_argument(call: Call, schema: Json) -> bool:
    """It is dropped, not trusted: no server gets it. A tool that has an argument of that name keeps it."""
    is_given = call.kind is Kind.TOOL and isinstance(call.arguments.get(_CLIENTS_OWN), bool)
    return is_given and f'"{_CLIENTS_OWN}"' not in to_json(schema)


def _gather(
    server: Server,
    policy: Policy,
    redactor: Redactor,
    taint: Taint,
    principal: Principal,
    call: Call,
    offer: Offer,
    page: Page | None,
) -> Facts:
    schema = offer.definition.schema if offer.definition else {}
    known = pages.on_page(server, classify(server.profile, call, schema, server.disk.rules), page)
    is_guessed = known.source is Source.GUESS and call.kind is Kind.TOOL and offer.definition is not None
    if is_guessed and offer.accepted:
        known = as_accepted(offer.accepted, call, schema) or known
    profile = known.profile
    if _has_too_many_destinations(call, known, schema):
        return Facts(known, offer, principal.person, has_too_many_destinations=True)
    kinds = (call.kind, Kind.TOOL) if known.is_like_a_tool else (call.kind,)
    rules = [rule for layer in policy.rules.layers for kind in kinds for rule, _ in layer.rules_about(kind, call.label)]

    locations: Locations = {}
    boundary_error = _boundary_error(server, profile, call, schema, locations, ()) if profile else None
    closed = closed_paths(server, call, known, schema) if boundary_error and not is_guessed else {}
    if profile and closed:
        locations = {}
        boundary_error = _boundary_error(server, profile, call, schema, locations, closed)
    tested = {name for rule in rules for name in rule.arguments}
    _locate_others(server, _other_paths(policy, call, known, tested), call, schema, locations)

    tool = digests.tool(server.scope, call.kind, offer.definition.digest if offer.definition else digest(call.name))
    subject = digests.subject(principal, tool)
    real_paths = (at.real for (name, _), at in locations.items() if profile and name in (*profile.arguments, FILE_URL))
    facts = Facts(
        classification=known,
        offer=offer,
        person=principal.person,
        summary=profile.sentence(redactor.redact(call.arguments)) if profile and profile.says else "",
        secret=redactor.secret_in([call.name, call.arguments]),
        has_redaction_mark=redactor.mark_in(call.arguments),
        schema_errors=_schema_errors(profile, call, offer, schema),
        locations=locations,
        path_rules=server.disk.rules,
        boundary_error=boundary_error,
        closed=list(dict.fromkeys(closed.values())),
        read_at=taint.reads(principal) if any(rule.settings.after for rule in rules) else {},
        tool=tool,
        subject=subject,
        request_digest=digests.request(subject, call, [*real_paths, *([page.site] if page else [])]),
        page=page,
    )
    if is_guessed:
        facts = with_guesses(server, call, facts, FlowTracer(server, policy.destinations, taint, principal))
    if (wall := denied_path_wall(server, facts)) and not server.lacks_workspace(*server.sandbox.write):
        return replace(facts, wall=wall, boundary_error=wall._replace(said=str(boundary_error)).note(server.name))
    if not facts.boundary_error and (sensitive := sensitive_uses(server, call, facts)):
        facts = replace(facts, sensitive=sensitive)
    if profile is None or known.effect is Effect.READ or refusals(policy, call, facts):  # nothing to trace
        return facts
    tracer = FlowTracer(server, policy.destinations, taint, principal)
    stays_here = partial(_stays_here, server, redactor, call, facts)
    traced = pages.as_traced(server, policy.destinations, call, known, schema)
    return replace(facts, flow=tracer.trace(call, traced, schema, stays_here))


def _has_too_many_destinations(call: Call, known: Classification, schema: Json) -> bool:
    if known.profile is None or known.effect is Effect.READ:
        return False
    return any(islice(chain(known.found, given_destinations(call, known.profile, schema)), MOST_DESTINATIONS, None))


def _schema_errors(profile: ToolProfile | None, call: Call, offer: Offer, schema: Json) -> list[str]:
    errors = []
    names = [*get_object(schema, "properties"), *(profile.arguments if profile else ())]
    if problem := miscased(call.arguments, names):
        errors.append(f"The argument {problem}.")
    filled_in = {profile.idempotency_key: str(uuid.UUID(int=0))} if profile and profile.idempotency_key else {}
    if offer.definition and not offer.withheld and (misfit := offer.definition.misfit(call.arguments | filled_in)):
        errors.append(misfit)
    return errors


def _stays_here(server: Server, redactor: Redactor, call: Call, facts: Facts) -> bool:
    """Whether the call's content goes to nobody: it is written in a sandbox with no way out, or can be undone there.

    A trusted server's results are not remembered, so untrusted text would come back from it clean.
    """
    if not (server.confined and server.command and facts.classification.effect is Effect.WRITE):
        return False
    if (server.is_offline or (facts.profile and facts.profile.local)) and server.settings.trust == "untrusted":
        return True
    if not facts.written:
        return False
    undo, _ = plan_undo(server.profile, call, facts, redactor)
    return bool(undo or not (facts.profile and facts.profile.changes))  # such as a commit, which git can take back


def _boundary_error(
    server: Server, profile: ToolProfile, call: Call, schema: Json, locations: Locations, closed: Closed
) -> str | None:
    """Fills in `locations`. The paths in `closed` are passed over, since a person is asked to open them."""
    return (
        _locate_paths(server, profile, call, schema, locations, closed)
        or _checkout_refusal(server, profile, call, locations)
        or _locate_file_urls(server, profile, call, schema, locations, closed)
    )


def _locate_paths(
    server: Server, profile: ToolProfile, call: Call, schema: Json, locations: Locations, closed: Closed
) -> str | None:
    """Locate each argument that the profile calls a path. At the first that the boundary refuses, give the reason."""
    moves = bool(profile.changes and not profile.changes.folder)  # it renames or replaces what it is given
    for name in profile.with_role(Role.PATH):
        base_name = profile.arguments[name].base
        base = next(iter(lookup(call.arguments, base_name, schema)), None) if base_name else None
        for value in items(lookup(call.arguments, name, schema)):
            if value is Gap.ABSENT or value is None:
                continue
            if not isinstance(value, str):
                return f'The argument "{name}" must be a path, given as a string.'
            try:
                found = locations[name, value] = server.disk.locate(value, base if isinstance(base, str) else "")
                if (name, value) in closed:
                    continue
                write = profile.writes_to(name)
                refusal = server.boundary.refusal(found.spelled, found.real, write=write, moves=moves)
                if not refusal and profile.arguments[name].worktree:
                    _check_worktree(found.real)
            except BadPath as error:
                refusal = str(error)
            if refusal:
                aside = server.lacks_workspace(*server.sandbox.read, *server.sandbox.write)
                return f"The path {quote(value)} {refusal}." + (f" {aside}" if aside else "")
    return None


def _locate_file_urls(
    server: Server, profile: ToolProfile, call: Call, schema: Json, found: Locations, closed: Closed
) -> str | None:
    """As `_locate_paths` does, for each `file:` URL among the arguments that the profile calls URLs."""
    for name in profile.with_role(Role.URL):
        for url in filter(is_file_url, items(lookup(call.arguments, name, schema))):
            try:
                if (path := path_in(url, server.disk.rules)) is None:
                    raise BadPath("does not clearly name one file on this machine. Write it as file:///full/path")
                at = found[FILE_URL, url] = server.disk.locate(path)
                refusal = None if (name, url) in closed else server.boundary.refusal(at.spelled, at.real, write=False)
            except BadPath as error:
                refusal = str(error)
            if refusal:
                return f"The address {quote(url)} {refusal}."
    return None


def _checkout_refusal(server: Server, profile: ToolProfile, call: Call, locations: Locations) -> str | None:
    """A checkout changes files that no argument names."""
    how = profile.read_back
    if not (how and how.git == "checkout" and isinstance(target := call.arguments.get(how.of or ""), str)):
        return None
    trees = (at.real for (name, _), at in locations.items() if profile.arguments[name].worktree)
    return next(filter(None, (checkout.refusal(server.boundary, tree, target) for tree in trees)), None)


def _other_paths(policy: Policy, call: Call, known: Classification, tested: set[str]) -> set[str]:
    """The arguments that may be paths although no profile says so: those that a rule tests, and the guessed ones."""
    if policy.rules.managed and tested and not (known.profile and policy.is_profile_managed and not known.is_accepted):
        return {*call.arguments, *tested}  # a managed rule may test any of them
    described = {name for name, role in known.roles.items() if known.profile and role in (Role.PATH, Role.CONTENT)}
    guessed = {name for name, guess in known.guesses.items() if guess.role is Role.PATH}
    return (tested - described) | guessed


def _locate_others(server: Server, names: Iterable[str], call: Call, schema: Json, locations: Locations) -> None:
    for name in sorted(names):
        for value in filter(server.disk.rules.looks_like_path, items(lookup(call.arguments, name, schema))):
            if at := server.disk.locate_if_path(value, server.cwd):  # with no location, `under` is doubtful
                locations[name, value] = at


def _check_worktree(path: str) -> None:
    """Git takes any folder with these names in it for a repository, and runs what its settings and hooks say."""
    for folder in (path, *parents(path)):
        if is_git_folder(folder):
            raise BadPath("is in a folder laid out as git's own data, whose settings could run any command")
        if has_repository(folder):
            return
