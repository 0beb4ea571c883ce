"""Queries over many calls, for metrics, charts and suggestions."""

import json
from collections.abc import Iterator
from typing import Any

from holdgate.model.durations import iso
from holdgate.model.states import Event, State
from holdgate.model.values import Json, Kind
from holdgate.store.batches import batches
from holdgate.store.calls import UNSETTLED
from holdgate.store.threads import Store

TAKEN_BACK = "took the approval back."  # follows a name, as the outcome of a call

_SINCE = "created_at >= ? AND person = coalesce(?, person)"


def calls_by_quarter_hour(store: Store, since: float, person: str | None) -> list[tuple[Any, ...]]:
    """A time in each quarter of an hour, its calls, and how many a report-only rule would have decided differently."""
    quarter = "round(created_at / 900 - 0.5)"  # both databases can round, and only one can floor
    counts = "SELECT min(created_at), count(*), count(would_be) FROM calls"
    return store.run(f"{counts} WHERE {_SINCE} GROUP BY {quarter}", since, person)


def decisions(store: Store, since: float, person: str | None) -> list[tuple[Any, ...]]:
    """Each held call's id and time, with each approval or rejection of it and the time of that.

    An approval that was taken back is left out.
    """
    stands = "(event = ? OR (event = ? AND NOT (calls.state = ? AND outcome LIKE ?)))"
    held = f"cards CROSS JOIN calls LEFT JOIN ledger ON ledger.call_id = id AND {stands}"
    query = f"SELECT id, created_at, event, at FROM {held} WHERE id = cards.call_id AND {_SINCE}"
    return store.run(query, Event.REJECT, Event.APPROVE, State.CANCELLED, f"% {TAKEN_BACK}", since, person)


def blocked_connections(store: Store, since: float) -> Iterator[Json]:
    found = batches(store, "ledger", "seq, detail", "event = 'block' AND at >= ? AND detail IS NOT NULL", iso(since))
    return (json.loads(detail) for batch in found for _, detail in batch)


def walls(store: Store, since: float) -> list[Json]:
    """What sandboxes blocked, newest first. Only the end of the ledger is searched, however long it is."""
    recent = "seq > (SELECT max(seq) FROM ledger) - 20000 AND at >= ? AND detail IS NOT NULL"
    query = f"SELECT detail FROM ledger WHERE event IN ('block', 'wall') AND {recent} ORDER BY seq DESC"
    return [json.loads(detail) for (detail,) in store.run(query, iso(since))]


def entries_after(store: Store, seq: int, most: int) -> list[tuple[Any, ...]]:
    """Ledger entries with their calls. Only a blocked connection has its detail."""
    blocked = "CASE event WHEN 'block' THEN detail END"
    columns = f"event, ledger.state, at, server, kind, name, verdict, created_at, {blocked}"
    tables = "ledger LEFT JOIN calls ON id = call_id"
    return store.run(f"SELECT {columns} FROM {tables} WHERE ledger.seq > ? ORDER BY ledger.seq LIMIT ?", seq, most)


def waiting_holds(store: Store) -> tuple[Any, ...]:
    """How many there are, and when the oldest began."""
    query = "SELECT count(*), min(created_at) FROM holds CROSS JOIN calls WHERE id = call_id AND state = ?"
    return store.run(query, State.INPUT_REQUIRED)[0]


def count_unresolved(store: Store) -> int:
    return int(store.run(f"SELECT count(*) FROM calls WHERE {UNSETTLED} AND state = ?", State.UNRESOLVED)[0][0])


def is_listed_tool(store: Store, name_as_json: str) -> bool:
    return bool(store.one("SELECT 1 FROM pins WHERE kind = ? AND name = ?", Kind.TOOL, name_as_json))
