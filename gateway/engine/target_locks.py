"""Changes to one target go one at a time, and a change that has to wait sleeps until it is woken.

The lock itself is the running call's attempt in the store, so it holds across processes. A waiting call opens a named
pipe in the state folder, and the running call writes to that pipe when it ends. Within one session, calls to a target
also keep their order.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from holdgate.engine.types import Session
from holdgate.model.records import overlap
from holdgate.store.database import Database
from holdgate.system import events

_LOOK_AGAIN_SECONDS = 0.5  # nothing wakes a call whose client has gone, or that waits for a dead or distant gateway


@dataclass(eq=False)
class QueuePlace:
    """One call's place in its session's queue, and what it has been through while waiting to be admitted."""

    queue: list["QueuePlace"]
    targets: list[str] = field(default_factory=list)  # empty until it has to wait
    left: asyncio.Event = field(default_factory=asyncio.Event)
    joined_at: float = field(default_factory=time.monotonic)
    has_read_back: bool = False  # whether it has tried to settle the same call's unknown outcome
    has_awaited_prints: bool = False  # whether it has waited for a large result to be fingerprinted
    restarts: int = 0  # how often its facts went out of date

    def is_behind_another(self, targets: list[str]) -> bool:
        return self.ahead(targets) is not None

    def ahead(self, targets: list[str]) -> "QueuePlace | None":
        """The nearest earlier call that waits for one of these targets."""
        queue = list(self.queue) if targets else []  # a copy, since the store's thread asks too
        waiting = (each for each in reversed(queue[: queue.index(self)] if self in queue else []) if each.targets)
        return next((each for each in waiting if any(overlap(a, b) for a in targets for b in each.targets)), None)


class TargetLocks:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._pipes = db.folder / "waiting"
        self._queues: dict[tuple[Session, str], list[QueuePlace]] = {}

    @contextmanager
    def queue(self, session: Session, server: str) -> Iterator[QueuePlace]:
        queue = self._queues.setdefault((session, server), [])
        queue.append(place := QueuePlace(queue))
        try:
            yield place
        finally:
            queue.remove(place)
            place.left.set()
            if not queue:
                del self._queues[session, server]

    async def wait(
        self, place: QueuePlace, call_id: str | None, deadline: float, is_abandoned: Callable[[], bool]
    ) -> bool:
        """Until the calls ahead in the queue have gone on, or else the running one has ended. False if it gives up."""

        def may_wait() -> bool:
            return time.monotonic() < deadline and not is_abandoned()

        if call_id and not place.ahead(place.targets):
            with events.listening(self._pipes, call_id) as woken:
                while may_wait() and (other := await self._db.read(self._db.attempts.of, call_id)) and other.in_flight:
                    await _sleep_until(woken)
                    woken.clear()
        while may_wait() and (ahead := place.ahead(place.targets)):
            await _sleep_until(ahead.left)
        return may_wait()

    def wake(self, call_id: str) -> None:
        """Tell whoever waits for this call, in any process on this machine, that it has ended."""
        events.nudge(self._pipes, call_id)


async def _sleep_until(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOOK_AGAIN_SECONDS):
            await event.wait()
