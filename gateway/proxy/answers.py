"""What the model is told when the gateway answers in the server's place.

These texts say what happened and what to do next. They never say how to approve a call.
"""

from collections.abc import Sequence

from holdgate.adapters.frames import INVALID_PARAMS, error_frame
from holdgate.model.approvals import SEND_AGAIN
from holdgate.model.outcomes import SERVER_SAID
from holdgate.model.records import Record
from holdgate.model.states import State
from holdgate.model.text import as_sentence, shorten
from holdgate.model.values import Json, Kind, set_meta, to_json
from holdgate.proxy.request import Request

CALL = "holdgate/call"
CONTINUE = "holdgate_continue"
REFUSED = -32010  # the error code for a resource or prompt that was not fetched

CONTINUE_TOOL: Json = {
    "name": CONTINUE,
    "title": "Continue a held call",
    "description": (
        "Resume a call that Holdgate held for the user, after they say that they have decided. It runs the"
        " original call if they approved it. For any other call of yours, it reports the state on record."
        " It approves nothing."
    ),
    "inputSchema": {
        "type": "object",
        "properties": {
            "id": {"type": "string", "description": "The id of the held call."},
            "answer": {"type": "string", "description": "Your answer, if the user asked a question about the call."},
        },
        "required": ["id"],
    },
}


BAD_STATE = "Its requestState is unknown, expired, already used, or from another call."


UNHEARD = "No notification can reach the user, so they will know of it only if you tell them."

OUTCOME_UNREAD = (
    "This call (id {id}) may have been sent before Holdgate's background process ended, and its record cannot be read"
    " now. Do not send it again: tell the user, who can check."
)

NO_DETOUR = "Do not try to get the same result another way."
_TEXTS = {
    State.DENIED: f"Holdgate denied this call, so it did not run. {{reason}} If that reason says how to fix the"
    f" call, or the arguments were a mistake, correct the call. Otherwise tell the user. {NO_DETOUR}",
    State.INPUT_REQUIRED: f"Holdgate is holding this call for the user (id {{id}}). It has not run. {{reason}}"
    f" Stop here, and tell the user that it is waiting for their decision. {NO_DETOUR} Once they say that"
    " they have decided, {resume}.",
    State.AUTHORIZED: "This call (id {id}) is approved, and has not run yet. {outcome} To run it later, {resume}.",
    State.REJECTED: f"This call did not run. {{outcome}} Follow the user's wishes, and send it again"
    f" only if they ask. {NO_DETOUR}",
    State.EXPIRED: "This call did not run: it waited too long, and has expired. {outcome} Tell the user, and"
    " send it again only if they still want it.",
    State.CANCELLED: "This call was cancelled and did not run. {outcome} Send it again only if the user asks.",
}
_VOID = "This call did not run. {why} The user will then be asked again."
_ALREADY_SENT = (
    "This call (id {id}) was already sent to the server, and was not sent again. "
    "Its recorded state is {state}. {outcome}"
)
_UNKNOWN = "It may have taken effect, and it was not retried. Do not send it again: tell the user, who can check."
_LOST = {
    State.FAILED: "This call failed. {outcome} It changed nothing, so it is safe to try again.",
    State.UNRESOLVED: f"The outcome of this call (id {{id}}) is unknown. {{outcome}} {_UNKNOWN}",
    State.RECOVERED: "This call (id {id}) got no reply, and was not retried. {outcome}",
}


def not_sent(request: Request, record: Record) -> Json:
    """The answer to a request that sent nothing to the server."""
    text = _TEXTS.get(record.state, _ALREADY_SENT) + f" {_UNKNOWN}" * (record.state is State.UNRESOLVED)
    if record.state in (State.DENIED, State.CANCELLED):
        why = "outcome" if record.state is State.CANCELLED else "reason"
        text = _VOID.format(why=f"{{{why}}}") if getattr(record, why).endswith(SEND_AGAIN) else text
    return _answer(request, record, text, request.notes)


def repeated(repeat: str) -> str:
    return f"{repeat} That earlier call took effect, even if you were told that it was cancelled."


def ran_after_all(record: Record) -> str:
    what = shorten(record.summary or record.call.name)
    return f"The user approved call {record.id} ({what}), and it ran, even if you were told that it was cancelled."


def questioned(request: Request, record: Record, question: str) -> Json:
    text = "This call (id {id}) is still held, and has not run. Answer the user's question in the chat"
    if record.call.kind is Kind.TOOL:
        text += f", and give the same answer to {CONTINUE} as `answer`, with this id"
    return _answer(request, record, f"{text}.", [*request.notes, f"They ask: {question}"])


def running(request: Request, record: Record) -> Json:
    text = "This call (id {id}) was approved and is still running. Do not send it again. For its result, {resume}."
    return _answer(request, record, text)


def doubt(record: Record, *, contradicted: bool) -> list[str]:
    """A note for a reply that does not settle its call."""
    if record.state is not State.UNRESOLVED:
        return []
    if contradicted:
        return [f"{record.outcome} Do not rely on this result or repeat the call: tell the user (id {record.id})."]
    return [f"An error does not show that nothing happened (id {record.id}). {_UNKNOWN}"]


def edited(record: Record) -> list[str]:
    """A note of what really ran, if it is not what the model sent."""
    if record.original is None:
        return []
    now, before = record.call.arguments, record.original
    changed = (name for name in now if before.get(name, ...) != now[name])
    changes = [f"{name} is now {shorten(to_json(now[name]), 1200)}" for name in changed]
    changes += (f"{name} was removed" for name in before if name not in now)
    return [f"The user edited this call before approving it, and the edited call is what ran: {'; '.join(changes)}."]


def no_reply(request: Request, record: Record) -> Json:
    return _answer(request, record, _LOST.get(record.state, _ALREADY_SENT), request.notes)


def reply_lost(request: Request, record: Record) -> Json:
    """For a call that was under way when its gateway died. The record says how far it had got."""
    text = _ALREADY_SENT if record.outcome.startswith(SERVER_SAID) else _LOST.get(record.state, _ALREADY_SENT)
    text += f" {_UNKNOWN}" * (record.state is State.ATTEMPTED)
    return _answer(request, record, text, ["Holdgate's background process ended before it could pass on a reply."])


def outcome_unread(request: Request, call_id: str, reason: str) -> Json:
    status = {"id": call_id, "state": State.UNRESOLVED, "verdict": None, "reason": reason}
    return _refusal(request, f"{OUTCOME_UNREAD.format(id=call_id)} {reason}", status)


def unrecorded(request: Request, reason: str, *, is_outage: bool) -> Json:
    """A denial that could not be written down."""
    status = {"id": None, "state": State.DENIED, "verdict": "deny", "reason": reason}
    kept = " If it was held or approved before, it still is." * is_outage
    return _refusal(
        request, f"Holdgate denied this call, so it did not run. {as_sentence(reason)}{kept} Tell the user.", status
    )


def status_of(record: Record) -> Json:
    return {"id": record.id, "state": record.state, "verdict": record.verdict, "reason": record.reason}


def stamp(result: Json, record: Record) -> None:
    set_meta(result, CALL, status_of(record))


def _answer(request: Request, record: Record, template: str, notes: Sequence[str] = ()) -> Json:
    is_tool = record.call.kind is Kind.TOOL
    resume = f'call {CONTINUE} with {{"id": "{record.id}"}}' if is_tool else "send the same request again"
    outcome = "The server answered with an error." if record.outcome.startswith(SERVER_SAID) else record.outcome
    said = {"reason": as_sentence(record.reason), "outcome": as_sentence(outcome), "resume": resume}
    for name in (name for name, words in said.items() if not words):
        template = template.replace(f" {{{name}}}", "")
    text = template.format(id=record.id, state=record.state.replace("_", " "), **said)
    return _refusal(request, " ".join([text, *map(as_sentence, notes)]), status_of(record))


def _refusal(request: Request, text: str, status: Json) -> Json:
    if status["reason"] == BAD_STATE:  # the client's fault, which no model can put right
        return error_frame(None, INVALID_PARAMS, text, {CALL: status})
    if request.method != "tools/call":
        return error_frame(None, REFUSED, text, {CALL: status})
    return request.reply({"content": [{"type": "text", "text": text}], "isError": True, "_meta": {CALL: status}})
