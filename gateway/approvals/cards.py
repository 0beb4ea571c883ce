"""Writing the card for a held call, from the profile and the policy. Neither model nor server has a say in it."""

import os
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from holdgate.approvals import impact, openings
from holdgate.approvals.always import always_offer, not_offered
from holdgate.approvals.edits import EDITED
from holdgate.config.environment import current_person
from holdgate.credentials.redaction import Redactor
from holdgate.facts.files import snapshot
from holdgate.facts.gather import Assessment
from holdgate.facts.undo_plan import undo_foreseen
from holdgate.facts.walls import walls_of
from holdgate.model.approvals import FLOW, REPEAT, ApprovalRequest, Card, GrantScope, Highlights
from holdgate.model.clients import client_title
from holdgate.model.definition import Definition
from holdgate.model.durations import span
from holdgate.model.text import Cuts, escape_controls, quote, shorten
from holdgate.model.values import Call, Json, Kind, Principal, Verdict, get_object, to_json
from holdgate.policy.inputs import Facts
from holdgate.policy.roles import Role
from holdgate.policy.scopes import grant_scope
from holdgate.system.paths import Location

_LISTED = 8
_LONGEST_VALUE = 1000
# These ask about every call of some kind, or have a part of the card to themselves. Any other check gives a warning.
_ROUTINE_CHECKS = ("rule", "preset", "default", "limit", "boundary", REPEAT)
_HINTS = {"readOnlyHint": (True, "only reads"), "destructiveHint": (False, "destroys nothing")}


def approval_request(assessment: Assessment, redactor: Redactor) -> ApprovalRequest:
    config, call, facts, decision = assessment.config, assessment.call, assessment.facts, assessment.decision
    definition = facts.offer.definition
    snapshots = [(name, at, snapshot(at.real)) for name, at in facts.written]
    by_argument = {name: taken for name, _, taken in snapshots}
    shown = Call(call.server, call.kind, redactor.redact(call.name), redactor.redact(call.arguments))
    change = {"change": redactor.redact(facts.builtin.change)} if facts.builtin and facts.builtin.change else {}
    cuts = Cuts()
    sentences, diff, brief = impact.describe(
        facts.classification, shown.arguments | change, by_argument, redactor.redact, cuts
    )
    has_token = shown != call  # the card cannot show all of such a call, so its approval covers no other
    scope = None if has_token else grant_scope(call, facts, decision)

    # Approving a call also approves its destinations for a while, unless the next such call would ask anyway.
    asking, remember = [each for each in decision.findings if each.verdict.holds], config.settings.approvals.remember
    is_remembered = remember and not has_token and all(each.check == FLOW for each in asking)
    destinations = {each.key: each.destination for each in asking if each.destination and is_remembered}

    always = (
        not_offered("the call contains a token, which Holdgate does not show.")
        if has_token
        else always_offer(assessment, destinations)
    )
    walls = walls_of(config.target(call.server), shown, facts.classification, facts.schema)
    action, named = facts.summary or _plain_action(shown), _named_in_action(shown, facts)
    in_scope = list(_scope(assessment.principal, shown, facts, named, cuts))
    name, value = _sole_destination(action, named, facts)
    allowed = ", ".join(_as_referred_to(each, value) for each in destinations.values())
    lasting = f"Approving also allows {allowed} on this server for {span(remember)}."
    card = Card(
        action=action,
        long_action=_uncut(action, named),
        scope=redactor.redact([*(line.text for line in in_scope), *[lasting] * bool(destinations)]),
        restated=[at for at, line in enumerate(in_scope) if line.is_in_action],
        restated_diff=[diff.index(line)] if (line := escape_controls(f" {name}: {value}")) in diff and name else [],
        impact=sentences
        + ["It contains a token, which is hidden here. Two hidden tokens may look the same and still differ."]
        * has_token,
        diff=diff,
        why=redactor.redact([escape_controls(each.reason) for each in asking]) or [EDITED],
        warnings=redactor.redact([escape_controls(e.reason) for e in asking if e.check not in _ROUTINE_CHECKS]),
        alternatives=_alternatives(decision.verdict, None if destinations else scope, can_edit=not facts.builtin),
        undo=undo_foreseen(config.target(call.server).profile, call, facts, redactor),
        claims=list(_claims(definition)),
        sandbox=list(openings.card_lines(call.server, walls)),
        always=redactor.redact(always.said),
        repeat=next((each.reason for each in decision.findings if each.check == REPEAT), ""),
    )
    made = {wall.opening.value for wall in facts.closed if wall.opening}  # opening a missing folder makes it
    targets = {
        at.spelled: taken.fingerprint
        for _, at, taken in snapshots
        if at.spelled not in made or os.path.lexists(at.real)
    }
    body = definition.body if definition else None
    return ApprovalRequest(
        facts.request_digest,
        card,
        targets,
        scope,
        body,
        decision.asks,
        decision.quorum,
        destinations,
        walls,
        always.scopes,
        is_card_whole=not cuts.were_made,
        is_always_whole=always.is_whole,
        highlights=_highlights(brief, shown, facts, redactor),
    )


class _ScopeLine(NamedTuple):
    text: str
    is_in_action: bool = False  # whether the action says all that this does


def _named_in_action(call: Call, facts: Facts) -> Json:
    """The single values that the profile's sentence gives, in its order."""
    says = facts.profile.says if facts.profile else ""
    places = {name: says.find(f"{{{name}}}") for name in call.arguments}
    names = sorted((name for name, at in places.items() if at >= 0), key=places.__getitem__)
    single = {name: value for name in names if not isinstance(value := call.arguments[name], list | dict)}
    return {name: value for name, value in single.items() if len(str(value)) <= _LONGEST_VALUE}


def _sole_destination(action: str, named: Json, facts: Facts) -> tuple[str, str]:
    """Its name and value, if the action gives nothing else. Of two values in one sentence, one could pose as both."""
    roles = facts.classification.roles
    found = [(name, str(value)) for name, value in named.items() if name in roles and roles[name].is_destination]
    return found[0] if found and len(named) == 1 and escape_controls(found[0][1]) in action else ("", "")


def _as_referred_to(destination: str, in_action: str) -> str:
    """`the link "…"` becomes `this link`, if the action has just that link."""
    noun = destination.removesuffix(f" {quote(in_action)}")
    return f"this {noun.removeprefix('the ')}" if in_action and noun != destination else destination


def _uncut(action: str, named: Json) -> str:
    """The action with the middle of each long value put back, or nothing if none was cut."""
    whole = action
    for value in map(str, named.values()):
        whole = whole.replace(escape_controls(shorten(value)), escape_controls(value), 1)
    return whole if whole != action else ""


def _scope(principal: Principal, call: Call, facts: Facts, named: Json, cuts: Cuts) -> Iterator[_ScopeLine]:
    whose = "" if principal.person == current_person() else f", as {escape_controls(principal.person)}"
    label = escape_controls(cuts.shorten(call.label, 100))
    yield _ScopeLine(f"One call to {label}, from {client_title(principal.client)}{whose}.")
    if not (profile := facts.profile):
        return
    paths, plain = [], set()
    for name, at in facts.located(lambda profile, name: True):
        link = f", which leads to {at.real}" if _follows_a_link(at) else ""
        paths.append(cuts.shorten(f"{'Changes' if profile.writes_to(name) else 'Reads'} {at.spelled}{link}.", 400))
        plain |= {paths[-1]} if named.get(name) == at.spelled == at.real else set()
    for line in cuts.first(paths, _LISTED, "And {} more paths."):
        yield _ScopeLine(escape_controls(line), line in plain)
    for name, value in _destinations_and_amounts(call, facts).items():
        count = f" ({len(value)})" if isinstance(value, list) and len(value) > 1 else ""
        said = f"{name}{count}: {cuts.shorten(to_json(value), _LONGEST_VALUE)}."
        yield _ScopeLine(escape_controls(said), name in named)


def _highlights(brief: str, call: Call, facts: Facts, redactor: Redactor) -> Highlights:
    if not facts.profile:
        return Highlights(brief)
    links = redactor.redact([at.real for _, at in facts.located(lambda profile, name: True) if _follows_a_link(at)])
    names = _destinations_and_amounts(call, facts)
    return Highlights(brief, [escape_controls(each) for each in links[:_LISTED]], list(map(escape_controls, names)))


def _follows_a_link(at: Location) -> bool:
    return at.rules.key(at.real) != at.rules.key(at.spelled)


def _destinations_and_amounts(call: Call, facts: Facts) -> Json:
    names = (name for name, role in facts.classification.roles.items() if role.is_destination or role is Role.AMOUNT)
    return {name: value for name in names if (value := call.arguments.get(name)) is not None}


def _plain_action(call: Call) -> str:
    verb = {Kind.TOOL: "Run the tool", Kind.RESOURCE: "Read", Kind.PROMPT: "Get the prompt"}[call.kind]
    return f"{verb} {quote(call.name)} on {call.server}"


def _alternatives(verdict: Verdict, scope: GrantScope | None, *, can_edit: bool) -> list[str]:
    ways = "Edit it, ask the assistant about it, or reject it" if can_edit else "Reject it"
    others = [f"{ways} with a reason. If you do nothing, it does not run."]
    if scope:
        others.append(f"Or allow this tool {scope.in_words()} for a while.")
    return others if verdict is not Verdict.CONFIRM else [*others, "It has to be confirmed each time."]


def _claims(definition: Definition | None) -> Iterator[str]:
    body = definition.body if definition else {}
    if isinstance(description := body.get("description"), str) and description.strip():
        yield f"It describes the tool as {quote(textwrap.shorten(description[:1000], 100, placeholder='…'))}."
    if said := [words for hint, (value, words) in _HINTS.items() if get_object(body, "annotations").get(hint) is value]:
        yield f"It says that the tool {' and '.join(said)}. That is not verified."
