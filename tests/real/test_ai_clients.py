"""Approving in the real Claude Code, Codex and Gemini CLI, headless and on a screen of 80 by 24."""

import os
import threading
from contextlib import suppress

import pytest
import tomlkit

from support.ai_clients import CLIENTS, step
from support.clients import write
from support.onboarding import SET_UP, puppet
from support.scripted_model import DONE
from support.wire import eventually
from support.world import FILESYSTEM

NOTE = "".join(f"line {number} of the note\n" for number in range(30))
APPROVE_IN_CLAUDE_CODE = ("Right", "Space", "Enter", "Enter")


def glance(call_id):
    """The four lines, whole."""
    return (
        f"Holdgate: Save ~/files/notes/a.txt (holdgate show {call_id})",
        "New file, 30 lines │ +line 0 of the note │ +line 1 of the note (+28 more)",
        "Why: Your policy (strict) asks before every write.",
        "Always allow: save in ~/files/notes and its subfolders, with any `body`",
    )


def started_ahead(world, servers):
    """A command that joins a client to a gateway that is already up.

    Claude Code gives a server 3 s to answer its probe, and then falls back to the handshake. A start can take longer.
    """
    wire, pipes = world.connect(servers, era="stateless", name="claude-code"), world.folder / "pipes"
    pipes.mkdir()
    os.mkfifo(pipes / "in"), os.mkfifo(pipes / "out")

    def relay():
        with suppress(OSError, ValueError), open(pipes / "in", "rb") as asked, open(pipes / "out", "wb", 0) as answers:
            wire.arrive = answers.write
            for line in asked:
                wire.write(line)

    threading.Thread(target=relay, daemon=True).start()
    return ["sh", "-c", 'cat "$0/out" & exec cat > "$0/in"', pipes]


def saved(world):
    return [each["params"]["arguments"]["body"] for each in world.received() if each["params"]["name"] == "save"]


@pytest.mark.parametrize(("name", "title"), [("claude-code", "Claude Code"), ("codex", "Codex")])
def test_a_headless_client_is_told_at_once_that_its_call_is_held(world, save, name, title):
    world.approvals(wait="1h")  # far longer than the run may take
    client = CLIENTS[name](world).guarded("p")
    client.script("Save it", step("p/look", path=str(world.files / "hello.txt")), step("p/save", **save))
    client.headless("Save it")
    read, held = client.results("Save it")
    assert "hello.txt" in read and "Holdgate is holding this call" in held and saved(world) == []
    assert f"from {title}." in world.json("show", world.held())["card"]["scope"][0]


def test_headless_gemini_is_told_at_once_and_its_own_argument_holds_nothing_and_reaches_no_server(world, save):
    world.policy(preset="balanced", approvals={})  # with a screen, it would wait for longer than the run may take
    world.env.pop("HOLDGATE_DAEMON", None)  # a daemon is not the client's child, and has to find it all the same
    client = CLIENTS["gemini-cli"](world).guarded("p")
    client.script("Save it", step("p/save", **save, wait_for_previous=True), step("p/save", **save, force=True))
    client.headless("Save it")
    assert [each["params"]["arguments"] for each in world.received()] == [save]
    assert "Holdgate is holding this call" in client.results("Save it")[1]


def test_claude_code_shows_four_lines_and_says_what_to_do_after_a_late_approval(world, save):
    world.spec(only_era="handshake")
    world.policy(approvals={"scripted": True})
    client = CLIENTS["claude-code"](world).guarded("p").script("Save it", step("p/save", **save | {"body": NOTE}))
    client.script("Save more", step("p/save", **save)).script("Go on", step("p/holdgate_continue", id="$id"))
    with client.on_screen() as screen:
        screen.say("Save it")
        screen.wait_for("Accept")
        screen.wait_for(*glance(world.held()))
        screen.press(*APPROVE_IN_CLAUDE_CODE)
        screen.wait_for(DONE)
        assert saved(world) == [NOTE]

        world.approvals(wait="1s")
        screen.say("Save more")
        screen.wait_for("Accept")
        eventually(lambda: client.results("Save more"))
        screen.press(*APPROVE_IN_CLAUDE_CODE)
        screen.wait_for("Holdgate: Approved: ask the assistant to continue")
        assert "Approved: ask the assistant to continue" in world.cli("status") and saved(world) == [NOTE]
        screen.press("Enter", "Enter")
        screen.wait_for("for shortcuts")
        screen.say("Go on")
        eventually(lambda: saved(world) == [NOTE, "text"])


def test_decline_in_claude_code_withdraws_an_approval_from_a_terminal(world, save):
    world.server("q", **world.settings["servers"]["p"])
    client = CLIENTS["claude-code"](world).server("all", started_ahead(world, "p q"))
    client.settings(".claude/settings.json", {"permissions": {"allow": ["mcp__all"]}})
    with client.script("Save it", step("all/p__save", **save)).on_screen() as screen:
        screen.say("Save it")
        screen.wait_for("Accept")
        world.approve(world.held())  # only a stateless form outlasts this
        screen.press("Up", "Enter")  # Decline
        screen.wait_for(DONE)
    assert [each["state"] for each in world.json("log")] == ["cancelled"] and saved(world) == []
    assert "did not run" in client.results("Save it")[0]


def test_codex_shows_one_page_and_edits_on_a_second(world, save):
    world.policy(approvals={"scripted": True})
    client = CLIENTS["codex"](world).guarded("p").script("Save it", step("p/save", **save | {"body": NOTE}))
    client.script("Save more", step("p/save", **save | {"body": "two\nlines"}))
    with client.on_screen() as screen:
        screen.say("Save it")
        screen.wait_for("Field 1/1", "1. Approve", "2. Always allow", "3. Reject", "enter to submit")
        screen.wait_for(*glance(world.held()))
        screen.press("Enter")
        screen.wait_for(DONE)
        screen.say("Save more")
        screen.wait_for("4. Edit it first")
        screen.press("Down", "Down", "Down", "Enter")
        screen.wait_for("Field 1/2", "Replace all of body")
        screen.type("better")
        screen.press("Enter", "Enter")
        eventually(lambda: saved(world) == [NOTE, "better"])


def test_gemini_says_how_to_decide_and_a_stopped_edit_is_not_applied_twice_unawares(real):
    (file := real.notes / "a.txt").write_text("one\n")
    real.policy(approvals={"scripted": True})
    real.server("files", profile="filesystem", command=[*FILESYSTEM, real.notes], sandbox={"write": [real.notes]})
    edit = step("files/edit_file", path=str(file), edits=[{"oldText": "one", "newText": "one more"}])
    client = CLIENTS["gemini-cli"](real).guarded("files").script("Edit it", edit).script("Try again", edit)
    with client.on_screen() as screen:
        screen.say("Edit it")
        screen.wait_for("Holdgate")
        screen.wait_for("Edit ~/files/notes/a.txt", f"holdgate approve {(first := real.held())}")
        screen.press("Escape")
        screen.wait_for("cancelled")
        real.approve(first)
        eventually(lambda: real.state_of(first) == "confirmed")
        screen.say("Try again")
        screen.wait_for("ran a moment ago")
        card = real.json("show", again := real.held())["card"]
        real.cli("reject", again)
        (told,) = eventually(lambda: client.results("Try again"))
    assert "This same call ran a moment ago" in card["repeat"] and "from Gemini CLI." in card["scope"][0]
    assert "This same call ran a moment ago" in told and file.read_text() == "one more\n"


@pytest.mark.parametrize("name", CLIENTS)
def test_one_prompt_lets_calls_reach_holdgate_and_no_projects_server_come_under_it_unnoticed(world, name):
    """A headless client cannot ask, so it refuses every call that it would ask about."""
    mine, client = puppet(world), CLIENTS[name](world)
    client.server("p", [mine["command"], *mine["args"]]).script("Echo it", step("p/echo"))
    world.cli(*SET_UP)
    client.headless("Echo it")
    assert world.json("log") == []

    world.cli(*SET_UP, "--one-prompt")
    theirs = {client.servers_key: {"p": mine | {"args": list(map(str, mine["args"]))}}}
    project_file = {"claude-code": ".mcp.json"}.get(name, client.servers_file)
    world.config.write_text(world.config.read_text() + "approvals: {wait: 0s}\n")
    client.headless("Echo it")
    assert "Holdgate is holding this call" in client.results("Echo it")[0]

    write(client.project / project_file, tomlkit.dumps(theirs) if name == "codex" else theirs)
    if name == "codex":
        assert "Codex does not ask about it" in " ".join(world.json("status")["needs_you"])
    else:
        client.headless("Echo it")
        assert world.received() == []
