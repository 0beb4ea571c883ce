"""Whether a grant can cover a call, and how far a grant that is made from the call reaches."""

from holdgate.adapters import numbers
from holdgate.model.approvals import GrantScope
from holdgate.model.values import Call, Effect, Verdict, to_json
from holdgate.policy.arguments import Gap
from holdgate.policy.decision import Decision, Finding
from holdgate.policy.destinations import Destination
from holdgate.policy.grave_calls import chooses_an_action, is_grave, only_this_call
from holdgate.policy.inputs import Facts
from holdgate.policy.roles import Role

_GRANTABLE = ("rule", "preset", "default")


def grant_scope(call: Call, facts: Facts, decision: Decision) -> GrantScope | None:
    """The narrowest scope that covers a call, or None if no grant may.

    A grant can answer only an `ask` from a rule, the preset, the default, a file or a destination, for one approver.
    With no profile, the scope has whatever values look like a path or a destination.
    It is bound to the call's effects and variant. For a call that runs or destroys something, it is bound to the very
    arguments, but for two cases with a boundary of their own: deleting within a folder, and input to one site.
    """
    asking = [each for each in decision.findings if each.verdict.holds]
    if decision.verdict is not Verdict.ASK or decision.quorum.people > 1:
        return None
    if not all(map(is_grantable, asking)):
        return None
    known, bound = facts.classification, _bound_by_value(call, facts)
    asks = [(each.rule.id if each.rule else each.check) + each.key for each in asking if each.key not in bound]
    if len(known.effects) > 1:  # so a grant for an INSERT does not cover a DELETE
        asks += (f"effect:{each}" for each in sorted(known.effects))
    if not (scope := bounds_of(call, facts, asks)):
        return None
    if any(each.file for each in asking):
        only_these_files(scope, facts)
    if not is_grave(call, facts) or (known.page and known.page.site):
        return scope
    only_destroys = known.profile and known.effects <= {Effect.READ, Effect.WRITE, Effect.DESTROY}
    return only_this_call(
        scope, call, facts, [name for name in call.arguments if only_destroys and name in scope.folders]
    )


def _bound_by_value(call: Call, facts: Facts) -> set[str]:
    """The keys of the questions about guessed destinations that `bounds_of` puts in the scope anyway.

    Leaving these out of its `asks` keeps a grant from 0.1.0, which did not ask them, covering its own link.
    """
    guesses = facts.classification.guesses
    bound = [(each.role, call.arguments[name]) for name, each in guesses.items() if each.from_value]
    named = {Destination.of(role, value, call.server) for role, value in bound if role in (Role.URL, Role.EMAIL)}
    return {each.subject for each in facts.flow.unvouched if each.subject and each.destination in named}


def is_grantable(finding: Finding) -> bool:
    return finding.check in _GRANTABLE or bool(finding.destination or finding.file)


def bounds_of(call: Call, facts: Facts, asks: list[str]) -> GrantScope | None:
    """The folders, destinations and amounts that a call names. None if one of them is unclear."""
    known = facts.classification
    scope = GrantScope(facts.subject, asks, names=[] if known.profile else list(call.arguments), tool=facts.tool)
    if known.page:
        scope.exactly["$url"] = [to_json(known.page.site)]
    if not known.profile:
        scope.exactly.update(
            {name: [to_json(each)] for name, each in call.arguments.items() if chooses_an_action(name)}
        )
    for name, role in known.roles.items():
        is_free = role in (Role.PLAIN, Role.CONTENT) and name not in known.decided_by
        if is_free or name in scope.exactly or not (known.profile or known.guesses[name].from_value):
            continue
        for value in known.values(call, name, facts.schema) if known.profile else [call.arguments[name]]:
            if value is Gap.ABSENT or value is None:
                continue
            if value is Gap.UNCLEAR or (role is Role.PATH and (name, value) not in facts.locations):
                return None
            if role is Role.PATH:
                if (at := facts.locations[name, value]).doubt:
                    return None
                scope.folders.setdefault(name, []).append(at.real if at.is_folder else at.rules.parent(at.real))
            elif role is Role.AMOUNT and numbers.is_number(value) and value >= 0:
                scope.at_most[name] = numbers.add(scope.at_most.get(name, 0), value)
            else:
                scope.exactly.setdefault(name, []).append(to_json(value))
    return scope


def only_these_files(scope: GrantScope, facts: Facts) -> list[str]:
    """Put the call's own paths in place of their folders, and give them."""
    paths = {name: [at.real for (of, _), at in facts.locations.items() if of == name] for name in scope.folders}
    scope.folders.clear()
    scope.exactly.update({name: list(map(to_json, each)) for name, each in paths.items()})
    return list(paths)
