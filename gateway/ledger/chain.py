"""The ledger: entries in one order, each with a hash that covers the one before."""

import hashlib
import json
import time
from dataclasses import dataclass
from typing import Any

from holdgate.core.clock import iso
from holdgate.core.errors import HoldgateError
from holdgate.core.values import Json, to_json
from holdgate.credentials.redaction import Redactor
from holdgate.store import Store

GATEWAY = "holdgate"  # the actor when no person, client or server is

_GENESIS = "0" * 64
_BATCH = 1000


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    at: str
    event: str
    state: str | None
    actor: str
    detail: Json


class Ledger:
    def __init__(self, store: Store, redactor: Redactor) -> None:
        self._store = store
        self._redactor = redactor

    def append(
        self, event: str, actor: str, detail: Json, call_id: str | None = None, state: str | None = None
    ) -> None:
        """Add an entry. The caller holds a transaction, in which it makes the change that this records."""
        last, previous = self._store.one("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1") or (
            0,
            _GENESIS,
        )
        text = to_json(self._redactor.redact(detail)) if detail else "{}"
        fields = (last + 1, iso(time.time()), call_id, event, state, actor, _sha256(text))
        self._store.run(
            "INSERT INTO ledger (seq, at, call_id, event, state, actor, detail_hash, detail, hash)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *fields,
            text,
            _link(previous, fields),
        )

    def head(self) -> int:
        """Rises with every change to anything."""
        return int(self._store.run("SELECT coalesce(max(seq), 0) FROM ledger")[0][0])

    def story(self, call_id: str) -> list[Entry]:
        rows = self._store.run(
            "SELECT seq, at, event, state, actor, detail FROM ledger WHERE call_id = ? ORDER BY seq", call_id
        )
        return [Entry(seq, at, event, state, actor, json.loads(text)) for seq, at, event, state, actor, text in rows]

    def verify(self) -> tuple[int, str]:
        """Walk the chain. Gives the number of entries and the last hash, or raises at the first break."""
        count, previous = 0, _GENESIS
        while rows := self._store.run(
            "SELECT seq, at, call_id, event, state, actor, detail_hash, detail, hash"
            " FROM ledger WHERE seq > ? ORDER BY seq LIMIT ?",
            count,
            _BATCH,
        ):
            for *fields, text, recorded in rows:
                count += 1
                if fields[0] != count:
                    raise HoldgateError(f"The ledger is broken: entry {count} is missing.")
                if _sha256(str(text)) != fields[-1] or _link(previous, tuple(fields)) != recorded:
                    raise HoldgateError(f"The ledger is broken: entry {count} was changed.")
                previous = recorded
        return count, previous


def _link(previous: str, fields: tuple[Any, ...]) -> str:
    return _sha256(to_json([previous, *fields]))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
