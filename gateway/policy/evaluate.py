"""May this call run? The gateway, `explain`, `replay` and a policy's own tests all ask this one function."""

from dataclasses import replace

from holdgate.model.approvals import SEND_AGAIN, Hold, pause_on
from holdgate.model.records import Record
from holdgate.model.states import OPEN, State
from holdgate.model.text import quote
from holdgate.model.values import Call, Effect, Verdict
from holdgate.policy import decision as steps
from holdgate.policy.builtin_checks import builtin_rule_findings, concern_finding
from holdgate.policy.decision import Decision, Finding, strictest
from holdgate.policy.flow import flow_findings
from holdgate.policy.grants import covering_grant
from holdgate.policy.history import change_in_flight, history_findings, repeat_findings
from holdgate.policy.inputs import Facts, Policy, StoreState
from holdgate.policy.limits import charges
from holdgate.policy.refusals import closed_findings, profile_findings, refusals
from holdgate.policy.rule_checks import rule_findings


def evaluate(
    policy: Policy, call: Call, facts: Facts, state: StoreState | None, now: float, alone: Decision | None = None
) -> Decision:
    """Every check gives its findings, and the strictest verdict wins. No check can switch off another.

    1. The call itself: secrets, pin, schema and boundary; flow; the profile; then the rules, preset and default.
       With no `state`, that is all. A caller who has that answer already passes it as `alone`.
       With a state, the person also needs the role `use`.
    2. A call that is already under way goes on only if nothing has taken its authority away.
    3. Earlier calls, and limits.
    4. A retry gets the result that its client missed. A change waits for another change to the same target.
    5. A call that is held, or was approved, follows its hold, as long as the hold is still about this call.
    6. Any other call is new. A pause denies it, a grant can stand in for a person, and holds are limited in number.
    """
    decision = alone or _check_call(policy, facts.stands_for or call, facts, now)  # 1
    if state is None:
        return decision
    if not policy.may_use and decision.verdict is not Verdict.DENY:
        decision = _denied(decision, "role", f'The policy does not give {facts.person} the role "use".')
    if state.under_way:  # 2
        return _call_under_way(decision, state.under_way, facts, state)

    if decision.verdict is not Verdict.DENY:
        charged = charges(policy.limits, state.limit_use, call, facts.classification, facts.schema)
        over_limits = filter(None, (each.finding() for each in charged))
        decision = decision.tightened(*history_findings(call, facts, state, now), *over_limits)  # 3
        if decision.verdict.holds:
            decision = decision.tightened(*repeat_findings(facts, state, now))
        if state.kept_result:  # 4
            return decision.then(steps.ReplayResult(state.kept_result))
        blocker = change_in_flight(call, facts, state)
        if (blocker or state.is_queued) and decision.verdict is not Verdict.DENY:
            return decision.then(steps.WaitForTarget(blocker))

    grant_id, void = covering_grant(policy, call, facts, state, decision, now), None
    if (hold := state.hold) and hold.expires_at > now:  # 5
        if hold.record.state not in OPEN:
            return decision.then(steps.ReportRejection())
        if not (void := _why_void(hold, decision, facts, state)):
            return _held_call(decision, hold, state, grant_id)
        if hold.record.state is State.AUTHORIZED:
            return _denied(decision, "approval", void).then(steps.Deny(voids_approval=True))
    decision = _new_call(decision, policy, call, facts, state, grant_id)  # 6
    return replace(decision, voids_hold=void) if void else decision


def changed_after_preview(path: str) -> str:
    return f"{quote(path)} changed after the call was previewed, so the preview is out of date. {SEND_AGAIN}"


def _check_call(policy: Policy, call: Call, facts: Facts, now: float) -> Decision:
    """Rules that only report are left out, and then the call is decided a second time with them, for the record."""
    rules, unenforced = policy.rules, None
    checks = [
        *refusals(policy, call, facts),
        *closed_findings(policy, facts),
        *flow_findings(facts.flow),
        *profile_findings(call, facts),
    ]
    checks += map(concern_finding, facts.builtin.concerns) if facts.builtin else ()
    by_rules = builtin_rule_findings if facts.builtin else rule_findings
    if facts.has_too_many_destinations:  # no rule could change that, and each would have to go through them all
        return Decision.of(*checks)
    if rules.report_only:
        unenforced = strictest([*checks, *by_rules(policy, call, facts, now, with_report_only=True)])
    if not (rules.enforces or rules.managed):
        checks = [each for each in checks if each.verdict is Verdict.DENY]
    return Decision.of(*checks, *by_rules(policy, call, facts, now, with_report_only=False), unenforced=unenforced)


def _call_under_way(decision: Decision, record: Record, facts: Facts, state: StoreState) -> Decision:
    if decision.verdict.rank > max(record.verdict.rank, Verdict.ADVISE.rank):
        return _denied(decision, "approval", decision.reason)
    if state.authorized_digest not in ("", facts.request_digest):
        return _denied(
            decision,
            "approval",
            f"The tool's definition, or the file that a path points to, changed before the call was sent. {SEND_AGAIN}",
        )
    if pause := pause_on(record.call.server, state.pauses):
        return _denied(decision, "pause", pause.reason)
    return (
        _denied(decision, "pause", "The user stopped this call.") if state.was_stopped else decision.then(steps.Send())
    )


def _why_void(hold: Hold, decision: Decision, facts: Facts, state: StoreState) -> str | None:
    """The policy of this moment decides, not that of the moment when the call was held."""
    if decision.verdict is Verdict.DENY:
        return decision.reason
    if facts.request_digest != hold.request.digest and facts.page:
        return (
            "The browser's site, the tool's definition, or the file that a path points to changed after the call "
            f"was held. {SEND_AGAIN}"
        )
    if facts.request_digest != hold.request.digest:
        return (
            f"The tool's definition, or the file that a path points to, changed after the call was held. {SEND_AGAIN}"
        )
    if state.changed_since_card:
        return changed_after_preview(state.changed_since_card)
    if hold.record.state is State.AUTHORIZED and facts.closed:
        return f"{facts.closed[0].said} That access was removed after the call was approved. {SEND_AGAIN}"
    if hold.record.state is State.AUTHORIZED and _asks_more(hold, decision):
        return (
            "A new warning appeared after the call was approved, so it needs a new approval. "
            f"{decision.reason} {SEND_AGAIN}"
        )
    return None


def _asks_more(hold: Hold, decision: Decision) -> bool:
    return decision.verdict.rank > hold.record.verdict.rank or not set(decision.asks) <= set(hold.request.asks)


def _held_call(decision: Decision, hold: Hold, state: StoreState, grant_id: str | None) -> Decision:
    if pause := pause_on(hold.record.call.server, state.pauses):
        return decision.then(steps.WaitForResume(pause.reason))
    if hold.record.state is State.AUTHORIZED or not decision.verdict.holds:
        return decision.then(steps.Send())
    return decision.then(steps.Send(grant_id) if grant_id else steps.Ask(needs_new_card=_asks_more(hold, decision)))


def _new_call(
    decision: Decision, policy: Policy, call: Call, facts: Facts, state: StoreState, grant_id: str | None
) -> Decision:
    if decision.verdict is Verdict.DENY:
        return decision
    if facts.is_own_read and (decision.verdict.holds or facts.classification.effect is not Effect.READ):
        return _denied(
            decision,
            "read-back",
            decision.reason if decision.verdict.holds else "Holdgate checks results only with tools that read.",
        )
    if pause := pause_on(call.server, state.pauses):
        return _denied(decision, "pause", pause.reason)
    if grant_id:
        return decision.then(steps.Send(grant_id))
    if decision.verdict.holds and state.pending_holds >= policy.max_pending:
        waiting = f"{state.pending_holds} calls to this server are already waiting for the user."
        return _denied(decision, "pending", f"{waiting} Stop until they have decided.")
    return decision


def _denied(decision: Decision, check: str, reason: str) -> Decision:
    return decision.tightened(Finding(check, Verdict.DENY, reason))
