"""What earlier calls mean for this one: unknown outcomes, repeats, repeated failures and stale files."""

from collections.abc import Iterator

from holdgate.model.approvals import REPEAT
from holdgate.model.durations import span
from holdgate.model.records import Attempt, Observed
from holdgate.model.states import DONE, State
from holdgate.model.text import quote
from holdgate.model.values import Call, Verdict, to_json
from holdgate.policy.decision import Finding
from holdgate.policy.inputs import Facts, StoreState
from holdgate.policy.roles import Role

JUST_NOW = 15 * 60  # for this long, repeating something that was done asks
_FIRST_COOL_DOWN, _LONGEST_COOL_DOWN = 2, 60


def history_findings(call: Call, facts: Facts, state: StoreState, now: float) -> Iterator[Finding]:
    yield from _repeated_failure(facts, state, now)
    if facts.classification.changes_nothing:
        return
    targets = targets_of(call, facts)
    for other in state.unsettled:
        yield from _unsettled(call, facts, targets, other)
    if state.same_calls and not state.kept_result and now - state.same_calls[0].updated_at < JUST_NOW:
        yield from _done_before(facts, state, now)
    if state.stale_file and facts.profile and facts.profile.changes and facts.profile.changes.content:
        lost = "and this would overwrite that change: read it again first"
        yield _deny(f"{quote(state.stale_file)} has changed since you read it, {lost}.")


def repeat_findings(facts: Facts, state: StoreState, now: float) -> Iterator[Finding]:
    """For a call that asks anyway. Its model may not know that the same call has just run, so the card says so.

    That alone asks nobody, so a grant still covers a command that is run again. An edit would be applied twice.
    """
    last = next(iter(state.same_calls), None)
    if last and last.state in DONE and now - last.updated_at < JUST_NOW and last.person == facts.person:
        ago = span(max(1, now - last.updated_at))
        said = f"This same call ran a moment ago: {ago} before this repeat, as call {last.call_id}."
        yield Finding(REPEAT, Verdict.ALLOW, said)
        if facts.profile and facts.profile.changes and facts.profile.changes.edits and not facts.profile.repeatable:
            yield _ask("The same edit would be applied twice.", last.call_id)


def targets_of(call: Call, facts: Facts) -> list[str]:
    """The paths that a call changes, and the destinations that it names. With no profile, those that it seems to."""
    known = facts.classification
    if known.changes_nothing:
        return []
    targets = [at.real for _, at in facts.written] if known.profile else [at.real for at in facts.locations.values()]
    for name, role in known.roles.items():
        is_unlocated_path = role is Role.PATH and not known.profile and not known.guesses[name].from_value
        sort = known.profile.arguments[name].of if known.profile else ""  # file 1 is not event 1
        for value in known.values(call, name, facts.schema) if role.is_destination or is_unlocated_path else ():
            if isinstance(value, str | int):
                targets.append(f"{role}:{to_json(value).casefold()[:300]}{sort and '/'}{sort}")
    return targets


def change_in_flight(call: Call, facts: Facts, state: StoreState) -> str | None:
    """The id of a running change to one of this call's targets. Calls with no profile may be reads, and never wait."""
    effect, running = facts.classification.effect, [each for each in state.unsettled if each.in_flight and each.effect]
    targets = targets_of(call, facts) if effect and running else []
    sharing = (each for each in running if each.shared_target(call.server, effect, targets, facts.path_rules))
    return next((each.call_id for each in sharing), None)


def _is_safe_to_repeat(facts: Facts) -> bool:
    return bool(facts.profile and (facts.profile.repeatable or facts.profile.idempotency_key))


def _unsettled(call: Call, facts: Facts, targets: list[str], other: Attempt) -> Iterator[Finding]:
    which, effect = other.known_to(facts.person), facts.classification.effect
    what = "did not do what was asked" if other.finding else "may or may not have taken effect"
    if other.identity != call.identity:
        is_unresolved = other.state is State.UNRESOLVED
        if is_unresolved and (shared := other.shared_target(call.server, effect, targets, facts.path_rules)):
            where = quote(shared.replace('"', ""))
            yield _ask(f"An earlier call to {where} ({which}) {what}.", other.call_id)
    elif other.in_flight:
        yield _deny(f"The same call is already running ({which}), and was not sent twice.")
    elif _is_safe_to_repeat(facts):
        return
    elif other.state is State.UNRESOLVED:
        yield _deny(f"The same call ({which}) {what}, so it is not sent again until the user has checked.")
    elif effect:
        yield _ask(f"The same call ({which}) waits for input, and may have taken effect.", other.call_id)


def _done_before(facts: Facts, state: StoreState, now: float) -> Iterator[Finding]:
    last, is_repeatable = state.same_calls[0], facts.profile and facts.profile.repeatable
    found_done = last.state is State.RECOVERED and last.finding is not Observed.NO_EFFECT
    once_only = facts.classification.is_once_only and not is_repeatable
    succeeded = last.state in DONE
    if (found_done and not _is_safe_to_repeat(facts)) or (once_only and succeeded):
        ago = span(max(1, now - last.updated_at))
        yield _ask(f"The same call was already done {ago} ago ({last.known_to(facts.person)}).", last.call_id)
    elif len(state.same_calls) == 2 and all(each.finding is Observed.NO_EFFECT for each in state.same_calls):
        yield _ask(
            "This call was sent twice and changed nothing either time, so it is not sent a third time.", last.call_id
        )


def _repeated_failure(facts: Facts, state: StoreState, now: float) -> Iterator[Finding]:
    """After two identical failures a change asks, and a read has to wait for a time that keeps doubling."""
    if (streak := state.streak) is None or streak.failures < 2:
        return
    files = "".join(f", {quote(path)}" for path in facts.paths.values())
    reason = f"This call has failed {streak.failures} times with the same error, and nothing has changed"
    reason += f": not its arguments{files}, or anything else through this server."
    wait = min(_FIRST_COOL_DOWN * 2 ** min(streak.failures - 2, 10), _LONGEST_COOL_DOWN) + streak.last_at - now
    if not facts.classification.changes_nothing:
        yield _ask(reason, "failing")
    elif wait > 0:
        yield _deny(f"{reason} Change something, or wait {span(max(wait, 1))}.")


def _ask(reason: str, key: str) -> Finding:
    return Finding("history", Verdict.ASK, reason, key=key)


def _deny(reason: str) -> Finding:
    return Finding("history", Verdict.DENY, reason)
