"""A person's decisions. Every channel comes through here, so the same rules hold in each.

The first decision wins, because each is one transaction on a hold that is still undecided.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from holdgate.approvals.brakes import ALL, Brakes, Pause
from holdgate.approvals.grants import USUAL_USES, Grants
from holdgate.approvals.holds import Brief, Hold, Holds, not_waiting
from holdgate.approvals.waiting import is_awaited
from holdgate.catalog.definition import Definition
from holdgate.config.load import Config
from holdgate.core.clock import iso, span
from holdgate.core.diffs import diff_json
from holdgate.core.errors import HoldgateError, PolicyError
from holdgate.core.places import state_folder
from holdgate.core.text import shorten, visible
from holdgate.core.values import Call, Json, Verdict
from holdgate.desk.approvers import (
    Decider,
    check_approver,
    grantable,
    require_person,
    settings_at,
    still_approvers,
)
from holdgate.desk.unknowns import settling_for
from holdgate.evidence.effects import Observed
from holdgate.evidence.files import first_changed, void
from holdgate.flow.memory import memory_of
from holdgate.judging.briefing import brief
from holdgate.judging.judge import Judgement, judge
from holdgate.keeper import Secrets
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.ledger.states import Event, State

MAX_TEXT = 4000
SENT = "Approved, and sent to the server."

_PICK_UP_SECONDS = 4.0


@dataclass(frozen=True, slots=True)
class Approval:
    edit: Json | None = None  # the new arguments
    confirmed: bool = False  # whether the second step was taken
    grant_seconds: float | None = None
    grant_uses: int = USUAL_USES
    previewed: Mapping[str, str] = field(default_factory=dict)  # the targets of an edit, as they were shown
    grant_group: str | None = None  # one of the caller's groups, if the grant is for all of it
    shown: str | None = None  # the mark of the brief that the person read
    once: bool = False  # true if it should not vouch for the call's destinations


class NeedsConfirming(HoldgateError):
    pass


def confirming_word(record: Record) -> str:
    return record.effect or "confirm"


class Desk:
    def __init__(self, books: Books) -> None:
        self._books = books
        self._store = books.store
        self._calls = books.calls
        self._secrets = Secrets(state_folder(), books.redactor)
        self.holds = Holds(books)
        self.settling = settling_for(books)

    def approve(self, call_id: str, by: Decider, approval: Approval) -> Record:
        """A refusal leaves the hold open, unless what the person was shown is no longer true."""
        hold = self.undecided(call_id)
        config = self.config_for(hold.record, by)
        check_approver(config, hold.record, hold.brief.quorum, by)
        if changed := first_changed({**approval.previewed, **hold.brief.targets}):
            with self._store.transaction():
                voided = self.holds.cancel(self.holds.undecided(call_id).record, void(changed), by.person)
            raise not_waiting(voided)
        edited = self.check_edit(config, hold, approval.edit)
        with self._store.transaction():
            now, terms = self.holds.undecided(call_id), edited[2] if edited else hold.brief
            if now.brief != hold.brief or approval.shown not in (None, hold.brief.mark):
                raise HoldgateError("The call was changed while you were looking at it. Review it again.")
            record, endorsers = now.record, {} if edited else still_approvers(config, now)
            check_approver(config, record, terms.quorum, by)
            if by.person in endorsers:
                raise HoldgateError("You have already approved this call. It is waiting for another person.")
            if Verdict.CONFIRM in (record.verdict, edited and edited[1].decision.verdict):
                _check_confirmed(by, approval)
            if edited:
                Grants(self._books).exclude(hold.brief.binding)
                record = self._apply_edit(record, *edited, by)
            if approval.grant_seconds is not None:
                reach = grantable(config, record, terms, approval.grant_group, by)
                Grants(self._books).add(record, reach, by.person, approval.grant_seconds, approval.grant_uses)
            if (missing := terms.quorum.people - len(endorsers) - 1) > 0:
                self.holds.endorse(call_id, endorsers | {by.person: list(by.claimed_groups)})
                outcome = f"Approved by {by.person}. It is still held, for the approval of {missing} more."
                return self._calls.move(record, Event.ENDORSE, outcome, by.person, channel=by.channel)
            remember = 0 if approval.once or approval.grant_seconds else config.settings.approvals.remember
            for subject, destination in terms.vouches.items() if remember else ():
                Grants(self._books).vouch(record, subject, destination, by.person, remember)
            self.holds.extend(call_id, config.settings.approvals.valid)
            self.holds.set_question(call_id, None)
            return self._calls.move(record, Event.APPROVE, f"Approved by {by.person}.", by.person, channel=by.channel)

    def reject(self, call_id: str, by: Decider, reason: str) -> Record:
        """The hold's row stays until the model has been told, so that its retry learns the reason."""
        reason = self._without_secrets(call_id, reason)
        self.holds.expire_overdue()
        with self._store.transaction():
            Grants(self._books).exclude(self.holds.undecided(call_id).brief.binding)
            outcome = f"Rejected by {by.person}" + (f": {shorten(reason.strip(), MAX_TEXT)}" if reason.strip() else ".")
            return self._calls.move(
                self.holds.undecided(call_id).record, Event.REJECT, outcome, by.person, channel=by.channel
            )

    def take_back(self, call_id: str, by: Decider) -> Record:
        """Withdraw an approval that has not been spent."""
        self.holds.expire_overdue()
        with self._store.transaction():
            record, hold = self._calls.find(call_id), self.holds.peek(call_id)
            if hold and record.state is State.INPUT_REQUIRED and by.person in hold.endorsers:
                self.holds.endorse(
                    call_id, {name: hold.endorsers[name] for name in hold.endorsers.keys() - {by.person}}
                )
                return self._calls.move(record, Event.ENDORSE, f"{by.person} took their approval back.", by.person)
            if record.state is not State.AUTHORIZED:
                raise HoldgateError(f"Call {record.id} has no unspent approval: it is {record.state}.")
            Grants(self._books).take_back(record, by.person)
            return self._calls.move(record, Event.CANCEL, f"{by.person} took the approval back.", by.person)

    def ask(self, call_id: str, by: Decider, question: str) -> str:
        """Put a question to the model. The hold stays open."""
        if not (question := visible(shorten(self._without_secrets(call_id, question.strip()), MAX_TEXT))):
            raise HoldgateError("Write the question that the assistant should answer.")
        self.holds.expire_overdue()
        with self._store.transaction():
            record = self.holds.undecided(call_id).record
            self.holds.set_question(call_id, question)
            awaited = is_awaited(self._books, call_id)
            self._calls.move(record, Event.QUESTION, f"{by.person} asks: {question}", by.person)
        return "Asked. The call is still held." + " No request is waiting: ask the assistant to continue." * (
            not awaited
        )

    def resume(self, server: str | None, by: Decider) -> tuple[list[Pause], str]:
        brakes = Brakes(self._books)
        pauses = [pause for pause in brakes.pauses() if server in (None, ALL, pause.server)]
        if server not in (None, ALL) and any(pause.server == ALL for pause in brakes.pauses()):
            raise HoldgateError("Every server is paused. Resume them all, then pause the ones that should stay so.")
        for pause in pauses if not by.attended else ():
            require_person(settings_at(pause.policy), by)
        at = iso(brakes.resume(pauses, by.person))
        return (
            pauses,
            f"Resumed {', '.join(pause.what for pause in pauses)} at {at}." if pauses else "Nothing was paused.",
        )

    def resolve(self, call_id: str, by: Decider, seen: Observed, note: str = "") -> Record:
        record, _ = self.settling.unresolved(call_id)
        self.require_attended(record, by)
        return self.settling.resolve(record.id, seen, by.person, self._without_secrets(record.id, note))

    def require_attended(self, record: Record, by: Decider) -> None:
        if not by.attended:
            require_person(settings_at(record.caller.policy), by)

    def undecided(self, call_id: str) -> Hold:
        self.holds.expire_overdue()
        record = self._calls.find(call_id)
        if not (hold := self.holds.peek(record.id)) or record.state is not State.INPUT_REQUIRED:
            raise not_waiting(record)
        return hold

    def config_for(self, record: Record, by: Decider) -> Config:
        """The policy under which the call was made, if it lets this channel approve."""
        config = Config(Path(record.caller.policy), record.caller.workspace)
        settings = config.settings.approvals
        require_person(settings, by)
        if by.channel not in settings.channels:
            raise HoldgateError(f"The policy takes approvals only through: {', '.join(settings.channels)}.")
        return config

    def check_edit(self, config: Config, hold: Hold, edit: Json | None) -> tuple[Call, Judgement, Brief] | None:
        """An edited call is judged from the start, like any other. None if nothing was changed."""
        record, redactor = hold.record, self._books.redactor
        call = Call(record.call.server, record.call.kind, record.call.name, edit or {})
        if edit is None or call.identity == record.call.identity:
            return None
        self._secrets.learn_quietly(config)
        if redactor.mark_in(edit) or redactor.redact(edit) is not edit:
            raise HoldgateError(
                "The edit was refused, because it holds a secret or a redaction mark. The call is still held."
            )
        definition = Definition(call.kind, call.name, hold.brief.definition) if hold.brief.definition else None
        judgement = judge(config, redactor, memory_of(self._books), record.caller, call, definition)
        if judgement.decision.verdict is Verdict.DENY:
            raise HoldgateError(f"The edit was refused. {judgement.decision.reason} The call is still held.")
        terms = brief(config, redactor, record.caller, call, judgement)
        asks, quorum = sorted({*hold.brief.other_asks, *terms.asks}), hold.brief.quorum.joined(terms.quorum)
        terms = replace(terms, asks=asks, quorum=quorum)
        return call, judgement, replace(terms, reach=None) if terms.other_asks else terms

    async def after_approval(self, call_id: str) -> str:
        """What became of an approval, as observed and not as predicted. Raises if the call will not run."""
        deadline = time.monotonic() + _PICK_UP_SECONDS
        while is_awaited(self._books, call_id) and self._calls.state_of(call_id) is State.AUTHORIZED:
            if time.monotonic() > deadline:
                return "Approved. A request is waiting for it, and it runs as soon as its server is ready."
            await asyncio.sleep(0.02)
        record, hold = self._calls.find(call_id), self.holds.peek(call_id)
        if record.state in (State.DENIED, State.CANCELLED, State.EXPIRED):
            raise not_waiting(record)
        if record.state is State.INPUT_REQUIRED:
            return record.outcome
        if not hold:
            return SENT
        why = "Its server is paused" if Brakes(self._books).on(record.call.server) else "No request is waiting"
        left = span(hold.expires_at - time.time())
        return f"Approved. {why}, so nothing runs yet: ask the assistant to continue within {left}."

    def _without_secrets(self, call_id: str, text: str) -> str:
        with suppress(PolicyError):  # a broken policy must not stand in the way of saying no
            if text:
                self._secrets.learn_quietly(Config(Path(self._calls.find(call_id).caller.policy), ""))
        return self._books.redactor.redact(text)

    def _apply_edit(self, record: Record, call: Call, judgement: Judgement, terms: Brief, by: Decider) -> Record:
        changes = diff_json(record.call.arguments, call.arguments)
        verdict = max(record.verdict, judgement.decision.verdict, key=lambda each: each.rank)
        self.holds.rebrief(record.id, terms)
        record = self._calls.rewrite(record, call, judgement.summary, verdict)
        return self._calls.move(
            record, Event.EDIT, f"Edited by {by.person}.", by.person, arguments=call.arguments, diff=changes
        )


def _check_confirmed(by: Decider, approval: Approval) -> None:
    if by.channel in ("client", "desktop"):
        raise HoldgateError("This call has to be confirmed in the console or a terminal. It is still held.")
    if not approval.confirmed:
        raise NeedsConfirming("This call needs confirming. It is still held.")
