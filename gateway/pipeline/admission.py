"""From a judgement to a state, in one transaction that commits before anything is sent."""

from dataclasses import dataclass, replace

from holdgate.approvals.holds import OPEN, Hold, Holds
from holdgate.approvals.waiting import Waiter
from holdgate.core.values import Call, Caller, Effect, Verdict
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import Event, State
from holdgate.pipeline.facts import Judgement


@dataclass(frozen=True, slots=True)
class Admitted:
    record: Record
    send: bool = False  # true for the one request that recorded the attempt


class Admission:
    def __init__(self, books: Books, holds: Holds) -> None:
        self._store = books.store
        self._calls = books.calls
        self._holds = holds

    def admit(
        self,
        caller: Caller,
        call: Call,
        judgement: Judgement,
        held_id: str | None,
        waiter: Waiter,
        lifetime: float,
    ) -> Admitted:
        """Record a new call, or take the hold that it belongs to one step further."""
        verdict = judgement.decision.verdict
        harmless = verdict is Verdict.DENY or (judgement.effect is Effect.READ and not verdict.holds)
        with self._store.transaction(durable=not harmless):
            if judgement.binding is None:  # a passing fault must not use up an approval
                return self._new(caller, call, judgement, lifetime)
            hold = self._holds.of(held_id) if held_id else self._holds.bound_to(judgement.binding)
            if held_id and hold is None:  # it expired, or another request has spent it
                return Admitted(self._calls.find(held_id))
            admitted = self._resume(hold, judgement) if hold else None
            admitted = admitted or self._new(caller, call, judgement, lifetime)
            if admitted.record.state is State.INPUT_REQUIRED:
                waiter.join(admitted.record.id)
            return admitted

    def _new(self, caller: Caller, call: Call, judgement: Judgement, lifetime: float) -> Admitted:
        verdict, reason = judgement.decision.verdict, judgement.decision.reason
        record = self._calls.propose(caller, call, judgement.effect, judgement.summary, verdict, reason)
        if verdict is Verdict.DENY or judgement.binding is None:
            return Admitted(self._calls.move(record, Event.DENY))
        if verdict.holds:
            return Admitted(self._holds.open(record, judgement.binding, lifetime))
        return self._attempt(self._calls.move(record, Event.ALLOW))

    def _resume(self, hold: Hold, judgement: Judgement) -> Admitted | None:
        """The policy of this moment decides, not that of the moment when the call was held."""
        record, verdict, reason = hold.record, judgement.decision.verdict, judgement.decision.reason
        if record.state not in OPEN:
            self._holds.close(record.id)
            return Admitted(record)
        refusal = None
        if verdict is Verdict.DENY:
            refusal = reason
        elif judgement.binding != hold.binding:
            refusal = "The tool, or the place that a path leads to, changed after the call was held. Send it again."
        elif verdict.rank > record.verdict.rank and record.state is State.AUTHORIZED:
            refusal = "The policy now asks for more than the approval that was given. Send the call again."
        if record.state is State.INPUT_REQUIRED and verdict.holds and not refusal:
            if verdict.rank > record.verdict.rank:
                record = self._calls.move(replace(record, verdict=verdict, reason=reason), Event.TIGHTEN, reason)
            return Admitted(record)

        self._holds.close(record.id)
        if refusal:
            event = Event.DENY if record.state is State.AUTHORIZED else Event.CANCEL
            ended = self._calls.move(replace(record, verdict=Verdict.DENY, reason=refusal), event, refusal)
            return Admitted(ended) if event is Event.DENY else None
        if record.state is State.INPUT_REQUIRED:
            allowed = replace(record, verdict=verdict, reason=reason)
            record = self._calls.move(allowed, Event.ALLOW, f"The policy no longer asks. {reason}")
        return self._attempt(record)

    def _attempt(self, record: Record) -> Admitted:
        return Admitted(self._calls.move(record, Event.ATTEMPT), send=True)
