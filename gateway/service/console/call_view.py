"""One call, arranged for `templates/card.html`."""

import os
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from holdgate.approvals.diffs import diff_json
from holdgate.approvals.undoing import card_now
from holdgate.approvals.void import why_void
from holdgate.config.environment import current_person
from holdgate.model.approvals import ALWAYS, Card, CardPart, Hold, pause_on
from holdgate.model.clients import client_title
from holdgate.model.records import Attempt, Record
from holdgate.model.states import NOT_RUN, OPEN, Event, State
from holdgate.model.text import escape_controls, shorten
from holdgate.model.values import BUILTIN, to_json
from holdgate.service.console.fields import Field, fields_of
from holdgate.store.database import Database
from holdgate.store.ledger import GATEWAY, Entry

_CONVERSATION = (Event.QUESTION, Event.ANSWER)
_PEOPLES_WORDS = (*_CONVERSATION, Event.REJECT, Event.FAIL)  # or a server's
_STEPS: dict[str | None, str] = {  # what a step says if it has no outcome, by the state that it leads to
    State.AUTHORIZED: "by the policy",
    State.DENIED: "by the policy",
    State.INPUT_REQUIRED: "for a person's decision",
    State.ATTEMPTED: "at the server",
    State.PASSED: "to the client",
    State.SUCCEEDED: "as the server reports",
}


class Step(NamedTuple):
    """One line of a call's story."""

    at: float
    word: str
    said: str
    is_ours: bool  # whether Holdgate wrote all of `said`
    channel: str
    notes: list[str]


@dataclass(frozen=True)
class CallView:
    record: Record
    hold: Hold | None  # while it waits for a decision
    void: bool  # whether its file has changed, so that it cannot run
    card: Card | None
    story: list[Entry]
    attempt: Attempt | None
    wait: str  # what it waits for, if it is approved and not sent yet

    @property
    def action(self) -> str:
        if self.card:
            return self.card.action
        return self.record.summary or escape_controls(shorten(self.record.call.label))

    @property
    def subject(self) -> str:
        return subject_of(self.record)

    @property
    def origin(self) -> str:
        principal, label = self.record.principal, escape_controls(shorten(self.record.call.label, 100))
        whose = f", as {principal.person}" * (principal.person != current_person())
        return f"{label}, from {client_title(principal.client)}{whose}"

    @property
    def look(self) -> str:
        """The card's class in the style sheet."""
        state = self.record.state
        if self.void or self.hold:
            return "void" if self.void else self.record.verdict
        if state is State.UNRESOLVED:
            return "unknown"
        if self._was_approved and state in (State.AUTHORIZED, State.ATTEMPTED):
            return "approved"
        return "ended" if self._was_approved and state in (State.FAILED, *NOT_RUN) else "past"

    @property
    def progress(self) -> str:
        """What has come of a person's approval, unless the call has succeeded."""
        record = self.record
        if self.look == "approved":
            return f"Approved. {self.wait or 'It was sent to the server, which has not answered yet.'}"
        ending = "it failed" if record.state is State.FAILED else "it did not run"
        return f"It was approved, but {ending}. {record.outcome}" * (self.look == "ended")

    @property
    def is_editable(self) -> bool:
        return bool(self.record.call.arguments) and self.record.call.server != BUILTIN

    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(self.record.call.arguments)

    @cached_property
    def versions(self) -> list[tuple[str, str, list[Field]]]:
        """Of an edited call: each one's title, the query that gives it as JSON, and its arguments."""
        if (original := self.record.original) is None:
            return []
        return [("As the assistant sent it", "?original", fields_of(original)), ("As edited", "", self.fields)]

    @property
    def edit_diff(self) -> list[str]:
        return diff_json(self.record.original, self.record.call.arguments)

    @property
    def other_parts(self) -> list[CardPart]:
        """The parts of its card that are not shown above its buttons."""
        if not (card := self.card):
            return []
        if self.hold:
            why_not = () if self.hold.request.always else (ALWAYS,)
            return [part for part in card.parts() if part.is_claim or part.label in why_not]
        parts = [part for part in card.parts() if not part.is_offer]
        parts = [part._replace(lines=card.scope[1:]) if part.lines is card.scope else part for part in parts]
        return [part for part in parts if part.lines or part.diff]

    @property
    def conversation(self) -> list[Entry]:
        return [entry for entry in self.story if entry.event in _CONVERSATION]

    @property
    def steps(self) -> list[Step]:
        return [self._step(entry) for entry in self.story]

    @property
    def sent_at(self) -> float:
        return next((_time(each) for each in self.story if each.state == State.ATTEMPTED), self.record.updated_at)

    @property
    def what_to_check(self) -> str:
        """For a call whose outcome is unknown."""
        assert self.attempt
        plan, server = self.attempt.plan or {}, self.record.call.server
        if "tool" in plan:
            call, expected = (shorten(to_json(plan[key])) for key in ("arguments", "expect"))
            return f"Ask the assistant to call {plan['tool']} with {call}. If it took effect, that gives {expected}."
        if paths := [each for each in self.attempt.targets if os.path.isabs(each)]:
            return f"Without changing it, look at {paths[0]} for this change."
        return f"Look for this change in the system behind {server}, such as in its history or its sent items."

    @property
    def _was_approved(self) -> bool:
        return any(entry.event == Event.APPROVE for entry in self.story)

    def _step(self, entry: Entry) -> Step:
        event, detail = entry.event, entry.detail
        word = event if event in (Event.EDIT, *_CONVERSATION) else entry.state or event
        if entry.state == State.PROPOSED:  # the ledger's actor is the person on whose behalf the client called
            said = f"by {client_title(self.record.principal.client)}"
        else:
            usual = _STEPS.get(entry.state, "by Holdgate") if entry.actor == GATEWAY else f"by {entry.actor}"
            said = detail.get("outcome") or usual
        is_ours = event not in _PEOPLES_WORDS
        return Step(_time(entry), word, said, is_ours, detail.get("channel", ""), detail.get("notes", []))


def view(db: Database, record: Record) -> CallView:
    hold = db.holds.peek(record.id) if record.state in OPEN else None
    return CallView(
        record,
        hold=hold if record.state is State.INPUT_REQUIRED else None,
        void=bool(hold and why_void(hold)),
        card=card.concise() if (card := card_now(db, record)) else None,
        story=db.ledger.story(record.id),
        attempt=db.attempts.of(record.id),
        wait=_wait(db, record) if record.state is State.AUTHORIZED else "",
    )


def subject_of(record: Record) -> str:
    """How a message names the call."""
    return escape_controls(shorten(record.headline, 120))


def _wait(db: Database, record: Record) -> str:
    if pause_on(record.call.server, db.pauses.in_force()):
        return "It has not run, because its server is paused. Resume the server, then ask the assistant to continue."
    if db.waiters.any_on(record.id):
        return "It runs as soon as its server is ready."
    return "It has not run yet: ask the assistant to continue."


def _time(entry: Entry) -> float:
    return datetime.fromisoformat(entry.at).timestamp()
