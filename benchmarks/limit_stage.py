"""A gateway under caps on memory and time, and what it cost."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from harness import HERE

sys.path.append(str(HERE.parent / "tests"))
from support.world import ALLOW_ALL, World

MIB = 1 << 20
MOST_MEMORY = 4096 * MIB
MOST_SECONDS = 60  # of processor time


class Cost:
    """Processor time and peak memory of the `holdgate` processes that this one starts. Past a cap they are killed."""

    def __init__(self) -> None:
        self.peak, self.problem = 0, ""
        self._ticks: dict[int, float] = {}
        self._began, self._is_over = time.monotonic(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def seconds(self) -> float:
        for process in psutil.Process().children():
            with suppress(psutil.Error, OSError, IndexError):
                self._ticks[process.pid] = sum(process.cpu_times()[:2])
                peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) << 10
                self.peak = max(self.peak, peak)
                if peak > MOST_MEMORY or self._ticks[process.pid] > MOST_SECONDS:
                    self.problem = "over the cap on memory or time"
                    process.kill()
        return sum(self._ticks.values())

    def stop(self) -> None:
        self._is_over.set()

    def _watch(self) -> None:
        while not self._is_over.wait(0.05):
            self.seconds()


@contextmanager
def stage() -> Iterator[tuple[World, Cost]]:
    with tempfile.TemporaryDirectory() as folder:
        world, cost = World(Path(folder)).profiled_puppet([ALLOW_ALL]), Cost()
        try:
            yield world, cost
            assert not (world.stderr.exists() and "Traceback" in world.stderr.read_text()), "it logged a traceback"
        except Exception as error:
            for wire in world.wires:
                wire.process.kill()
            raise AssertionError(cost.problem or repr(error)[:200]) from None
        finally:
            cost.stop()
            world.close()


WORKED = "worked"


def said(wire, reply: dict) -> str:
    """Also checks that the gateway goes on."""
    assert "result" in wire.request("ping")
    outcome = reply.get("result", reply)
    return json.dumps(outcome) if "error" in reply or outcome.get("isError") else WORKED


def quiet(world: World) -> World:
    world.spec(replies={"echo": {"content": []}})
    return world
