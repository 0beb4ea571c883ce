"""What a new user does, from `init` to `restore`."""

import json
import os
import secrets

from holdgate.system import IS_MACOS, IS_WINDOWS

from support.clients import entries, entry, files_with, policy, write
from support.onboarding import TOKEN
from support.portable import CODE, FILE_PROFILE, keyring, usual_command
from support.wire import StdioWire
from support.world import TOOLS, home_variables, save_yaml

APP_SETTINGS = "AppData/Roaming" if IS_WINDOWS else "Library/Application Support" if IS_MACOS else ".config"
NOTE = "Größe: 10 €, 日本\n"


def test_init_a_read_a_write_approved_once_a_secret_and_restore(world, vault):
    name = f"decoy-{secrets.token_hex(4)}"  # so that its secret is nobody else's in a real keyring
    world.spec(tools=TOOLS, code=CODE)
    server = entry(*usual_command(world), str(world.files), env={"API_TOKEN": TOKEN})
    settings = write(world.home / APP_SETTINGS / "Claude/claude_desktop_config.json", {"mcpServers": {name: server}})
    before = settings.read_bytes()

    with keyring(world) as place:
        said = world.cli("init", "--yes", "--preset", "strict")
        assert ("not confined" in said) == (policy(world)["servers"][name].get("sandbox") == "none") == IS_WINDOWS, said
        assert {each["source"] for each in world.json("secret", "list")} == {place} and files_with(world, TOKEN) == []
        describe_its_tools(world, name)

        wire = as_its_client_does(world, entries(settings)[name])
        assert wire.call("look", path=str(world.files / "hello.txt")).payload == "hello"
        assert wire.call("look", path=str(world.secrets / "key.txt")).state == "denied"

        note = world.notes / "café.txt"
        held = wire.call("save", path=str(note), body=NOTE)
        assert held.state == "input_required" and not note.exists()
        assert "日本" in world.cli("show", held.id)
        assert world.at_terminal("approve", held.id, "--yes")[0] == 0
        assert wire.call("holdgate_continue", id=held.id).state == "confirmed" and note.read_bytes() == NOTE.encode()
        wire.call("holdgate_continue", id=held.id)
        assert wire.call("save", path=str(note), body="again").state == "input_required"
        assert [each["params"]["name"] for each in world.received()] == ["look", "save"]

        token = json.loads(wire.call("echo").payload)["API_TOKEN"]
        assert "redacted" in token.lower() and TOKEN not in token + world.everything_stored()
        assert wire.close() == 0
        world.cli("audit", "verify")

        world.cli("restore", "--yes")
        assert settings.read_bytes() == before


def describe_its_tools(world, name):
    save_yaml(world.config.with_name("profile.yaml"), FILE_PROFILE)
    written = policy(world)
    (server := written["servers"][name])["profile"] = "profile.yaml"
    if server.get("sandbox") == "none":
        server["path_arguments"] = {"write": [world.files]}
    save_yaml(world.config, written | {"approvals": {"wait": "0s"}, "notifications": {"desktop": False}})


def as_its_client_does(world, written):
    """With little but the home folder in its environment."""
    env = home_variables(world.home) | {"PATH": os.defpath, "HOLDGATE_DAEMON": "off"} | written.get("env", {})
    wire = StdioWire([written["command"], *written["args"]], env, world.home, world.stderr, "handshake", "test", None)
    world.wires.append(wire)
    assert "result" in wire.open()
    return wire
