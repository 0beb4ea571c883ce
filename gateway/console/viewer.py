"""What one signed-in person may see and do. Every page and action finds its calls through here."""

from dataclasses import dataclass

from holdgate.approvals.grants import Grant, Grants
from holdgate.approvals.holds import Hold, Holds
from holdgate.core.errors import HoldgateError
from holdgate.core.text import quote
from holdgate.core.values import Person
from holdgate.identity.team import Role, Team
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import State


@dataclass(frozen=True)
class Viewer:
    person: Person
    team: Team
    books: Books

    def has(self, role: str) -> bool:
        return self.team.has(self.person, Role(role))

    def require(self, role: Role) -> None:
        self.team.require(self.person, role)

    @property
    def only_of(self) -> str | None:
        """Whose calls the activity log shows. None is everyone's."""
        return None if self.has(Role.AUDIT) else self.person.name

    def sees(self, record: Record) -> bool:
        """An approver sees the calls that need, or needed, a person."""
        needs_someone = record.verdict.holds or record.state in (State.UNRESOLVED, State.RECOVERED)
        return self.only_of in (None, record.caller.person) or (needs_someone and self.has(Role.APPROVE))

    def decides(self, record: Record) -> bool:
        return self.team.may_decide(self.person, record.caller.person)

    def approves(self, hold: Hold) -> bool:
        """Only for what a page offers. The desk checks again."""
        quorum, name = hold.brief.quorum, self.person.name
        is_barred = name in hold.endorsers or (name == hold.record.caller.person and not quorum.self_approval)
        return quorum.admits(self.team.names(self.person)) and not is_barred

    def find(self, call_id: str) -> Record:
        """Someone else's call looks just like one that does not exist."""
        if (record := self.books.calls.get(call_id.lower())) is None or not self.sees(record):
            raise HoldgateError(f"There is no call {quote(call_id)} that you can see.")
        return record

    def to_decide(self, call_id: str) -> Record:
        if not self.decides(record := self.find(call_id)):
            self.require(Role.APPROVE_OWN if record.caller.person == self.person.name else Role.APPROVE)
        return record

    def holds(self) -> list[Hold]:
        return [hold for hold in Holds(self.books).pending() if self.sees(hold.record)]

    def count_holds(self) -> int:
        return Holds(self.books).count_pending(None if self.has(Role.APPROVE) else self.only_of)

    def unresolved(self) -> list[Record]:
        return list(filter(self.sees, self.books.calls.newest(None, state=State.UNRESOLVED)))

    def grants(self) -> list[Grant]:
        return [each for each in Grants(self.books).standing() if self.sees(each.origin) or self.has(Role.ADMIN)]
