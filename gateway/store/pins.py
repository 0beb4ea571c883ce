"""Pins: the definitions that were accepted, for one server under one policy file (a `scope`).

A name can have several accepted definitions, since a server may describe a tool differently to different
clients. It has at most one that waits for review: the latest seen. A name that the server has stopped
listing is withdrawn: it keeps its pins, and nobody is asked about it until it returns.
"""

import difflib
import time
from collections.abc import Collection
from dataclasses import dataclass

from holdgate.adapters import numbers
from holdgate.model import digests
from holdgate.model.definition import Definition
from holdgate.model.errors import HoldgateError
from holdgate.model.text import escape_controls, quote
from holdgate.model.values import Kind, to_json
from holdgate.model.values import digest as digest_of
from holdgate.store.grants import Grants
from holdgate.store.ledger import GATEWAY, Ledger
from holdgate.store.threads import Store

_ONE_NAME = "scope = ? AND kind = ? AND name = ?"
_LISTED = "(scope, kind, name) NOT IN (SELECT scope, kind, name FROM withdrawn)"


@dataclass(frozen=True, slots=True)
class DefinitionChange:
    old: Definition | None
    new: Definition

    def diff(self) -> list[str]:
        """Whole, however long: a line that was left out is where an instruction would hide."""
        bodies = (each and each.body for each in (self.old, self.new))
        spelled = (numbers.dumps(body, indent=2, sort_keys=True, ensure_ascii=False) if body else "" for body in bodies)
        old, new = ([escape_controls(line) for line in text.split("\n") if line] for text in spelled)
        return list(difflib.unified_diff(old, new, lineterm=""))[2:]


class Pins:
    def __init__(self, store: Store, ledger: Ledger, grants: Grants, server: str, scope: str, mode: str) -> None:
        self._store = store
        self._ledger = ledger
        self._grants = grants
        self._server = server
        self._scope = scope
        self._mode = mode
        self._known_accepted: set[tuple[Kind, str]] = set()  # an acceptance is never taken back

    def accepts(self, definition: Definition) -> bool:
        """As of the last `refresh`. This runs no SQL."""
        return self._mode == "none" or (definition.kind, definition.digest) in self._known_accepted

    def refresh(self) -> None:
        query = "SELECT kind, digest FROM pins WHERE scope = ? AND accepted_at IS NOT NULL"
        self._known_accepted.update(self._store.run(query, self._scope))

    def is_recorded(self, kind: Kind, definitions: Collection[Definition]) -> bool:
        """Whether each is accepted, or already waits for review."""
        self.refresh()
        query = f"SELECT name, digest FROM pins WHERE scope = ? AND kind = ? AND accepted_at IS NULL AND {_LISTED}"
        waiting = {numbers.loads(name): digest for name, digest in self._store.run(query, self._scope, kind)}
        return (self._mode == "none" or self.has_listed(kind)) and all(
            waiting[each.name] == each.digest and (self._mode == "none" or self._as_stored(each) is each)
            if each.name in waiting
            else (kind, each.digest) in self._known_accepted
            for each in definitions
        )

    def is_unchanged(self, kind: Kind, definitions: Collection[Definition]) -> bool:
        """Whether `observe` would change nothing, as when a server lists what it listed before."""
        return self.is_recorded(kind, definitions) and self._missing(kind, definitions) == self._withdrawn(kind)

    def observe(self, kind: Kind, definitions: Collection[Definition]) -> list[Definition]:
        """Record a whole listing. Under `first-use`, the first listing is accepted. Makes its own transaction.

        Gives the definitions back, with the stored one in place of each that means the same. So its digest stays,
        and with it the grants and holds that are bound to it.
        """
        with self._store.transaction(durable=False):
            query = "INSERT INTO first_listings VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING 1"
            first = self._mode != "none" and self._store.one(query, self._scope, kind)
            accept = bool(first) and self._mode == "first-use"
            query = "SELECT digest, name, accepted_at FROM pins WHERE scope = ? AND kind = ?"
            rows = self._store.run(query, self._scope, kind)
            self._known_accepted.update((kind, digest) for digest, _, accepted_at in rows if accepted_at)
            waiting = {numbers.loads(name): digest for digest, name, accepted_at in rows if not accepted_at}
            new, definitions = [], [self._as_stored(each) for each in definitions]
            for definition in definitions:
                if waiting.get(definition.name) == definition.digest and not accept:
                    continue
                if self._mode == "none" and (kind, definition.digest) not in self._known_accepted:
                    self._end_grants_before(definition)
                if definition.name in waiting:
                    query = f"DELETE FROM pins WHERE {_ONE_NAME} AND accepted_at IS NULL"
                    self._store.run(query, *self._key(definition))
                if (kind, definition.digest) not in self._known_accepted:
                    self._insert(definition, accept)
                    new.append(definition)
            if new and self._mode != "none":
                self._record("pin" if accept else "withhold", GATEWAY, new)
            self._mark_withdrawn(kind, definitions, waiting)
        self.refresh()
        return definitions

    def last_acceptance(self) -> object:
        """A value that changes whenever any process accepts a definition."""
        return self._store.one("SELECT max(accepted_at) FROM pins WHERE scope = ?", self._scope)

    def last_news(self, kind: Kind) -> float:
        """When the server last offered a definition that had not been seen before."""
        row = self._store.one("SELECT max(seen_at) FROM pins WHERE scope = ? AND kind = ?", self._scope, kind)
        return float((row and row[0]) or 0)

    def has_listed(self, kind: Kind) -> bool:
        return bool(self._store.one("SELECT 1 FROM first_listings WHERE scope = ? AND kind = ?", self._scope, kind))

    def latest(self, kind: Kind) -> dict[str, Definition]:
        """What the server last offered under each name, accepted or not."""
        found = self._select("kind = ? ORDER BY accepted_at IS NULL, seen_at", kind)
        return {definition.name: definition for definition in found}

    def offered(self, kind: Kind) -> dict[str, Definition]:
        """`latest`, without the names that are withdrawn."""
        withdrawn = self._withdrawn(kind)
        return {name: each for name, each in self.latest(kind).items() if name not in withdrawn}

    def tool_digests(self, kind: Kind, name: str) -> set[str]:
        """Every digest that a grant for this name can be bound to. A call with no definition goes by its name."""
        rows = self._store.run(f"SELECT digest FROM pins WHERE {_ONE_NAME}", self._scope, kind, to_json(name))
        return {digests.tool(self._scope, kind, each) for (each,) in (*rows, (digest_of(name),))}

    def changes(self) -> list[DefinitionChange]:
        if self._mode == "none":
            return []
        accepted = {(old.kind, old.name): old for old in self._select("accepted_at IS NOT NULL ORDER BY accepted_at")}
        waiting = self._select(f"accepted_at IS NULL AND {_LISTED} ORDER BY kind, name")
        return [DefinitionChange(accepted.get((new.kind, new.name)), new) for new in waiting]

    def accept(self, definitions: list[Definition], person: str) -> None:
        """Accept exactly the definitions that the person was shown."""
        with self._store.transaction():
            for definition in definitions:
                query = f"UPDATE pins SET accepted_at = ? WHERE {_ONE_NAME} AND digest = ? RETURNING 1"
                if not self._store.one(query, time.time(), *self._key(definition), definition.digest):
                    raise HoldgateError(f"{quote(definition.name)} has changed again. Review it once more.")
                self._end_grants_before(definition)
            self._record("pin", person, definitions)

    def _mark_withdrawn(self, kind: Kind, definitions: Collection[Definition], waiting: Collection[str]) -> None:
        """The ledger gets only the names that stop waiting for review, or begin to again."""
        before, missing = self._withdrawn(kind), self._missing(kind, definitions)
        for name in before - missing:
            self._store.run(f"DELETE FROM withdrawn WHERE {_ONE_NAME}", self._scope, kind, to_json(name))
        for name in missing - before:
            self._store.insert("withdrawn", self._scope, kind, to_json(name))
        moved = (before ^ missing).intersection(waiting)
        if moved and self._mode != "none":
            names = {"withdrawn": sorted(moved & missing), "returned": sorted(moved & before)}
            self._ledger.append("relist", GATEWAY, {"server": self._server, "kind": kind, **names})

    def _missing(self, kind: Kind, definitions: Collection[Definition]) -> set[str]:
        return self._names_in("pins", kind) - {each.name for each in definitions}

    def _withdrawn(self, kind: Kind) -> set[str]:
        return self._names_in("withdrawn", kind)

    def _names_in(self, table: str, kind: Kind) -> set[str]:
        rows = self._store.run(f"SELECT name FROM {table} WHERE scope = ? AND kind = ?", self._scope, kind)
        return {numbers.loads(name) for (name,) in rows}

    def _end_grants_before(self, new: Definition) -> None:
        """A person who always allowed a tool did not allow what it has become."""
        rows = self._store.run(
            f"SELECT digest FROM pins WHERE {_ONE_NAME} AND digest != ?", *self._key(new), new.digest
        )
        self._grants.end_always([digests.tool(self._scope, new.kind, digest) for (digest,) in rows])

    def _as_stored(self, definition: Definition) -> Definition:
        if (definition.kind, definition.digest) in self._known_accepted:
            return definition
        clause = "kind = ? AND name = ? ORDER BY accepted_at IS NULL, accepted_at"
        stored = self._select(clause, definition.kind, to_json(definition.name))
        same = next(filter(definition.means_the_same_as, stored), definition)
        return definition if same.digest == definition.digest else same

    def _key(self, definition: Definition) -> tuple[str, str, str]:
        return self._scope, definition.kind, to_json(definition.name)

    def _insert(self, definition: Definition, accepted: bool) -> None:
        now = time.time()
        values = (definition.digest, to_json(definition.body), now, now if accepted else None)
        self._store.insert("pins", *self._key(definition), *values)

    def _select(self, clause: str, *values: str) -> list[Definition]:
        query = f"SELECT kind, name, definition FROM pins WHERE scope = ? AND {clause}"
        rows = self._store.run(query, self._scope, *values)
        return [Definition(Kind(kind), numbers.loads(name), numbers.loads(body)) for kind, name, body in rows]

    def _record(self, event: str, actor: str, definitions: list[Definition]) -> None:
        listed = [{"kind": each.kind, "name": each.name, "digest": each.digest} for each in definitions]
        self._ledger.append(event, actor, {"server": self._server, "definitions": listed})
