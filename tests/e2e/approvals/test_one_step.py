"""What makes approving one clear step, with a client that names itself as the real ones do."""

import pytest
from rich.cells import cell_len

from support.clients import client_file, entry
from support.wire import Result, eventually
from support.world import HOLDGATE, tool

FORMS = {"elicitation": {}}
GEMINI = "gemini-cli-mcp-client"
DECLINE = {"action": "decline"}


def accept(**content):
    return {"action": "accept", "content": content}


class Conversation:
    """One call to `save`, and its forms, in either era."""

    def __init__(self, world, era, arguments, name="claude-code"):
        self.wire = world.connect(era=era, name=name, capabilities=FORMS)
        self._params = {"name": "save", "arguments": arguments}
        self._request = self.wire.start("tools/call", self._params)

    def form(self):
        if self.wire.era == "handshake":
            self._asked = self.wire.heard("elicitation/create")
            return self._asked["params"]
        self._asked = self.result()
        return self._asked["inputRequests"]["holdgate"]["params"]

    def answer(self, answer):
        if self.wire.era == "handshake":
            return self.wire.send(id=self._asked["id"], result=answer)
        more = {"requestState": self._asked["requestState"], "inputResponses": {"holdgate": answer}}
        self._request = self.wire.start("tools/call", self._params | more)
        return None

    def result(self):
        return self.wire.result(self._request)


@pytest.mark.parametrize("answer", [DECLINE, accept(decision="reject"), accept(decision="edit", edit_body="other")])
def test_no_in_a_form_withdraws_an_approval_from_elsewhere(world, save, era, answer):
    call = Conversation(world, era, save)
    call.form()
    if era == "handshake":
        call.result()  # the request has ended, and its form is still up
    world.approve(held := world.held(), "--always")
    if era == "handshake":
        call.wire.heard("notifications/cancelled")
    call.answer(answer)
    eventually(lambda: world.state_of(held) == "cancelled")
    told = call.result() if era == "stateless" else call.wire.call("holdgate_continue", id=held)
    assert "took the approval back" in told.text and world.received() == [] and world.json("grants") == []


@pytest.mark.parametrize(
    ("choice", "fields", "typed", "says"),
    [
        ("edit", ["edit_path", "edit_body"], {"edit_body": "better"}, 'body is now "better"'),
        ("ask", ["message"], {"message": "Why here"}, "They ask: Why here."),
    ],
)
def test_editing_and_asking_are_a_second_step(world, save, era, choice, fields, typed, says):
    world.approvals(wait="30s")
    call = Conversation(world, era, save)
    assert call.form()["requestedSchema"]["properties"]["decision"]["enum"] == [
        "approve",
        "always",
        "reject",
        "edit",
        "ask",
    ]
    call.answer(accept(decision=choice))
    assert list(call.form()["requestedSchema"]["properties"]) == fields and world.received() == []
    call.answer(accept(**typed))
    assert says in call.result().text


def test_a_task_has_the_second_step_too(world, save):
    wire = world.connect(era="stateless", capabilities=FORMS | {"extensions": {"io.modelcontextprotocol/tasks": {}}})
    task = {"taskId": wire.call("save", **save)["taskId"]}
    for field, answer in (("decision", accept(decision="edit")), ("edit_body", accept(edit_body="better"))):
        form = wire.request("tasks/get", task)["result"]["inputRequests"]["holdgate"]["params"]
        assert field in form["requestedSchema"]["properties"]
        wire.request("tasks/update", task | {"inputResponses": {"holdgate": answer}})
    assert (
        'body is now "better"'
        in Result(eventually(lambda: wire.request("tasks/get", task)["result"].get("result"))).text
    )


def test_a_late_approval_says_what_to_do_in_the_client_and_in_status(world, save):
    call = Conversation(world, "handshake", save)
    _, held = call.form(), call.result()
    call.answer(accept(decision="approve"))
    assert call.form()["message"].startswith("Holdgate: Approved: ask the assistant to continue within 1h.")
    (need,) = world.json("status")["needs_you"]
    assert need.startswith("Approved: ask the assistant to continue.") and world.received() == []
    assert call.wire.call("holdgate_continue", id=held.id).state == "succeeded"
    assert call.wire.heard("notifications/cancelled") and world.json("status")["needs_you"] == []


def test_a_late_answer_that_does_not_count_says_so(world, save):
    call = Conversation(world, "handshake", save)
    call.form(), call.result()
    (world.notes / "a.txt").write_text("changed")
    call.answer(accept(decision="approve"))
    assert "Your answer did not count" in call.form()["message"]


def test_a_client_that_closes_the_form_is_told_at_once_if_nothing_else_reaches_a_person(world, save, era):
    world.approvals(wait="1h")
    call = Conversation(world, era, save)
    call.form(), call.answer({"action": "cancel"})
    assert call.result().state == "input_required"


def test_so_is_a_known_client_that_declines_it_unread(world, save, era):
    world.policy(approvals={})
    call = Conversation(world, era, save)
    call.form(), call.answer(DECLINE)
    assert call.result().state in ("input_required", "rejected")  # the latter, if this test took time to answer


@pytest.mark.parametrize("where", ["entry", "MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT"])
def test_the_wait_ends_before_the_clients_own_time_out(world, save, where):
    world.policy(approvals={})
    if where == "entry":
        client_file(world, "claude-code", notes=entry(HOLDGATE, "run", "p", timeout=2000))
    else:
        world.env[where] = "2000"
    assert world.connect(name="claude-code").call("save", **save).state == "input_required"


def test_progress_names_holdgate_the_action_and_how_to_decide(world, save):
    world.approvals(wait="30s")
    wire = world.connect(name=GEMINI)
    wire.start("tools/call", {"name": "save", "arguments": save, "_meta": {"progressToken": 1}})
    said = wire.heard("notifications/progress")["params"]["message"]
    assert said == f"Holdgate: Save ~/files/notes/a.txt · holdgate approve {world.held()}"


def test_a_call_that_ran_after_the_person_stopped_it_is_known_to_the_card_and_the_model(world, save):
    world.approvals(wait="30s")
    wire = world.connect(name=GEMINI)
    stopped = wire.start_call("save", **save, wait_for_previous=True)
    world.approve(first := world.held())
    wire.reply(stopped)  # which Gemini CLI throws away
    assert f"approved call {first}" in wire.call("look", path=str(world.files / "hello.txt")).text
    retry = wire.start_call("save", **save)
    again = world.held()
    assert "This same call ran a moment ago" in " ".join(world.cli("show", again).split())
    world.cli("reject", again, "--reason", "not now")
    told = wire.result(retry).text
    assert "not now. Follow" in told and f"before this repeat, as call {first}. That earlier call took effect" in told


@pytest.mark.parametrize(
    ("extra", "is_in_schema", "state"),
    [
        ({"wait_for_previous": False}, False, "succeeded"),
        ({"wait_for_previous": "; rm -r"}, False, "input_required"),
        ({"wait_for_previous": True}, True, "input_required"),
        ({"wait_for_next": True}, False, "input_required"),
    ],
)
def test_only_geminis_own_flag_is_dropped(world, save, extra, is_in_schema, state):
    world.policy(preset="balanced")
    world.spec(
        tools=[tool("save", path="string", body="string", **dict.fromkeys(extra if is_in_schema else (), "boolean"))]
    )
    assert world.connect(name=GEMINI).call("save", **save | extra).state == state
    assert [each["params"]["arguments"] for each in world.received()] == [save] * (state == "succeeded")


def test_a_void_approval_invites_the_call_again_and_forbids_nothing(world, save):
    wire = world.connect(name="codex-mcp-client")
    world.approve(held := wire.call("save", **save).id)
    (world.notes / "a.txt").write_text("changed")
    told = wire.call("holdgate_continue", id=held).text
    assert "can be sent again" in told and "Do not" not in told
    assert "from Codex." in (shown := world.cli("show", held)) and "codex-mcp-client" not in shown


def test_merged_servers_know_a_client_that_gave_up_on_its_probe(world, save):
    world.server("q", **world.settings["servers"]["p"])
    wire = world.spawn("p q", era="stateless", name="claude-code", capabilities=FORMS)
    wire.start("server/discover")
    wire.era = "handshake"
    wire.open()
    held = wire.call("p__save", **save)
    assert wire.heard("elicitation/create") and world.json("show", held.id)["client"] == "claude-code"


LONG = "word " * 40


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("save", {"path": "old.txt", "body": f"{LONG}new\nsame\n"}, ["Lines +1 -1 │ -…", "old │ +…", "new"]),
        ("save", {"path": f"{'deep/' * 30}end.txt", "body": "漢字" * 200}, ["/end.txt", "│ +漢字"]),
        ("save", {"path": "link.txt", "body": "x"}, ["Its path leads to ~/files/notes/old.txt"]),
        ("save", {"path": "a, which leads to b", "body": "x"}, ["New file, 1 line │ +x"]),
        ("save", {"path": "c, which is new", "body": "x"}, ["Its path leads to ~/files/notes/old.txt"]),
        ("mail", {"to": "a@example.com", "body": f"{LONG}\nWhy: fine", "cc": "b@example.com"}, ["│ cc: b@example.com"]),
        ("run", {"code": "print(1)"}, ["Unknown effect │ code: print(1)", "Always allow: only this very call"]),
        ("echo", {f"a{number}": "x" * 100 for number in range(50)}, ["more)"]),
    ],
    ids=[
        "an edit",
        "long and wide",
        "a link",
        "named like a link",
        "a link named to mislead",
        "a second recipient",
        "no profile",
        "many arguments",
    ],
)
def test_any_card_fits_four_lines_and_keeps_what_matters(world, save, name, arguments, says):
    world.policy(rules=[{"tools": ["p/run", "p/echo"], "verdict": "ask"}])
    (world.notes / "old.txt").write_text(f"{LONG}old\nsame\n")
    (world.notes / "link.txt").symlink_to("old.txt")
    (world.notes / "c, which is new").symlink_to("old.txt")
    arguments = arguments | ({"path": str(world.notes / arguments["path"])} if "path" in arguments else {})
    asked = world.connect(era="stateless", name="claude-code", capabilities=FORMS).call(name, **arguments)
    message = asked["inputRequests"]["holdgate"]["params"]["message"]
    lines = message.split("\n")
    assert len(lines) == 4 and max(map(cell_len, lines)) <= 74 and lines[2].startswith("Why: ")
    assert all(each in message for each in [*says, f"holdgate show {world.held()}"])
