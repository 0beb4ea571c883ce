"""Logging in to the console. Only digests of tokens are stored.

Browsers send a cookie to every port on a host, so another program on this machine could come by it. Acting
therefore also takes a key, which the browser keeps in storage that belongs to the console's port alone.
"""

import hmac
import secrets
import time
from dataclasses import dataclass

from holdgate.core.values import digest
from holdgate.store import Store

CODE_SECONDS, SESSION_SECONDS = 120, 12 * 3600

_WATCHED_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Login:
    token: str
    person: str
    attended: bool  # whether a person at a terminal or a desktop asked for it, and not a script
    action_key: str

    def accepts(self, key: str) -> bool:
        return hmac.compare_digest(digest(key), self.action_key)


class Logins:
    def __init__(self, store: Store) -> None:
        self._store = store

    def new_code(self, person: str, attended: bool) -> str:
        with self._store.transaction():
            self._store.run("DELETE FROM logins WHERE expires_at < ?", time.time())
            return self._add("code", person, attended, "", CODE_SECONDS)

    def redeem(self, code: str) -> tuple[str, str] | None:
        """Once: a session's token and its action key."""
        with self._store.transaction():
            if not (login := self._find("code", code)):
                return None
            self._store.run("DELETE FROM logins WHERE token = ?", login.token)
            key = secrets.token_urlsafe()
            return self._add("session", login.person, login.attended, digest(key), SESSION_SECONDS), key

    def session(self, token: str) -> Login | None:
        return self._find("session", token)

    def end(self, login: Login) -> None:
        with self._store.transaction():
            self._store.run("DELETE FROM logins WHERE token = ?", login.token)

    def watching(self, login: Login) -> None:
        with self._store.transaction(durable=False):
            self._store.run("UPDATE logins SET seen_at = ? WHERE token = ?", time.time(), login.token)

    def is_anyone_watching(self) -> bool:
        return bool(self._store.one("SELECT 1 FROM logins WHERE seen_at > ?", time.time() - _WATCHED_SECONDS))

    def _add(self, kind: str, person: str, attended: bool, action_key: str, seconds: float) -> str:
        token = secrets.token_urlsafe()
        values = (digest(token), kind, person, int(attended), action_key, time.time() + seconds)
        self._store.run("INSERT INTO logins VALUES (?, ?, ?, ?, ?, 0, ?)", *values)
        return token

    def _find(self, kind: str, token: str) -> Login | None:
        query = "SELECT token, person, attended, action_key FROM logins WHERE token = ? AND kind = ? AND expires_at > ?"
        row = self._store.one(query, digest(token), kind, time.time())
        return Login(row[0], row[1], bool(row[2]), row[3]) if row else None
