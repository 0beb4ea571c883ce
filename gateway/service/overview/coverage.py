"""What still lets calls run without asking, after a person has revoked a grant or stopped a server."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from holdgate.approvals.standing import policies
from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.facts.basis import page_in
from holdgate.facts.gather import Assessment, assess
from holdgate.facts.taint import StoredTaint
from holdgate.model.definition import Offer
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.values import Verdict
from holdgate.policy.grants import covering_grant
from holdgate.policy.inputs import StoreState
from holdgate.store.database import Database
from holdgate.store.grants import Grant


@dataclass(frozen=True)
class Coverage:
    grants: list[Grant]  # that cover some of the same calls
    by_policy: list[str]  # why the policy itself lets such a call run
    places: list[str]  # the file and line of each rule that does
    approved: list[str]  # the ids of the calls that the grants were made with, if they may still run once

    def in_words(self) -> list[str]:
        lines = []
        if self.grants:
            others = "another grant covers" if len(self.grants) == 1 else f"{len(self.grants)} other grants cover"
            lines.append(f"Such calls can still run without asking, because {others} them.")
        lines += (f"The policy lets such calls run without a grant. {reason}" for reason in self.by_policy)
        lines = lines or ["Such calls no longer run without asking."]
        return lines + [f"Call {each} is approved, and can still run once." for each in self.approved]


def still_covered(db: Database, environment: Environment, revoked: Sequence[Grant]) -> Coverage:
    """The call that each grant was made with stands for "such calls", and is evaluated as if it came again now."""
    config_of, standing = policies(environment), db.grants.standing()
    grants: dict[str, Grant] = {}
    by_policy, places, approved = [], [], []
    for grant in revoked:
        approved += [grant.origin.id] * (db.calls.state_of(grant.origin.id) is State.AUTHORIZED)
        config = config_of(grant.origin.principal)
        again = _assess_again(db, config, grant.origin) if config else None
        grants |= {each.id: each for each in standing if _is_within(each, grant, config) or _covers(each, again)}
        if again and again.decision.verdict is not Verdict.DENY and not again.decision.verdict.holds:
            finding = again.decision.decisive
            by_policy.append(finding.reason)
            if finding.rule and not finding.managed_file:
                places.append(again.config.where("rules", finding.rule.index))
    return Coverage([*grants.values()], *(list(dict.fromkeys(each)) for each in (by_policy, places, approved)))


def after_a_stop(grants: Sequence[Grant]) -> str:
    said = "Once you resume, whatever the policy allows runs without asking again"
    count = "1 grant covers" if len(grants) == 1 else f"{len(grants)} grants cover"
    return f"{said}, and so does whatever {count}." if grants else f"{said}."


def _assess_again(db: Database, config: ConfigSnapshot, record: Record) -> Assessment | None:
    call = record.call
    if not (server := config.servers.get(call.server)):
        return None
    offer = server.with_accepted(db, Offer(server.pins(db).latest(call.kind).get(call.name)))
    page = page_in(db.calls.basis(record.id))
    return assess(config, db.redactor, StoredTaint(db), record.principal, call, offer, time.time(), page)


def _covers(grant: Grant, call: Assessment | None) -> bool:
    state = StoreState(grants=[grant.balance])
    return bool(call and covering_grant(call.policy, call.call, call.facts, state, call.decision, time.time()))


def _is_within(grant: Grant, revoked: Grant, config: ConfigSnapshot | None) -> bool:
    """As a grant for a subfolder is, or a member's own if the revoked one was for their group."""
    group = revoked.scope.group
    is_member = bool(config and group in config.team.names(grant.origin.principal.who))
    return revoked.scope.covers(grant.scope.for_group(group) if is_member else grant.scope)
