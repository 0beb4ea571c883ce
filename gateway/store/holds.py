"""Holds: durable, bound to one exact call, and spent once.

A hold is found by its request digest, which the table calls `binding`. Expiry needs no timer: whoever is about to
act on an overdue hold expires it first.
"""

import time

from holdgate.adapters import numbers
from holdgate.model.approvals import ApprovalRequest, Card, Hold
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Record
from holdgate.model.states import NOT_RUN, OPEN, Event, State
from holdgate.model.values import to_json
from holdgate.store.calls import Calls
from holdgate.store.codecs import decode_card, decode_request, encode_request
from holdgate.store.threads import Store


class Holds:
    def __init__(self, store: Store, calls: Calls) -> None:
        self._store = store
        self._calls = calls

    def open(self, record: Record, request: ApprovalRequest, lifetime: float) -> Record:
        expires_at = time.time() + lifetime
        self._store.insert("holds (call_id, binding, expires_at, brief)", record.id, request.digest, expires_at, "")
        self.update_request(record.id, request)
        return self._calls.move(record, Event.HOLD)

    def update_request(self, call_id: str, request: ApprovalRequest) -> None:
        """After an edit, the call as it was first sent still leads to the hold, and so does the edited one."""
        query = "UPDATE holds SET brief = ?, latest_binding = ?, endorsers = '[]' WHERE call_id = ?"
        self._store.run(query, encode_request(request), request.digest, call_id)
        self._store.run("DELETE FROM cards WHERE call_id = ?", call_id)
        self._store.run("INSERT INTO cards VALUES (?, ?)", call_id, to_json(request.card.as_json()))

    def ids_for(self, request_digest: str) -> list[str]:
        """The holds that a call belongs to, as it was first sent or as a person edited it."""
        query = "SELECT call_id FROM holds WHERE ? IN (binding, latest_binding) ORDER BY binding = ? DESC"
        return [call_id for (call_id,) in self._store.run(query, request_digest, request_digest)]

    def has_news(self, call_id: str) -> tuple[bool, bool]:
        """Whether the call has been decided or has ended, and whether the person has a question."""
        query = "SELECT state, question FROM calls LEFT JOIN holds ON call_id = id WHERE id = ?"
        state, question = self._store.run(query, call_id)[0]
        return state != State.INPUT_REQUIRED, question is not None

    def of(self, call_id: str) -> Hold | None:
        """Expires the hold if it is overdue."""
        hold = self.peek(call_id)
        if hold is None or hold.expires_at > time.time():
            return hold
        self.close(call_id)
        if hold.record.state in OPEN:
            approved = hold.record.state is State.AUTHORIZED
            outcome = "The approval was not used in time." if approved else "Nobody decided in time."
            self._calls.move(hold.record, Event.EXPIRE, outcome)
        return None

    def peek(self, call_id: str) -> Hold | None:
        """Only reads."""
        row = self._store.one("SELECT brief, expires_at, question, endorsers FROM holds WHERE call_id = ?", call_id)
        if row is None:
            return None
        questions, approvers = row[2].split("\n") if row[2] else [], dict(numbers.loads(row[3]))
        return Hold(self._calls.find(call_id), decode_request(row[0]), row[1], questions, approvers)

    def set_approvers(self, call_id: str, approvers: dict[str, list[str]]) -> None:
        self._store.run("UPDATE holds SET endorsers = ? WHERE call_id = ?", to_json(approvers), call_id)

    def undecided(self, call_id: str) -> Hold:
        hold = self.of(call_id)
        if hold is None or hold.record.state is not State.INPUT_REQUIRED:
            raise not_waiting(self._calls.find(call_id))
        return hold

    def extend(self, call_id: str, seconds: float) -> None:
        self._store.run("UPDATE holds SET expires_at = ? WHERE call_id = ?", time.time() + seconds, call_id)

    def set_questions(self, call_id: str, questions: list[str]) -> None:
        """Each is one line."""
        self._store.run("UPDATE holds SET question = ? WHERE call_id = ?", "\n".join(questions) or None, call_id)

    def close(self, call_id: str) -> None:
        self._store.run("DELETE FROM holds WHERE call_id = ?", call_id)

    def cancel(self, record: Record, outcome: str, actor: str) -> Record:
        self.close(record.id)
        return self._calls.move(record, Event.CANCEL, outcome, actor)

    def card(self, call_id: str) -> Card | None:
        row = self._store.one("SELECT card FROM cards WHERE call_id = ?", call_id)
        return decode_card(numbers.loads(row[0])) if row else None

    def count_pending(self, person: str | None = None, server: str | None = None) -> int:
        where = "state = ? AND expires_at > ? AND person = coalesce(?, person) AND server = coalesce(?, server)"
        query = f"SELECT count(*) FROM holds CROSS JOIN calls WHERE id = call_id AND {where}"
        return int(self._store.run(query, State.INPUT_REQUIRED, time.time(), person, server)[0][0])

    def in_state(self, *states: State) -> list[Hold]:
        """Newest first. Only reads."""
        holds = filter(None, (self.peek(call_id) for (call_id,) in self._store.run("SELECT call_id FROM holds")))
        return sorted((hold for hold in holds if hold.record.state in states), key=lambda hold: -hold.record.created_at)

    def pending(self) -> list[Hold]:
        """The holds that wait for a decision. Makes its own transaction."""
        self.expire_overdue()
        return self.in_state(State.INPUT_REQUIRED)

    def expire_overdue(self) -> None:
        """Makes its own transaction."""
        if overdue := self._store.run("SELECT call_id FROM holds WHERE expires_at <= ?", time.time()):
            with self._store.transaction():
                for (call_id,) in overdue:
                    self.of(call_id)


class NotWaiting(HoldgateError):
    pass


def not_waiting(record: Record) -> NotWaiting:
    """Why a call cannot be decided now, and whether anything will run."""
    if record.state is State.AUTHORIZED:
        return NotWaiting(f"Call {record.id} is already approved. It runs when the assistant continues.")
    if record.state in NOT_RUN:
        return NotWaiting(f"Call {record.id} {record.state.in_words}, so nothing will run. {record.outcome}".strip())
    return NotWaiting(f"Call {record.id} was already sent to the server, and {record.state.in_words}.")


WAITER_SECONDS = 3.0  # how long a row counts without being renewed


class Waiters:
    """The requests that are waiting on each hold. They may be in any process, so each renews a row while it waits."""

    def __init__(self, store: Store, holds: Holds) -> None:
        self._store = store
        self._holds = holds

    def join(self, waiter: str, call_id: str) -> None:
        self._store.run("DELETE FROM waiters WHERE id = ? OR until < ?", waiter, now := time.time())
        self._store.run("INSERT INTO waiters VALUES (?, ?, ?)", waiter, call_id, now + WAITER_SECONDS)

    def leave(self, waiter: str, call_id: str, *, cancelled: bool) -> None:
        """A cancellation from the last waiter cancels the hold. Makes its own transaction."""
        with self._store.transaction(durable=cancelled):
            self._store.run("DELETE FROM waiters WHERE id = ?", waiter)
            hold = self._holds.of(call_id) if cancelled else None
            if hold and hold.record.state in OPEN and not self.any_on(call_id):
                self._holds.cancel(hold.record, "The client cancelled it.", "client")

    def any_on(self, call_id: str) -> bool:
        return bool(self._store.one("SELECT 1 FROM waiters WHERE call_id = ? AND until > ?", call_id, time.time()))
