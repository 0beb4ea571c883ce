"""The pages of Holdgate's form: one choice, and then a second page for editing or for a question."""

import textwrap
import time

from holdgate.approvals.glance import WIDTH, at_a_glance, fit
from holdgate.model.approvals import ALWAYS, Hold
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.text import can_be_edited
from holdgate.model.values import Json

EDIT, ASK = "edit", "ask"  # the choices that lead to a second page
TAKE_BACK = "take_back"

_DIFF_LINES = 40
_EDITABLE_LENGTH = 10_000


def page(hold: Hold, step: str, *, has_room: bool) -> Json:
    """The parameters of an elicitation. `step` is empty for the first page."""
    action = fit(f"Holdgate: {hold.request.card.action}")
    if step == ASK:
        fields = {"message": {"type": "string", "title": "Your question"}}
        return _elicitation(f"{action}\nThe assistant gets your question, and the call stays held.", fields)
    if step == EDIT:
        how = "Change what you want. Submitting this approves the call with your edits."
        return _elicitation(f"{action}\n{how}\nA box that you leave empty keeps its value.", _boxes(hold.record))
    choices = _choices(hold)
    decision = {"type": "string", "title": "Decision", "enum": list(choices), "enumNames": list(choices.values())}
    return _elicitation(_whole_card(hold) if has_room else at_a_glance(hold), {"decision": decision}, "decision")


def notice(text: str, record: Record) -> Json:
    """For a person who answered when no request was left to tell the model.

    On a page with no field, Claude Code puts the cursor on Decline. Enter would then withdraw the approval.
    """
    fields = {TAKE_BACK: {"type": "boolean", "title": "Take the approval back", "default": False}}
    lines = textwrap.wrap(f"Holdgate: {text}", WIDTH, max_lines=4, placeholder="…")
    return _elicitation("\n".join(lines), fields if record.state is State.AUTHORIZED else {})


def edited(record: Record, content: Json) -> Json | None:
    """The arguments after a person's edits. A field left empty is not an edit, since some clients ignore defaults."""
    typed = {name: content.get(f"edit_{name}") for name in editable(record)}
    texts = {name: text for name, text in typed.items() if isinstance(text, str) and text}
    changes = {name: text for name, text in texts.items() if text != record.call.arguments[name]}
    return record.call.arguments | changes if changes else None


def editable(record: Record) -> dict[str, str]:
    """Text that a form can show faithfully."""
    return {
        name: value
        for name, value in list(record.call.arguments.items())[:20]
        if name.isidentifier() and name.isascii() and isinstance(value, str)
        if len(value) <= _EDITABLE_LENGTH and can_be_edited(value)
    }


def _choices(hold: Hold) -> dict[str, str]:
    request = hold.request
    vouches = fit(f"Approve, and allow {', '.join(request.destinations.values())} for a while", WIDTH - 10)
    choices = {"approve": vouches if request.destinations else "Approve"} | (
        {"always": ALWAYS} if request.always else {}
    )
    choices = {"later": "Decide in a terminal"} if request.would_fail else choices
    second_step = ({EDIT: "Edit it first"} if editable(hold.record) else {}) | {ASK: "Ask the assistant first"}
    return choices | {"reject": "Reject"} | second_step


def _boxes(record: Record) -> Json:
    """A box of one line would flatten a default that has several."""
    return {
        f"edit_{name}": {"type": "string"}
        | ({"title": f"Edit {name}", "default": value} if value.isprintable() else {"title": f"Replace all of {name}"})
        for name, value in editable(record).items()
    }


def _whole_card(hold: Hold) -> str:
    card = hold.request.card.as_text(hold.expires_at - time.time(), _DIFF_LINES)
    return f"Holdgate: {card}\nAll arguments: holdgate show {hold.record.id}"


def _elicitation(message: str, fields: Json, *required: str) -> Json:
    return {"message": message, "requestedSchema": {"type": "object", "properties": fields, "required": [*required]}}
