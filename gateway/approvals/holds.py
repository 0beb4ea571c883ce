"""Holds: durable, bound to one exact call, and spent once.

A hold's `binding` is a digest of everything that makes two calls the same. Expiry needs no timer:
whoever reads a hold that is overdue expires it first.
"""

import time
from dataclasses import dataclass

from holdgate.core.errors import HoldgateError
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import Event, State

OPEN = (State.INPUT_REQUIRED, State.AUTHORIZED)


@dataclass(frozen=True, slots=True)
class Hold:
    record: Record
    binding: str
    expires_at: float


class Holds:
    def __init__(self, books: Books) -> None:
        self._store = books.store
        self._calls = books.calls

    # The pipeline calls these within its own transaction.

    def open(self, record: Record, binding: str, lifetime: float) -> Record:
        self._store.run("INSERT INTO holds VALUES (?, ?, ?)", record.id, binding, time.time() + lifetime)
        return self._calls.move(record, Event.HOLD)

    def bound_to(self, binding: str) -> Hold | None:
        return self._current("binding", binding)

    def of(self, call_id: str) -> Hold | None:
        return self._current("call_id", call_id)

    def close(self, call_id: str) -> None:
        self._store.run("DELETE FROM holds WHERE call_id = ?", call_id)

    # These are transactions of their own.

    def approve(self, call_id: str, person: str, valid: float) -> Record:
        self.expire_overdue()
        with self._store.transaction():
            record = self._undecided(call_id, State.INPUT_REQUIRED)
            self._store.run("UPDATE holds SET expires_at = ? WHERE call_id = ?", time.time() + valid, call_id)
            return self._calls.move(record, Event.APPROVE, f"Approved by {person}.", person)

    def reject(self, call_id: str, person: str, reason: str) -> Record:
        """Reject a hold, or take back an approval that has not been spent.

        The hold's row stays until the model has been told, so that its retry learns the reason.
        """
        self.expire_overdue()
        with self._store.transaction():
            record = self._undecided(call_id, *OPEN)
            event = Event.REJECT if record.state is State.INPUT_REQUIRED else Event.CANCEL
            outcome = f"Rejected by {person}" + (f": {reason}" if reason else ".")
            return self._calls.move(record, event, outcome, person)

    def pending(self) -> list[Hold]:
        """The holds that wait for a decision, newest first."""
        self.expire_overdue()
        rows = self._store.run(
            "SELECT call_id, binding, expires_at FROM holds JOIN calls ON id = call_id"
            " WHERE state = ? ORDER BY seq DESC",
            State.INPUT_REQUIRED,
        )
        return [Hold(record, *rest) for call_id, *rest in rows if (record := self._calls.get(call_id))]

    def expires_at(self, call_id: str) -> float | None:
        row = self._store.one("SELECT expires_at FROM holds WHERE call_id = ?", call_id)
        return float(row[0]) if row else None

    def expire_overdue(self) -> None:
        if overdue := self._store.run("SELECT call_id FROM holds WHERE expires_at <= ?", time.time()):
            with self._store.transaction():
                for (call_id,) in overdue:
                    self.of(call_id)

    def _undecided(self, call_id: str, *states: State) -> Record:
        hold = self.of(call_id)
        if hold is None or hold.record.state not in states:
            raise not_waiting(self._calls.find(call_id))
        return hold.record

    def _current(self, column: str, value: str) -> Hold | None:
        row = self._store.one(f"SELECT call_id, binding, expires_at FROM holds WHERE {column} = ?", value)
        record = self._calls.get(row[0]) if row else None
        if row is None or record is None:
            return None
        if row[2] > time.time():
            return Hold(record, row[1], row[2])
        self.close(record.id)
        if record.state in OPEN:
            approved = record.state is State.AUTHORIZED
            outcome = "The approval was not used in time." if approved else "Nobody decided in time."
            self._calls.move(record, Event.EXPIRE, outcome)
        return None


def not_waiting(record: Record) -> HoldgateError:
    """Why a call cannot be decided now, and whether anything will run."""
    if record.state is State.AUTHORIZED:
        return HoldgateError(f"Call {record.id} is already approved. It runs when the assistant continues.")
    if record.state in (State.DENIED, State.REJECTED, State.EXPIRED, State.CANCELLED):
        return HoldgateError(f"Call {record.id} is {record.state}, so nothing will run. {record.outcome}".strip())
    return HoldgateError(f"Call {record.id} was already sent to the server and is {record.state}.")
