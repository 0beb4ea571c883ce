"""Who may decide a held call, and how far their decision may reach."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from holdgate.approvals.grants import Reach
from holdgate.approvals.holds import Brief, Hold
from holdgate.approvals.settings import ApprovalSettings, Channel
from holdgate.config.load import Config
from holdgate.core.errors import HoldgateError, PolicyError
from holdgate.core.text import quote
from holdgate.core.values import Person, Verdict
from holdgate.identity.team import NotPermitted, Role
from holdgate.ledger.calls import Record
from holdgate.policy.people import GROUP, Quorum


@dataclass(frozen=True, slots=True)
class Decider:
    person: str
    channel: Channel
    attended: bool = True  # false for a script
    claimed_groups: tuple[str, ...] = ()

    @property
    def who(self) -> Person:
        return Person(self.person, self.claimed_groups)


def require_person(settings: ApprovalSettings, by: Decider) -> None:
    """Whatever widens a running policy needs a terminal, which a model's tools usually lack."""
    if not (by.attended or settings.scripted):
        raise HoldgateError("This needs a person at a terminal. Nothing was changed.")


def settings_at(policy: str) -> ApprovalSettings:
    try:
        return Config(Path(policy), "").settings.approvals
    except PolicyError:
        return ApprovalSettings()


def check_approver(config: Config, record: Record, quorum: Quorum, by: Decider) -> None:
    """The role lets a person approve at all, and a rule can narrow that. It binds the operator too."""
    is_own = by.person == record.caller.person
    if not config.team.may_decide(by.who, record.caller.person):
        config.team.require(by.who, Role.APPROVE_OWN if is_own else Role.APPROVE)
    if not quorum.admits(config.team.names(by.who)) or (is_own and not quorum.self_approval):
        raise NotPermitted(f"{by.person} cannot approve this call. {quorum.in_words()} It is still held.")


def may_approve(config: Config, hold: Hold, by: Decider) -> bool:
    with suppress(NotPermitted):
        check_approver(config, hold.record, hold.brief.quorum, by)
        return True
    return False


def still_approvers(config: Config, hold: Hold) -> dict[str, list[str]]:
    return {
        name: groups
        for name, groups in hold.endorsers.items()
        if may_approve(config, hold, Decider(name, "console", claimed_groups=tuple(groups)))
    }


def grantable(config: Config, record: Record, terms: Brief, group: str | None, by: Decider) -> Reach:
    if terms.reach is None or record.verdict is Verdict.CONFIRM:
        raise HoldgateError("No grant can cover this call, so it is asked about each time. Nothing was changed.")
    if group is None:
        return terms.reach
    config.team.require(by.who, Role.APPROVE)
    if (name := GROUP + group.lower().removeprefix(GROUP)) not in config.team.names(record.caller.who):
        raise HoldgateError(f"{record.caller.person} is not in the group {quote(group)}. Nothing was changed.")
    if not terms.quorum.self_approval:
        raise HoldgateError("A grant for a group could cover the approver's own calls, which a rule forbids.")
    return terms.reach.widened(name)
