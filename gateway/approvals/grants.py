"""What a person has delegated: one tool within certain bounds, or their word for one destination. Both expire."""

import json
import time
from dataclasses import asdict, dataclass, replace
from typing import Any

from holdgate.core.clock import iso
from holdgate.core.errors import HoldgateError
from holdgate.core.text import quote, shorten, visible
from holdgate.core.values import Json, digest, to_json
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record, new_id
from holdgate.ledger.chain import GATEWAY
from holdgate.policy.people import GROUP, Names
from holdgate.sandbox.paths import deepest

LONGEST, USUAL_USES, MOST_USES = 24 * 3600, 25, 1000


@dataclass(frozen=True)
class Reach:
    """How far a call goes. A grant covers the calls that go no further than the one it was made from."""

    subject: str  # a digest of the caller, the server and the tool's definition
    asks: list[str]  # the rules, preset or default that asked
    folders: dict[str, list[str]]  # by argument, like the next two
    exactly: dict[str, list[str]]  # destinations, as JSON
    at_most: dict[str, float]
    names: list[str]  # of the arguments that were given, if no profile describes them
    tool: str = ""  # a digest of the server and the tool's definition
    group: str = ""  # if it is for a whole group, as `group:NAME`

    destination: str = ""  # in words, if it only vouches for that

    def widened(self, group: str) -> "Reach":
        return replace(self, subject=digest([group, self.tool]), group=group)

    def covers(self, other: "Reach") -> bool:
        return (
            (
                self.subject == other.subject
                and set(other.asks) <= set(self.asks)
                and set(other.names) <= set(self.names)
            )
            # Leaving an argument out often means "everything".
            and all(
                getattr(self, kind).keys() == getattr(other, kind).keys() for kind in ("folders", "exactly", "at_most")
            )
            and all(deepest(path, self.folders.get(name, ())) for name in other.folders for path in other.folders[name])
            and all(set(values) <= set(self.exactly.get(name, ())) for name, values in other.exactly.items())
            and all(0 <= amount <= self.at_most.get(name, -1) for name, amount in other.at_most.items())
        )

    def in_words(self) -> str:
        limits = [f"in {folder}" for folder in dict.fromkeys(f for each in self.folders.values() for f in each)]
        limits += (f"with {name} {', '.join(values)}" for name, values in self.exactly.items())
        limits += (f"with {name} up to {amount}" for name, amount in self.at_most.items())
        return visible(shorten(", ".join(limits), 400)) or "with any arguments"


@dataclass(frozen=True, slots=True)
class Grant:
    id: str
    origin: Record  # the call that it was made from
    reach: Reach
    granted_by: str
    expires_at: float
    uses_left: int

    def as_json(self) -> Json:
        caller, call = self.origin.caller, self.origin.call
        return {
            "id": self.id,
            "server": call.server,
            "kind": "destination" if self.reach.destination else "tool",
            "tool": call.name,
            "scope": self.reach.destination or self.reach.in_words(),
            "for": self.reach.group or caller.person,
            "client": caller.client,
            "policy": caller.policy,
            "call": self.origin.id,
            "granted_by": self.granted_by,
            "expires_at": iso(self.expires_at),
            "uses_left": None if self.reach.destination else self.uses_left,
        }


class Grants:
    def __init__(self, books: Books) -> None:
        self._books = books
        self._store = books.store

    def add(self, origin: Record, reach: Reach, person: str, seconds: float, uses: int) -> None:
        """The caller holds a transaction."""
        if not (0 < seconds <= LONGEST and 0 < uses <= MOST_USES):
            raise HoldgateError(f"A grant lasts up to 24h, for up to {MOST_USES:,} uses. For more, write a rule.")
        grant = Grant(new_id(), origin, reach, person, time.time() + seconds, uses)
        self._insert(grant, f"Grant {grant.id} covers {uses} more calls {reach.in_words()}.")

    def vouch(self, origin: Record, subject: str, destination: str, person: str, seconds: float) -> None:
        """The caller holds a transaction."""
        reach = Reach(subject, [], {}, {}, {}, [], destination=destination)
        grant = Grant(new_id(), origin, reach, person, time.time() + seconds, 1)
        self._store.run("DELETE FROM grants WHERE subject = ?", subject)
        self._insert(grant, f"Grant {grant.id} vouches for {destination}.")

    def vouches_for(self, subject: str) -> bool:
        return bool(self._store.one("SELECT 1 FROM grants WHERE subject = ? AND expires_at > ?", subject, time.time()))

    def take_back(self, origin: Record, person: str) -> None:
        """The caller holds a transaction."""
        for (grant_id,) in self._store.run("DELETE FROM grants WHERE call_id = ? RETURNING id", origin.id):
            self._books.ledger.append("revoke", person, {"outcome": f"Grant {grant_id} was revoked."}, origin.id)

    def withdraw(self, subject: str) -> None:
        """The caller holds a transaction."""
        for grant_id, call_id in self._store.run("DELETE FROM grants WHERE subject = ? RETURNING id, call_id", subject):
            outcome = f"Grant {grant_id} ended, as others may now see what it vouched for."
            self._books.ledger.append("revoke", GATEWAY, {"outcome": outcome}, call_id)

    def _insert(self, grant: Grant, outcome: str) -> None:
        self._store.run("DELETE FROM grants WHERE expires_at <= ? OR uses_left = 0", time.time())
        self._store.run(
            "INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(grant.id, grant.reach.subject, to_json(asdict(grant.reach)), grant.origin.id),
            *(grant.granted_by, grant.expires_at, grant.uses_left),
        )
        self._books.ledger.append("grant", grant.granted_by, grant.as_json() | {"outcome": outcome}, grant.origin.id)

    def exclude(self, binding: str) -> None:
        """A person has said no to this very call."""
        self._store.run("DELETE FROM declined WHERE until < ? OR binding = ?", time.time(), binding)
        self._store.run("INSERT INTO declined VALUES (?, ?)", binding, time.time() + LONGEST)

    def use(self, reach: Reach, binding: str | None, names: Names) -> str | None:
        """Spend one use of a grant that covers a call, within the caller's transaction. Gives its id."""
        if self._store.one("SELECT 1 FROM declined WHERE binding = ? AND until > ?", binding, time.time()):
            return None
        query = "SELECT id, reach FROM grants WHERE subject = ? AND expires_at > ? AND uses_left > 0"
        for wanted in (reach, *(reach.widened(name) for name in sorted(names) if name.startswith(GROUP))):
            for grant_id, granted in self._store.run(query, wanted.subject, time.time()):
                if Reach(**json.loads(granted)).covers(wanted):
                    self._store.run("UPDATE grants SET uses_left = uses_left - 1 WHERE id = ?", grant_id)
                    return str(grant_id)
        return None

    def standing(self) -> list[Grant]:
        query = "SELECT id, call_id, reach, granted_by, expires_at, uses_left FROM grants"
        rows = self._store.run(f"{query} WHERE expires_at > ? AND uses_left > 0 ORDER BY expires_at", time.time())
        return [self._grant(*row) for row in rows]

    def revoke(self, typed: str, person: str) -> Grant:
        with self._store.transaction():
            found = [grant for grant in self.standing() if len(typed) >= 4 and grant.id.startswith(typed.lower())]
            if len(found) != 1:
                raise HoldgateError(f"No one grant has the id {quote(typed)}. `holdgate grants` lists them.")
            self._store.run("DELETE FROM grants WHERE id = ?", found[0].id)
            self._books.ledger.append(
                "revoke", person, {"outcome": f"Grant {found[0].id} was revoked."}, found[0].origin.id
            )
        return found[0]

    def _grant(self, grant_id: str, call_id: str, reach: str, *rest: Any) -> Grant:
        return Grant(grant_id, self._books.calls.find(call_id), Reach(**json.loads(reach)), *rest)
