"""What the benchmarks share: a minimal client, and a way to print a table."""

import json
import os
import platform
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil

from holdgate.model.states import Event
from holdgate.model.values import Call, Effect, Kind, Principal, Verdict
from holdgate.store import daemons
from holdgate.store.database import Database
from holdgate.store.sqlite import SqliteConnection

HERE = Path(__file__).parent
HOLDGATE = str(Path(sys.executable).with_name("holdgate"))
PYTHON = os.path.realpath(sys.executable)


class Connection:
    """Spawns a command and goes as far as its first tool list."""

    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        began = time.perf_counter()
        self.process = subprocess.Popen(argv, env=os.environ | env, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL)
        self._last_id, self._state = 0, env.get("HOLDGATE_HOME")
        info = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info})
        self._write({"method": "notifications/initialized"})
        self.request("tools/list", {})
        self.start_seconds = time.perf_counter() - began

    @property
    def gateway(self) -> psutil.Process:
        """The process that does the work: the daemon, if there is one."""
        found = daemons.running(Path(self._state)) if self._state else []
        return psutil.Process(found[-1].pid if found else self.process.pid)

    def request(self, method: str, params: dict) -> dict:
        self._last_id += 1
        self._write({"id": self._last_id, "method": method, "params": params})
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self._last_id:
            pass
        if "error" in reply or reply["result"].get("isError"):
            sys.exit(f"{method} failed: {reply}")
        return reply["result"]

    def time_call(self, tool: str, arguments: dict) -> float:
        began = time.perf_counter()
        self.request("tools/call", {"name": tool, "arguments": arguments})
        return time.perf_counter() - began

    def time_list(self, at_least: int) -> float:
        began = time.perf_counter()
        if len(self.request("tools/list", {})["tools"]) < at_least:
            sys.exit("Some tools were not listed.")
        return time.perf_counter() - began

    def calls_a_second(self, tool: str, arguments: dict, calls: int, in_flight: int) -> float:
        began, sent, answered = time.perf_counter(), 0, 0
        while answered < calls:
            while sent < min(calls, answered + in_flight):
                sent, self._last_id = sent + 1, self._last_id + 1
                self._write(
                    {"id": self._last_id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
                )
            if "error" in (reply := json.loads(self.process.stdout.readline())) or reply.get("result", {}).get(
                "isError"
            ):
                sys.exit(f"A call failed: {reply}")
            answered += "result" in reply
        return calls / (time.perf_counter() - began)

    def close(self) -> None:
        """The last client also ends the daemon, so that the next one starts from cold."""
        found = daemons.running(Path(self._state)) if self._state else []
        self.process.communicate()
        if found and len(found[-1].sessions) < 2:
            stop_daemons(Path(self._state))

    def _write(self, frame: dict) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
        self.process.stdin.flush()


def stop_daemons(state: Path) -> None:
    for each in daemons.running(state):
        each.signal("SIGTERM")
    while daemons.running(state):
        time.sleep(0.02)


def holdgate_settings(folder: Path, policy: dict) -> dict[str, str]:
    (folder / "holdgate.yaml").write_text(json.dumps(policy, indent=1))
    return {"HOLDGATE_CONFIG": str(folder / "holdgate.yaml"), "HOLDGATE_HOME": str(folder / "state")}


def fill_ledger(state: Path, calls: int) -> None:
    """Four entries for each call."""
    db, principal = Database(partial(SqliteConnection, state)), Principal("person", "client", "policy", "")
    with db.transaction():
        for n in range(calls):
            call = Call("p", Kind.TOOL, "look", {"path": f"/files/folder/{n}.txt"})
            record = db.calls.propose(principal, call, Effect.READ, f"Read {call.arguments['path']}", Verdict.ALLOW, "")
            for event in (Event.ALLOW, Event.ATTEMPT, Event.SUCCEED):
                record = db.calls.move(record, event)
    db.close()


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}, Python {platform.python_version()}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(row) + " |")
    print()
