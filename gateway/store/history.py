"""Questions about past calls. The console's Activity page and `holdgate log` both ask them with a `CallQuery`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from holdgate.model.records import Observed, Record
from holdgate.model.states import NOT_RUN, OPEN, Event, State
from holdgate.model.text import escape_controls
from holdgate.model.values import Effect, Kind, changes_nothing
from holdgate.store import search_terms
from holdgate.store.batches import batches
from holdgate.store.calls import UNSETTLED, Calls
from holdgate.store.ledger import Ledger
from holdgate.store.threads import Store


def _listed(*words: str) -> str:
    return "('" + "', '".join(words) + "')"


# A tool with no profile has no known effect, so it may have changed anything.
_CAN_CHANGE = f"""dry_run = 0 AND
    (effect NOT IN {_listed(*filter(changes_nothing, Effect))} OR (effect IS NULL AND kind = '{Kind.TOOL}'))"""
_TOOK_PLACE = f"""state NOT IN {_listed(*NOT_RUN, *OPEN)} AND (state != '{State.RECOVERED}' OR
    NOT EXISTS (SELECT 1 FROM effects WHERE call_id = calls.id AND finding = '{Observed.NO_EFFECT}'))"""
_DECISIONS = _listed(Event.APPROVE, Event.ENDORSE, Event.EDIT, Event.REJECT, Event.RECOVER)
_OWN_OR_DECIDED = f"""(person = ? OR ((verdict IN ('ask', 'confirm') OR state = '{State.RECOVERED}') AND
    EXISTS (SELECT 1 FROM ledger WHERE call_id = calls.id AND actor = ? AND event IN {_DECISIONS})))"""
_REMEMBERED = 8  # searches
_MOST_CAUGHT_UP = 500  # ledger entries; after more, a search starts afresh


class Audience(NamedTuple):
    """Someone who may not see everyone's calls."""

    person: str
    is_approver: bool = False  # they also see the calls that they decided


@dataclass(frozen=True)
class CallQuery:
    """Each part that is given narrows the answer."""

    text: str = ""  # see `search_terms.py`
    server: str | None = None
    person: str | None = None
    state: str | None = None
    verdict: str | None = None
    changes: bool = False  # calls that may have changed something; with a state or verdict, those that would have too
    since: float | None = None
    until: float | None = None  # the first moment that is left out
    audience: Audience | None = None

    def as_sql(self) -> tuple[str, list[Any]]:
        """With `text`, this is only the calls that could match."""
        equal = {"server": self.server, "person": self.person, "state": self.state, "verdict": self.verdict}
        tests: list[tuple[str, list[Any]]] = [(f"{key} = ?", [escape_controls(it)]) for key, it in equal.items() if it]
        if self.state in (State.ATTEMPTED, State.UNRESOLVED):
            tests.append((UNSETTLED, []))
        if self.changes:
            tests.append((_CAN_CHANGE if self.state or self.verdict else f"{_CAN_CHANGE} AND {_TOOK_PLACE}", []))
        bounds = (("created_at >= ?", self.since), ("created_at < ?", self.until))
        tests += ((test, [moment]) for test, moment in bounds if moment is not None)
        if who := self.audience:
            tests.append((_OWN_OR_DECIDED, [who.person] * 2) if who.is_approver else ("person = ?", [who.person]))
        tests += (term.could_match() for term in search_terms.terms_in(self.text))
        return " AND ".join(test for test, _ in tests) or "true", [each for _, values in tests for each in values]


class _Found(NamedTuple):
    head: int  # of the ledger, before the search began
    seqs: list[int]  # newest first


class History:
    def __init__(self, store: Store, ledger: Ledger, calls: Calls) -> None:
        self._store = store
        self._ledger = ledger
        self._calls = calls
        self._searches: dict[CallQuery, _Found] = {}  # never changed in place, as several threads read

    def count(self, query: CallQuery) -> int:
        if query.text:
            return len(self._search(query))
        where, values = query.as_sql()
        return int(self._store.run(f"SELECT count(*) FROM calls WHERE {where}", *values)[0][0])

    def newest(self, query: CallQuery, limit: int | None = None, before: str | None = None) -> Iterator[Record]:
        """Newest first, in bounded memory. With `before`, only calls older than the one with that id."""
        row = self._store.one("SELECT seq FROM calls WHERE id = ?", escape_controls(before)) if before else (2**62,)
        below = row[0] if row else 0
        if query.text:
            seqs = (seq for seq in self._search(query) if seq < below)
            return chain.from_iterable(self._calls.each_where("seq = ?", seq) for seq in islice(seqs, limit or None))
        where, values = query.as_sql()
        return islice(self._calls.each_where(f"seq < ? AND {where}", below, *values), limit or None)

    def people(self, audience: Audience | None) -> list[str]:
        where, values = CallQuery(audience=audience).as_sql()
        return [name for (name,) in self._store.run(f"SELECT DISTINCT person FROM calls WHERE {where}", *values)]

    def _search(self, query: CallQuery) -> list[int]:
        """An open page asks again after every call. Then only the calls that have changed since are looked at."""
        head, earlier = self._ledger.head(), self._searches.get(query)
        if earlier and (changed := self._changed_since(earlier.head)) is not None:
            marks = ", ".join("?" * len(changed))
            again = self._matching(query, f"seq IN ({marks})", *changed) if changed else ()
            seqs = sorted({*earlier.seqs} - changed | {*again}, reverse=True)
        else:
            seqs = list(self._matching(query, "true"))
        others = [each for each in self._searches.items() if each[0] != query]
        self._searches = dict([*others, (query, _Found(head, seqs))][-_REMEMBERED:])
        return seqs

    def _changed_since(self, head: int) -> set[int] | None:
        """None if there are many, or if calls were pruned."""
        query = "SELECT event, (SELECT seq FROM calls WHERE id = call_id) FROM ledger WHERE seq > ? LIMIT ?"
        rows = self._store.run(query, head, _MOST_CAUGHT_UP)
        if len(rows) == _MOST_CAUGHT_UP or any(event == "prune" for event, _ in rows):
            return None
        return {seq for _, seq in rows if seq is not None}

    def _matching(self, query: CallQuery, among: str, *seqs: int) -> Iterator[int]:
        terms, (where, values) = search_terms.terms_in(query.text), query.as_sql()
        columns = f"seq, id, {search_terms.PLAIN}, {search_terms.JSON}"
        for rows in batches(self._store, "calls", columns, f"{among} AND {where}", *seqs, *values, newest_first=True):
            yield from (seq for seq, *texts in rows if search_terms.has_all(terms, *texts))
