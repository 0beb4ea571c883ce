"""What people do about a call whose outcome is unknown: say what they found, or hand it to someone else."""

from holdgate.approvals.undoing import note_as_found
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Attempt, Observed, Record
from holdgate.model.states import Event, State
from holdgate.model.text import escape_controls, quote, shorten
from holdgate.store.database import Database


class UnresolvedCalls:
    def __init__(self, db: Database) -> None:
        self._db = db

    def resolve(self, call_id: str, seen: Observed, person: str, note: str = "") -> Record:
        with self._db.transaction():
            record, attempt = self.find(call_id)
            if seen is Observed.DIFFERS:
                note_as_found(self._db, attempt)
            self._db.attempts.update(record.id, finding=seen, offered_to=None)
            outcome = f"{person} checked, and found that {seen.in_words}. {shorten(note, 2000)}".strip()
            return self._db.calls.move(record, Event.RECOVER, outcome, person, finding=seen)

    def offer(self, call_id: str, person: str, recipient: str) -> None:
        with self._db.transaction():
            record, attempt = self.find(call_id)
            self._db.attempts.update(record.id, offered_to=escape_controls(recipient))
            outcome = f"Offered to {escape_controls(recipient)}. {attempt.owner} owns it until they accept."
            self._db.ledger.append("offer", person, {"outcome": outcome}, record.id)

    def accept(self, call_id: str, person: str, recipient: str) -> None:
        with self._db.transaction():
            record, attempt = self.find(call_id)
            if attempt.offered_to != escape_controls(recipient):
                not_offered = f"Call {record.id} has not been offered to {quote(recipient)}."
                raise HoldgateError(f"{not_offered} {attempt.owner} owns it.")
            self._db.attempts.update(record.id, owner=attempt.offered_to, offered_to=None)
            self._db.ledger.append("accept", person, {"outcome": f"{attempt.offered_to} now owns it."}, record.id)

    def find(self, call_id: str) -> tuple[Record, Attempt]:
        record = self._db.calls.find(call_id)
        if record.state is not State.UNRESOLVED or not (attempt := self._db.attempts.of(record.id)):
            status = f"Call {record.id} does not have an unknown outcome: it {record.state.in_words}."
            raise HoldgateError(f"{status} {record.outcome}".strip())
        return record, attempt
