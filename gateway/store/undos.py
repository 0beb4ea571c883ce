"""What it would take to undo each recent call."""

import time

from holdgate.adapters import numbers
from holdgate.model.values import Json, to_json
from holdgate.store.threads import Store

UNDO_SECONDS = 24 * 3600


class Undos:
    def __init__(self, store: Store) -> None:
        self._store = store

    def keep(self, call_id: str, plan: Json) -> None:
        self._store.run("DELETE FROM undos WHERE expires_at < ? OR call_id = ?", time.time(), call_id)
        self._store.run("INSERT INTO undos VALUES (?, ?, ?)", call_id, time.time() + UNDO_SECONDS, to_json(plan))

    def amend(self, call_id: str, plan: Json) -> None:
        """It expires when it would have anyway."""
        self._store.run("UPDATE undos SET way = ? WHERE call_id = ?", to_json(plan), call_id)

    def of(self, call_id: str) -> Json | None:
        row = self._store.one("SELECT way FROM undos WHERE call_id = ? AND expires_at > ?", call_id, time.time())
        return numbers.loads(row[0]) if row else None

    def drop(self, call_id: str) -> bool:
        return bool(self._store.one("DELETE FROM undos WHERE call_id = ? RETURNING 1", call_id))
