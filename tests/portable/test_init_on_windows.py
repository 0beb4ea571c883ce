"""`init` and `restore` with the files and entries that clients have on Windows."""

import codecs
import json
import os

import pytest

from support.clients import entries, entry, policy, write
from support.onboarding import SET_UP
from support.windows_clients import DESKTOP, FILES, NOTES
from support.wire import StdioWire
from support.world import HOLDGATE, PYTHON, SUPPORT, home_variables, tool

pytestmark = pytest.mark.only_on("Windows", why="are about the set-up on Windows")


def as_notepad_saves(path, text):
    return write(path, codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())


def test_every_client_is_set_up_and_given_back_byte_for_byte(world):
    notes = entry(*NOTES, r"%USERPROFILE%\files")
    texts = {name: json.dumps({key: {"notes": notes}}, indent=2) for name, key in FILES.items()}
    texts[".config/opencode/opencode.json"] = json.dumps({"mcp": {"notes": {"command": ["cmd", *notes["args"]]}}})
    texts[".codex/config.toml"] = f"[mcp_servers.notes]\ncommand = 'cmd'\nargs = {json.dumps(notes['args'])}\n"
    paths = [as_notepad_saves(world.home / name, text) for name, text in texts.items()]
    before = [path.read_bytes() for path in paths]

    report = world.json(*SET_UP, "--hooks", "--one-prompt")
    assert sorted(each["file"] for each in report["files"] if each["written"]) == sorted(map(str, paths))
    assert (
        [each["switched"] for each in report["one_prompt"]] == [each["added"] for each in report["hooks"]] == [True] * 3
    )
    for server in policy(world)["servers"].values():
        assert server["command"] == [*NOTES[2:], str(world.files)] and server["profile"] == "filesystem"
        assert (server["sandbox"], server["path_arguments"]) == ("none", {"write": ["~/files"]})
    assert all(b"\n" not in path.read_bytes().replace(b"\r\n", b"") for path in paths)

    status = world.json("status")
    assert status["bypassing"] == [] and {each["confinement"] for each in status["servers"]} == {"unconfined"}
    assert [each["client"] for each in status["hooks"] if each["in_force"]] == ["claude-code", "gemini-cli"]
    (hook,) = json.loads((world.home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"][0]["hooks"]
    assert hook["shell"] == "powershell" and f"& '{HOLDGATE}' hook" in hook["command"]

    world.cli("restore", "--yes")
    assert [path.read_bytes() for path in paths] == before and not (world.home / ".claude/settings.json").exists()


def test_a_server_behind_cmd_and_npx_runs_and_its_calls_keep_to_its_folder(world):
    read = "result = text(Path(arguments['path']).read_text())"
    world.spec(tools=[tool("read_text_file", path="string")], code={"read_text_file": read})
    npx = write(world.folder / "Program Files/nodejs/npx.cmd", f'@"{PYTHON}" "{SUPPORT}\\puppet.py" "{world.stage}"')
    world.env["PATH"] = f"{npx.parent};{world.env['PATH']}"
    path = write(world.home / DESKTOP, {"mcpServers": {"notes": entry(*NOTES, str(world.files).lower())}})
    said = " ".join(world.cli(*SET_UP).split())
    assert "It is not confined" in said and "Still applies" in said and "WSL2" in said

    written = entries(path)["notes"]
    env = home_variables(world.home) | {"PATH": os.defpath} | written["env"]
    wire = StdioWire([written["command"], *written["args"]], env, world.home, world.stderr, "handshake", "test", None)
    world.wires.append(wire)
    wire.open()
    assert wire.call("read_text_file", path=str(world.files / "hello.txt")).payload == "hello"
    assert wire.call("read_text_file", path=str(world.secrets / "key.txt")).state == "denied"

    checks = {(each["subject"], each["status"]) for each in world.json("doctor")["checks"]}
    assert {("sandbox", "warning"), ("server notes", "ok"), ("server notes", "warning")} <= checks


def test_a_server_that_the_policy_confines_does_not_start(world):
    world.puppet().server(sandbox={}, path_arguments=None)
    assert "no sandbox on Windows" in world.spawn().open()["error"]["message"] and world.starts() == 0
    assert "no sandbox on Windows" in str(world.json("status")["needs_you"])
