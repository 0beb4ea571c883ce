"""Logging in to the console. Only digests of tokens are stored.

Browsers send a cookie to every port on a host, so another program on this machine could come by it. Acting
therefore also takes a key, which the browser keeps in storage that belongs to the console's port alone.
"""

import hmac
import json
import secrets
import time
from dataclasses import dataclass

from holdgate.model.values import Person, digest, to_json
from holdgate.store.threads import Store

CODE_SECONDS, SESSION_SECONDS = 120, 12 * 3600

_WATCHED_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Login:
    token: str
    person: Person
    attended: bool  # whether a person at a terminal or a desktop asked for it, and not a script
    action_key: str

    def accepts(self, key: str) -> bool:
        return hmac.compare_digest(digest(key), self.action_key)


class Logins:
    def __init__(self, store: Store) -> None:
        self._store = store

    def new_code(self, person: Person, attended: bool) -> str:
        with self._store.transaction():
            return self._add("code", person, attended, "", CODE_SECONDS)

    def redeem(self, code: str) -> tuple[str, str] | None:
        """Once: a session's token and its action key."""
        with self._store.transaction():
            if not (login := self._find("code", code)):
                return None
            query = "UPDATE logins SET kind = 'used', expires_at = ? WHERE token = ?"
            self._store.run(query, time.time() + SESSION_SECONDS, login.token)
        return self.begin(login.person, login.attended)

    def was_used(self, code: str) -> bool:
        """This is remembered for as long as the session that the code gave could last."""
        return bool(self._find("used", code))

    def begin(
        self, person: Person, attended: bool = True, token_id: str | None = None, seconds: float = SESSION_SECONDS
    ) -> tuple[str, str]:
        key = secrets.token_urlsafe()
        with self._store.transaction():
            return self._add("session", person, attended, digest(key), min(seconds, SESSION_SECONDS), token_id), key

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

    def _add(
        self, kind: str, person: Person, attended: bool, action_key: str, seconds: float, token_id: str | None = None
    ) -> str:
        token, now = secrets.token_urlsafe(), time.time()
        self._store.run("DELETE FROM logins WHERE expires_at < ?", now)
        values = (digest(token), kind, person.name, int(attended), action_key, 0, now + seconds)
        self._store.insert("logins", *values, to_json(person.claimed_groups), token_id)
        return token

    def _find(self, kind: str, token: str) -> Login | None:
        query = "SELECT person, claimed_groups, attended, action_key FROM logins WHERE token = ? AND kind = ?"
        row = self._store.one(f"{query} AND expires_at > ?", digest(token), kind, time.time())
        return Login(digest(token), Person(row[0], tuple(json.loads(row[1]))), bool(row[2]), row[3]) if row else None
