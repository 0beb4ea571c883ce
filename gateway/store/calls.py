"""The calls on record. Each change of state goes through the state table and into the ledger."""

import secrets
import time
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from typing import Any, NamedTuple

from holdgate.adapters import numbers
from holdgate.credentials.redaction import Redactor
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.model.records import Record
from holdgate.model.states import Event, IllegalTransition, State, advance
from holdgate.model.text import escape_controls, quote
from holdgate.model.values import Call, Effect, Json, Kind, Principal, Verdict, to_json
from holdgate.store.batches import batches
from holdgate.store.leases import Lease
from holdgate.store.ledger import GATEWAY, Ledger
from holdgate.store.threads import Store

_COLUMNS = (
    "id, created_at, updated_at, person, client, policy, workspace, server, kind, name, arguments,"
    " effect, summary, verdict, reason, state, outcome, claimed_groups, would_be, dry_run, original"
)
_INSERT = f"INSERT INTO calls ({_COLUMNS}, basis, run) VALUES ({', '.join('?' * 20)}, NULL, ?, ?)"
_MOVE = (
    "UPDATE calls SET state = ?, outcome = ?, updated_at = ?, verdict = ?, reason = coalesce(?, reason), run = ?"
    " WHERE id = ? AND state = ? RETURNING 1"
)
_ANSWER = """CASE verdict WHEN 'ask' THEN
    (SELECT max(event) FROM ledger WHERE call_id = calls.id AND event IN ('approve', 'edit', 'reject')) END"""

SHORTEST_ID = 4  # characters of an id that are enough to name it
UNSETTLED = "state IN ('attempted', 'unresolved')"  # spelled as in its index
PRUNED = "Its details were pruned."  # the outcome of such a call
UNPRUNED = f"outcome != '{PRUNED}'"  # spelled as in its index


class PastCall(NamedTuple):
    """A call's row. Decoding is most of the cost of a long history, so it is done only on demand."""

    answer: str | None  # to the verdict `ask`: `reject` if a person did that, else `edit`, else `approve`
    basis: str | None  # JSON
    row: tuple[Any, ...]

    def record(self) -> Record:
        return _record(self.row)

    def in_brief(self) -> tuple[tuple[str, str], Call, str, float]:
        """Its person and client, the call without its arguments, its state, and its time."""
        row = self.row
        return row[3:5], _without_arguments(*row[7:10]), row[15], row[1]


class Calls:
    """`propose` and `move` write, so their caller holds a transaction. What they store is redacted."""

    def __init__(self, store: Store, ledger: Ledger, redactor: Redactor) -> None:
        self._store = store
        self._redactor = redactor
        self._ledger = ledger

    def propose(
        self,
        principal: Principal,
        call: Call,
        effect: Effect | None,
        summary: str,
        verdict: Verdict,
        reason: str,
        would_be: Verdict | None = None,
        basis: Json | None = None,
        onward: Sequence[Event] = (),
        *,
        is_dry_run: bool = False,
    ) -> Record:
        """Record a new call. `onward` are the events that follow at once, such as `allow` and `attempt`."""
        states = list(accumulate(onward, advance, initial=State.PROPOSED))
        stored: list[Any] = [call.name, call.arguments, summary, reason]
        name, arguments, summary, reason = self._redactor.redact(stored)
        now, call, reason = time.time(), Call(call.server, call.kind, name, arguments), escape_controls(reason)
        about = (principal, call, effect, summary, verdict, reason, states[-1])
        record = Record(new_id(), now, now, *about, would_be=would_be, is_dry_run=is_dry_run)
        self._store.run(
            _INSERT,
            *(record.id, now, now, principal.person, principal.client, principal.policy, principal.workspace),
            *(call.server, call.kind, to_json(call.name), to_json(call.arguments)),
            *(effect, summary, verdict, reason, record.state, record.outcome, to_json(principal.claimed_groups)),
            *(would_be, int(is_dry_run), to_json(basis) if basis else None, self._run_for(record.state)),
        )
        detail: Json = {"server": call.server, "kind": call.kind, "tool": call.name, "arguments": call.arguments}
        detail |= {"client": principal.client, "policy": principal.policy, "workspace": principal.workspace}
        detail |= {"verdict": verdict, "reason": reason}
        detail |= {"would_be": would_be} if would_be else {}
        steps = ((event, state, GATEWAY, "{}") for event, state in zip(onward, states[1:], strict=True))
        self._ledger.extend(record.id, [("propose", State.PROPOSED, principal.person, to_json(detail)), *steps])
        return record

    def move(self, record: Record, event: Event, outcome: str = "", actor: str = GATEWAY, **detail: Any) -> Record:
        """Apply an event. Fails if another process has moved the call since `record` was read."""
        outcome = outcome and escape_controls(self._redactor.redact(outcome))
        # The stored reason is updated only by an event that has an outcome to explain the change.
        reason = escape_controls(self._redactor.redact(record.reason)) if outcome else None
        moved = record._replace(state=advance(record.state, event), outcome=outcome, updated_at=time.time())
        values = (moved.state, outcome, moved.updated_at, moved.verdict, reason, self._run_for(moved.state))
        if not self._store.run(_MOVE, *values, record.id, record.state):
            raise IllegalTransition(f"Call {record.id} is no longer {record.state}.")
        if outcome:
            detail["outcome"] = moved.outcome
        self._ledger.append(event, actor, detail, record.id, moved.state)
        return moved

    def _run_for(self, state: State) -> str | None:
        return self.lease.name if state is State.ATTEMPTED else None

    @cached_property
    def lease(self) -> Lease:
        """Held from this process's first attempt until it ends."""
        try:
            return self._store.lease()
        except OSError as error:
            raise StoreError(f"The state folder cannot be written: {error.strerror}.") from None

    def close(self) -> None:
        if "lease" in vars(self):
            self.lease.release()

    def attempted(self) -> list[tuple[Any, ...]]:
        """The id of each call that is under way, with the lease of the gateway that waits for its reply, if any."""
        return self._store.run(f"SELECT id, run FROM calls WHERE {UNSETTLED} AND state = ?", State.ATTEMPTED)

    def let_go(self, call_id: str) -> None:
        """Stop waiting for a call's reply. Its server wants the client's input, which may come through any process."""
        self._store.run("UPDATE calls SET run = NULL WHERE id = ?", call_id)

    def rewrite(self, record: Record, call: Call, summary: str, verdict: Verdict, *, is_dry_run: bool) -> Record:
        """Put a person's edit in place of the arguments. The `edit` event that follows records it."""
        columns = "original = coalesce(original, arguments), arguments = ?, summary = ?, dry_run = ?"
        values = (to_json(call.arguments), summary, int(is_dry_run), record.id)
        self._store.run(f"UPDATE calls SET {columns} WHERE id = ?", *values)
        original = record.call.arguments if record.original is None else record.original
        return record._replace(call=call, summary=summary, verdict=verdict, original=original, is_dry_run=is_dry_run)

    def get(self, call_id: str) -> Record | None:
        return next(iter(self._select("WHERE id = ?", escape_controls(call_id))), None)

    def state_of(self, call_id: str) -> State:
        return State(self._store.run("SELECT state FROM calls WHERE id = ?", call_id)[0][0])

    def starting_with(self, typed: str) -> list[Record]:
        """The calls whose id a person may mean: one that they typed in full, or by its start."""
        prefix = escape_controls(typed.strip().lower())
        return self._select("WHERE id >= ? AND id < ?", prefix, prefix + "~") if len(prefix) >= SHORTEST_ID else []

    def find(self, typed: str) -> Record:
        if len(typed.strip()) < SHORTEST_ID:
            raise HoldgateError(f"There is no call {quote(typed)}. Give at least {SHORTEST_ID} characters of its id.")
        if not (found := self.starting_with(typed)):
            raise HoldgateError(f"There is no call {quote(typed)}. `holdgate log` lists the calls.")
        return the_only(found, typed)

    def newest(self, limit: int | None, **equal: str | None) -> list[Record]:
        """`equal` filters by column. `history.py` answers people's questions."""
        tests = {f"{column} = ?": escape_controls(value) for column, value in equal.items() if value}
        unsettled = [UNSETTLED] * (equal.get("state") in (State.ATTEMPTED, State.UNRESOLVED))
        where = " AND ".join([*unsettled, *tests]) or "true"
        return self._select(f"WHERE {where} ORDER BY seq DESC LIMIT ?", *tests.values(), limit or 2**62)

    def each_where(self, where: str, *values: Any) -> Iterator[Record]:
        """Newest first, in bounded memory. `where` is SQL."""
        rows = batches(self._store, "calls", f"seq, {_COLUMNS}", where, *values, newest_first=True)
        return (_record(row[1:]) for row in chain.from_iterable(rows))

    def basis(self, call_id: str) -> Json:
        row = self._store.one("SELECT basis FROM calls WHERE id = ?", call_id)
        return dict(numbers.loads(row[0])) if row and row[0] else {}

    def since(self, moment: float) -> Iterator[PastCall]:
        """Oldest first, in bounded memory."""
        first = self._store.run("SELECT min(seq) FROM calls WHERE created_at >= ?", moment)[0][0]
        for batch in batches(self._store, "calls", f"seq, {_ANSWER}, basis, {_COLUMNS}", "seq >= ?", first or 2**62):
            yield from (PastCall(row[1], row[2], row[3:]) for row in batch)

    def _select(self, clause: str, *values: Any) -> list[Record]:
        return [_record(row) for row in self._store.run(f"SELECT {_COLUMNS} FROM calls {clause}", *values)]


def the_only(found: list[Record], typed: str) -> Record:
    if len(found) > 1:
        raise HoldgateError(f"More than one call starts with {quote(typed)}. Give more of its id.")
    return found[0]


def contains(whole: str, part: str) -> str:
    """An SQL test. The two databases have different names for the function that finds a text."""
    return f"replace({whole}, {part}, '') != {whole}"


def new_id() -> str:
    return secrets.token_hex(7)


def _record(row: Sequence[Any]) -> Record:
    server, kind, name, arguments, effect, summary, verdict, reason, state, outcome, groups, would_be = row[7:19]
    return Record(
        *(row[0], row[1], row[2], _principal(*row[3:7], groups)),
        Call(server, Kind(kind), numbers.loads(name), numbers.loads(arguments)),
        Effect(effect) if effect else None,
        *(summary, Verdict(verdict), reason, State(state), outcome),
        *(row[20] and numbers.loads(row[20]), would_be and Verdict(would_be), bool(row[19])),
    )


@lru_cache(maxsize=256)
def _without_arguments(server: str, kind: str, name: str) -> Call:
    return Call(server, Kind(kind), numbers.loads(name), {})


@lru_cache(maxsize=256)
def _principal(person: str, client: str, policy: str, workspace: str, groups: str) -> Principal:
    return Principal(person, client, policy, workspace, tuple(numbers.loads(groups)))
