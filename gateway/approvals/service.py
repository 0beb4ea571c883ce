"""A person's decisions. Every channel comes through here, so the same rules hold in each.

The first decision wins, because each is one transaction on a hold that is still undecided.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from holdgate.approvals import openings, reviewers
from holdgate.approvals.always import not_offered
from holdgate.approvals.cards import approval_request
from holdgate.approvals.diffs import diff_json
from holdgate.approvals.edits import Edit, NeedsPreview
from holdgate.approvals.reviewers import Reviewer
from holdgate.approvals.unresolved import UnresolvedCalls
from holdgate.approvals.void import why_void
from holdgate.config.environment import Environment
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.widening import Vet, Widening
from holdgate.facts.basis import page_in
from holdgate.facts.gather import assess
from holdgate.facts.taint import StoredTaint
from holdgate.model.approvals import ALL, ApprovalRequest, Hold, pause_on
from holdgate.model.definition import Definition, Offer
from holdgate.model.durations import span
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.records import Observed, Record
from holdgate.model.states import Event, State
from holdgate.model.text import escape_controls, shorten
from holdgate.model.values import Call, Json, Verdict
from holdgate.model.walls import Wall
from holdgate.store.database import Database
from holdgate.store.grants import USUAL_USES
from holdgate.store.holds import not_waiting
from holdgate.store.pauses import ResumeReport
from holdgate.store.reports import TAKEN_BACK

MAX_TEXT = 4000
MAX_QUESTIONS = 10  # that wait for an answer, on one call
SENT = "Approved, and sent to the server."

_PICK_UP_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class Approval:
    edit: Json | None = None  # the new arguments
    confirmed: bool = False  # whether the second step was taken
    grant_seconds: float | None = None
    grant_uses: int = USUAL_USES
    previewed: str | None = None  # the version of the edit whose card the person read
    grant_group: str | None = None  # one of the caller's groups, if the grant is for all of it
    shown: str | None = None  # the version of the approval request that the person read
    once: bool = False  # true if it should not vouch for the call's destinations
    opens: bool = False  # whether the person also opens what the card says that the sandbox would block
    always: bool = False  # whether they chose "Always allow"


class NeedsConfirming(HoldgateError):
    pass


def confirming_word(record: Record) -> str:
    return record.effect or "confirm"


class ApprovalService:
    """Its methods run SQL, so async code calls them through `db.write`. Only with `vet` can it widen a sandbox."""

    def __init__(self, db: Database, environment: Environment, vet: Vet | None = None) -> None:
        self._vet = vet
        self._db = db
        self._calls = db.calls
        self._holds = db.holds
        self._environment = environment
        self._secrets = SecretResolver(environment, db.redactor)
        self.unresolved = UnresolvedCalls(db)

    def approve(self, call_id: str, by: Reviewer, approval: Approval) -> Record:
        """A refusal leaves the hold open, unless a file has changed since the card showed it."""
        hold = self.undecided(call_id)
        config = self.config_for(hold.record, by)
        reviewers.check_approver(config, hold.record, hold.request.quorum, by)
        self.require_valid(hold, by)
        edit = self.check_edit(config, hold, approval.edit)
        if edit and approval.previewed != edit.version and (approval.previewed or edit.surprises(hold)):
            reviewers.check_approver(config, hold.record, edit.request.quorum, by)  # no preview of what they cannot do
            raise NeedsPreview(edit)
        request = edit.request if edit else hold.request
        call = edit.assessment.call if edit else hold.record.call
        if approval.always and (approval.once or approval.grant_seconds is not None):
            raise HoldgateError("Choose one: this once, for a while, or always. The call is still held.")
        always = reviewers.always_grantable(hold.record, request) if approval.always else []
        widening, walls = self._opening(config, call, request, by, approval)
        with self._db.transaction():
            current = self._holds.undecided(call_id)
            if current.request != hold.request or approval.shown not in (None, hold.request.version):
                raise HoldgateError("The call was changed while you were looking at it. Review it again.")
            record, approvers = current.record, {} if edit else reviewers.still_approvers(config, current)
            reviewers.check_approver(config, record, request.quorum, by)
            reviewers.check_another(config, approvers, by)
            if Verdict.CONFIRM in (record.verdict, edit and edit.assessment.decision.verdict):
                _check_confirmed(by, approval)
            if edit:
                self._db.grants.exclude(hold.request.digest)
                record = self._apply_edit(record, edit, by)
            if approval.grant_seconds is not None:
                scope = reviewers.grantable(config, record, request, approval.grant_group, by)
                self._db.grants.add(record, scope, by.person, approval.grant_seconds, approval.grant_uses)
            for scope in always:
                self._db.grants.add_always(record, scope, by.person, request.digest)
            missing = request.quorum.people - len(approvers) - 1
            if walls and missing <= 0:
                raise openings.refusal(call, walls, by)
            if widening:
                openings.carry_out(self._db, widening, by, record.id)
            if missing > 0:
                self._holds.set_approvers(call_id, approvers | {by.person: list(by.claimed_groups)})
                outcome = f"Approved by {by.person}. It is still held, for the approval of {missing} more."
                return self._calls.move(record, Event.ENDORSE, outcome, by.person, channel=by.channel)
            remember = 0 if approval.once or approval.grant_seconds or always else config.settings.approvals.remember
            tool = request.grant_scope.tool if request.grant_scope else ""
            for subject, destination in request.destinations.items() if remember else ():
                self._db.grants.approve_destination(record, subject, destination, by.person, remember, tool)
            self._holds.extend(call_id, config.settings.approvals.valid)
            self._holds.set_questions(call_id, [])
            return self._calls.move(record, Event.APPROVE, f"Approved by {by.person}.", by.person, channel=by.channel)

    def reject(self, call_id: str, by: Reviewer, reason: str) -> Record:
        """The hold's row stays until the model has been told, so that its retry learns the reason."""
        reason = self._without_secrets(call_id, reason)
        self._holds.expire_overdue()
        with self._db.transaction():
            self._db.grants.exclude(self._holds.undecided(call_id).request.digest)
            outcome = f"Rejected by {by.person}" + (f": {shorten(reason.strip(), MAX_TEXT)}" if reason.strip() else ".")
            record = self._holds.undecided(call_id).record
            return self._calls.move(record, Event.REJECT, outcome, by.person, channel=by.channel)

    def decline(self, call_id: str, by: Reviewer, reason: str) -> Record:
        """Say no to a call that may have been approved elsewhere meanwhile. Then that approval is withdrawn."""
        try:
            return self.reject(call_id, by, reason)
        except HoldgateError:
            if self._calls.state_of(call_id) is not State.AUTHORIZED:
                raise
        return self.take_back(call_id, by)

    def discard(self, call_id: str, by: Reviewer) -> None:
        """End a void hold. This is no rejection: the model is told that it can send the call again."""
        if not self._cancel_if_void(self.undecided(call_id), by):
            raise HoldgateError("Its file matches the preview again, so the call can still run. It is still held.")

    def take_back(self, call_id: str, by: Reviewer) -> Record:
        """Withdraw an approval that has not been spent."""
        self._holds.expire_overdue()
        with self._db.transaction():
            record, hold = self._calls.find(call_id), self._holds.peek(call_id)
            if hold and record.state is State.INPUT_REQUIRED and by.person in hold.approvers:
                others = {name: groups for name, groups in hold.approvers.items() if name != by.person}
                self._holds.set_approvers(call_id, others)
                return self._calls.move(record, Event.ENDORSE, f"{by.person} took their approval back.", by.person)
            if record.state is not State.AUTHORIZED:
                raise HoldgateError(f"Call {record.id} has no approval to take back: it {record.state.in_words}.")
            self._db.grants.take_back(record, by.person)
            return self._calls.move(record, Event.CANCEL, f"{by.person} {TAKEN_BACK}", by.person)

    def ask(self, call_id: str, by: Reviewer, question: str) -> str:
        """Put a question to the model, after any that it has not answered yet. The hold stays open."""
        if not (question := escape_controls(shorten(self._without_secrets(call_id, question.strip()), MAX_TEXT))):
            raise HoldgateError("Write the question that the assistant should answer.")
        self._holds.expire_overdue()
        with self._db.transaction():
            hold, awaited = self._holds.undecided(call_id), self._db.waiters.any_on(call_id)
            if question not in hold.questions:
                if len(hold.questions) >= MAX_QUESTIONS:
                    raise HoldgateError(f"The assistant has {MAX_QUESTIONS} questions to answer first. Ask it later.")
                self._holds.set_questions(call_id, [*hold.questions, question])
                self._calls.move(hold.record, Event.QUESTION, f"{by.person} asks: {question}", by.person)
        unheard = "" if awaited else " To get the answer, ask the assistant to continue."
        return f"Asked. The call is still held.{unheard}"

    def resume(self, server: str | None, by: Reviewer) -> ResumeReport:
        """End one pause: that of a server, or with `ALL` that of every server, which leaves each one's own in force.

        With None it is the pause of every server if there is one, and otherwise those of all single servers.
        """
        self._db.pauses.record_files()
        in_force = self._db.pauses.in_force()
        if any(pause.server == ALL for pause in in_force):
            if server not in (None, ALL):
                raise HoldgateError("Every server is paused, so none can be resumed alone. End that pause first.")
            server = ALL
        ending = [pause for pause in in_force if server in (None, pause.server)]
        for pause in ending if not by.attended else ():
            reviewers.require_person(reviewers.settings_at(pause.policy, self._environment), by)
        return self._db.pauses.resume(ending, by.person)

    def resolve(self, call_id: str, by: Reviewer, seen: Observed, note: str = "") -> Record:
        record, _ = self.unresolved.find(call_id)
        self.require_attended(record, by)
        return self.unresolved.resolve(record.id, seen, by.person, self._without_secrets(record.id, note))

    def require_valid(self, hold: Hold, by: Reviewer) -> None:
        """A void hold cannot be approved, so it ends here."""
        if cancelled := self._cancel_if_void(hold, by):
            raise not_waiting(cancelled)

    def require_attended(self, record: Record, by: Reviewer) -> None:
        if not by.attended:
            reviewers.require_person(reviewers.settings_at(record.principal.policy, self._environment), by)

    def undecided(self, call_id: str) -> Hold:
        self._holds.expire_overdue()
        record = self._calls.find(call_id)
        if not (hold := self._holds.peek(record.id)) or record.state is not State.INPUT_REQUIRED:
            raise not_waiting(record)
        return hold

    def config_for(self, record: Record, by: Reviewer) -> ConfigSnapshot:
        """The policy under which the call was made, if it lets this channel approve."""
        config = ConfigSnapshot(Path(record.principal.policy), self._environment.in_folder(record.principal.workspace))
        settings = config.settings.approvals
        reviewers.require_person(settings, by)
        if by.channel not in settings.channels:
            raise HoldgateError(f"The policy takes approvals only through: {', '.join(settings.channels)}.")
        return config

    def check_edit(self, config: ConfigSnapshot, hold: Hold, arguments: Json | None) -> Edit | None:
        """An edited call is evaluated from the start, like any other. None if nothing was changed."""
        record, redactor, before = hold.record, self._db.redactor, hold.request
        call = replace(record.call, arguments=arguments or {})
        if arguments is None or call.identity == record.call.identity:
            return None
        if config.is_builtin(call.server):
            raise HoldgateError(
                "A call to a client's own tool cannot be edited. Reject the call, and say what to do instead."
            )
        self._secrets.learn_quietly(config)
        if redactor.mark_in(arguments) or redactor.redact(arguments) is not arguments:
            why = "because it contains a secret or a redaction mark"
            raise HoldgateError(f"The edit was refused, {why}. The call is still held.")
        offer = Offer(Definition(call.kind, call.name, before.definition) if before.definition else None)
        offer = config.server(call.server).with_accepted(self._db, offer)
        page = page_in(self._db.calls.basis(record.id))
        assessment = assess(config, redactor, StoredTaint(self._db), record.principal, call, offer, time.time(), page)
        if assessment.call.identity == record.call.identity:  # such as "5" for 5
            return None
        if assessment.decision.verdict is Verdict.DENY:
            raise HoldgateError(f"The edit was refused. {assessment.decision.reason} The call is still held.")
        request = approval_request(assessment, redactor)
        asks, quorum = sorted({*before.other_asks, *request.asks}), before.quorum.joined(request.quorum)
        request = replace(request, asks=asks, quorum=quorum)
        if before.other_asks and not before.always:
            said = not_offered("an edit does not remove all of the reasons for asking.").said
            request = replace(request, always=[], card=replace(request.card, always=said))
        return Edit(assessment, replace(request, grant_scope=None) if request.other_asks else request)

    def how_to_revoke(self, call_id: str) -> str:
        """What to tell a person who has just chosen "Always allow"."""
        commands = " and ".join(f"`holdgate grants revoke {each}`" for each in self._db.grants.made_with(call_id))
        return f"Such calls are always allowed. To end that, run {commands}." if commands else ""

    async def after_approval(self, call_id: str) -> str:
        """Watch what becomes of an approval, and say so. Raises if the call will not run."""
        deadline = time.monotonic() + _PICK_UP_SECONDS
        while not (outcome := await self._db.read(self.outcome_of_approval, call_id)):
            if time.monotonic() > deadline:
                return "Approved. The assistant is waiting, and the call runs as soon as its server is ready."
            await asyncio.sleep(0.02)
        return outcome

    def _opening(
        self, config: ConfigSnapshot, call: Call, request: ApprovalRequest, by: Reviewer, approval: Approval
    ) -> tuple[Widening | None, list[Wall]]:
        """The change that opens the walls which the card showed, and the walls on which the call would still fail."""
        walls = openings.standing(config, call, request)
        wanted = [wall.opening for wall in walls if wall.opening and wall in request.walls and approval.opens]
        if not (wanted and self._vet):
            return None, [wall for wall in walls if wall.is_sure]
        left = [wall for wall in walls if wall.is_sure and wall.opening not in wanted]
        return openings.prepare(config, call.server, wanted, by, self._vet), left

    def outcome_of_approval(self, call_id: str) -> str | None:
        """None while a waiting request has yet to pick the approval up."""
        if self._db.waiters.any_on(call_id) and self._calls.state_of(call_id) is State.AUTHORIZED:
            return None
        record, hold = self._calls.find(call_id), self._holds.peek(call_id)
        if record.state in (State.DENIED, State.CANCELLED, State.EXPIRED):
            raise not_waiting(record)
        if record.state is State.INPUT_REQUIRED:
            return record.outcome
        if not hold:
            return SENT
        is_paused = pause_on(record.call.server, self._db.pauses.in_force())
        left = span(hold.expires_at - time.time())
        if is_paused:
            return f"Approved. Its server is paused, so resume it, and ask the assistant to continue within {left}."
        return (
            f"Approved: ask the assistant to continue within {left}. "
            "It has stopped waiting, so the call has not run yet."
        )

    def _cancel_if_void(self, hold: Hold, by: Reviewer) -> Record | None:
        if not (why := why_void(hold)):
            return None
        with self._db.transaction():
            return self._holds.cancel(self._holds.undecided(hold.record.id).record, why, by.person)

    def _apply_edit(self, record: Record, edit: Edit, by: Reviewer) -> Record:
        call, summary = edit.assessment.call, edit.assessment.facts.summary
        changes = diff_json(record.call.arguments, call.arguments)
        verdict = max(record.verdict, edit.assessment.decision.verdict, key=lambda each: each.rank)
        self._holds.update_request(record.id, edit.request)
        record = self._calls.rewrite(record, call, summary, verdict, is_dry_run=edit.assessment.is_dry_run)
        outcome = f"Edited by {by.person}."
        return self._calls.move(record, Event.EDIT, outcome, by.person, arguments=call.arguments, diff=changes)

    def _without_secrets(self, call_id: str, text: str) -> str:
        with suppress(PolicyError):  # a broken policy must not stand in the way of saying no
            if text:
                policy = Path(self._calls.find(call_id).principal.policy)
                self._secrets.learn_quietly(ConfigSnapshot(policy, self._environment.in_folder("")))
        return self._db.redactor.redact(text)


def _check_confirmed(by: Reviewer, approval: Approval) -> None:
    if by.channel not in ("terminal", "console"):
        raise HoldgateError("This call has to be confirmed in the console or a terminal. It is still held.")
    if not approval.confirmed:
        raise NeedsConfirming("This call needs confirming. It is still held.")
