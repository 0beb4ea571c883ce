"""`confirmed` needs a read-back, and undo never loses a person's work."""

import pytest

from support.wire import eventually
from support.world import ALLOW_ALL, tool

WRITE = "open(params['arguments']['path'], 'w').write(params['arguments']['body']); "


@pytest.fixture
def writer(world):
    arguments = {"code": "plain", "path": "path", "body": "content"}
    world.puppet().profile(
        {"tools": {"run": {"effect": "write", "arguments": arguments, "changes": {"file": "path", "content": "body"}}}}
    )
    wire = world.connect()
    return lambda code, name="a": wire.call("run", code=code, path=str(world.notes / name), body="text")


@pytest.mark.guarantee(23)
@pytest.mark.both_transports
@pytest.mark.parametrize(
    ("code", "state", "finding"),
    [
        (WRITE, "confirmed", "effect_matches"),
        ("pass", "unresolved", "no_effect_observed"),
        (WRITE.replace("['body']", "['body'] + '!'"), "unresolved", "effect_differs"),
        (WRITE + "os._exit(1)", "recovered", "effect_matches"),
        ("os._exit(1)", "recovered", "no_effect_observed"),
    ],
)
def test_a_file_is_read_back_from_outside_the_sandbox(world, writer, code, state, finding):
    result = writer(code)
    assert (result.state, world.json("show", result.id)["finding"]) == (state, finding)
    assert writer(WRITE + "1").state == ("input_required" if state == "unresolved" else "confirmed")
    assert writer(WRITE, "b").state == "confirmed"


@pytest.mark.guarantee(22)
def test_no_effect_permits_one_retry_and_only_once_the_server_has_ended(world, writer):
    assert [writer("os._exit(1)").state for _ in range(3)] == ["recovered", "recovered", "input_required"]
    world.server(timeout="1s")
    hung = writer("result = None", "b")
    assert hung.state == world.state_of(hung.id) == "unresolved" and writer("result = None", "b").state == "denied"
    world.wires[0].close()
    assert world.json("show", hung.id)["finding"] == "no_effect_observed"


@pytest.fixture
def board(world):
    """`run` posts to a board and `look` reads it. `echo` is its compensating call."""
    read_back = {"tool": "run_read", "arguments": {}, "contains": "{body}"}
    undo = {"tool": "echo", "arguments": {"id": "{result.id}"}}
    post = {"effect": "write", "arguments": {"code": "plain", "body": "content"}, "read_back": read_back, "undo": undo}
    world.puppet(tools=[tool("run"), tool("run_read"), tool("echo")], replies={"run_read": {"content": []}})
    world.profile(
        {
            "tools": {
                "run": post,
                "run_read": {"effect": "read"},
                "echo": {"effect": "destroy", "arguments": {"id": "object"}},
            }
        }
    )
    return world


POST = (
    "now = spec(); now['replies']['run_read'] = text(params['arguments']['body']);"
    "(FOLDER / 'spec.json').write_text(json.dumps(now)); result |= {'structuredContent': {'id': 7}}"
)


@pytest.mark.guarantee(23)
def test_a_read_tool_confirms_or_contradicts_and_its_reads_are_on_record(board):
    wire = board.connect()
    assert wire.call("run", code=POST, body="one").state == "confirmed"
    lied = wire.call("run", code="pass", body="two")
    assert lied.state == "unresolved" and lied["isError"] and "nothing changed" in lied.text
    assert [call["client"] for call in board.json("log") if call["tool"] == "run_read"] == ["holdgate read-back"] * 4


def test_a_read_tool_settles_a_lost_reply(board):
    assert board.connect().call("run", code=POST + "; os._exit(1)", body="one").state == "recovered"


def test_the_gateways_own_reads_obey_policy_and_a_read_back_can_be_required(board):
    board.policy(rules=[ALLOW_ALL, {"tools": ["p/run_read"], "verdict": "ask"}])
    wire = board.connect()
    assert wire.call("run", code=POST, body="one").state == "succeeded" and board.json("pending") == []
    board.policy(require_read_back=["p/run", "p/echo"])
    assert "requires a read-back" in wire.call("run", code=POST, body="two").text
    assert "requires a read-back" in wire.call("echo").reason and len(board.received()) == 1


@pytest.mark.guarantee(26)
@pytest.mark.both_transports
def test_a_compensating_call_undoes_once_and_not_after_a_later_change(board):
    wire = board.connect()
    first, second = (wire.call("run", code=POST, body=body) for body in ("one", "two"))
    assert "has been changed again since" in board.cli("undo", first.id, "--yes", status=1)
    board.cli("undo", second.id, "--yes")
    assert board.received()[-1]["params"] == {"name": "echo", "arguments": {"id": 7}}
    assert "cannot be undone" in board.cli("undo", second.id, "--yes", status=1)


@pytest.mark.guarantee(26)
def test_undo_never_claims_a_sent_message(world, save):
    wire = world.connect()
    world.approve(held := wire.call("mail", to="a@corp.example").id)
    wire.call("holdgate_continue", id=held)
    assert "cannot be undone" in world.cli("undo", held, "--yes", status=1)


def test_a_kept_result_is_not_given_once_its_file_has_changed_again(world, writer):
    world.server(timeout="1s")
    slow = "time.sleep(1.5 * (len(open(FOLDER / 'received.jsonl').read().split('tools/call')) < 3)); " + WRITE
    late = writer(slow)
    eventually(lambda: world.state_of(late.id) == "confirmed")
    (world.notes / "a").write_text("other")
    assert writer(slow).id != late.id and (world.notes / "a").read_text() == "text"
