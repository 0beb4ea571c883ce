"""The attempts that may have changed something. Each row is written before its call is sent."""

from typing import Any

from holdgate.adapters import numbers
from holdgate.model.records import Attempt, Observed, Record
from holdgate.model.states import State
from holdgate.model.values import Effect, Json, to_json
from holdgate.store.calls import PRUNED, UNSETTLED
from holdgate.store.threads import Store

_COLUMNS = (
    "call_id, identity, person, server, effect, state, updated_at, targets, run,"
    " process, key, plan, finding, owner, offered_to, undelivered"
)


class Attempts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def begin(
        self, record: Record, identity: str, targets: list[str], process: str, key: str | None, plan: Json | None
    ) -> None:
        columns = "call_id, identity, targets, process, key, plan, owner"
        values = (record.id, identity, to_json(targets), process, key, to_json(plan), record.principal.person)
        self._store.insert(f"effects ({columns})", *values)

    def update(self, call_id: str, **columns: str | int | None) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self._store.run(f"UPDATE effects SET {assignments} WHERE call_id = ?", *columns.values(), call_id)

    def amend(self, call_id: str, **columns: str | int | None) -> None:
        """Like `update`, in a transaction of its own."""
        with self._store.transaction(durable=False):
            self.update(call_id, **columns)

    def of(self, call_id: str) -> Attempt | None:
        return next(iter(self._select("effects CROSS JOIN calls", "call_id = ?", call_id)), None)

    def unsettled(self) -> list[Attempt]:
        """Those under way, and those whose outcome is unknown."""
        return self._select("calls CROSS JOIN effects", UNSETTLED)

    def latest_like(self, identity: str, person: str | None) -> list[Attempt]:
        """The last two attempts of the same call, newest first."""
        clause = "identity = ? AND person = coalesce(?, person) ORDER BY effects.seq DESC LIMIT 2"
        return self._select("effects CROSS JOIN calls", clause, identity, person)

    def is_overtaken(self, attempt: Attempt) -> bool:
        """Whether a later call may have changed what this one's read-back looks at. Any pruned one may have."""
        later = "effects.seq > (SELECT seq FROM effects WHERE call_id = ?) AND state != ?"
        pruned = f"SELECT 1 FROM effects CROSS JOIN calls WHERE id = call_id AND {later} AND outcome = ? LIMIT 1"
        if self._store.one(pruned, attempt.call_id, State.FAILED, PRUNED):
            return True
        looks_at = _read_by(attempt)
        return any(
            each.shared_target(attempt.server, attempt.effect, attempt.targets)
            or (looks_at and _read_by(each) == looks_at)
            for each in self._select("effects CROSS JOIN calls", later, attempt.call_id, State.FAILED)
        )

    def _select(self, tables: str, clause: str, *values: Any) -> list[Attempt]:
        rows = self._store.run(f"SELECT {_COLUMNS} FROM {tables} WHERE id = call_id AND {clause}", *values)
        return list(map(_attempt, rows))


def _attempt(row: tuple[Any, ...]) -> Attempt:
    call_id, identity, person, server, effect, state, updated_at, targets, run, process, key, plan, *rest = row
    finding, owner, offered_to, undelivered = rest
    return Attempt(
        *(
            call_id,
            identity,
            person,
            server,
            effect and Effect(effect),
            State(state),
            updated_at,
            numbers.loads(targets),
        ),
        *(state == State.ATTEMPTED and bool(run), process, key, numbers.loads(plan)),
        *(finding and Observed(finding), owner, offered_to, bool(undelivered)),
    )


def _read_by(attempt: Attempt) -> object:
    """The read tool, with its arguments, that checks this attempt."""
    plan = attempt.plan
    return plan and "tool" in plan and (attempt.server, plan["tool"], plan["arguments"])
