"""The event loop."""

import asyncio
import gc
from collections.abc import Coroutine
from typing import Any, TypeVar

from holdgate.system import events

T = TypeVar("T")

_COLLECT_SECONDS = 60


def run_async(work: Coroutine[Any, Any, T], *, on_stdio: bool = False) -> T:
    with asyncio.Runner(loop_factory=lambda: events.new_loop(on_stdio=on_stdio)) as runner:
        return runner.run(work)


def allow_many_files() -> None:
    """For a process that serves many clients."""
    events.allow_open_files(1 << 16)


def settle_in() -> None:
    """Tune garbage collection for a long-running process: objects loaded so far are never scanned again."""
    gc.freeze()
    gc.set_threshold(5000)
    _collect_regularly()


def _collect_regularly() -> None:
    """Ended sessions and replaced policies are old cycles, which Python by itself collects only rarely."""
    gc.collect()
    asyncio.get_running_loop().call_later(_COLLECT_SECONDS, _collect_regularly)
