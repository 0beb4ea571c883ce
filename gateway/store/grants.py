"""Grants. One kind allows a tool within a scope, and the other approves one destination.

A grant expires, unless a person chose "Always allow".
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from holdgate.adapters import numbers
from holdgate.model.approvals import ALL, GrantBalance, GrantScope
from holdgate.model.durations import iso
from holdgate.model.errors import HoldgateError
from holdgate.model.records import Record
from holdgate.model.text import quote
from holdgate.model.values import Json, to_json
from holdgate.store.calls import Calls, new_id
from holdgate.store.codecs import decode_scope, encode_scope
from holdgate.store.ledger import GATEWAY, Ledger
from holdgate.store.threads import Store

LONGEST, USUAL_USES, MOST_USES = 24 * 3600, 25, 1000
_NEVER = 253_370_764_800.0  # the year 9999, which is stored as the expiry of a grant that has none


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    origin: Record  # the call that it was made from
    scope: GrantScope
    granted_by: str
    expires_at: float
    uses_left: int

    @property
    def balance(self) -> GrantBalance:
        return GrantBalance(self.id, self.scope, self.expires_at, self.uses_left)

    @property
    def in_words(self) -> str:
        """What it allows."""
        if self.scope.destination:
            return f"{self.scope.destination}, as a destination of {self.origin.call.server}"
        return f"{self.origin.call.label} {self.scope.in_words()}"

    def as_json(self) -> Json:
        principal, call, is_always = self.origin.principal, self.origin.call, bool(self.scope.always)
        return {
            "id": self.id,
            "server": call.server,
            "kind": "destination" if self.scope.destination else "tool",
            "tool": call.name,
            "scope": self.scope.destination or self.scope.in_words(),
            "for": self.scope.group or principal.person,
            "client": principal.client,
            "policy": principal.policy,
            "call": self.origin.id,
            "granted_by": self.granted_by,
            "always": is_always,
            "expires_at": None if is_always else iso(self.expires_at),
            "uses_left": None if is_always or self.scope.destination else self.uses_left,
        }


class Grants:
    def __init__(self, store: Store, ledger: Ledger, calls: Calls) -> None:
        self._store = store
        self._ledger = ledger
        self._calls = calls

    def add(self, origin: Record, scope: GrantScope, person: str, seconds: float, uses: int) -> None:
        if not (0 < seconds <= LONGEST and 0 < uses <= MOST_USES):
            raise HoldgateError(f"A grant lasts up to 24h, for up to {MOST_USES:,} uses. For more, use --always.")
        grant = Grant(new_id(), origin, scope, person, time.time() + seconds, uses)
        self._insert(grant, f"Grant {grant.id} covers {uses} more calls {scope.in_words()}.")

    def add_always(self, origin: Record, scope: GrantScope, person: str, request_digest: str) -> None:
        """It takes the place of an equal grant, so that one revocation ends it, and of a rejection of the same call."""
        for each in self.balances([scope.subject]):
            if scope.destination or (each.scope.covers(scope) and scope.covers(each.scope)):
                self._store.run("DELETE FROM grants WHERE id = ?", each.id)
        self._store.run("DELETE FROM declined WHERE binding = ?", request_digest)
        grant = Grant(new_id(), origin, scope, person, _NEVER, 1)
        what = "allows" if scope.destination else "allows this tool"
        self._insert(grant, f"Grant {grant.id} always {what} {scope.always}.")

    def approve_destination(
        self, origin: Record, subject: str, destination: str, person: str, seconds: float, tool: str = ""
    ) -> None:
        if self._store.one("SELECT 1 FROM grants WHERE subject = ? AND expires_at = ?", subject, _NEVER):
            return
        scope = GrantScope(subject, tool=tool, destination=destination)
        grant = Grant(new_id(), origin, scope, person, time.time() + seconds, 1)
        self._store.run("DELETE FROM grants WHERE subject = ?", subject)
        self._insert(grant, f"Grant {grant.id} allows {destination}.")

    def approves_destination(self, subject: str) -> bool:
        return bool(self._store.one("SELECT 1 FROM grants WHERE subject = ? AND expires_at > ?", subject, time.time()))

    def take_back(self, origin: Record, person: str) -> None:
        for (grant_id,) in self._store.run("DELETE FROM grants WHERE call_id = ? RETURNING id", origin.id):
            self._ledger.append("revoke", person, {"outcome": f"Grant {grant_id} was revoked."}, origin.id)

    def withdraw(self, subject: str) -> None:
        """End the approval of a destination, and each grant with no end that answers the question about it."""
        why = "more people may now see the destination that it allowed"
        self._end(why, "subject = ?", subject)
        self._end(why, "expires_at = ? AND reach LIKE ?", _NEVER, f"%{subject}%")

    def end_always(self, tools: Collection[str]) -> None:
        """`tools` are the digests of definitions that another has replaced."""
        for tool in tools:
            self._end("its tool's definition changed", "expires_at = ? AND reach LIKE ?", _NEVER, f"%{tool}%")

    def _end(self, why: str, where: str, *values: str | float) -> None:
        for grant_id, call_id in self._store.run(f"DELETE FROM grants WHERE {where} RETURNING id, call_id", *values):
            self._ledger.append("revoke", GATEWAY, {"outcome": f"Grant {grant_id} ended, as {why}."}, call_id)

    def _insert(self, grant: Grant, outcome: str) -> None:
        self._store.run("DELETE FROM grants WHERE expires_at <= ? OR uses_left = 0", time.time())
        values = (grant.id, grant.scope.subject, to_json(encode_scope(grant.scope)), grant.origin.id)
        self._store.insert("grants", *values, grant.granted_by, grant.expires_at, grant.uses_left)
        self._ledger.append("grant", grant.granted_by, grant.as_json() | {"outcome": outcome}, grant.origin.id)

    def exclude(self, request_digest: str) -> None:
        """A person has rejected or edited this exact call, so no grant covers it for a day."""
        self._store.run("DELETE FROM declined WHERE until < ? OR binding = ?", time.time(), request_digest)
        self._store.run("INSERT INTO declined VALUES (?, ?)", request_digest, time.time() + LONGEST)

    def is_excluded(self, request_digest: str) -> bool:
        query = "SELECT 1 FROM declined WHERE binding = ? AND until > ?"
        return bool(self._store.one(query, request_digest, time.time()))

    def balances(self, subjects: Iterable[str]) -> list[GrantBalance]:
        query = "SELECT id, reach, expires_at, uses_left FROM grants WHERE subject = ?"
        rows = (row for subject in subjects for row in self._store.run(query, subject))
        return [GrantBalance(grant_id, decode_scope(numbers.loads(scope)), *rest) for grant_id, scope, *rest in rows]

    def spend(self, grant_id: str) -> None:
        self._store.run("UPDATE grants SET uses_left = uses_left - 1 WHERE id = ? AND expires_at < ?", grant_id, _NEVER)

    def standing(self, server: str = ALL) -> list[Grant]:
        query = "SELECT id, call_id, reach, granted_by, expires_at, uses_left FROM grants"
        rows = self._store.run(f"{query} WHERE expires_at > ? AND uses_left > 0 ORDER BY expires_at, id", time.time())
        return [grant for grant in starmap(self._grant, rows) if server in (ALL, grant.origin.call.server)]

    def count_standing(self) -> int:
        query = "SELECT count(*) FROM grants WHERE expires_at > ? AND uses_left > 0"
        return int(self._store.run(query, time.time())[0][0])

    def made_with(self, call_id: str) -> list[str]:
        return [each for (each,) in self._store.run("SELECT id FROM grants WHERE call_id = ? ORDER BY id", call_id)]

    def find(self, typed: str) -> Grant:
        """By its id, or the start of it."""
        found = [grant for grant in self.standing() if len(typed) >= 4 and grant.id.startswith(typed.lower())]
        if len(found) != 1:
            raise HoldgateError(
                f"The id {quote(typed)} matches no grant, or more than one. `holdgate grants` lists them."
            )
        return found[0]

    def revoke(self, grants: Iterable[Grant], person: str) -> None:
        with self._store.transaction():
            for grant in grants:
                if self._store.one("DELETE FROM grants WHERE id = ? RETURNING 1", grant.id):
                    self._ledger.append(
                        "revoke", person, {"outcome": f"Grant {grant.id} was revoked."}, grant.origin.id
                    )

    def _grant(self, grant_id: str, call_id: str, scope: str, *rest: Any) -> Grant:
        return Grant(grant_id, self._calls.find(call_id), decode_scope(numbers.loads(scope)), *rest)
