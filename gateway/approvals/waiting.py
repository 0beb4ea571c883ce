"""Requests that wait on a hold. They may be in any number of processes, so each keeps a lease in the store."""

import asyncio
import secrets
import time

from holdgate.approvals.holds import OPEN, Holds
from holdgate.ledger.books import Books
from holdgate.ledger.states import Event, State

_POLL_SECONDS = 0.05
_LEASE_SECONDS = 3.0


class Waiter:
    """One request's place at a hold."""

    def __init__(self, books: Books, holds: Holds) -> None:
        self._books = books
        self._holds = holds
        self._id = ""
        self._call_id = ""
        self._renew_at = 0.0

    def join(self, call_id: str) -> None:
        """Take or renew the lease. The caller holds a transaction."""
        self._id, self._call_id, now = self._id or secrets.token_hex(8), call_id, time.time()
        self._books.store.run("DELETE FROM waiters WHERE id = ? OR until < ?", self._id, now)
        self._books.store.run("INSERT INTO waiters VALUES (?, ?, ?)", self._id, call_id, now + _LEASE_SECONDS)
        self._renew_at = now + _LEASE_SECONDS / 3

    async def decided(self, deadline: float, gone: asyncio.Event) -> bool:
        """Wait until the hold is decided or ends. False if the deadline comes, or the client goes, first."""
        while not gone.is_set():
            if self._books.calls.state_of(self._call_id) is not State.INPUT_REQUIRED:
                return True
            if time.monotonic() >= deadline:
                break
            if time.time() >= self._renew_at:
                with self._books.store.transaction(durable=False):
                    self.join(self._call_id)
                    self._holds.of(self._call_id)  # expires it when due
            await asyncio.sleep(_POLL_SECONDS)
        return False

    def leave(self, *, cancelled: bool) -> None:
        """Give up the lease. A cancellation from the last waiter cancels the hold."""
        if not self._id:
            return
        with self._books.store.transaction(durable=cancelled):
            self._books.store.run("DELETE FROM waiters WHERE id = ?", self._id)
            hold = self._holds.of(self._call_id) if cancelled else None
            if hold and hold.record.state in OPEN and not is_awaited(self._books, self._call_id):
                self._holds.close(self._call_id)
                self._books.calls.move(hold.record, Event.CANCEL, "The client cancelled it.", "client")


def is_awaited(books: Books, call_id: str) -> bool:
    return bool(books.store.one("SELECT 1 FROM waiters WHERE call_id = ? AND until > ?", call_id, time.time()))
