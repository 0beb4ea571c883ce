"""Everything that is written with an attempt, before the call is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from holdgate.config.live import LiveConfig
from holdgate.core.values import Call, Caller, Effect, Json, changes_nothing
from holdgate.evidence import readback
from holdgate.evidence.effects import Effects
from holdgate.evidence.undoing import Undos, way_back
from holdgate.flow.memory import memory_of
from holdgate.judging.flows import destinations_of
from holdgate.judging.history import Past
from holdgate.judging.judge import Judgement
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import Event, State
from holdgate.limits import Limits, Reading
from holdgate.policy.roles import Role


class Proposal(NamedTuple):
    caller: Caller
    call: Call
    judgement: Judgement
    process: str = ""  # the lease of the server's process
    behind_another: bool = False  # whether an earlier call of this client's waits for the same target
    may_hold: bool = True
    past: Past = Past()
    readings: Sequence[Reading] = ()


@dataclass(frozen=True, slots=True)
class Admitted:
    record: Record
    next: Literal["send", "wait", "judge the edit", "deliver", "answer"] = "answer"  # only one request gets "send"
    plan: Json | None = None
    filled_in: Json = field(default_factory=dict)  # arguments that the gateway supplies
    notes: list[str] = field(default_factory=list)
    unseen_change: bool = False


class Attempting:
    def __init__(self, live: LiveConfig, books: Books) -> None:
        self._live = live
        self._books = books
        self._effects = Effects(books)
        self._limits = Limits(books.store)

    def attempt(self, record: Record, proposal: Proposal) -> Admitted:
        """Within the admission's transaction: the charges, the baseline, the way back, and the key."""
        call, judgement, past = proposal.call, proposal.judgement, proposal.past
        for reading in proposal.readings:
            self._limits.charge(reading)
        notes = list(filter(None, (reading.warning() for reading in proposal.readings)))
        if changes_nothing(record.effect):
            record = record if record.state is State.ATTEMPTED else self._books.calls.move(record, Event.ATTEMPT)
            return Admitted(record, "send", notes=notes)
        self._forget_audiences(proposal)
        plan = readback.make_plan(judgement.facts.profile, call.arguments, judgement.paths)
        self._effects.begin(record, call.identity, past.targets, proposal.process, past.key, plan)
        way, _ = way_back(
            self._live.server.profile, call.name, record.effect, call.arguments, judgement.paths, self._books.redactor
        )
        if way:
            Undos(self._books.store).keep(record.id, way)
        detail: Json = {name: value for name, value in (("baseline", plan), ("idempotency_key", past.key)) if value}
        return Admitted(
            self._books.calls.move(record, Event.ATTEMPT, **detail),
            "send",
            plan,
            _key(judgement, past.key),
            notes,
            past.unseen_change,
        )

    def _forget_audiences(self, proposal: Proposal) -> None:
        """A call that shares an object, or names it along with people, may change who can see it."""
        facts = proposal.judgement.facts
        if facts.profile and facts.profile.with_role(Role.OBJECT):
            named = destinations_of(proposal.call, facts.profile, facts.schema)
            objects = [each for each in named if each.kind is Role.OBJECT]
            if facts.effect is Effect.SHARE or len(objects) < len(named):
                memory_of(self._books).forget(proposal.caller, objects)
            if facts.effect is Effect.SHARE:
                memory_of(self._books).void_blind_approvals(proposal.caller, self._live.server.scope, objects)

    def next_round(self, record: Record, judgement: Judgement) -> Admitted:
        attempt = self._effects.of(record.id)
        resumed = self._books.calls.move(record, Event.RESUME)
        return (
            Admitted(resumed, "send", attempt.plan, _key(judgement, attempt.key))
            if attempt
            else Admitted(resumed, "send")
        )


def _key(judgement: Judgement, key: str | None) -> Json:
    profile = judgement.facts.profile
    return {profile.idempotency_key: key} if profile and profile.idempotency_key and key else {}
