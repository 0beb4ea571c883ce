"""Edits, questions, grants, and pause and stop."""

import json

import pytest

from support.wire import Result, eventually
from support.world import ALLOW_ALL

MAIL = {"to": "a@corp.example", "body": "Dear all"}


def sent(world):
    return [frame["params"]["arguments"] for frame in world.received()]


@pytest.mark.guarantee(14)
@pytest.mark.parametrize("resumed_by", ["original", "edited", "id"])
def test_an_edited_call_is_what_runs_once_and_the_model_is_told(world, save, resumed_by):
    wire, edited = world.connect(), MAIL | {"body": "Dear team"}
    world.approve(held := wire.call("mail", **MAIL).id, "--edit", json.dumps(edited))
    name, arguments = {
        "original": ("mail", MAIL),
        "edited": ("mail", edited),
        "id": ("holdgate_continue", {"id": held}),
    }[resumed_by]
    result = wire.call(name, **arguments)
    assert (result.id, result.state) == (held, "succeeded") and 'body is now "Dear team"' in result.text
    assert wire.call("mail", **MAIL).state == wire.call("mail", **edited).state == "input_required" and sent(world) == [
        edited
    ]
    story = world.json("show", held)
    (edit,) = (event["detail"] for event in story["events"] if event["event"] == "edit")
    assert story["events"][0]["detail"]["arguments"] == story["original_arguments"] == MAIL
    assert edit["arguments"] == story["arguments"] == edited and '+  "body": "Dear team",' in edit["diff"]


def test_a_waiting_request_runs_the_edit(world, save):
    world.approvals(wait="30s")
    wire = world.connect()
    call, moved = wire.start_call("save", **save), save | {"path": str(world.notes / "b.txt")}
    world.approve(world.held(), "--edit", json.dumps(moved))
    assert wire.result(call).state == "succeeded" and sent(world) == [moved]


def test_an_edit_is_judged_like_any_call_and_a_refused_one_leaves_the_hold_open(world, save):
    world.policy(rules=[{"tools": ["p/save"], "when": {"body": {"equals": "big"}}, "verdict": "confirm"}])
    held = world.connect().call("save", **save).id
    for edit, says in (
        ({"path": "/etc/passwd"}, "outside the folders"),
        ({"body": 5}, "schema"),
        ({"body": "ghp_" + "a" * 36}, "secret"),
    ):
        assert says in world.approve(held, "--edit", json.dumps(save | edit), status=1)
    world.approve(held, "--edit", "[]", status=2)
    status, screen = world.at_terminal("approve", held, "--edit", json.dumps(save | {"body": "big"}), typing="y\nno\n")
    assert status == 1 and "+big" in screen and "needs confirming" in screen
    assert [(call["arguments"], call["state"]) for call in world.json("log")] == [(save, "input_required")]


def test_a_message_body_is_edited_in_the_persons_editor(world, save):
    world.env["EDITOR"] = "sed -i s/all/team/"
    wire = world.connect()
    status, screen = world.at_terminal("approve", wire.call("mail", **MAIL).id, typing="e\nbody\ny\n")
    assert status == 0 and "body: Dear team" in screen
    assert wire.call("mail", **MAIL).state == "succeeded" and sent(world) == [MAIL | {"body": "Dear team"}]


def test_a_question_reaches_the_model_and_its_answer_the_person(world, save):
    world.approvals(wait="30s")
    wire = world.connect()
    call = wire.start_call("mail", **MAIL)
    world.cli("ask", held := world.held(), "Why {all}?")
    asked = wire.result(call)
    assert asked.state == "input_required" and "Why {all}?" in asked.text
    call = wire.start_call("holdgate_continue", id=held, answer="They asked\x1b[2J")
    eventually(lambda: "The assistant says: They asked<U+001B>" in world.cli("show", held))
    assert world.received() == []
    world.approve(held)
    assert wire.result(call).state == "succeeded"


def test_only_the_channels_that_the_operator_chose_can_approve(world, save):
    world.approvals(channels=["console"])
    held = world.connect().call("save", **save).id
    assert "only through: console" in world.approve(held, status=1)
    world.cli("reject", held)


def test_a_call_approved_late_answers_running_and_its_result_is_kept(world):
    world.puppet([ALLOW_ALL | {"verdict": "ask"}]).approvals(wait="4s")
    wire, go = world.connect(), world.stage / "go"
    call = wire.start_call("run", code=f"while not os.path.exists({str(go)!r}): time.sleep(0.02)")
    eventually(lambda: world.sql("SELECT * FROM waiters"))
    world.approve(held := world.sql("SELECT call_id FROM holds")[0][0])
    running = wire.result(call)
    assert running.state == "attempted" and "still running" in running.text
    go.touch()
    assert wire.call("holdgate_continue", id=held).payload == "done"
    assert world.connect().call("holdgate_continue", id=held).payload == "done" and len(world.received()) == 1


def test_progress_is_sent_while_waiting_and_keeps_rising_afterwards(world):
    world.puppet([ALLOW_ALL | {"verdict": "ask"}]).approvals(wait="30s")
    wire, code = (
        world.connect(),
        "send(method='notifications/progress', params={**params['_meta'], 'progress': 0, 'total': 1})",
    )
    call = wire.start("tools/call", {"name": "run", "arguments": {"code": code}, "_meta": {"progressToken": 9}})
    world.approve(world.held())
    wire.result(call)
    counts = [frame["params"]["progress"] for frame in wire.inbox]
    assert len(counts) > 1 and counts == sorted(set(counts)) and wire.inbox[-1]["params"]["total"] == counts[-1] + 1


# Grants


def test_a_grant_covers_its_tool_and_folder_until_its_uses_run_out(world, save):
    wire, inner = world.connect(), world.notes / "inner"
    inner.mkdir()
    world.approve(wire.call("save", path=str(inner / "a"), body="").id, "--for", "1h", "--uses", "2")
    (grant,) = world.json("grants")
    assert (grant["tool"], grant["scope"], grant["uses_left"]) == ("save", f"in {inner}", 2)
    (inner / "out").symlink_to(world.notes / "x")
    for path in (world.notes / "b", f"{inner}-other/b", inner / "out", f"{inner}/../b"):
        assert wire.call("save", path=str(path)).state == "input_required", path
    assert (
        wire.call("mail", **MAIL).state
        == world.connect(name="other").call("save", path=str(inner / "b")).state
        == "input_required"
    )
    states = [world.connect().call("save", path=str(inner / name)).state for name in ("b", "deep/c", "d")]
    assert states == ["succeeded", "succeeded", "input_required"] and world.json("grants") == []


def test_a_grant_covers_only_its_recipients(world, save):
    wire = world.connect()
    world.approve(wire.call("mail", **MAIL).id, "--for", "1h")
    assert wire.call("mail", **MAIL | {"body": "Again"}).state == "succeeded"
    assert (
        wire.call("mail", to="b@corp.example").state
        == wire.call("mail", **MAIL, cc="b@corp.example").state
        == "input_required"
    )


def test_a_grant_covers_no_confirm_no_other_rule_and_no_ask_from_another_check(world, save):
    rules = [
        {"tools": ["p/save"], "when": {"body": {"equals": verdict}}, "verdict": verdict}
        for verdict in ("ask", "confirm")
    ]
    world.policy(rules=rules)
    wire = world.connect()
    world.approve(wire.call("save", **save).id, "--for", "1h")
    held = [wire.call("save", **save | more) for more in ({"body": "ask"}, {"body": "confirm"}, {"mode": "x"})]
    assert [result.state for result in held] == ["input_required"] * 3
    for result in held[1:]:
        assert "No grant can cover" in world.approve(result.id, "--for", "1h", status=1)
    assert "up to 24h" in world.approve(held[0].id, "--for", "2d", status=1) and len(world.json("pending")) == 3


@pytest.mark.guarantee(7)
@pytest.mark.parametrize("ending", ["revoked", "expired"])
def test_a_grant_that_has_ended_covers_nothing_in_any_process(world, save, ending):
    wire = world.connect()
    world.approve(wire.call("save", **save).id, "--for", "1s" if ending == "expired" else "1h")
    if ending == "revoked":
        world.cli("grants", "revoke", world.json("grants")[0]["id"])
    eventually(lambda: world.json("grants") == [])
    assert wire.call("save", **save | {"body": "more"}).state == "input_required"


# Pause and stop


@pytest.mark.guarantee(7)
def test_a_pause_sends_nothing_keeps_holds_and_spares_other_servers(world, save):
    world.server("q", **world.settings["servers"]["p"])
    wire, other, look = world.connect(), world.connect("q"), {"path": str(world.files)}
    world.approve(approved := wire.call("save", **save).id)
    waiting = wire.call("mail", **MAIL).id
    report = world.json("pause", "p")
    assert report["took_effect_at"] and {call["id"] for call in report["kept"]} == {approved, waiting}
    assert "paused" in wire.call("look", **look).reason and "paused" in wire.call("save", **save).text
    assert world.received() == [] and other.call("look", **look).state == "succeeded"
    world.cli("resume", "p")
    assert wire.call("save", **save).id == approved and world.state_of(approved) == "succeeded"
    assert world.state_of(waiting) == "input_required"


def test_resuming_needs_a_terminal_and_pausing_never_does(world, save):
    world.approvals(scripted=False)
    world.cli("pause", "pp", status=2)
    world.cli("pause")
    (lax := world.folder / "lax.yaml").write_text("servers: {p: {command: [x]}}\napprovals: {scripted: true}\n")
    world.cli("pause", "--config", lax)
    assert "terminal" in world.cli("resume", "--config", lax, status=1)
    assert world.at_terminal("resume", "p")[0] == 1 and world.at_terminal("resume")[0] == 0
    assert world.connect().call("look", path=str(world.files)).state == "succeeded"


@pytest.mark.guarantee(19)
@pytest.mark.both_transports
def test_a_stop_cancels_holds_asks_the_server_to_cancel_and_says_what_was_already_sent(world, save, era):
    world.policy(rules=[{"tools": ["p/run"], "verdict": "allow"}])
    wire = world.connect(era=era)
    held = wire.call("save", **save).id
    slow = wire.start_call("run", code="time.sleep(60)")
    eventually(world.received)
    report = world.json("stop")
    stopped = wire.result(slow)
    assert [call["id"] for call in report["already_sent"]] == [stopped.id] and [
        call["id"] for call in report["cancelled"]
    ] == [held]
    assert stopped.state == "unresolved" and "stopped by" in stopped.text
    assert (
        eventually(lambda: world.received("notifications/cancelled"))[0]["params"]["requestId"]
        == world.received()[0]["id"]
    )
    assert wire.run("pass").state == "denied"
    world.cli("resume")
    assert wire.call("holdgate_continue", id=held).state == "cancelled" and len(world.received()) == 1


@pytest.mark.guarantee(19)
def test_a_stop_reaches_a_servers_task_and_its_input_rounds(world):
    asks = {"resultType": "input_required", "requestState": "s"}
    wire = world.puppet(replies={"echo": {"resultType": "task", "taskId": "t"}, "look": asks}).connect(era="stateless")
    wire.call("echo")
    state = wire.call("look")["requestState"]
    world.cli("stop")
    world.cli("resume")
    assert eventually(lambda: world.received("tasks/cancel"))[0]["params"]["taskId"] == "t"
    later = Result(wire.request("tools/call", {"name": "look", "requestState": state})["result"])
    assert "The user stopped this call" in later.text and len(world.received()) == 2


def test_a_grant_without_a_profile_is_not_escaped_by_disguising_or_dropping_an_argument(world):
    world.puppet([]).policy(default="ask")
    wire = world.connect()
    world.approve(wire.call("echo", to="a@corp.example", text="1").id, "--for", "1h")
    assert wire.call("echo", to="a@corp.example", text="2").state == "succeeded"
    for arguments in ({"to": "b@x.example\n"}, {}, {"to": "a@corp.example", "bcc": "b"}):
        assert wire.call("echo", **arguments).state == "input_required"


def test_a_grant_does_not_run_what_the_person_rejected(world, save):
    wire = world.connect()
    world.cli("reject", wire.call("save", **save).id)
    world.approve(wire.call("save", **save | {"body": "other"}).id, "--for", "1h")
    assert [wire.call("save", **save).state for _ in range(2)] == ["rejected", "input_required"]


def test_a_script_cannot_lift_a_persons_stop_by_pausing_first(world, save):
    world.approvals(scripted=False)
    (lax := world.folder / "lax.yaml").write_text("servers: {p: {command: [x]}}\napprovals: {scripted: true}\n")
    world.cli("pause", "--config", lax), world.cli("stop")
    assert "terminal" in world.cli("resume", "--config", lax, status=1)
