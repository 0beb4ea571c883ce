"""What `init` proposes and reports where the sandbox is weaker or missing. Only the system's name is faked."""

import os

import pytest

from holdgate import system
from holdgate.adapters.clients.entries import entries_in
from holdgate.adapters.clients.launches import launch_of
from holdgate.adapters.clients.table import CLIENTS
from holdgate.adapters.hooks import settings, shells
from holdgate.adapters.hooks.clients import HOOK_CLIENTS
from holdgate.admin.onboarding import summary
from holdgate.admin.onboarding.draft import Draft
from holdgate.sandbox import backend
from holdgate.sandbox.errors import SandboxError

from support.clients import entry

FILES = "@modelcontextprotocol/server-filesystem"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (home := tmp_path / "me").joinpath("my notes").mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("HOLDGATE_HOME", str(tmp_path / "state"))
    return home


@pytest.fixture
def on_windows(home, monkeypatch):
    monkeypatch.setattr(system, "NAME", "Windows")


@pytest.fixture
def on_macos(home, monkeypatch):
    monkeypatch.setattr(system, "NAME", "macOS")


def listed(home, written, client="claude-desktop"):
    (found,) = entries_in(CLIENTS[client], home / "a.json", {"mcpServers": {"a": written}}, None)
    return found


def drafted(home, written, client="claude-desktop"):
    """The proposal, the server as the new policy has it, and what `init` says of it."""
    draft = Draft(home.parent / "holdgate.yaml", None, [], set())
    proposal = draft.propose(listed(home, written, client))
    _, config = draft.with_server(proposal)
    return proposal, config.server("a"), "\n".join(map(": ".join, summary.lines(config, proposal, "keyring")))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["cmd", "/c", "npx", "-y", "a"], ["npx", "-y", "a"]),
        ([r"C:\Windows\System32\CMD.EXE", "/d", "/s", "/C", "npx", "a"], ["npx", "a"]),
        (["cmd", "/c", r'npx a "C:\R&D notes"'], ["npx", "a", r"C:\R&D notes"]),
        (["cmd", "/c", "npx", "a", r"C:\R&D notes"], ["npx", "a", r"C:\R&D notes"]),
        (["cmd", "/c", r"C:\Program Files\a\run.bat"], [r"C:\Program Files\a\run.bat"]),
        (["cmd", "/c", "npx", "a", "caf%C3%A9", "%NOT_SET%"], ["npx", "a", "caf%C3%A9", "%NOT_SET%"]),
        (["cmd", "/c", "a", r"%DataFolder%\x", "%OWN%"], ["a", r"D:\data\x", "mine"]),
        (["cmd", "/c", "a", "https://a.test/?b=1^&c=2", "b@^1.2"], ["a", "https://a.test/?b=1&c=2", "b@^1.2"]),
        (["npx", "%DataFolder%"], None),  # only cmd.exe fills that in
        (["cmd", "/c", "cd", "x", "&&", "npx", "a"], None),
        (["cmd", "/c", "set A=1 && npx a"], None),
        (["cmd", "/c", 'npx "a'], None),
        (["cmd", "/k", "npx", "a"], None),
        (["cmd", "/c"], None),
    ],
)
def test_cmd_is_left_out_unless_it_runs_a_script(on_windows, home, monkeypatch, words, expected):
    monkeypatch.setenv("DATAFOLDER", r"D:\data")
    assert launch_of(listed(home, entry(*words, env={"own": "mine"}))).command == (expected or words)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (r"cmd /c npx a C:\notes", ["npx", "a", r"C:\notes"]),
        (r"C:\Program Files\nodejs\npx.cmd", [r"C:\Program Files\nodejs\npx.cmd"]),
    ],
)
def test_cursors_command_line_keeps_its_backslashes(on_windows, home, line, expected):
    assert launch_of(listed(home, entry(line), "cursor")).command == expected


@pytest.mark.parametrize("start", [("cmd", "/c", "npx"), ("npx.cmd",), (r"C:\Program Files\nodejs\NPX.CMD",)])
def test_with_no_sandbox_a_server_is_plainly_unconfined_and_its_paths_are_still_checked(on_windows, home, start):
    proposal, server, said = drafted(home, entry(*start, "-y", FILES, str(home / "my notes")))
    assert (proposal.settings["profile"], proposal.settings["sandbox"]) == ("filesystem", "none")
    assert proposal.settings["path_arguments"] == {"write": ["~/my notes"]}
    assert "It is not confined, as Holdgate has no sandbox on Windows." in said
    assert "Calls may write: ~/my notes" in said and "Still applies: " in said and "Cannot see" not in said
    assert "no sandbox" in server.boundary_in_words() and "only in ~/my notes" in server.boundary_in_words()


def test_with_no_sandbox_and_no_folder_a_call_that_names_a_file_asks(on_windows, home):
    _, server, said = drafted(home, entry("npx", "@gongrzhe/server-gmail-autoauth-mcp"))
    assert server.has_grants and server.boundary.read == [] and "any path outside its folders" in said


def test_a_token_in_a_variable_of_cmds_stays_out_of_the_policy(on_windows, home, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "q7Rv2mXw9LtK")
    proposal, _, said = drafted(home, entry("cmd", "/c", "notes", "%notes_token%", r"%USERPROFILE%\x"))
    assert proposal.settings["command"] == ["notes", "${secret:a-notes-token}", rf"{home}\x"]
    assert proposal.secrets == {"a-notes-token": {"expose": True, "env": "NOTES_TOKEN"}}
    assert "sees the real value of NOTES_TOKEN" in said


@pytest.mark.parametrize(("client", "value"), [("gemini-cli", "${env:REGION}"), ("claude-desktop", "%REGION%")])
def test_only_gemini_cli_fills_in_percent_variables_itself(on_windows, home, monkeypatch, client, value):
    monkeypatch.setenv("REGION", "north")
    assert drafted(home, entry("notes", env={"A": "%REGION%"}), client)[0].settings["env"] == {"A": value}


def test_a_policy_that_asks_for_a_sandbox_gets_none_of_its_servers_started_without_one(on_windows, home):
    with pytest.raises(SandboxError, match=r"no sandbox on Windows.*`sandbox: none`.*WSL2"):
        backend.choose(None, home)


def test_on_windows_a_hook_is_in_powershell_and_denies_if_it_cannot_start(on_windows):
    words = ["C:\\Users\\Ann O'Hara\u2019s $a;b\\holdgate.exe", "hook", "claude-code"]
    command = shells.of_this_system().command(words, {"HOLDGATE_CONFIG": r"C:\a b.yaml"})
    (hook,) = settings.entries(HOOK_CLIENTS["claude-code"], command)["PreToolUse"]["hooks"]
    assert hook["shell"] == "powershell" and hook["command"] == (
        "$env:HOLDGATE_CONFIG='C:\\a b.yaml'; & 'C:\\Users\\Ann O''Hara\u2019\u2019s $a;b\\holdgate.exe' hook"
        " 'claude-code' --timeout 120; if (-not $?) { exit 2 }"
    )
    assert shells.of_this_system().words(hook["command"])[:4] == [r"HOLDGATE_CONFIG=C:\a b.yaml", *words]


def test_on_macos_what_is_reported_is_what_its_sandbox_enforces(on_macos, home):
    _, server, said = drafted(home, entry("notes", "--port", "8080", env={"PATH": os.defpath}))
    assert "It can read what lies outside home folders" in server.boundary_in_words()
    assert "only lets it" not in server.boundary_in_words() and "listen" not in server.boundary_in_words()
    assert "Not protected: It can read what lies outside home folders" in said
    assert "HTTPS_PROXY" in said and "written in Go" in said and "Listens on" not in said


def test_on_macos_a_server_that_starts_a_browser_is_plainly_unconfined(on_macos, home):
    proposal, _, said = drafted(home, entry("npx", "@playwright/mcp"))
    assert proposal.settings["sandbox"] == "none" and "Chromium cannot start in the macOS sandbox" in said
    assert proposal.settings["command"] == ["npx", "@playwright/mcp"]  # so the browser keeps its own sandbox
