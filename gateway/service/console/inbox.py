"""What one person's inbox lists."""

import time
from dataclasses import dataclass

from holdgate.model.records import Record
from holdgate.service.console.call_view import CallView, view
from holdgate.service.console.viewer import Viewer
from holdgate.store.approved import unfinished

MOST_LISTED = 500

_CARDS = 25  # of each kind
_FEW = 3  # more held calls than this are folded down to their headings
_FAILURES_STAY = 3600  # seconds


@dataclass(frozen=True)
class Inbox:
    calls: list[CallView]  # held, or approved and not finished; oldest first, so that a new one moves no other
    behind: list[Record]  # further held calls, which get a line each
    unknown: list[CallView]
    rejectable: list[str]  # the ids of the listed held calls that this person may reject

    def is_open(self, call: CallView) -> bool:
        """Whether a card starts unfolded."""
        held = [each for each in self.calls if each.hold]
        return not call.hold or len(held) <= _FEW or call is held[0]


def inbox_of(viewer: Viewer) -> Inbox:
    held = [hold.record for hold in viewer.holds()[::-1][:MOST_LISTED]]
    records = {record.id: record for record in [*held[:_CARDS], *_approved(viewer)[-_CARDS:]]}
    return Inbox(
        calls=[view(viewer.db, record) for record in sorted(records.values(), key=lambda each: each.created_at)],
        behind=held[_CARDS:],
        unknown=[view(viewer.db, record) for record in viewer.unresolved()[:_CARDS][::-1]],
        rejectable=[record.id for record in held if viewer.decides(record)],
    )


def _approved(viewer: Viewer) -> list[Record]:
    """A call stays in view for the person who approved it, and for the one whose call it is."""
    approvers = unfinished(viewer.db, ended_since=time.time() - _FAILURES_STAY)
    records = filter(viewer.sees, map(viewer.db.calls.find, approvers))
    return [each for each in records if viewer.person.name in (approvers[each.id], each.principal.person)]
