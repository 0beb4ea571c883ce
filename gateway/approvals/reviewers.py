"""Who may decide a held call, and how far their decision may reach."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from holdgate.config.approval_settings import ApprovalSettings, Channel
from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import NotPermitted, Team, TeamRole
from holdgate.model.approvals import ApprovalRequest, GrantScope, Hold, Quorum
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.records import Record
from holdgate.model.text import quote
from holdgate.model.values import Person, Verdict
from holdgate.policy.people import GROUP


@dataclass(frozen=True, slots=True)
class Reviewer:
    person: str
    channel: Channel
    attended: bool = True  # false for a script
    claimed_groups: tuple[str, ...] = ()

    @property
    def who(self) -> Person:
        return Person(self.person, self.claimed_groups)


def require_person(settings: ApprovalSettings, by: Reviewer) -> None:
    """Whatever widens a running policy needs a terminal, which a model's tools usually lack."""
    if not (by.attended or settings.scripted):
        raise HoldgateError("This command has to be run by a person at a terminal. Nothing was changed.")


def settings_at(policy: str, environment: Environment) -> ApprovalSettings:
    try:
        return ConfigSnapshot(Path(policy), environment.in_folder("")).settings.approvals
    except PolicyError:
        return ApprovalSettings()


def check_decider(config: ConfigSnapshot, record: Record, by: Reviewer) -> None:
    """Rejecting a call takes the same role as approving it."""
    if not config.team.may_decide(by.who, caller := record.principal.person):
        config.team.require(by.who, TeamRole.APPROVE_OWN if by.person == caller else TeamRole.APPROVE)


def check_approver(config: ConfigSnapshot, record: Record, quorum: Quorum, by: Reviewer) -> None:
    """A person needs a role to approve at all, and a rule can demand more. Rules apply to the operator too."""
    team, caller = config.team, record.principal.who
    check_decider(config, record, by)
    if not quorum.admits(team.names(by.who)) or (not quorum.self_approval and _is_same(team, by.who, caller)):
        raise NotPermitted(f"{by.person} cannot approve this call. {quorum.in_words()} It is still held.")


def check_another(config: ConfigSnapshot, approvers: dict[str, list[str]], by: Reviewer) -> None:
    if any(_is_same(config.team, by.who, Person(name, tuple(claimed))) for name, claimed in approvers.items()):
        raise HoldgateError("You have already approved this call. It is waiting for another person.")


def _is_same(team: Team, one: Person, other: Person) -> bool:
    """Raises if that cannot be known."""
    if team.are_same(one, other):
        return True
    if unknown := team.unidentified(one, other):
        raise NotPermitted(
            f"This call needs different people, and {one.name} may be the same person as {other.name}: the identity"
            f" provider did not sign {unknown.name} in. List {unknown.name} under `people` in the policy, with the"
            " provider's name for them. The call is still held."
        )
    return False


def may_approve(config: ConfigSnapshot, hold: Hold, by: Reviewer) -> bool:
    with suppress(NotPermitted):
        check_approver(config, hold.record, hold.request.quorum, by)
        return True
    return False


def still_approvers(config: ConfigSnapshot, hold: Hold) -> dict[str, list[str]]:
    """Those whose approval counts under the policy as it is now, each person once."""
    counted: dict[str, list[str]] = {}
    for name, claimed in hold.approvers.items():
        by = Reviewer(name, "console", claimed_groups=tuple(claimed))
        with suppress(HoldgateError):
            check_approver(config, hold.record, hold.request.quorum, by)
            check_another(config, counted, by)
            counted[name] = claimed
    return counted


def always_grantable(record: Record, request: ApprovalRequest) -> list[GrantScope]:
    if not request.always or record.verdict is not Verdict.ASK:
        why = f" {request.card.always}" if request.card.always and not request.always else ""
        raise HoldgateError(
            f"Always allow is not available for this call.{why} Nothing was changed, and it is still held."
        )
    return request.always


def grantable(
    config: ConfigSnapshot, record: Record, request: ApprovalRequest, group: str | None, by: Reviewer
) -> GrantScope:
    if request.grant_scope is None or record.verdict is Verdict.CONFIRM:
        raise HoldgateError("No grant can cover this call, so it needs approval each time. Nothing was changed.")
    if group is None:
        return request.grant_scope
    config.team.require(by.who, TeamRole.APPROVE)
    if (name := GROUP + group.lower().removeprefix(GROUP)) not in config.team.names(record.principal.who):
        raise HoldgateError(f"{record.principal.person} is not in the group {quote(group)}. Nothing was changed.")
    if not request.quorum.self_approval:
        raise HoldgateError("A grant for a group could cover the approver's own calls, which a rule forbids.")
    return request.grant_scope.for_group(name)
