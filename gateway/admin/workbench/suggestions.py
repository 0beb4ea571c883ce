"""Narrow changes that would end prompts which are always approved, and blocks which keep coming."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from holdgate.adapters import numbers
from holdgate.admin.workbench.history import ReplayedCall, replay
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.widening import obstacle_to
from holdgate.model.approvals import FLOW, GrantScope
from holdgate.model.states import Event
from holdgate.model.values import Call, Json, Kind, digest, get_object, to_json
from holdgate.model.walls import Opening
from holdgate.policy import patterns
from holdgate.policy.always import always_scope
from holdgate.policy.decision import Decision
from holdgate.policy.flow import destinations_of
from holdgate.policy.grave_calls import is_grave, is_time_limit
from holdgate.policy.inputs import Facts
from holdgate.policy.scopes import grant_scope
from holdgate.sandbox.egress import hosts
from holdgate.sandbox.paths import is_under, parents
from holdgate.store import reports
from holdgate.store.database import Database

_MOST_FOLDERS = 5


@dataclass(frozen=True)
class Suggestion:
    kind: str  # rule, exception, destination or host
    count: int
    why: str
    where: str
    place: tuple[str, ...]  # the same, as keys of the policy
    value: object  # what to add there
    by_hand: str = ""  # why `--apply` does not add it

    @property
    def yaml(self) -> str:
        if self.kind == "destination":
            return _inline_yaml({self.place[-1]: [self.value]})[1:-1]
        return f"{'unless:' if self.kind == 'exception' else '-'} {_inline_yaml(self.value)}"

    def as_json(self) -> Json:
        return {key: getattr(self, key) for key in ("kind", "count", "why", "where", "yaml")}


@dataclass(slots=True)
class _Alike:
    """Approved calls of one kind, summed up."""

    exactly: dict[str, list[str]]
    count: int = 0
    example: ReplayedCall | None = None
    folders: dict[str, set[str]] = field(default_factory=dict)
    at_most: dict[str, numbers.Number] = field(default_factory=dict)

    def add(self, scope: GrantScope) -> None:
        self.count += 1
        for name, folders in scope.folders.items():
            self.folders.setdefault(name, set()).update(folders)
        for name, amount in scope.at_most.items():
            self.at_most[name] = max(self.at_most.get(name, amount), amount, key=numbers.exact)


def suggest(db: Database, config: ConfigSnapshot, since: float, at_least: int) -> list[Suggestion]:
    found = [*_from_prompts(db, config, since, at_least), *_from_blocks(db, config, since, at_least)]
    distinct: dict[tuple[str, str], Suggestion] = {}
    for each in sorted(found, key=lambda each: -each.count):
        is_second = each.kind == "exception" and any(where == each.where for where, _ in distinct)
        each = replace(each, by_hand="a rule can have only one `unless`.") if is_second else each
        distinct.setdefault((each.where, each.yaml), each)
    return list(distinct.values())


def _from_prompts(db: Database, config: ConfigSnapshot, since: float, at_least: int) -> Iterator[Suggestion]:
    """Only for calls that would still ask. One rejection or edit rules out all similar calls."""
    alike: dict[str, _Alike] = {}
    doubted = set()
    for each in replay(db, config.path, since, only_answered=True):
        call = each.record.call
        if call.kind is Kind.TOOL and each.facts and (scope := _scope(call, each.facts, each.decision)):
            key = digest([call.label, scope.asks, scope.exactly, sorted(scope.folders), sorted(scope.at_most)])
            if each.answer != Event.APPROVE:
                doubted.add(key)
                continue
            (calls := alike.setdefault(key, _Alike(scope.exactly))).add(scope)
            if calls.count == at_least:
                calls.example = each
    for key, calls in alike.items():
        if key not in doubted and calls.example and patterns.is_literal(calls.example.record.call.label):
            yield from _for_calls(config, calls.example, calls)


def _scope(call: Call, facts: Facts, decision: Decision) -> GrantScope | None:
    """A rule has no end, so it keeps to the bounds of "Always allow"."""
    if not (grant_scope(call, facts, decision) and (scope := always_scope(call, facts, decision))):
        return None
    if not is_grave(call, facts):
        return scope
    given = {name: value for name, value in call.arguments.items() if not is_time_limit(name)}
    if not all(name.replace("-", "_").isidentifier() and isinstance(given[name], str | int) for name in given):
        return None  # a rule's `in` cannot say "exactly this"
    return replace(scope, exactly={name: [to_json(value)] for name, value in given.items()})


def _for_calls(config: ConfigSnapshot, one: ReplayedCall, calls: _Alike) -> Iterator[Suggestion]:
    call, facts, count = one.record.call, one.facts or Facts(), calls.count
    asking = [each for each in one.decision.findings if each.verdict.holds]
    why = f"All {count} such calls to {call.label} were approved."
    if (when := _conditions(calls)) is None:
        return
    if is_grave(call, facts):
        others = (name for name in get_object(facts.schema, "properties") if name not in call.arguments)
        when |= {name: {"present": False} for name in others if name.isidentifier() and not is_time_limit(name)}
    if facts.profile and any(each.check == FLOW for each in asking):
        named = destinations_of(call, facts.profile, facts.schema)
        for each in (each for each in named if each.is_clear and "*" not in each.value):
            unlisted_in = [listed for listed in config.destinations if not listed.lists(each)]
            is_up_to_the_user = all(listed is config.settings.destinations for listed in unlisted_in)
            if is_up_to_the_user and (unlisted_in or not config.destinations):
                place, caution = ("destinations", str(each.kind)), " A listed destination counts on every server."
                yield Suggestion("destination", count, why + caution, "under `destinations`", place, each.value)
    effects = facts.classification.effects
    unapproved = [each for each in facts.profile.possible_effects if each not in effects] if facts.profile else []
    needs_a_rule = any(each.check in ("preset", "default") for each in asking)
    would_ask = any(config.rules.fallback(each).holds for each in effects or (None,))
    for rule in (each.rule for each in asking if each.rule and when and not each.rule.settings.unless):
        if any(map(rule.covers, unapproved)):  # an exception cannot name effects, so it would lift the rule for these
            continue
        where = f'to the rule "{rule.id}" ({config.where("rules", rule.index)})'
        is_wider = rule.settings.tools != [call.label] or rule.settings.resources or rule.settings.prompts
        caution = (
            f" That rule is about more than {call.label}, and this exception applies to its other tools too."
            * bool(is_wider)
        )
        by_hand = "it would also stop the rule from asking about other tools." * bool(is_wider)
        yield Suggestion("exception", count, why + caution, where, ("rules", str(rule.index)), when, by_hand)
        needs_a_rule |= would_ask and not is_wider  # with the rule lifted, the preset or the default would ask
    if needs_a_rule:
        caution = (
            "" if facts.profile else " It has no profile, so Holdgate can only guess what its other arguments mean."
        )
        asked = sorted(str(each) for each in effects if config.rules.fallback(each).holds)
        caution += "" if when or unapproved else " This rule lets it run with any arguments."
        narrowed = {key: value for key, value in (("effects", asked), ("when", when)) if value}
        rule_ = {"tools": [call.label], **narrowed, "verdict": "notify"}
        yield Suggestion("rule", count, why + caution, "under `rules`", ("rules",), rule_)


def _conditions(calls: _Alike) -> Json | None:
    """What all of the calls stayed within. None if that cannot be said narrowly."""
    when: Json = {}
    for name, every in calls.folders.items():
        tops = sorted(one for one in every if every.isdisjoint(parents(one)))
        tops = tops if len(tops) <= _MOST_FOLDERS else [os.path.commonpath(tops)]
        if any(is_under(os.path.realpath(os.path.expanduser("~")), top) or "$" in top for top in tops):
            return None
        when[name] = {"under": tops}
    for name, values in calls.exactly.items():
        when[name] = {"in": [numbers.loads(each) for each in values]}
    for name, amount in calls.at_most.items():
        when[name] = {"min": 0, "max": amount}
    return when


def _from_blocks(db: Database, config: ConfigSnapshot, since: float, at_least: int) -> Iterator[Suggestion]:
    """Never a bare address: nobody can tell whose it is, and listing one opens a private network."""
    wanted = (each for each in reports.blocked_connections(db, since) if not each.get("background"))
    blocks = Counter((each["server"], each["host"], each["port"]) for each in wanted)
    for (name, host, port), count in blocks.items():
        server = config.servers.get(name)
        is_one_host = hosts.normalise(host) == host and host != hosts.PUBLIC and not hosts.is_address(host)
        if server and count >= at_least and is_one_host and not hosts.Hosts(server.network).covers(host, port):
            why = f"{name} was blocked from {hosts.spell(host, port)} {count} times. The server chose that name."
            where = f"to servers.{name}.sandbox.network ({config.where('servers', name, 'sandbox', 'network')})"
            entry, place = hosts.spell(host, port), ("servers", name, "sandbox", "network")
            by_hand = obstacle_to(server, Opening("network", entry)) or ""
            yield Suggestion("host", count, why, where, place, entry, by_hand)


def _inline_yaml(value: object) -> str:
    """JSON is YAML, and keeps a model's text as text."""
    return numbers.dumps(value, ensure_ascii=False)
