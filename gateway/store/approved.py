"""The calls that a person approved, and that have not come to a good end."""

from holdgate.model.states import State
from holdgate.store.reports import TAKEN_BACK
from holdgate.store.threads import Store

_ENTRIES = 20_000  # how far back in the ledger to look, so that the cost does not grow with its length
_QUERY = """
    SELECT id, actor FROM ledger CROSS JOIN calls
    WHERE ledger.seq > (SELECT max(seq) FROM ledger) - ? AND event = 'approve' AND id = call_id
    AND (calls.state IN (?, ?) OR calls.state IN (?, ?, ?, ?) AND updated_at >= ? AND outcome NOT LIKE ?)
    ORDER BY ledger.seq"""
_UNDER_WAY = (State.AUTHORIZED, State.ATTEMPTED)
_ENDED_BADLY = (State.FAILED, State.DENIED, State.EXPIRED, State.CANCELLED)


def unfinished(store: Store, ended_since: float) -> dict[str, str]:
    """Who approved each, by call id, oldest approval first. An approval that was taken back is left out."""
    return dict(store.run(_QUERY, _ENTRIES, *_UNDER_WAY, *_ENDED_BADLY, ended_since, f"% {TAKEN_BACK}"))
