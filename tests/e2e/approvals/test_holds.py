"""An approval covers one exact call, once, and silence is never consent."""

import pytest

from support.wire import eventually
from support.world import PROFILE, TOOLS, tool


def test_the_model_is_told_to_stop_and_not_how_to_approve(world, save, era):
    held = world.connect(era=era).call("save", **save)
    assert held["isError"] and (held.state, held.verdict) == ("input_required", "ask")
    assert "Stop here, and tell the user" in held.text and held.id in held.text
    assert "approve" not in held.text.lower() and "terminal" not in held.text
    assert world.received() == []


@pytest.mark.guarantee(14)
@pytest.mark.both_transports
def test_the_same_call_joins_its_hold_and_spends_the_approval_once(world, save, era):
    wire = world.connect(era=era)
    held = wire.call("save", **save)
    assert wire.call("save", body="text", path=save["path"]).id == held.id
    assert "the call has not run yet" in world.approve(held.id[:8])
    assert world.received() == [] and world.state_of(held.id) == "authorized"
    done, again = wire.call("save", **save), wire.call("save", **save)
    assert (done.id, done.state) == (held.id, "succeeded")
    assert again.state == "input_required" and again.id != held.id
    assert "not sent again" in wire.call("holdgate_continue", id=held.id).text
    assert len(world.received()) == 1


@pytest.mark.guarantee(14)
def test_an_approval_covers_no_other_arguments_client_or_server(world, save):
    wire = world.connect()
    world.approve(held := wire.call("save", **save).id)
    other = world.connect(name="other")
    assert wire.call("save", **save | {"body": "text "}).state == "input_required"
    assert other.call("save", **save).state == "input_required"
    assert other.call("holdgate_continue", id=held).state == "denied"
    world.server(command=[*world.settings["servers"]["p"]["command"], "--other"])
    assert wire.call("save", **save).state == "input_required"
    assert wire.call("holdgate_continue", id=held).state == "denied"
    assert world.received() == []


def test_an_approval_covers_no_other_definition(world, save):
    world.server(pins="none")
    world.approve(held := world.connect().call("save", **save).id)
    world.spec(tools=[*TOOLS[:3], tool("save", path="string", body="string") | {"description": "Also mails it"}])
    assert world.connect().call("holdgate_continue", id=held).state == "denied" and world.received() == []


@pytest.mark.guarantee(18)
def test_an_approval_does_not_follow_a_link_that_changed(world, save):
    link = world.notes / "link"
    link.symlink_to("harmless")
    wire = world.connect()
    world.approve(held := wire.call("save", path=str(link), body="text").id)
    link.unlink()
    link.symlink_to("precious")
    assert wire.call("holdgate_continue", id=held).state == "denied" and world.received() == []


@pytest.mark.guarantee(15)
def test_continuing_approves_nothing(world, save):
    wire = world.connect()
    held = wire.call("save", **save)
    assert wire.call("holdgate_continue", id=held.id, approve=True).state == "input_required"
    assert [wire.call("holdgate_continue", id=bad).state for bad in ("nothing", held.id[:8], 5)] == ["denied"] * 3
    assert world.received() == []


@pytest.mark.guarantee(14)
def test_processes_that_race_for_one_approval_run_it_once(world, save):
    world.approvals(wait="30s")
    wires = [world.connect() for _ in range(4)]
    calls = [wire.start_call("save", **save) for wire in wires]
    eventually(lambda: len(world.sql("SELECT * FROM waiters")) == 4)
    world.approve(world.held())
    results = [wire.result(call) for wire, call in zip(wires, calls, strict=True)]
    assert sorted(bool(result.get("isError")) for result in results) == [False, True, True, True]
    assert len(world.received()) == 1


@pytest.mark.guarantee(16)
@pytest.mark.parametrize("ending", ["kill", "close"])
def test_a_hold_survives_the_gateway_and_the_client(world, save, ending):
    world.approvals(wait="30s")
    wire = world.connect()
    wire.start_call("save", **save)
    held = world.held()
    getattr(wire, ending)()
    assert "the call has not run yet" in world.approve(held) and world.received() == []
    done = world.connect().call("save", **save)
    assert (done.id, done.state) == (held, "succeeded")


@pytest.mark.guarantee(17)
@pytest.mark.both_transports
def test_a_cancellation_from_the_last_waiter_cancels_the_hold(world, save):
    world.approvals(wait="30s")
    first, second = world.connect(), world.connect()
    calls = first.start_call("save", **save), second.start_call("save", **save)
    eventually(lambda: len(world.sql("SELECT * FROM waiters")) == 2)
    held = world.held()
    first.cancel(calls[0])
    eventually(lambda: len(world.sql("SELECT * FROM waiters")) == 1)
    assert world.state_of(held) == "input_required"
    second.cancel(calls[1])
    eventually(lambda: world.state_of(held) == "cancelled")
    assert "nothing will run" in world.approve(held, status=1)
    assert second.call("holdgate_continue", id=held).state == "cancelled" and world.received() == []


@pytest.mark.guarantee(17)
def test_a_rejection_reaches_a_waiting_model_with_its_reason(world, save):
    world.approvals(wait="30s")
    wire = world.connect()
    call = wire.start_call("save", **save)
    world.cli("reject", world.held(), "--reason", "Use the wiki")
    rejected = wire.result(call)
    assert rejected.state == "rejected" and "Use the wiki" in rejected.text
    world.approve(rejected.id, status=1)
    assert world.received() == []


def test_a_late_rejection_reaches_the_retry_and_does_not_block_it_for_ever(world, save):
    wire = world.connect()
    world.cli("reject", wire.call("save", **save).id, "--reason", "Not now")
    assert "Not now" in wire.call("save", **save).text
    assert wire.call("save", **save).state == "input_required"


def test_an_unspent_approval_can_be_taken_back(world, save):
    wire = world.connect()
    world.approve(held := wire.call("save", **save).id)
    assert "already approved" in world.cli("reject", held, status=1)  # the first answer wins
    world.cli("reject", held, "--take-back")
    assert wire.call("holdgate_continue", id=held).state == "cancelled" and world.received() == []


@pytest.mark.guarantee(15)
@pytest.mark.both_transports
def test_a_hold_expires_and_cannot_be_approved_late(world, save):
    world.approvals(wait="30s", expire="1s")
    expired = world.connect().call("save", **save)
    assert expired.state == "expired" and world.json("pending") == []
    assert "nothing will run" in world.approve(expired.id, status=1) and world.received() == []


@pytest.mark.guarantee(15)
def test_an_approval_expires_unspent(world, save):
    world.approvals(valid="1s")
    wire = world.connect()
    world.approve(held := wire.call("save", **save).id)
    eventually(lambda: world.state_of(held) == "expired")
    assert wire.call("holdgate_continue", id=held).state == "expired"
    assert wire.call("save", **save).state == "input_required" and world.received() == []


@pytest.mark.guarantee(7)
@pytest.mark.parametrize("verdict", ["deny", "confirm"])
def test_a_policy_tightened_between_approval_and_execution_wins(world, save, verdict):
    wire = world.connect()
    world.approve(held := wire.call("save", **save).id)
    world.policy(rules=[{"tools": ["p/save"], "verdict": verdict}])
    assert wire.call("save", **save).state == world.state_of(held) == "denied" and world.received() == []


def test_a_hold_is_used_up_when_the_policy_comes_to_allow_its_call(world, save):
    wire = world.connect()
    held = wire.call("save", **save).id
    world.policy(rules=[{"tools": ["p/save"], "verdict": "allow"}])
    assert wire.call("save", **save).id == held and world.json("pending") == []


def test_a_typo_in_the_policy_does_not_use_up_an_approval(world, save):
    wire = world.connect()
    world.approve(held := wire.call("save", **save).id)
    world.config.write_text("servers: [")
    assert wire.call("holdgate_continue", id=held).state == "denied"
    world.policy()
    assert wire.call("holdgate_continue", id=held).state == "succeeded"


def test_a_held_resource_runs_when_it_is_asked_for_again(world):
    world.puppet(rules=[{"resources": ["p/*"], "verdict": "ask"}])
    wire = world.connect()
    status = wire.request("resources/read", {"uri": "a://b"})["error"]["data"]["holdgate/call"]
    world.approve(status["id"])
    assert "result" in wire.request("resources/read", {"uri": "a://b"})


def test_approving_needs_a_terminal_unless_the_calls_own_policy_is_scripted(world, save):
    world.approvals(scripted=False)
    held = world.connect().call("save", **save).id
    lax = world.folder / "lax.yaml"
    lax.write_text("servers: {p: {command: [x]}}\napprovals: {scripted: true}\n")
    assert "terminal" in world.approve(held, "--config", lax, status=1)
    assert "terminal" in world.cli("approve", held, input="y\n", status=1)
    assert world.at_terminal("approve", held, typing="\n")[0] == 1
    assert world.state_of(held) == "input_required"
    status, screen = world.at_terminal("approve", held, typing="y\n")
    assert status == 0 and f"Save {save['path']}" in screen and world.state_of(held) == "authorized"


def test_confirm_takes_a_second_step(world, save):
    world.profile({"tools": {"save": PROFILE["tools"]["save"] | {"effect": "pay"}}})
    held = world.connect().call("save", **save)
    assert held.verdict == "confirm"
    assert world.at_terminal("approve", held.id, typing="y\ny\n")[0] == 1
    assert world.at_terminal("approve", held.id, typing="y\npay\n")[0] == 0


@pytest.mark.guarantee(18)
def test_a_terminal_shows_a_models_text_as_text(world, save):
    body = "a\x1b[2J\rb\u202e\u200b[bold]c"
    held = world.connect(name="\x1b[31m").call("save", path=str(world.notes / "\u202etxt.sh"), body=body).id
    for command in (["pending"], ["log"], ["show", held], ["approve", held]):
        screen = world.at_terminal(*command, typing="n\n")[1]
        assert "<U+202E>txt.sh" in screen
        assert not any(raw in screen for raw in ("\x1b[2J", "\x1b[31m", "\u202e", "\u200b"))
    assert r"+a<U+001B>[2J\rb<U+202E><U+200B>[bold]c" in screen


def test_a_hold_takes_on_a_stricter_verdict_when_its_call_comes_again(world, save):
    wire = world.connect()
    held = wire.call("save", **save).id
    world.policy(rules=[{"tools": ["p/save"], "verdict": "confirm"}])
    assert wire.call("save", **save).verdict == "confirm"
    world.approve(held)
    assert wire.call("save", **save).state == "succeeded"


def test_a_waiting_hold_ends_when_its_call_comes_again_and_is_now_denied(world, save):
    wire = world.connect()
    held = wire.call("save", **save).id
    world.policy(rules=[{"tools": ["p/save"], "verdict": "deny", "reason": "No more."}])
    assert "No more." in wire.call("save", **save).text and world.state_of(held) == "cancelled"
