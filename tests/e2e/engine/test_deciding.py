"""The whole decision through the installed command, and `explain`, which has to agree with it."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from support.acting import ACT, act, acting, effects
from support.wire import eventually
from support.world import ALLOW_ALL, PROFILE, tool


def explained(world, name, *more, **arguments):
    found = world.json("explain", f"p/{name}", json.dumps(arguments), *more)
    return found["next"], found["verdict"], found["check"]


def test_a_deny_on_write_stops_a_call_that_also_destroys(world):
    acting(world, "write", cases=[{"when": {"key": {"equals": "DELETE"}}, "effect": "destroy"}])
    world.policy(rules=[ALLOW_ALL, {"effects": ["write"], "when": {"to": {"equals": "a"}}, "verdict": "deny"}])
    wire = world.connect()
    assert (act(wire, key="DELETE").state, act(wire, key="DELETE", to="b").state) == ("denied", "succeeded")
    found = world.json("explain", "p/run", '{"key": "DELETE", "to": "a"}')
    assert (found["effect"], found["effects"], found["verdict"]) == ("destroy", ["write", "destroy"], "deny")
    assert effects(world) == ["b"] and world.json("log")[0]["effect"] == "destroy"


def test_a_limit_on_an_effect_counts_a_tool_with_no_profile(world):
    world.puppet().policy(limits=[{"id": "writes", "effects": ["write"], "calls": 1, "per": "1h"}])
    wire = world.connect()
    assert wire.call("echo").state == "succeeded" and "No profile says what this tool does" in wire.call("echo").reason


@pytest.fixture
def note(world):
    """A file that `look` reads and `save` overwrites, without asking."""
    look = PROFILE["tools"]["look"] | {"shows": "path"}
    world.puppet().profile({"tools": PROFILE["tools"] | {"look": look}})
    (world.notes / "a.txt").write_text("first")
    return world.notes / "a.txt"


@pytest.mark.both_transports
def test_one_windows_read_does_not_let_another_overwrite_an_edit(world, note):
    one, two, path = world.connect(), world.connect(), str(note)
    one.call("look", path=path)
    note.write_text("the user's edit")
    two.call("look", path=path)
    assert "read it again first" in one.call("save", path=path, body="stale").reason
    assert "read it again first" in world.connect().call("save", path=path, body="reconnected").reason
    assert two.call("save", path=path, body="fresh").state == "succeeded"
    one.call("look", path=path)
    assert one.call("save", path=path, body="fresh too").state == "succeeded"


def test_an_unknown_outcome_on_one_server_does_not_hold_the_same_id_on_another(world):
    acting(world, "write").server("q", **world.settings["servers"]["p"])
    world.policy(rules=[ALLOW_ALL | {"tools": ["*/*"]}])
    assert act(world.connect(), "os._exit(1)", to="1").state == "unresolved"
    assert act(world.connect("q"), to="1").state == "succeeded"
    assert act(world.connect(), to="1").state == "input_required"


@pytest.mark.both_stores
@pytest.mark.parametrize("name", ["half\ud83d", "nul\0"], ids=ascii)
def test_a_tool_with_a_name_that_cannot_be_stored_as_text_gets_its_outcome(world, name):
    wire = world.puppet(tools=[{"name": name, "inputSchema": {"type": "object"}}]).connect()
    assert [wire.call(name).state for _ in range(2)] == ["succeeded"] * 2
    assert world.sql("SELECT state FROM calls") == [("succeeded",)] * 2


def test_a_policy_that_no_file_system_could_follow_denies_calls_until_it_is_mended(world):
    wire, good = world.puppet().connect(), world.settings["servers"]["p"]
    mistakes = {
        "NUL": {"workspaces": ["a\0b"]},
        "no profile at": {"servers": {"p": good | {"profile": "x" * 300 + ".yaml"}}},
        "no built-in profile": {"servers": {"p": good | {"profile": "x" * 300}}},
        "null byte": {"rules": [{"tools": ["p/*"], "when": {"a": {"under": "/a\0b"}}, "verdict": "deny"}]},
        "cannot be used": {"workspaces": ["/a\ud83d/*"]},
    }
    original = world.settings
    for said, mistake in mistakes.items():
        world.settings = original | mistake
        world.policy()
        reason = wire.call("echo").reason
        assert "every call is denied" in reason and (said in reason or "unicode" in reason), reason
        assert not world.json("check", status=2)["valid"]
        world.settings = original
        world.policy()
        assert wire.call("echo").state == "succeeded"


@pytest.mark.both_transports
def test_while_another_process_holds_the_write_lock_only_calls_wait(world):
    wire = world.puppet().connect()
    wire.tools()
    with closing(sqlite3.connect(world.state / "holdgate.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        call = wire.start_call("echo")
        assert "result" in wire.request("ping") and "echo" in wire.tools()
        if world.transport == "http":
            assert wire.served.get("/static/console.css").status_code == 200
    assert wire.result(call).state == "succeeded"  # had those waited for it, it would have given up by now


def test_a_write_that_waits_for_another_process_is_woken(world):
    wire, other, go = acting(world, "write").connect(), world.connect(), world.stage / "go"
    first = wire.start_call("run", code=f"while not os.path.exists({str(go)!r}): time.sleep(0.01)\n{ACT}", to="a")
    eventually(world.received)
    second = other.start_call("run", code=ACT, to="a")
    eventually(lambda: list(world.state.glob("waiting/*")))
    assert explained(world, "run", code="1", to="a")[0] == "wait"
    go.touch()
    assert (wire.result(first).state, other.result(second).state) == ("succeeded", "succeeded")


def test_explain_follows_a_call_through_its_hold_grant_and_pause(world, save):
    wire = world.connect()
    assert explained(world, "save", **save) == ("hold", "ask", "preset")
    world.approve(wire.call("save", **save).id, "--for", "1h", "--uses", "1")
    assert explained(world, "save", **save) == ("run", "allow", "approval")
    assert wire.call("save", **save).state == "succeeded"

    assert explained(world, "save", **save) == ("run", "allow", "grant")
    assert explained(world, "save", "--client", "another", **save) == ("hold", "ask", "preset")
    world.cli("pause")
    assert explained(world, "save", **save) == ("deny", "deny", "pause") and wire.call("save", **save).state == "denied"
    world.cli("resume")
    assert wire.call("save", **save).state == "succeeded"  # so `explain` had spent nothing
    assert explained(world, "save", **save) == ("hold", "ask", "preset")


def test_explain_knows_of_limits_earlier_calls_and_secrets(world):
    world.env["KEY"] = "decoy-value-of-a-secret"
    acting(world).policy(limits=[{"id": "cap", "tools": ["p/look"], "calls": 1, "per": "1h"}])
    world.policy(secrets={"key": {"env": "KEY"}})
    wire, lost = world.connect(), {"code": "os._exit(1)", "to": "a"}
    assert explained(world, "look") == ("run", "allow", "rule") and wire.call("look").state == "succeeded"
    wire.call("run", **lost)
    for name, arguments, check in [
        ("look", {}, "limit"),
        ("run", lost, "history"),
        ("run", lost | {"code": "1"}, "history"),
        ("echo", {"text": world.env["KEY"]}, "secrets"),
    ]:
        found = world.json("explain", f"p/{name}", json.dumps(arguments))
        real = wire.call(name, **arguments)
        assert (found["verdict"], found["reason"], found["check"]) == (real.verdict, real.reason, check)


@pytest.mark.parametrize("change", ["policy", "link"])
def test_what_changes_while_a_call_waits_for_the_store_governs_it(world, note, change):
    keys = {"tools": ["p/save"], "when": {"path": {"glob": "**/*.pem"}}, "verdict": "deny"}
    world.policy(rules=[ALLOW_ALL, keys])
    (wire := world.connect()).call("echo")
    with closing(sqlite3.connect(world.state / "holdgate.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        calls = [wire.start_call("save", path=str(note), body=str(n)) for n in range(3)]
        time.sleep(0.5)  # too short a sleep only makes the test weaker
        if change == "policy":
            world.policy(rules=[keys | {"when": {}}])
        else:
            note.unlink()
            note.symlink_to(world.notes / "decoy.pem")
    assert [wire.result(each).state for each in calls] == ["denied"] * 3 and len(world.received()) == 1


def test_a_read_does_not_overtake_the_write_that_was_sent_before_it(world, note):
    wire = world.connect()
    for n in range(5):
        calls = [wire.start_call("save", path=f"{note}{n}", body="new"), wire.start_call("look", path=f"{note}{n}")]
        assert [wire.result(each).state for each in calls] == ["succeeded"] * 2
    assert [frame["params"]["name"] for frame in world.received()] == ["save", "look"] * 5


def test_explain_speaks_for_the_window_that_read_a_file_last(world, note):
    world.connect().call("look", path=str(note))
    note.write_text("the user's edit")
    assert explained(world, "save", path=str(note), body="new")[0] == "deny"
    world.connect().call("look", path=str(note))
    assert explained(world, "save", path=str(note), body="new")[0] == "run"


def test_a_limit_on_a_sum_counts_the_default_of_a_tool_with_no_profile(world):
    limit = {"id": "spend", "effects": ["pay"], "sum": {"argument": "amount", "max": 5}, "per": "1h"}
    world.puppet(tools=[tool("tip", amount={"type": "number", "default": 900})]).policy(limits=[limit])
    wire = world.connect()
    assert (wire.call("tip").state, wire.call("tip", amount=1).state) == ("denied", "succeeded")


def test_explain_denies_as_a_gateway_does_while_the_policy_fails_its_own_tests(world):
    wire = world.puppet().connect()
    world.config.with_suffix(".tests.yaml").write_text("tests: [{name: no echo, call: p/echo, expect: deny}]")
    assert wire.call("echo").state == "denied" and explained(world, "echo") == ("deny", "deny", "policy")
