"""Bearer tokens. Only digests are stored, and each request looks its token up, so a revocation counts at once."""

import secrets
import time
from dataclasses import dataclass
from typing import Literal

from holdgate.model.durations import iso
from holdgate.model.errors import HoldgateError
from holdgate.model.text import quote
from holdgate.model.values import Json, digest
from holdgate.store.calls import SHORTEST_ID, new_id
from holdgate.store.ledger import Ledger
from holdgate.store.threads import Store

PREFIX = "holdgate_"

# An AI client holds a person's `mcp` token, so that one must not open the console, where calls are approved.
Purpose = Literal["mcp", "console", "metrics"]

_COLUMNS = "id, person, purpose, created_at, expires_at"


@dataclass(frozen=True, slots=True)
class Token:
    id: str
    person: str
    purpose: Purpose
    created_at: float
    expires_at: float

    def as_json(self) -> Json:
        times = {"created_at": iso(self.created_at), "expires_at": iso(self.expires_at)}
        return {"id": self.id, "person": self.person, "purpose": self.purpose} | times


class Tokens:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger

    def create(self, person: str, purpose: Purpose, seconds: float, by: str) -> tuple[Token, str]:
        now, value = time.time(), PREFIX + secrets.token_hex(24)
        token = Token(new_id(), person, purpose, now, now + seconds)
        with self._store.transaction():
            values = (digest(value), token.id, person, purpose, now, token.expires_at)
            self._store.insert(f"tokens (digest, {_COLUMNS})", *values)
            self._ledger.append("issue", by, token.as_json())
        return token, value

    def find(self, value: str, purpose: Purpose) -> Token | None:
        return next(iter(self._select("digest = ? AND purpose = ?", digest(value), purpose)), None)

    def valid(self) -> list[Token]:
        return self._select("true ORDER BY person, created_at")

    def revoke(self, typed: str, by: str) -> list[Token]:
        """One token by the start of its id, or all of a person's, with the console sessions that they opened."""
        with self._store.transaction():
            valid, wanted = self.valid(), typed.strip().lower()
            theirs = [token for token in valid if token.person.lower() == wanted]
            by_id = [token for token in valid if len(wanted) >= SHORTEST_ID and token.id.startswith(wanted)]
            if not (found := theirs or by_id):
                raise HoldgateError(f"No token has the id or person {quote(typed)}. `holdgate token list` shows them.")
            if not theirs and len(by_id) > 1:
                raise HoldgateError(f"More than one token starts with {quote(typed)}. Give more of its id.")
            for token in found:
                self._store.run("DELETE FROM tokens WHERE id = ?", token.id)
                self._store.run("DELETE FROM logins WHERE token_id = ?", token.id)
                self._ledger.append("revoke", by, token.as_json())
        return found

    def _select(self, clause: str, *values: str) -> list[Token]:
        rows = self._store.run(f"SELECT {_COLUMNS} FROM tokens WHERE expires_at > ? AND {clause}", time.time(), *values)
        return [Token(*row) for row in rows]
