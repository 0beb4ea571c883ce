"""Whether a call that has ended can be undone now. `holdgate undo` asks here, and so does every card and page.

Before a call is sent, its card says what `facts/undo_plan.py` expects.
"""

from dataclasses import replace
from typing import NamedTuple

from holdgate.facts.files import snapshot
from holdgate.facts.undo_plan import PROMISE
from holdgate.model.approvals import Card
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Attempt, Observed, Record
from holdgate.model.states import DONE, NOT_RUN, OPEN, State
from holdgate.model.values import BUILTIN, Json, get_object
from holdgate.store.database import Database


class CannotUndo(HoldgateError):
    pass


class Undoable(NamedTuple):
    possible: bool
    words: str


def way_to_undo(db: Database, record: Record) -> tuple[Json, list[str]]:
    """What would undo the call, and the files that it would change. Raises `CannotUndo` with the reason if nothing."""
    call, attempt, way = f"Call {record.id}", db.attempts.of(record.id), db.undos.of(record.id)
    finding = attempt.finding if attempt else None
    if record.state in NOT_RUN:
        raise CannotUndo(f"{call} did not run, so there is nothing to undo.")
    if record.is_dry_run:
        raise CannotUndo(f"{call} was a dry run, so there is nothing to undo.")
    if record.call.server == BUILTIN and not attempt:
        raise CannotUndo(f"{call} was to a client's own tool, so Holdgate kept no way to undo it.")
    if record.state is State.UNRESOLVED:
        raise CannotUndo(f"{call} cannot be undone while its outcome is unknown. Check it, and record what you found.")
    if not (attempt and (record.state in DONE or finding in (Observed.MATCHES, Observed.DIFFERS))):
        raise CannotUndo(f"{call} is not known to have changed anything, so there is nothing to undo.")
    if way is None:
        raise CannotUndo(
            f"{call} cannot be undone: Holdgate has no way to reverse it, it is already undone, or it is over "
            "24 hours old."
        )
    if finding is Observed.DIFFERS and not way.get("as_found"):
        raise CannotUndo(f"{call} cannot be undone: it did something other than what was asked. Repair that by hand.")
    if "template" in way or None in way.get("arguments", {}).values():
        raise CannotUndo(f"{call} cannot be undone: that needs details of its result, which Holdgate never got.")
    files = way.get("after") or {path: marks[1] for path, marks in get_object(attempt.plan, "files").items()}
    if "compensates" in way:
        changed = db.attempts.is_overtaken(attempt) and not (attempt.plan and "tool" in attempt.plan)
    else:
        changed = not files or any(snapshot(path).mark != mark for path, mark in files.items())
    if changed:
        raise CannotUndo(
            f"What call {record.id} changed has been changed again since, so undoing it could lose that work."
        )
    return way, list(files)


def undo_now(db: Database, record: Record) -> Undoable | None:
    """None until the call has ended."""
    if record.state in (*OPEN, State.ATTEMPTED):
        return None
    try:
        way, _ = way_to_undo(db, record)
    except CannotUndo as why_not:
        return Undoable(False, str(why_not))
    what = f"call {way['tool']} to reverse it" if "compensates" in way else "put things back as they were"
    return Undoable(True, f"`holdgate undo {record.id}` can {what}, if your policy allows that.")


def card_now(db: Database, record: Record) -> Card | None:
    """A call's card. Once the call has ended, what holds now takes the place of any promise to undo it."""
    card = db.holds.card(record.id)
    now = undo_now(db, record) if card and PROMISE in card.undo else None
    return replace(card, undo=now.words) if card and now else card


def note_as_found(db: Database, attempt: Attempt) -> None:
    """A person has found a file half written. Its old text can still go back, if it stays as they found it."""
    way, files = db.undos.of(attempt.call_id), list(get_object(attempt.plan, "files"))
    if not way or "template" in way or "compensates" in way:
        return
    files = files or list(way.get("after", ()))
    if len(files) == 1 and db.is_local(attempt.process) and not db.attempts.is_overtaken(attempt):
        found = snapshot(files[0])
        if found.kind == "file" or (found.kind == "absent" and "remove" not in way):
            db.undos.amend(attempt.call_id, way | {"after": {files[0]: found.mark}, "as_found": True})
