"""`init` in WSL, for clients that run on Windows. WSL itself is a stand-in."""

import codecs
import json

import pytest

from support.clients import client_file, entries, entry, policy, write
from support.onboarding import SET_UP, puppet, seen_by
from support.windows_clients import DESKTOP, FILES, NOTES
from support.wsl import HOME, Wsl


@pytest.fixture
def wsl(world):
    wsl = Wsl(world, REGION="north")
    write(wsl.programs / "npx", "#!/bin/sh\n").chmod(0o755)
    (wsl.home / "My notes").mkdir()
    return wsl


def test_each_windows_client_starts_holdgate_through_wsl_and_restore_undoes_it(world, wsl):
    originals = {}
    for name, key in FILES.items():
        text = json.dumps({key: {"notes": entry(*NOTES, rf"{HOME}\My notes")}}, indent=2).replace("\n", "\r\n")
        originals[write(wsl.home / name, codecs.BOM_UTF8 + text.encode())] = codecs.BOM_UTF8 + text.encode()
    said = world.cli(*SET_UP, cwd=wsl.home)  # where a new shell often starts
    assert said.count(" on Windows") == len(FILES), said
    for path, key in zip(originals, FILES.values(), strict=True):
        written = json.loads(path.read_text("utf-8-sig"))[key]["notes"]
        assert written["command"] == "wsl.exe" and written["args"][:2] == ["--distribution", "Ubuntu"]
    server = policy(world)["servers"]["notes"]
    assert server["command"] == [*NOTES[2:], str(wsl.home / "My notes")] and server["profile"] == "filesystem"
    assert server["sandbox"] == {"write": [str(wsl.home / "My notes")]}
    assert json.loads(world.cli("status", "--json"))["bypassing"] == []
    assert all("on a Windows drive" in " ".join(each.split()) for each in (said, world.cli("status")))
    world.cli("restore", "--yes")
    assert {path: path.read_bytes() for path in originals} == originals


def test_the_new_entry_starts_the_server_with_linux_paths_and_the_clients_variables(world, wsl):
    real = puppet(world)
    write(wsl.programs / "node", f'#!/bin/sh\nexec {real["command"]} "$@"\n').chmod(0o755)
    arguments = (*real["args"], r"--notes=%USERPROFILE%\My notes", "%REGION%")
    env = {"DIRS": rf"{HOME}\My notes;C:/Users", "APPDATA": rf"{HOME}\AppData\Roaming", "Path": r"C:\nodejs"}
    path = write(wsl.home / DESKTOP, {"mcpServers": {"a": entry("cmd", "/c", "node.exe", *arguments, env=env)}})
    world.cli(*SET_UP)
    settings = policy(world)
    assert settings["servers"]["a"]["sandbox"]["hide"] == [str(wsl.home / "AppData")]
    settings["servers"]["a"]["command"][0] = real["command"]  # the sandbox would not show the stand-in its Python
    write(world.config, settings | {"approvals": {"wait": "0s", "scripted": True}})
    words, variables, _ = seen_by(world, wsl.launch(entries(path)["a"], REGION="south"))
    assert words == [f"--notes={wsl.home}/My notes", "south"]
    assert variables["DIRS"] == f"{wsl.home}/My notes:{wsl.drive}/Users" and "APPDATA" not in variables


def test_the_open_project_is_where_wsl_starts(world, wsl):
    written = entry(*NOTES, "${workspaceFolder}")
    client_file(world, "cursor", linux=entry("npx", "other", "${workspaceFolder}"))  # which sets `workspaces` first
    path = write(wsl.home / "AppData/Roaming/Code/User/mcp.json", {"servers": {"a": written}})
    world.cli(*SET_UP)
    assert "--cd ${workspaceFolder} --exec" in " ".join(entries(path)["a"]["args"])
    assert f"{wsl.home}/[!.]*/**" in policy(world)["workspaces"]
    assert policy(world)["servers"]["a"]["sandbox"] == {"write": ["$workspace"], "hide": [str(wsl.home / "AppData")]}


def test_an_entry_that_starts_wsl_already_gets_the_sandbox_too(world, wsl):
    write(wsl.home / DESKTOP, {"mcpServers": {"a": entry("wsl", "-d", "ubuntu", "-e", *NOTES[2:], world.files)}})
    assert "on a Windows drive" not in " ".join(world.cli(*SET_UP).split())
    assert policy(world)["servers"]["a"]["sandbox"] == {"write": ["~/files"]}


def test_what_needs_windows_is_left_alone_with_the_reason(world, wsl):
    write(wsl.drive / "nodejs/bunx", "#!/bin/sh\n").chmod(0o755)
    world.env["PATH"] = f"{wsl.drive}/nodejs:{world.env['PATH']}"
    cases = {
        "is installed for Windows": entry(r"C:\Tools\outlook-mcp.exe"),
        "Its program, python,": entry("python", "-m", "notes"),
        "WSL has no bunx of its own": entry("bunx", "notes"),
        "has not mounted": entry(*NOTES, r"Z:\shared"),
        "inside a longer text": entry("npx", "notes", r'{"db": "C:\\a.db"}'),
        "names localhost": {"url": "http://localhost:3845/mcp"},
        "another distribution": entry("wsl.exe", "-d", "Debian", "notes"),
        "cannot follow": entry("wsl.exe", "notes", "$HOME"),
    }
    path = write(wsl.home / DESKTOP, {"mcpServers": cases})
    original = path.read_bytes()
    (file,) = json.loads(world.cli(*SET_UP, "--json"))["files"]
    assert [each["name"] for each in file["left"] if each["name"] in each["reason"]] == list(cases)
    assert path.read_bytes() == original
    assert len(json.loads(world.cli("status", "--json"))["bypassing"]) == len(cases)


def test_it_says_so_if_windows_cannot_be_asked(world, wsl):
    write(wsl.programs / "cmd.exe", "#!/bin/sh\nexit 1\n")
    assert "clients on Windows were not checked" in world.cli("status")
    assert "clients on Windows were not checked" in world.cli(*SET_UP)
