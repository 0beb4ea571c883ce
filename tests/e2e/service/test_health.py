"""When the machine is in trouble, every report says so, and `stop` still stops."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from support.acting import ACT, act, acting, effects
from support.wire import StdioWire, eventually
from support.world import ALLOW_ALL, HOLDGATE

LOCK = (
    "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE'); print(flush=True); input()"
)


@contextmanager
def suspended_in_a_transaction(world):
    argv = [sys.executable, "-c", LOCK, world.state / "holdgate.db"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def refusing_writes(world):
    """As a full disk does."""
    tables = ("counters", "ledger", "pauses")
    for table in tables:
        world.sql(f"CREATE TRIGGER no_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(ABORT, 'disk full'); END")
    yield
    for table in tables:
        world.sql(f"DROP TRIGGER no_{table}")


def needs(world, **options):
    return " ".join(world.json("status", **options)["needs_you"])


def test_all_is_well(world):
    served = world.puppet().serve()
    assert world.json("status")["faults"] == [] and served.get("/healthz").text == "ok"
    assert "holdgate_healthy 1.0" in served.get("/metrics").text


@pytest.mark.guarantee(34)
def test_a_store_that_takes_no_writes_shows_everywhere(world):
    served = world.puppet().serve()
    with refusing_writes(world):
        assert "No call can run" in needs(world) and "disk full" in world.cli("doctor", status=1)
        assert (health := served.get("/healthz")).status_code == 503 and "outage: No call can run" in health.text
        metrics = served.get("/metrics").text
        assert "holdgate_healthy 0.0" in metrics and 'holdgate_faults{kind="store",severity="outage"} 1.0' in metrics
    eventually(lambda: served.get("/healthz").text == "ok")
    assert needs(world) == ""


def test_an_invalid_policy_shows_in_healthz(world):
    served = world.puppet().serve()
    world.policy(preset="nonsense")
    assert (health := served.get("/healthz")).status_code == 503 and "preset" in health.text


@pytest.mark.guarantee(19)
def test_a_suspended_process_with_the_lock_is_named_and_a_stop_takes_effect_meanwhile(world):
    wire = acting(world).connect()
    running = wire.start_call("run", code=ACT + "result = None", to="a")
    eventually(lambda: effects(world))
    with suspended_in_a_transaction(world) as process:
        pipes = {"env": world.env, "stdout": subprocess.PIPE, "text": True, "cwd": world.folder}
        status, stop = (subprocess.Popen([HOLDGATE, each, "--json"], **pipes) for each in ("status", "stop"))
        eventually(lambda: world.received("notifications/cancelled"))
        assert f"kill -CONT {process.pid}" in status.communicate()[0]
        assert json.loads(stop.communicate()[0])["recorded"] is False and stop.returncode == 0
    assert wire.result(running).state == "unresolved"
    assert "paused" in act(wire, to="b").reason and effects(world) == ["a"]


@pytest.mark.guarantee(19)
def test_a_stop_that_the_store_refused_cancels_holds_later_and_lasts_until_resume(world, save):
    wire = world.connect()
    world.approve(held := wire.call("save", **save).id)
    with refusing_writes(world):
        assert "not in the ledger yet" in world.cli("stop", "p")
        assert "has stopped" in needs(world)
    assert wire.call("save", **save).state != "succeeded"
    eventually(lambda: world.sql("SELECT state FROM calls WHERE id = ?", held) == [("cancelled",)])
    assert world.sql("SELECT count(*) FROM ledger WHERE event = 'stop'") == [(1,)] and world.received() == []
    world.cli("resume")
    assert wire.call("look").state == "succeeded"


def test_a_stop_works_on_a_store_that_cannot_be_opened(world):
    world.puppet().state.mkdir()
    (world.state / "holdgate.db").write_bytes(b"This is no database. " * 100)
    assert "nothing more is sent" in world.cli("stop") and "move it aside" in needs(world, status=1)
    (world.state / "holdgate.db").unlink()
    assert "paused" in world.connect().call("echo").reason


@pytest.mark.parametrize("removed", ["", "holdgate.db", "holdgate.db-wal"])
@pytest.mark.guarantee(20)
def test_a_gateway_whose_store_was_removed_sends_nothing_and_status_says_so(world, removed):
    wire = acting(world, "write").connect()
    act(wire)
    (os.unlink if removed else shutil.rmtree)(world.state / removed)
    assert "deleted or replaced" in act(wire, to="b").reason and effects(world) == ["a"]
    if not removed:
        eventually(lambda: "Restart the AI client" in needs(world))
        wire.close()
        assert needs(world) == ""


@pytest.mark.guarantee(34)
@pytest.mark.both_transports
def test_a_server_that_cannot_start_shows_until_it_does(world):
    wire = world.puppet().connect()
    world.spec(on_start="spec()['is_up'] or os._exit(3)", is_up=False)
    wire.run("os._exit(1)")
    assert wire.call("echo").state == "denied"
    eventually(lambda: "exited with status 3" in needs(world))
    world.spec(is_up=True)
    eventually(lambda: wire.call("echo").state == "succeeded")
    eventually(lambda: "exited" not in needs(world))


def test_a_rule_for_a_server_that_does_not_exist_shows_in_status_and_the_log(world):
    world.puppet().connect()
    harmless = ALLOW_ALL | {"id": "old", "tools": ["gone/*"]}
    world.policy(rules=[ALLOW_ALL, harmless, {"id": "keys", "tools": ["pp/save"], "verdict": "deny"}])
    (fault,) = world.json("status")["faults"]
    assert '"keys" has no effect on "pp"' in fault["message"] and 'Did you mean "p"' in fault["message"]
    eventually(lambda: fault["message"] in world.stderr.read_text())


def test_a_request_keeps_waiting_at_its_hold_while_the_store_is_down(world, save):
    world.approvals(wait="30s")
    wire = world.connect()
    call, held = wire.start_call("save", **save), world.held()
    with closing(sqlite3.connect(world.state / "holdgate.db", timeout=30)) as db:
        db.execute("ALTER TABLE waiters RENAME TO away")
        until = db.execute("SELECT max(until) FROM away").fetchone()[0]
        eventually(lambda: time.time() > until - 1)  # by when a renewal has failed
        db.execute("ALTER TABLE away RENAME TO waiters")
    world.approve(held)
    assert wire.result(call).state == "succeeded"


def test_a_client_that_never_reads_the_log_does_not_freeze_the_gateway(world):
    os.mkfifo(log := world.folder / "unread")
    with open(os.open(log, os.O_RDWR), "rb") as unread:
        wire = StdioWire([HOLDGATE, "run", "p"], world.puppet().env, world.folder, log, "handshake", "test", None)
        world.wires.append(wire)
        wire.open()
        assert wire.run("for _ in range(1000): print('x' * 1900, file=sys.stderr, flush=True)").state == "succeeded"
        eventually(lambda: "dropped log lines" in needs(world))
        assert next(line for line in unread if b"log lines were dropped" in line)


def test_a_stop_outlasts_a_deleted_store_and_the_new_ledger_raises_no_alarm(world):
    (wire := world.puppet().connect()).call("echo")
    world.cli("stop")
    for file in world.state.glob("holdgate.db*"):
        file.unlink()
    wire.close()
    wire = world.connect()
    assert "paused" in wire.call("echo").reason
    world.cli("resume")
    assert (
        needs(world) == "" and wire.call("echo").state == "succeeded" and "are intact" in world.cli("audit", "verify")
    )
