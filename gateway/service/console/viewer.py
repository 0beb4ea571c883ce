"""What one signed-in person may see and do. Every page and action finds its calls through here."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from holdgate.approvals.reviewers import Reviewer, check_another, check_approver, still_approvers
from holdgate.config.environment import current_person
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import Team, TeamRole
from holdgate.model.approvals import Hold
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.text import quote, with_tilde
from holdgate.model.values import Person, Principal
from holdgate.store.calls import the_only
from holdgate.store.database import Database
from holdgate.store.grants import Grant


@dataclass(frozen=True)
class Viewer:
    person: Person
    team: Team
    db: Database
    policy_of: Callable[[Principal], ConfigSnapshot | None]  # that a call was made under; None if it does not load

    def has(self, role: str) -> bool:
        return self.team.has(self.person, TeamRole(role))

    def require(self, role: TeamRole) -> None:
        self.team.require(self.person, role)

    @property
    def only_of(self) -> str | None:
        """Whose calls the activity log shows. None is everyone's."""
        return None if self.has(TeamRole.AUDIT) else self.person.name

    def sees(self, record: Record) -> bool:
        """An approver sees the calls that need, or needed, a person."""
        needs_someone = record.verdict.holds or record.state in (State.UNRESOLVED, State.RECOVERED)
        return self.only_of in (None, record.principal.person) or (needs_someone and self.has(TeamRole.APPROVE))

    def decides(self, record: Record) -> bool:
        return self.team.may_decide(self.person, record.principal.person)

    def needed_for(self, hold: Hold) -> bool:
        """Whether this person's approval would count, in whichever channel they gave it."""
        if not self.decides(hold.record):
            return False
        if not (config := self.policy_of(hold.record.principal)):
            return True
        by = Reviewer(self.person.name, "console", claimed_groups=self.person.claimed_groups)
        try:
            check_approver(config, hold.record, hold.request.quorum, by)
            check_another(config, still_approvers(config, hold), by)
        except HoldgateError:
            return False
        return True

    def approves(self, hold: Hold) -> bool:
        """Whether a page offers the Approve button. `ApprovalService` checks again."""
        return self.takes_approvals(hold) and self.needed_for(hold)

    def takes_approvals(self, hold: Hold) -> bool:
        """Whether the call's policy is valid, and has the console among its channels."""
        config = self.policy_of(hold.record.principal)
        return bool(config and "console" in config.settings.approvals.channels)

    def lapsed_approvers(self, hold: Hold) -> list[str]:
        """Those whose approval no longer counts, as after they have lost their role."""
        config = self.policy_of(hold.record.principal)
        counted = still_approvers(config, hold) if config else hold.approvers
        return [name for name in hold.approvers if name not in counted]

    def opens(self, hold: Hold) -> bool:
        """Whether a page offers to open the sandbox for a call."""
        is_shut = any(wall.is_sure and not wall.opening for wall in hold.request.walls)
        return bool(hold.request.openings) and not is_shut and self.person.name == current_person()

    def abbreviated(self, headline: str, record: Record) -> str:
        """With `~` for the home folder, if that is the viewer's, and an argument is a path in it."""
        home, arguments = os.path.expanduser("~"), record.call.arguments.values()
        has_path = any(isinstance(each, str) and each.startswith(f"{home}/") for each in arguments)
        is_own = self.person.name == record.principal.person == current_person()
        return with_tilde(headline, home) if is_own and has_path and "~" not in headline else headline

    def find(self, call_id: str) -> Record:
        """Someone else's call looks just like one that does not exist."""
        if not (found := list(filter(self.sees, self.db.calls.starting_with(call_id)))):
            raise HoldgateError(f"There is no call {quote(call_id)} that you can see.")
        return the_only(found, call_id)

    def to_decide(self, call_id: str) -> Record:
        if not self.decides(record := self.find(call_id)):
            self.require(TeamRole.APPROVE_OWN if record.principal.person == self.person.name else TeamRole.APPROVE)
        return record

    def holds(self) -> list[Hold]:
        return [hold for hold in self.db.holds.pending() if self.sees(hold.record)]

    def count_holds(self) -> int:
        """Only those that need this person."""
        return sum(map(self.needed_for, self.db.holds.pending()))

    def count_unresolved(self) -> int:
        """Only those that this person may settle."""
        return sum(map(self.decides, self.unresolved()))

    def unresolved(self) -> list[Record]:
        return list(filter(self.sees, self.db.calls.newest(None, state=State.UNRESOLVED)))

    def grants(self) -> list[Grant]:
        """A grant for a group is its members' to see, though the call that it was made with may not be."""
        names, is_admin = self.team.names(self.person), self.has(TeamRole.ADMIN)
        return [
            each
            for each in self.db.grants.standing()
            if is_admin or each.scope.group in names or self.sees(each.origin)
        ]

    def revokes(self, grant: Grant) -> bool:
        return self.has(TeamRole.ADMIN) or self.person.name in (grant.granted_by, grant.origin.principal.person)
