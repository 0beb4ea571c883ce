"""What a message says about a call as it stands, and which buttons it has."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from holdgate.adapters.notify.courier import Message, Part
from holdgate.approvals import reviewers
from holdgate.approvals.news import tool_name
from holdgate.approvals.reviewers import Reviewer
from holdgate.approvals.service import ApprovalService
from holdgate.approvals.undoing import card_now
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.approvals import ALWAYS, Card, Hold
from holdgate.model.diffs import marked
from holdgate.model.records import Record
from holdgate.model.states import NOT_RUN, Event, State
from holdgate.model.text import shorten
from holdgate.model.values import Verdict
from holdgate.store.database import Database
from holdgate.store.phones import PhoneMessage

APPROVE, REJECT = "Approve", "Reject"

_LINE_LENGTH = 300  # in a message that has to fit, whatever the call
_FATES = {
    State.AUTHORIZED: "It has not run yet. If the assistant has stopped waiting, ask it to continue.",
    State.ATTEMPTED: "It was sent to the server.",
    State.SUCCEEDED: "It ran.",
    State.CONFIRMED: "It ran.",
    State.FAILED: "It failed.",
    State.UNRESOLVED: "It was sent, and its outcome is unknown. Run `holdgate status`.",
    State.RECOVERED: "It was sent. `holdgate log` has its outcome.",
}


class Composer:
    """`reader` is the one person who gets the messages, or None if several do."""

    def __init__(
        self,
        config: ConfigSnapshot,
        db: Database,
        approvals: ApprovalService,
        reader: Reviewer | None,
        fits: Callable[[Message], bool],
    ) -> None:
        self._config = config
        self._db = db
        self._approvals = approvals
        self._reader = reader
        self._fits = fits

    def is_for_reader(self, record: Record) -> bool:
        return not self._reader or self._config.team.may_decide(self._reader.who, record.principal.person)

    def held(self, hold: Hold, posted: PhoneMessage, *, brief: bool) -> Message:
        """With `brief`, the service has refused the whole card."""
        record, card = hold.record, hold.request.card
        labels, why_not = [APPROVE, REJECT], self._why_no_approve(hold)
        if why_not:
            labels.remove(APPROVE)
        elif hold.request.always and hold.request.is_always_whole:
            labels.insert(1, ALWAYS)
        footer = list(_footer(hold, posted.note))
        whole = [*_card_parts(card), *footer, _elsewhere(record, why_not)]
        message = self._message("A call needs you", record, whole, _tokens(labels, hold, posted))
        if self._fits(message) and not brief:
            return message
        parts = [Part(card.action), *footer, _elsewhere(record, why_not or "its card is too long to show here")]
        return self._message("A call needs you", record, _cut(parts), _tokens([REJECT], hold, posted))

    def decided(self, record: Record, *, brief: bool) -> Message:
        card, outcome = card_now(self._db, record), [Part(text) for text in self._outcome(record) if text]
        title = record.state.capitalize() if record.state in NOT_RUN else "Approved"
        whole = self._message(title, record, [*outcome, *(_card_parts(card) if card else ())], {})
        if self._fits(whole) and not brief:
            return whole
        return self._message(title, record, _cut([*outcome, Part(card.action)] if card else outcome), {})

    def _why_no_approve(self, hold: Hold) -> str:
        if hold.record.verdict is not Verdict.ASK:
            return "it needs confirming"
        if hold.request.would_fail:
            return "the sandbox would block it"
        if not hold.request.is_card_whole:
            return "its card leaves part of it out"
        if self._reader and self._reader.person in hold.approvers:
            return "you have approved it already"
        if self._reader and not reviewers.may_approve(self._config, hold, self._reader):
            return "the policy wants someone else's approval"
        return ""

    def _outcome(self, record: Record) -> Iterator[str]:
        if record.state in NOT_RUN:
            yield f"{record.outcome} It did not run.".strip()
            return
        for entry in self._db.ledger.story(record.id):
            if entry.event in (Event.ENDORSE, Event.APPROVE) and (channel := entry.detail.get("channel")):
                yield f"Approved by {entry.actor} ({channel})."
            elif entry.event in (Event.ENDORSE, Event.EDIT):
                yield entry.detail.get("outcome", "")
        yield _FATES[record.state]
        yield self._approvals.how_to_revoke(record.id)

    def _message(self, title: str, record: Record, parts: list[Part], buttons: dict[str, str]) -> Message:
        """A secret may have been set since the card was written."""
        redact = self._db.redactor.redact
        parts = [part._replace(text=redact(part.text)) for part in parts]
        title = redact(f"Holdgate: {title} ({record.call.server}/{tool_name(record)})")
        return Message(title, parts, buttons, key=record.id)


def with_buttons(posted: PhoneMessage, message: Message, hold: Hold | None) -> PhoneMessage:
    return replace(posted, buttons=dict(message.buttons), version=hold.request.version if hold else "")


def _tokens(labels: list[str], hold: Hold, posted: PhoneMessage) -> dict[str, str]:
    """A button keeps its token while the card stays the same, so an update spoils no press that is under way."""
    kept = posted.buttons if posted.version == hold.request.version else {}
    return {label: kept.get(label) or f"{hold.record.id}.{secrets.token_urlsafe(24)}" for label in labels}


def _card_parts(card: Card) -> Iterator[Part]:
    """Without the alternatives, most of which a message has no button for."""
    card = replace(card.concise(), alternatives=[])
    yield Part(card.action)
    for part in card.parts():
        yield Part(" ".join(part.lines), part.label)
        if part.diff:
            yield Part("\n".join(line.in_brackets() for line in marked(part.diff)), is_code=True)


def _footer(hold: Hold, note: str) -> Iterator[Part]:
    if not hold.request.quorum.is_anyone:
        so_far = f" Approved so far by {', '.join(hold.approvers)}." if hold.approvers else ""
        yield Part(hold.request.quorum.in_words() + so_far, "Approvers")
    if note:
        yield Part(note, "The last button press did nothing")
    yield Part(f"{datetime.fromtimestamp(hold.expires_at).astimezone():%b %d, %H:%M %Z}.", "Expires")


def _elsewhere(record: Record, why_not: str) -> Part:
    lead = f"There is no Approve button, because {why_not}. To review it" if why_not else "To edit it or ask about it"
    return Part(f"{lead}, use the console, or run `holdgate approve {record.id}`.")


def _cut(parts: list[Part]) -> list[Part]:
    return [part._replace(text=shorten(part.text, _LINE_LENGTH)) for part in parts]
