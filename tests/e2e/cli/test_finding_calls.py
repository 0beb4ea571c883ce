"""`log` and `show`: finding a call, reading what changed, and what they promise about undoing it."""

import copy
import json
import subprocess

import pytest

from support.world import ALLOW_ALL, HOLDGATE, PROFILE, TOOLS, tool

MAIL = "Dear all, " + "this is the quarterly report. " * 10 + "We meet on {}. " + "Bring your own figures. " * 10


def ids(world, *args):
    return [call["id"] for call in world.json("log", *args)]


def test_what_did_the_assistant_change_today(world):
    profile = copy.deepcopy(PROFILE)
    profile["tools"]["save"]["arguments"]["preview"], profile["tools"]["save"]["dry_run"] = "plain", "preview"
    world.puppet([{"id": "no-mail", "tools": ["p/mail"], "verdict": "deny"}, ALLOW_ALL]).profile(profile)
    world.spec(tools=[*TOOLS[:3], TOOLS[4], tool("save", path="string", body="string", preview="boolean")])
    wire, path = world.connect(), str(world.notes / "Überblick.md")
    unknown = wire.call("echo", name="Bo Berg", dryRun=True).id
    saved, dry = (wire.call("save", path=path, body="Отчёт", preview=each).id for each in (False, True))
    denied = wire.call("mail", to="a@b.example").id
    wire.call("look", path=str(world.files / "hello.txt"))

    assert ids(world, "--changes", "--today") == [saved, unknown]
    assert ids(world, "ОТЧЁТ", "~/files/notes/überblick") == [dry, saved]
    assert ids(world, "--search", "no-mail") == [denied] and ids(world, "--until", "yesterday") == []
    assert world.json("log", "p/save", "--count") == {"count": 2}
    screen = world.cli("log", "-n", "4")
    assert '"name":"Bo Berg"' in world.cli("log", "BERG")
    assert "Dry run: Save" in screen and "newest 4 of 5 calls" in screen
    assert "dry run, so there is nothing to undo" in world.cli("undo", dry[:4], "--yes", status=1)
    assert "is not a date" in world.cli("log", "--since", "lately", status=2)


def test_an_edit_is_marked_and_both_versions_can_be_read(world, save):
    held = world.connect(name="claude-code").call("mail", to="a@corp.example", body=MAIL.format("Monday")).id
    world.approve(held[:4], "--edit", json.dumps({"to": "a@corp.example", "body": MAIL.format("Friday")}))
    brief, whole = world.cli("show", held[:4]), world.cli("show", held[:4], "--all")
    assert "We meet on [-Monday-]." in brief and "We meet on {+Friday+}." in brief
    assert MAIL.format("Monday").strip() in whole and MAIL.format("Friday").strip() in whole
    assert next(line for line in brief.splitlines() if " propose " in line).endswith("Claude Code")
    env = world.env | {"FORCE_COLOR": "1", "TERM": "xterm"}
    assert "\x1b[1;7;32mFriday\x1b[0m" in subprocess.check_output([HOLDGATE, "show", held], env=env, text=True)


def test_a_token_is_revoked_by_the_start_of_its_id(world, save):
    first, second = (world.json("token", "create", name)["id"] for name in ("ana", "bo"))
    world.cli("token", "revoke", first[:3], "--yes", status=1)
    world.cli("token", "revoke", first[:8], "--yes")
    assert [token["id"] for token in world.json("token", "list")] == [second]


@pytest.fixture
def half_written(world):
    """A call that was approved, wrote half of its text, and claimed success."""
    profile = copy.deepcopy(PROFILE)
    del profile["tools"]["save"]["read_back"]
    code = "open(arguments['path'], 'w').write(arguments['body'].removesuffix(' and more'))"
    world.puppet(rules=(), code={"save": code}).profile(profile)
    (file := world.notes / "a.txt").write_text("old text")
    wire, call = world.connect(), {"path": str(file), "body": "new text and more"}
    world.approve(held := wire.call("save", **call).id)
    assert wire.call("save", **call).state == "unresolved"
    assert "cannot be undone while its outcome is unknown" in world.cli("show", held)
    assert f"`holdgate undo {held}` can" in world.cli("resolve", held[:4], "--as", "effect_differs", "--yes")
    return held, file


def test_a_file_that_was_found_half_written_can_be_put_back(world, half_written):
    held, file = half_written
    assert f"`holdgate undo {held}` can" in world.cli("show", held)
    assert "+{+old+} text" in world.cli("undo", held[:4], "--yes") and file.read_text() == "old text"
    assert "it is already undone" in world.cli("show", held)


def test_no_undo_is_promised_that_would_be_refused(world, half_written):
    held, file = half_written
    file.write_text("repaired by hand")
    now = world.json("show", held)["undo"]
    assert not now["possible"] and "Within 24 hours" not in (screen := world.cli("show", held))
    assert now["words"] in screen and now["words"] in world.cli("undo", held, "--yes", status=1)
