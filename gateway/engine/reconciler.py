"""Outcomes that are unknown: finding the calls that a dead gateway left, and settling them by reading back."""

import time
from pathlib import Path

from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.watcher import ConfigWatcher
from holdgate.facts import readback
from holdgate.model.errors import PolicyError
from holdgate.model.records import Attempt, Observed, Record
from holdgate.model.states import Event, State, without_reply
from holdgate.store import leases
from holdgate.store.database import Database

WINDOW = 15 * 60  # later than this, what a read-back finds may well be someone else's doing


class Reconciler:
    def __init__(self, db: Database, environment: Environment, config: ConfigWatcher | None = None) -> None:
        self._db = db
        self._environment = environment
        self._config = config

    def sweep(self) -> list[Attempt]:
        """Take over what dead gateways left, and read back the files of each call whose outcome is unknown.

        Gives the unknown calls that only their server's own read tool could settle.
        """
        db = self._db
        for call_id, lease in db.calls.attempted():
            if not (db.is_held(lease) if lease else db.continuations.exists_for(call_id)):
                self._adopt(call_id, lease)
        unknown = [each for each in db.attempts.unsettled() if each.state is State.UNRESOLVED and not each.finding]
        recent = [each for each in unknown if each.plan and time.time() - each.updated_at < WINDOW]
        for attempt in (each for each in recent if db.is_local(each.process)):
            could_run = self.may_still_run(attempt)  # before looking
            self.reconcile(attempt, readback.observe(attempt.plan), could_run)
        return [each for each in recent if "tool" in (each.plan or ())]

    def may_still_run(self, attempt: Attempt) -> bool:
        return attempt.process.startswith(leases.REMOTE) or self._db.is_held(attempt.process)

    def reconcile(self, attempt: Attempt, observed: Observed, could_run: bool) -> None:
        """Finding nothing, or something half done, means little while the server may yet act."""
        db = self._db
        if observed is Observed.UNKNOWN or (observed is not Observed.MATCHES and could_run):
            return
        if db.attempts.is_overtaken(attempt):  # what is there now may be a later call's doing
            return
        with db.transaction():
            if (record := db.calls.find(attempt.call_id)).state is State.UNRESOLVED:
                db.attempts.update(record.id, finding=observed)
                event = Event.CONTRADICT if observed is Observed.DIFFERS else Event.RECOVER
                words = (
                    "The server did not say what happened. "
                    f"Holdgate checked afterwards, and found that {observed.in_words}."
                )
                db.calls.move(record, event, words, finding=observed)

    def _adopt(self, call_id: str, lease: str | None) -> None:
        db = self._db
        words = (
            "Holdgate stopped running before the server replied."
            if lease
            else "The server asked for input, which never came."
        )
        with db.transaction():
            if (call_id, lease) in db.calls.attempted():
                record = db.calls.find(call_id)
                if (record := db.calls.move(record, without_reply(record.effect), words)).state is State.UNRESOLVED:
                    db.outbox.add(record, self._channels(record))

    def _channels(self, record: Record) -> list[str]:
        """Whom to tell. A dead gateway's call may have been made under any policy."""
        path = Path(record.principal.policy)
        if self._config and self._config.last_valid.path == path:
            return self._config.last_valid.settings.notifications.channels
        try:
            return ConfigSnapshot(path, self._environment.in_folder("")).settings.notifications.channels
        except PolicyError:
            return ["desktop"]
