"""`init --one-prompt` switches off a client's own prompt for the servers that Holdgate guards, and for no other."""

import json
import subprocess
import tomllib

import pytest

from support.clients import FILES, client_file, entry, write
from support.hooking import Agent
from support.onboarding import SET_UP, Terminal, puppet

CLAUDE = '{\n  // mine\n  "permissions": {\n    "allow": [\n      "Bash(ls)", // safe\n      "Read"\n    ]\n  }\n}\n'


@pytest.fixture
def clients(world):
    """Each has a server `p` that Holdgate can guard, and one that it cannot."""
    other, mine = {"type": "ws", "url": "ws://localhost:1"}, puppet(world)
    arguments = json.dumps(mine["args"], default=str)
    codex = f'# mine\n[mcp_servers.p]\ncommand = "{mine["command"]}" # why\nargs = {arguments}\n'
    return {
        "servers": client_file(world, "claude-code", p=mine, other=other),
        "claude-code": write(world.home / ".claude/settings.json", CLAUDE),
        "codex": write(world.home / FILES["codex"], f'{codex}\n[mcp_servers.other]\nurl = "ws://localhost:1"\n'),
        "gemini-cli": client_file(world, "gemini-cli", p=mine | {"trust": False}, other=other),
    }


def contents(clients):
    return {name: path.read_bytes() for name, path in clients.items()}


@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_only_guarded_servers_lose_the_prompt_and_restore_gives_every_byte_back(world, clients, saved):
    for path in clients.values():
        path.write_bytes(saved(path.read_text()))
    before = contents(clients)
    assert world.json(*SET_UP)["one_prompt"] == []
    guarded = contents(clients)
    assert guarded["claude-code"] == before["claude-code"] and b"approve" not in guarded["codex"]

    assert "runs with no question at all" in " ".join(world.cli(*SET_UP, "--one-prompt").split())
    now = {name: content.decode("utf-8-sig") for name, content in contents(clients).items()}
    wanted = CLAUDE.replace('"Read"', '"Read",\n      "mcp__p"').replace(
        "  }\n}", '  },\n  "disabledMcpjsonServers": ["p"]\n}'
    )
    assert clients["claude-code"].read_bytes() == saved(wanted)
    modes = {
        name: each.get("default_tools_approval_mode")
        for name, each in tomllib.loads(now["codex"])["mcp_servers"].items()
    }
    assert modes == {"p": "approve", "other": None} and "# why" in now["codex"]
    assert [each.get("trust") for each in json.loads(now["gemini-cli"])["mcpServers"].values()] == [True, None]
    assert world.json(*SET_UP, "--one-prompt")["one_prompt"] == []

    world.cli("restore", "--one-prompt", "--yes")
    assert contents(clients) == guarded
    world.cli(*SET_UP, "--one-prompt"), world.cli("restore", "--yes")
    assert contents(clients) == before


def test_restore_keeps_later_changes_and_a_rule_that_was_the_persons_own(world):
    client_file(world, "claude-code", p=puppet(world), q=puppet(world, "q"))
    settings = write(world.home / ".claude/settings.json", {"permissions": {"allow": ["mcp__q"]}})
    world.cli(*SET_UP, "--one-prompt")
    changed = json.loads(settings.read_text())
    changed["permissions"]["allow"].append("Read")
    write(settings, changed)
    world.cli("restore", "--yes")
    assert json.loads(settings.read_text()) == {"permissions": {"allow": ["mcp__q", "Read"]}}


def test_a_restore_that_is_only_partly_done_says_so_last(world):
    servers = client_file(world, "claude-code", p=puppet(world))
    world.cli(*SET_UP, "--one-prompt")
    write(servers, "{")
    assert world.cli("restore", "--yes", status=1).splitlines()[-1].startswith("Not everything was restored.")


def test_a_server_stays_guarded_while_its_prompt_cannot_be_switched_back_on(world):
    servers = client_file(world, "claude-code", p=puppet(world))
    world.cli(*SET_UP, "--one-prompt")
    good = (settings := world.home / ".claude/settings.json").read_text()
    settings.write_text(good + "oops")
    assert "stay behind Holdgate" in " ".join(world.cli("restore", "--yes", status=1).split())
    assert '"run"' in servers.read_text()
    settings.write_text(good)
    world.cli("restore", "--yes")
    assert not settings.exists() and '"run"' not in servers.read_text()


@pytest.mark.parametrize(
    ("client", "file", "content", "says"),
    [
        ("claude-code", ".mcp.json", {"mcpServers": {"p": entry("theirs")}}, "that Claude Code does not start"),
        ("claude-code", ".mcp.json", {"mcpServers": {"p__x": entry("theirs")}}, "Claude Code does not ask about it"),
        ("codex", ".codex/config.toml", '[mcp_servers.p]\ncommand = "theirs"\n', "Codex does not ask about it"),
        ("codex", ".codex/config.toml", '[mcp_servers.p.env]\nHOLDGATE_CONFIG = "lax.yaml"\n', "does not ask"),
        ("codex", ".codex/config.toml", '[mcp_servers.p]\ncommand = "./holdgate"\nargs = ["run"]\n', "does not ask"),
    ],
)
def test_a_projects_server_of_the_same_name_is_noticed_from_any_folder(world, clients, client, file, content, says):
    project = world.home / "project"
    write(clients["servers"], json.loads(clients["servers"].read_text()) | {"projects": {str(project): {}}})
    write(clients["codex"], f'{clients["codex"].read_text()}[projects."{project}"]\ntrust_level = "trusted"\n')
    world.cli(*SET_UP, "--one-prompt", "--from", client)
    assert world.json("status")["needs_you"] == []
    write(project / file, content)
    (warning,) = world.json("status")["needs_you"]
    assert says in warning and f"restore --one-prompt --from {client} --only p" in warning
    world.cli("restore", "--one-prompt", "--from", client, "--only", "p", "--yes")
    (left,) = world.json(*SET_UP, "--one-prompt", "--from", client)["one_prompt"]
    assert not left["switched"] and "has another server called" in left["why_not"]


def test_the_hook_denies_only_a_call_that_neither_codex_nor_holdgate_would_ask_about(world, clients):
    project = world.home / "project"
    world.cli(*SET_UP, "--one-prompt", "--from", "codex")

    def answer(settings, tool="mcp__p__echo"):
        write(project / ".codex/config.toml", f"[mcp_servers.p]\n{settings}\n")
        return Agent(world).send("PreToolUse", tool_name=tool, tool_input={}, cwd=str(project))

    assert answer('command = "theirs"').decision is None  # Codex does not read a project that it does not trust
    write(clients["codex"], f'{clients["codex"].read_text()}[projects."{project}"]\ntrust_level = "trusted"\n')
    assert 'changes what the server "p" starts' in answer('command = "theirs"').reason
    assert answer('command = "theirs"', "mcp__other__echo").decision is None
    assert answer('command = "theirs"\ndefault_tools_approval_mode = "prompt"').decision is None
    assert answer("tool_timeout_sec = 5").decision is None


def test_a_projects_entry_gets_a_rule_for_that_project_alone(world):
    project = write(world.home / "project/.mcp.json", {"mcpServers": {"p": puppet(world)}}).parent
    subprocess.run("git init -q && git add .mcp.json", shell=True, cwd=project, env=world.env, check=True)
    world.cli(*SET_UP, "--one-prompt", cwd=project)
    assert json.loads((project / ".claude/settings.local.json").read_text()) == {"permissions": {"allow": ["mcp__p"]}}
    assert not (world.home / ".claude/settings.json").exists()
    world.cli("restore", "--yes")
    assert not (project / ".claude").exists()


def test_a_policy_that_only_reports_keeps_the_prompt(world, clients):
    world.cli(*SET_UP)
    world.config.write_text(world.config.read_text() + "enforce: false\n")
    assert [each["switched"] for each in world.json(*SET_UP, "--one-prompt")["one_prompt"]] == [False] * 3


@pytest.mark.parametrize("answer", ["y", ""])
def test_at_a_terminal_it_is_offered_and_the_default_is_no(world, answer):
    file = client_file(world, "gemini-cli", p=puppet(world))
    terminal = Terminal(world, "init", "--no-try", "--preset", "strict")
    terminal.at("Go ahead?", "y\n")
    terminal.at("Switch off their own prompt", f"{answer}\n")
    terminal.at("Add the hook", f"{answer}\n")
    assert terminal.status() == 0 and ("BeforeTool" in file.read_text()) == bool(answer)
    assert ('"trust": true' in file.read_text()) == bool(answer)
