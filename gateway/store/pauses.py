"""Pause and stop, for one server or all of them, in every process that shares the store.

A pause is read in the transaction that records an attempt. So from the moment that it commits, nothing more is sent.
While the store cannot be written, a file stands in for the pause: see `stop_files`.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from holdgate.model.approvals import ALL, Pause
from holdgate.model.durations import iso
from holdgate.model.records import Record
from holdgate.model.states import OPEN, State
from holdgate.model.text import quote
from holdgate.model.values import Json
from holdgate.store.calls import Calls
from holdgate.store.holds import Holds
from holdgate.store.ledger import Ledger
from holdgate.store.stop_files import claimed, drop_copy, keep_copy, stop_files
from holdgate.store.threads import Store

Clock = Callable[[float], str]  # writes a time for its reader


@dataclass(frozen=True, slots=True)
class PauseReport:
    pause: Pause
    at: float
    already_sent: list[Record]
    kept: list[Record]
    cancelled: list[Record]

    def in_words(self, clock: Clock, is_visible: Callable[[Record], bool] = lambda _: True) -> list[str]:
        lines = [f"Since {clock(self.at)}, nothing more is sent to {_where(self.pause)}, until you resume."]
        fates = {"kept": self.kept, "cancelled": self.cancelled}
        lines += [f"Holds {fate}: {len(calls)}." for fate, calls in fates.items() if calls]
        names = ((each, each.summary or quote(each.call.label)) for each in self.already_sent)
        names = ((each, name if is_visible(each) else "not yours") for each, name in names)
        sent = [f"{each.id} ({name}): {each.state.in_words}." for each, name in names]
        return lines + (["Already sent, so they may still take effect:", *sent] if sent else ["No call was under way."])

    def as_json(self) -> Json:
        lists = {"already_sent": self.already_sent, "kept": self.kept, "cancelled": self.cancelled}
        calls = {name: [record.as_json() for record in records] for name, records in lists.items()}
        return {"server": self.pause.server, "took_effect_at": iso(self.at), **calls}


@dataclass(frozen=True, slots=True)
class ResumeReport:
    at: float
    ended: list[Pause]
    left: list[Pause]

    def in_words(self, clock: Clock) -> list[str]:
        ended, left = (", ".join(dict.fromkeys(each.what for each in pauses)) for pauses in (self.ended, self.left))
        if not (ended or left):
            return ["Nothing was paused."]
        said = f"Resumed {ended} at {clock(self.at)}." if ended else "There was no such pause."
        return [said, *[f"Still paused, until you resume each by name: {left}."] * bool(left)]

    def as_json(self) -> Json:
        ended, left = ([each.server for each in pauses] for pauses in (self.ended, self.left))
        return {"resumed": ended, "still_paused": sorted(set(left)), "took_effect_at": iso(self.at)}


def unrecorded_in_words(pause: Pause, error: Exception, clock: Clock) -> list[str]:
    return [
        f"Since {clock(pause.at)}, nothing more is sent to {_where(pause)} from this machine, until you resume.",
        f"That is not in the ledger yet, and calls that were already sent cannot be listed. {error}",
    ]


def _where(pause: Pause) -> str:
    return "any server" if pause.server == ALL else pause.what


class Pauses:
    def __init__(self, store: Store, ledger: Ledger, calls: Calls, holds: Holds) -> None:
        self._store = store
        self._ledger = ledger
        self._calls = calls
        self._holds = holds

    def in_force(self) -> list[Pause]:
        """The files are read first, because one is removed only after its pause is in the table."""
        unrecorded = [each.pause for each in stop_files(self._store.folder)]
        rows = self._store.run("SELECT server, at, person, policy, is_stop FROM pauses")
        recorded = [Pause(server, at, person, policy, bool(is_stop)) for server, at, person, policy, is_stop in rows]
        return recorded + [each for each in unrecorded if each.server not in {one.server for one in recorded}]

    def record_files(self) -> None:
        """Record the pauses and stops that were made while the store could not be written."""
        for path, pause in stop_files(self._store.folder):
            with claimed(path) as is_ours:
                if is_ours:
                    self.pause(pause.server, pause.person, pause.policy, stop=pause.is_stop)

    def restore_copies(self) -> None:
        """Record again any pause that was lost with an earlier store."""
        for path, pause in stop_files(self._store.folder, copies=True):
            if not self._store.one("SELECT 1 FROM pauses WHERE server = ?", pause.server) and path.exists():
                self.pause(pause.server, pause.person, pause.policy)

    def pause(self, server: str, person: str, policy: str, *, stop: bool = False) -> PauseReport:
        """A stop is a pause that also cancels the holds, and asks servers to cancel what they are doing."""
        holds = self._holds
        holds.expire_overdue()
        with self._store.transaction():
            pause = Pause(server, time.time(), person, policy, stop)
            if stop:  # it takes the place of a pause
                self._store.run("DELETE FROM pauses WHERE server = ? AND is_stop = 0", server)
            self._store.insert("pauses", server, pause.at, person, policy, int(stop), on_conflict="DO NOTHING")
            keep_copy(self._store.folder, pause)
            sent = self._calls.newest(None, server=None if server == ALL else server, state=State.ATTEMPTED)
            held = [hold.record for hold in holds.in_state(*OPEN) if server in (ALL, hold.record.call.server)]
            detail = {"server": server, "already_sent": [record.id for record in sent]}
            self._ledger.append("stop" if stop else "pause", person, detail)
            if not stop:
                return PauseReport(pause, pause.at, sent, held, [])
            self._store.run("DELETE FROM stops WHERE call_id NOT IN (SELECT id FROM calls WHERE state = 'attempted')")
            for record in sent:
                self._store.run("INSERT INTO stops VALUES (?, ?) ON CONFLICT DO NOTHING", record.id, person)
            cancelled = [holds.cancel(each, f"Stopped by {person}.", person) for each in held]
            return PauseReport(pause, pause.at, sent, [], cancelled)

    def resume(self, pauses: list[Pause], person: str) -> ResumeReport:
        with self._store.transaction():
            for pause in pauses:
                drop_copy(self._store.folder, pause.server)
                self._store.run("DELETE FROM pauses WHERE server = ?", pause.server)
                self._ledger.append("resume", person, {"server": pause.server})
        return ResumeReport(time.time(), pauses, self.in_force())

    def stopped_calls(self) -> dict[str, str]:
        """Who stopped each call that was under way."""
        return dict(self._store.run("SELECT call_id, person FROM stops"))
