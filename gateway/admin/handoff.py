"""A page on one call whose outcome is unknown, for someone who has not seen the chat."""

import re
from datetime import datetime

from holdgate.engine.reconciler import Reconciler
from holdgate.facts import readback
from holdgate.model.records import Attempt, Observed, Record
from holdgate.model.states import State
from holdgate.model.text import escape_controls, shorten
from holdgate.model.values import to_json
from holdgate.store.database import Database
from holdgate.store.ledger import Entry

_MEANING = {
    "propose": "The call was received.",
    "attempt": "The attempt was recorded, just before the call was sent.",
    "succeed": "The server reported success.",
}


def page(db: Database, reconciler: Reconciler, record: Record) -> str:
    attempt, story = db.attempts.of(record.id), db.ledger.story(record.id)
    unknown = next((at for at, entry in enumerate(story) if entry.state == State.UNRESOLVED), None)
    certain = [entry for entry in story[:unknown] if entry.state]
    owner = attempt.owner if attempt else record.principal.person
    recipient = attempt and attempt.offered_to
    offered = f" It is offered to {_code(recipient)}, who has not accepted." if recipient else ""
    sections = {
        "What was attempted": f"{_code(record.summary or record.call.label)}, through {_code(record.call.label)}, by"
        f" {_code(record.principal.client)}.\n\nArguments: {_code(to_json(record.call.arguments), 4000)}",
        "Last confirmed event": _event(certain[-1]),
        "First unknown event": "None." if unknown is None else _event(story[unknown]),
        "What the system reports now": f"The call **{record.state.in_words}**. {_now(reconciler, attempt)}",
        "What stopped it": _code(record.outcome or record.reason, 1000),
        "Retries left": _retries(record, attempt),
        "Owner": f"{_code(owner)}.{offered}",
        "Smallest safe next check": _next_check(record, attempt),
    }
    return f"# Handoff: call {record.id}\n" + "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())


def _event(entry: Entry) -> str:
    said = entry.detail.get("outcome") or _MEANING.get(entry.event) or entry.event
    return f"{_when(datetime.fromisoformat(entry.at).timestamp())}, ledger entry {entry.seq}: {_code(said, 1000)}"


def _when(moment: float) -> str:
    """In this machine's time, with its offset, since the reader may be elsewhere."""
    return datetime.fromtimestamp(moment).astimezone().strftime("%b %d %Y, %H:%M:%S (%z)")


def _now(reconciler: Reconciler, attempt: Attempt | None) -> str:
    if attempt is None:
        return "Nothing that could change anything was sent."
    fate = "is still running, and may yet act" if reconciler.may_still_run(attempt) else "has ended"
    running = f"The server that had it {fate}."
    if not attempt.plan:
        return f"Holdgate has no way to check the result. {running}"
    seen = attempt.finding or Observed.UNKNOWN if "tool" in attempt.plan else readback.observe(attempt.plan)
    return f"Holdgate checked, and found that {seen.in_words} (`{seen}`). {running}"


def _retries(record: Record, attempt: Attempt | None) -> str:
    if record.state is State.UNRESOLVED:
        return "0, unless its profile makes a repeat safe. A finding of `no_effect_observed` permits one."
    return "1." if attempt and attempt.finding is Observed.NO_EFFECT else "Not limited by this call."


def _next_check(record: Record, attempt: Attempt | None) -> str:
    if attempt is None or record.state is not State.UNRESOLVED:
        return "None is needed."
    plan = attempt.plan or {}
    when = f"around {_when(record.updated_at)}"
    if "tool" in plan:
        tool, arguments, expected = plan["tool"], to_json(plan["arguments"]), to_json(plan["expect"])
        check = f"Call the read tool {_code(tool)} with {_code(arguments)}, and expect {_code(expected)}."
    elif attempt.targets:
        check = f"Without changing it, look at {_code(attempt.targets[0])} for a change made {when}."
    else:
        check = f"Look in the history of the system behind {_code(record.call.server)} for this change, {when}."
    command = f"holdgate resolve {record.id} --as effect_matches|no_effect_observed|effect_differs"
    return f"{check} Then record what you found:\n\n    {command}"


def _code(text: str, limit: int = 400) -> str:
    """A code span that the text cannot break out of, so that no link or image in it is live."""
    text = escape_controls(shorten(text, limit))
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
