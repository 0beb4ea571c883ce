"""The offer of "Always allow" on a card: the grants that it would make, and the sentence that says so."""

from typing import NamedTuple

from holdgate.facts.gather import Assessment
from holdgate.model.approvals import GrantScope
from holdgate.model.clients import client_title
from holdgate.model.text import Cuts, escape_controls, shorten
from holdgate.model.values import Effect
from holdgate.policy.always import always_scope, why_not_always

_UNTIL = "It lasts until you revoke it or the tool changes."


class AlwaysOffer(NamedTuple):
    scopes: list[GrantScope]  # empty if it is not offered
    said: str
    is_whole: bool = True  # whether `said` leaves nothing out


def not_offered(why: str) -> AlwaysOffer:
    return AlwaysOffer([], f"Not offered: {escape_controls(why)}")


def always_offer(assessment: Assessment, destinations: dict[str, str]) -> AlwaysOffer:
    """`destinations` are those that a plain approval would vouch for. If nothing else asks, it keeps just those."""
    call, facts, decision = assessment.call, assessment.facts, assessment.decision
    if why := why_not_always(decision):
        return not_offered(why)
    if destinations:
        scopes = [GrantScope(key, tool=facts.tool, destination=each, always=each) for key, each in destinations.items()]
        where = ", ".join(destinations.values())
        return AlwaysOffer(scopes, f"Stops asking about {where} as a destination of {call.server}. {_UNTIL}")
    cuts = Cuts()
    if not (scope := always_scope(call, facts, decision, cuts)):
        return not_offered("one of its paths or destinations is ambiguous.")
    known = facts.classification
    who = f"{client_title(assessment.principal.client)} call {escape_controls(shorten(call.label, 100))}"
    said = [f"Lets {who} without asking, {scope.always}."]
    if places := [each.destination for each in decision.findings if each.destination and each.verdict.holds]:
        said.append(f"Those calls will not ask about {', '.join(places)}.")
    if not known.profile:
        said.append("The tool has no profile, so Holdgate does not know what it does.")
    elif known.profile.sql or known.profile.cases:
        said.append(f'A call that does anything other than "{known.effect}" still asks.')
    if Effect.PAY in known.effects:
        said.append("It may pay any number of times, unless a limit stops it.")
    return AlwaysOffer([scope], " ".join([*said, _UNTIL]), is_whole=not cuts.were_made)
