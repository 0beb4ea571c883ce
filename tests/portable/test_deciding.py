"""What a person does about calls, at a terminal and in the console, and a coding agent's hook."""

import re
import subprocess

import httpx2

from support.hooking import Agent, Answer
from support.served import CLIENT_OPTIONS
from support.world import ALLOW_ALL, HOLDGATE


def test_only_a_terminal_approves_and_the_waiting_call_then_runs(files):
    files.approvals(wait="2m")
    wire = files.connect()
    waiting, held = wire.start_call("save", path=str(files.notes / "a.txt"), body="new"), files.held()
    argv = [HOLDGATE, "approve", held, "--yes"]
    refused = subprocess.run(argv, env=files.env, stdin=subprocess.DEVNULL, capture_output=True)  # NUL passes `isatty`
    assert refused.returncode == 1 and b"terminal" in refused.stderr and files.received() == []
    assert files.at_terminal("approve", held, "--yes")[0] == 0
    assert wire.result(waiting).state == "confirmed"


def test_undo_restores_a_file_and_removes_a_new_one_and_a_pause_stops_calls(files):
    files.policy(rules=[ALLOW_ALL])
    (old := files.notes / "old.txt").write_bytes(b"one\r\ntwo\r\n")
    wire, new = files.connect(), files.notes / "new.txt"
    for change in [wire.call("save", path=str(path), body="changed") for path in (old, new)]:
        status, screen = files.at_terminal("undo", change.id, "--yes")
        assert status == 0, screen
    assert old.read_bytes() == b"one\r\ntwo\r\n" and not new.exists()
    files.cli("pause")
    assert wire.call("echo").state == "denied"


def test_the_console_starts_on_demand_and_approves(files):
    wire = files.connect()
    held = wire.call("save", path=str(files.notes / "a.txt"), body="new").id
    link, address = re.search(r"(http://[\d.:]+)/login\S+", files.at_terminal("open", "--print")[1]).group(0, 1)
    with httpx2.Client(base_url=address, **CLIENT_OPTIONS) as browser:
        key = re.search(r'data-action-key="([^"]+)"', browser.get(link).text)[1]
        assert "a.txt" in browser.get(f"/calls/{held}").text
        assert "javascript" in browser.get("/static/console.js").headers["content-type"]
        answer = browser.post(f"/calls/{held}/approve", json={}, headers={"origin": address, "x-holdgate-key": key})
        assert answer.status_code == 200, answer.text
    assert wire.call("holdgate_continue", id=held).state == "confirmed"


def test_a_hook_guards_holdgate_lets_ordinary_work_through_and_denies_when_it_is_late(files):
    files.policy(preset="balanced")
    agent = Agent(files, "claude-code")
    assert agent.write(files.config).decision == "deny" and agent.write(files.notes / "a.txt") == Answer(None)
    late = agent.raw('{"hook_event_name": "PreToolUse", "tool_name": "Bash"}', "--timeout", "0.01")
    assert late.status == 2 and "in time" in late.reason
