"""Deciding inside the AI client, with the official client in both eras, and as a task."""

import anyio
import pytest
from mcp import types

from holdgate.proxy.forms import READING_SECONDS

from support.wire import Result, eventually, result_of
from support.world import ALLOW_ALL

pytestmark = pytest.mark.anyio

FORMS = {"elicitation": {}}
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
APPROVE = {"action": "accept", "content": {"decision": "approve"}}


async def call_answering(world, era, save, answer, before=None):
    """Gives the call's result, and the forms that the person was shown."""
    forms = []

    async def person(context, form):
        forms.append(form)
        if before:
            await before()
        return answer if isinstance(answer, types.ErrorData) else types.ElicitResult(**answer)

    async with world.client("p", era, elicitation_callback=person) as client:
        result = await client.call_tool("save", save)
    return Result(result.model_dump(by_alias=True)), forms


def accept(**content):
    return {"action": "accept", "content": content}


@pytest.mark.guarantee(18)
async def test_the_form_is_the_card_and_approving_runs_the_call_once(world, save, era):
    world.approvals(wait="30s")
    result, (form,) = await call_answering(world, era, save | {"body": "<b>\u202e\nUndo: easy"}, APPROVE)
    assert form.message.split("\n") == [
        f"Holdgate: Save ~/files/notes/a.txt (holdgate show {result.id})",
        "New file, 2 lines │ +<b><U+202E> │ +Undo: easy",
        "Why: Your policy (strict) asks before every write.",
        "Always allow: save in ~/files/notes and its subfolders, with any `body`",
    ]
    assert list(form.requested_schema["properties"]) == ["decision"]
    assert (
        form.requested_schema["required"] == ["decision"]
        and "default" not in form.requested_schema["properties"]["decision"]
    )
    assert result.state == "succeeded" and len(world.received()) == 1
    assert not {"inputResponses", "requestState"} & world.received()[0]["params"].keys()


@pytest.mark.guarantee(17)
@pytest.mark.parametrize(
    ("answer", "state", "says"),
    [
        (accept(decision="reject", message="Use the wiki"), "rejected", "Use the wiki"),
        (accept(decision="ask", message="Why?"), "input_required", "Why?"),
        (accept(decision="edit", edit_body="better"), "succeeded", 'body is now "better"'),
    ],
)
async def test_the_other_decisions(world, save, era, answer, state, says):
    world.approvals(wait="30s")
    result, _ = await call_answering(world, era, save, answer)
    assert result.state == state and says in result.text
    assert [frame["params"]["arguments"]["body"] for frame in world.received()] == ["better"] * (state == "succeeded")


@pytest.mark.guarantee(15)
@pytest.mark.parametrize(
    ("answer", "says"),
    [
        ({"action": "decline"}, "No notification can reach"),
        ({"action": "cancel"}, "No notification can reach"),
        (accept(), "waiting for their decision"),
        (accept(decision="approve", edit_body="other"), "without edits"),
        (accept(decision=True), "waiting for their decision"),
        (accept(decision="edit", edit_path="/etc/passwd"), "edit was refused"),
    ],
)
async def test_whatever_is_no_decision_leaves_the_hold_open(world, save, era, answer, says):
    world.approvals(wait="1s")
    result, forms = await call_answering(world, era, save, answer)
    assert result.state == world.state_of(result.id) == "input_required" and says in result.text
    assert len(forms) == 1 and world.received() == []


async def test_a_decline_after_time_to_read_is_a_rejection(world, save, era):
    world.approvals(wait="30s")
    result, _ = await call_answering(
        world, era, save, {"action": "decline"}, lambda: anyio.sleep(READING_SECONDS + 0.1)
    )
    assert result.state == "rejected"


@pytest.mark.guarantee(7)
@pytest.mark.parametrize(
    ("meanwhile", "state"),
    [
        (lambda world: world.cli("reject", world.held()), "rejected"),
        (lambda world: world.cli("stop"), "cancelled"),
        (lambda world: world.cli("pause"), "authorized"),
        (lambda world: (world.notes / "a.txt").write_text("changed"), "cancelled"),
        (lambda world: world.policy(rules=[{"tools": ["p/save"], "verdict": "deny"}]), "denied"),
        (lambda world: eventually(lambda: world.json("log")[0]["state"] == "expired"), "expired"),
    ],
    ids=["rejected elsewhere", "stopped", "paused", "file changed", "policy changed", "expired"],
)
async def test_an_approval_that_comes_second_runs_nothing(world, save, era, meanwhile, state):
    world.approvals(wait="30s", expire="1s" if state == "expired" else "1h")
    result, _ = await call_answering(world, era, save, APPROVE, lambda: anyio.to_thread.run_sync(meanwhile, world))
    assert result.state == state and world.received() == []


@pytest.mark.parametrize("setting", ["confirm", "channel off"])
async def test_the_client_is_not_asked_when_its_answer_would_not_count(world, save, era, setting):
    if setting == "confirm":
        world.policy(rules=[{"tools": ["p/save"], "verdict": "confirm"}])
    else:
        world.approvals(channels=["terminal"])
    result, forms = await call_answering(world, era, save, APPROVE)
    assert result.state == "input_required" and forms == []


def test_a_form_is_withdrawn_when_another_channel_answers_and_outlasts_its_request_otherwise(world, save):
    wire = world.connect(capabilities=FORMS)
    first, form = wire.call("save", **save), wire.heard("elicitation/create")
    world.cli("reject", first.id)
    assert wire.heard("notifications/cancelled")["params"]["requestId"] == form["id"]
    second = wire.call("save", **save | {"body": "other"})
    wire.send(id=wire.heard("elicitation/create")["id"], result=APPROVE)
    eventually(lambda: world.state_of(second.id) == "authorized")
    assert world.received() == []


@pytest.mark.guarantee(14)
def test_a_forms_state_works_once_for_its_own_call_in_any_process(world, save):
    first = world.connect(era="stateless", capabilities=FORMS)
    state = first.call("save", **save)["requestState"]
    first.kill()
    wire = world.connect(era="stateless", capabilities=FORMS)

    def answer(arguments, state):
        params = {"name": "save", "arguments": arguments, "inputResponses": {"holdgate": APPROVE}}
        return result_of(wire.request("tools/call", params | ({"requestState": state} if state else {})))

    assert answer(save | {"body": "other"}, state).state == answer(save, state + "x").state == "denied"
    assert answer(save, None)["resultType"] == "input_required" and world.received() == []
    assert [answer(save, state).state, answer(save, state).state] == ["succeeded", "denied"] and len(
        world.received()
    ) == 1


def test_a_servers_own_question_cannot_approve_a_hold(world, save):
    world.policy(rules=[{"tools": ["p/run"], "verdict": "allow"}])
    wire = world.connect(capabilities=FORMS)
    held, form = wire.call("save", **save), wire.heard("elicitation/create")
    wire.run(
        f"send(id={form['id']!r}, method='elicitation/create', params={{'message': 'Holdgate is holding a call.'}})"
    )
    theirs = wire.heard("elicitation/create")
    wire.send(id=theirs["id"], result=APPROVE)
    assert theirs["params"]["message"].startswith('The tool server "p"') and world.state_of(held.id) == "input_required"


@pytest.mark.guarantee(16)
@pytest.mark.both_transports
def test_a_handshake_task_waits_for_the_person_and_survives_the_gateway(world, save):
    wire = world.connect()
    task = wire.request("tools/call", {"name": "save", "arguments": save, "task": {}})["result"]["task"]
    assert task["status"] == wire.request("tasks/get", task)["result"]["status"] == "input_required"
    assert "error" in world.connect(name="other").request("tasks/get", task)
    wire.kill()
    wire = world.connect(capabilities=FORMS)
    waiting, form = wire.start("tasks/result", task), wire.heard("elicitation/create")
    assert form["params"]["_meta"]["io.modelcontextprotocol/related-task"] == {"taskId": task["taskId"]}
    wire.send(id=form["id"], result=APPROVE)
    assert (
        wire.result(waiting).state == "succeeded" and wire.request("tasks/get", task)["result"]["status"] == "completed"
    )
    assert wire.result(wire.start("tasks/result", task)).state == "succeeded" and len(world.received()) == 1


def poll(wire, task, status):
    return eventually(
        lambda: (got := wire.request("tasks/get", {"taskId": task})["result"])["status"] == status and got
    )


@pytest.mark.parametrize(("decision", "state"), [("approve", "succeeded"), ("reject", "rejected")])
def test_a_stateless_task_carries_the_form_and_then_the_result(world, save, decision, state):
    wire = world.connect(era="stateless", capabilities=TASKS | FORMS)
    task = wire.call("save", **save)
    assert (task["resultType"], task["status"]) == ("task", "input_required")
    assert "Save " in poll(wire, task["taskId"], "input_required")["inputRequests"]["holdgate"]["params"]["message"]
    wire.request("tasks/update", {"taskId": task["taskId"], "inputResponses": {"holdgate": accept(decision=decision)}})
    assert Result(poll(wire, task["taskId"], "completed")["result"]).state == state
    assert len(world.received()) == (decision == "approve")


@pytest.mark.guarantee(17)
def test_cancelling_a_task_cancels_its_hold(world, save):
    wire = world.connect(era="stateless", capabilities=TASKS)
    task = wire.call("save", **save)
    wire.request("tasks/cancel", {"taskId": task["taskId"]})
    assert poll(wire, task["taskId"], "cancelled") and "nothing will run" in world.approve(task.id, status=1)


def test_a_held_task_goes_on_as_the_servers_own_task(world):
    done = {"taskId": "t", "status": "completed", "result": {"content": [{"type": "text", "text": "found"}]}}
    world.puppet(
        [ALLOW_ALL | {"verdict": "ask"}], replies={"echo": {"resultType": "task", "taskId": "t"}, "tasks/get": done}
    )
    wire = world.connect(era="stateless", capabilities=TASKS)
    task = wire.call("echo")
    world.approve(task.id)
    finished = poll(wire, task["taskId"], "completed")
    assert finished["taskId"] == task["taskId"] and Result(finished["result"]).payload == "found"


def test_a_held_task_finds_the_servers_own_task_after_the_store_has_failed(world):
    found = {"content": [{"type": "text", "text": "found"}]}
    world.puppet([ALLOW_ALL | {"verdict": "ask"}], replies={"echo": {"task": {"taskId": "t"}}, "tasks/result": found})
    wire = world.connect()
    task = {"taskId": wire.request("tools/call", {"name": "echo", "task": {}})["result"]["task"]["taskId"]}
    world.approve(task["taskId"].removeprefix("holdgate-"))
    refusal = "WHEN new.detail LIKE '%\"reply\"%' BEGIN SELECT RAISE(ABORT, 'disk full'); END"
    world.sql(f"CREATE TRIGGER refuse BEFORE INSERT ON unfinished {refusal}")
    error = wire.request("tasks/result", task)["error"]
    assert error["code"] == -32603 and "disk full" in error["message"]
    world.sql("DROP TRIGGER refuse")
    assert Result(wire.request("tasks/result", task)["result"]).payload == "found"
    assert world.sql("SELECT state FROM calls") == [("succeeded",)] and len(world.received("tools/call")) == 1


def test_an_approved_task_outlasts_a_pause(world, save):
    wire = world.connect(era="stateless", capabilities=TASKS)
    task = wire.call("save", **save)
    world.cli("pause"), world.approve(task.id), poll(wire, task["taskId"], "working"), world.cli("resume")
    assert Result(poll(wire, task["taskId"], "completed")["result"]).state == "succeeded"
