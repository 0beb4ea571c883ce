"""Calls with Windows paths, put to `evaluate`."""

import pytest

from holdgate.facts.shell.network import sends
from holdgate.facts.shell.script import commands_in
from holdgate.model.approvals import GrantBalance
from holdgate.model.values import Kind
from holdgate.policy.decision import Ask, Send, WaitForTarget
from holdgate.policy.scopes import grant_scope

from support.deciding import ALLOW_ALL, HOUR, NOW
from support.disks import DeciderOn, PretendWindows

HOME, NOTES = "C:/Users/ana", r"C:\Users\ana\notes"
FILES = [
    *(f"{HOME}/notes/{each}" for each in ("a.txt", ".env", "Private Diary/day.txt", ".claude/settings.json", "x~1.md")),
    *(f"{HOME}/{each}" for each in (".ssh/id", ".config/holdgate/holdgate.yaml", "other/b.txt", "Notes2/c.txt")),
    f"{HOME}/AppData/Roaming/Claude/claude_desktop_config.json",
]
LINKS = {
    f"{HOME}/notes/junction": rf"\\?\{NOTES}\Private Diary",
    f"{HOME}/notes/out": r"..\other",
    f"{HOME}/notes/shared": r"\\?\UNC\pc\share",
    f"{HOME}/notes/loop": "loop",
    f"{HOME}/Application Data": r"\\?\C:\Users\ana\AppData\Roaming",
}
SHORT_NAMES = {
    "Private Diary": "PRIVAT~1",
    ".env": "ENV~1",
    ".ssh": "SSH~1",
    ".claude": "CLAUDE~1",
    ".config": "CONFIG~1",
}
DISK = PretendWindows(FILES, LINKS, SHORT_NAMES)
DIARY = [  # each is one file
    rf"{NOTES}\Private Diary\day.txt",
    "c:/users/ANA/notes/private diary/DAY.TXT",
    r"~\notes\Private Diary/day.txt",
    rf"{NOTES}\privat~1\day.txt",
    rf"{NOTES}\junction\day.txt",
    rf"{NOTES}\out\..\Private Diary\day.txt",
    rf"{NOTES}\Private Diary.\day.txt ",
    rf"{NOTES}\Private Diary::$INDEX_ALLOCATION\day.txt::$DATA",
    rf"\\?\{NOTES}\Private Diary\day.txt",
    rf"\\.\{NOTES}\Private Diary\day.txt",
    r"\\localhost\C$\Users\ana\notes\Private Diary\day.txt",
    r"\\pc\Users\ana\notes\Private Diary\day.txt",
    r"\Users\ana\notes\junction\day.txt",
    r"/Users/ana/notes/PRIVAT~1/day.txt",
    r"C:Users\ana\notes\Private Diary\day.txt",
]


@pytest.fixture
def on_windows(tmp_path):
    return lambda *rules, disk=DISK, **settings: DeciderOn(disk, tmp_path, rules, **settings)


def rule(verdict, tools="s/*", **matcher):
    return {"tools": [tools], "when": {"path": matcher}, "verdict": verdict}


@pytest.mark.parametrize(
    "matcher",
    [
        {"under": NOTES},
        {"under": "~/notes"},
        {"under": "c:/users/ana/NOTES/"},
        {"glob": rf"{NOTES}\**\*.txt"},
        {"glob": r"~\notes\*.txt"},
        {"glob": r"c:\*\ana\notes\*"},
        {"glob": "*.txt"},
        {"equals": rf"{NOTES}\a.txt"},
        {"regex": r"^C:\\Users\\ana\\notes\\[^\\]+$"},
        {"regex": "^C:/Users/ana/notes/"},
    ],
)
def test_ordinary_work_runs_unasked(on_windows, matcher):
    decider = on_windows(rule("allow", **matcher), grants=[NOTES])
    paths = [rf"{NOTES}\a.txt", r"~\notes\a.txt", "c:/users/ana/Notes/A.TXT", rf"\\?\{NOTES}\a.txt", r".\a.txt"]
    assert [decider.verdict("save", path=path) for path in paths] == ["allow"] * len(paths)
    assert decider.verdict("look", path=rf"{NOTES}\x~1.md") == "allow"


@pytest.mark.parametrize("tool", ["look", "unprofiled"])
@pytest.mark.parametrize(
    "matcher",
    [
        {"under": rf"{NOTES}\Private Diary"},
        {"under": rf"{NOTES}\PRIVAT~1"},
        {"under": "/Users/ana/notes/private diary"},
        {"glob": r"**\private diary\*"},
        {"glob": rf"\\?\{NOTES}\Priv*\**"},
        {"in": [rf"{NOTES}\Private Diary\day.txt"]},
        {"regex": r"\\Private Diary\\"},
        {"regex": "/Private Diary/"},
    ],
)
def test_no_spelling_gets_round_a_deny_rule(on_windows, tool, matcher):
    decider = on_windows(ALLOW_ALL, rule("deny", **matcher))
    assert [path for path in DIARY if decider.verdict(tool, path=path) != "deny"] == []
    assert decider.verdict(tool, path=rf"{NOTES}\a.txt") == "allow"


def test_no_spelling_gets_round_a_rule_for_file_urls_or_resources(on_windows):
    deny = {"resources": ["s/file:///C:/Users/ana/notes/Private Diary/*"], "verdict": "deny"}
    by_role = {"tools": ["s/*"], "when": {"$path": {"under": rf"{NOTES}\Private Diary"}}, "verdict": "deny"}
    decider = on_windows(ALLOW_ALL | {"resources": ["s/*"]}, deny, by_role)
    urls = [
        *(f"file:///{HOME}/notes/{folder}/day.txt" for folder in ("private%20diary", "Private Diary.", "PRIVAT~1")),
        *(f"{start}/Users/ana/notes/Private%20Diary%5Cday.txt" for start in ("file:///c|", "FILE:/C%3A", "file://C:")),
        *(f"file:{host}/C$/Users/ana/notes/Private Diary/day.txt" for host in ("//pc", "////localhost")),
    ]
    assert [url for url in urls if decider.verdict("open", url=url) != "deny"] == []
    assert [url for url in urls if decider.assess(url, kind=Kind.RESOURCE).decision.verdict != "deny"] == []
    assert decider.verdict("open", url=(plain := f"file:///{HOME}/notes/a.txt")) == "allow"
    assert decider.assess(plain, kind=Kind.RESOURCE).decision.verdict == "allow"


def test_a_rule_about_text_that_starts_with_a_slash_works_as_elsewhere(on_windows):
    decider = on_windows(rule("allow", glob="/api/**"), rule("deny", glob="/api/admin/**"), default="ask")
    verdicts = [decider.verdict("request", path=path) for path in ("/api/users", "/api/admin/x", "/other")]
    assert verdicts == ["allow", "deny", "ask"]


@pytest.mark.parametrize(
    ("path", "says"),
    [
        (r"C:\Users\ana\Notes2\c.txt", "is outside the folders"),
        (rf"{NOTES}\..\other\b.txt", "is outside the folders"),
        (r"D:\Users\ana\notes\a.txt", "is outside the folders"),
        (rf"{NOTES}\OUT\b.txt", "through a link"),
        (rf"{NOTES}\shared\a.txt", "network share"),
        (rf"{NOTES}\loop\a.txt", "too many links"),
        (rf"{NOTES}\NEWFIL~1.TXT", "Give the long name"),
        (rf"{NOTES}\CLAUDE~1\settings.json", "is protected"),
        (rf"{NOTES}\new\.MCP.json", "is protected"),
        (r"sub\.git.\hooks\pre-commit", "ends in a dot"),
        (rf"{NOTES}\nul", "device"),
    ],
)
def test_the_boundary_refuses(on_windows, path, says):
    decision = on_windows(ALLOW_ALL, grants=[r"~\notes"]).decide("save", {"path": path})
    assert decision.verdict == "deny" and says in decision.reason


@pytest.mark.parametrize("tool", ["look", "unprofiled"])
@pytest.mark.parametrize(
    "path",
    [
        r"c:\users\ana\SSH~1\id",
        r"~\.STATE\holdgate\holdgate.db",
        r"~\appdata\roaming\claude\claude_desktop_config.json",
        r"~\Application Data\Claude\claude_desktop_config.json",
        r"C:\Users\ana\.ssh.\id",
        r"\Users\ana\.ssh\id",
        r"\\127.0.0.1\c$\Users\ana\.ssh\id",
    ],
)
def test_what_is_protected_stays_so_for_a_server_with_no_grants(on_windows, tool, path):
    decider = on_windows(ALLOW_ALL)
    assert [decider.verdict(tool, path=each) for each in (path, r"D:\anything")] == ["deny", "allow"]


def test_a_folder_that_holds_something_protected_is_not_moved(on_windows):
    decider = on_windows(ALLOW_ALL)
    assert "a folder that holds" in decider.decide("move", {"from": r"c:\USERS\ana\CONFIG~1", "to": r"D:\x"}).reason


def test_a_sensitive_file_asks_under_any_name(on_windows):
    decider = on_windows(preset="balanced")
    assert [decider.verdict("look", path=rf"{NOTES}\{name}") for name in (".ENV", "ENV~1")] == ["ask"] * 2
    assert decider.verdict("save", path=rf"{NOTES}\.GitHub\Workflows\ci.yml") == "ask"
    assert on_windows(rule("allow", glob=r"~\notes\.env")).verdict("look", path=rf"{NOTES}\ENV~1") == "allow"


def test_in_a_case_sensitive_folder_another_case_is_not_allowed_and_still_denied(on_windows):
    disk = PretendWindows(["C:/src/a/x", "C:/src/A/x"], is_case_sensitive=True)
    assert on_windows(ALLOW_ALL, grants=["C:/src/a"], disk=disk).verdict("look", path=r"C:\src\A\x") == "deny"
    assert on_windows(rule("allow", under="C:/src/a"), disk=disk).verdict("save", path=r"C:\src\A\x") == "ask"
    assert on_windows(rule("deny", under="C:/src/a"), disk=disk).verdict("look", path=r"C:\src\A\x") == "deny"


@pytest.mark.parametrize(
    ("path", "step"),
    [("c:/users/ana/NOTES/new.txt", Send("g")), (r"~\Notes2\c.txt", Ask()), (rf"{NOTES}\out\b.txt", Ask())],
)
def test_a_grant_covers_its_folder_alone(on_windows, path, step):
    first = (decider := on_windows()).assess("save", {"path": rf"{NOTES}\a.txt"})
    grant = GrantBalance("g", grant_scope(first.call, first.facts, first.decision), NOW + HOUR, 1)
    assert decider.decide("save", {"path": path}, grants=[grant]).step == step


def test_two_spellings_of_a_new_file_take_turns(on_windows):
    decider = on_windows(ALLOW_ALL, destinations={"object": "*"})
    running = decider.attempt("save", {"path": rf"{NOTES}\New\File.txt"}, "attempted", in_flight=True)
    steps = [
        decider.decide("save", {"path": f"~/notes/{name}"}, unsettled=[running]).step for name in ("nEW/file.TXT", "b")
    ]
    assert steps == [WaitForTarget("earlier"), Send()]
    lost = decider.attempt("edit", {"id": 1}, "unresolved")
    assert decider.decide("edit", {"id": 2}, unsettled=[lost]).step == Send()  # `object:1` is no file with a stream


@pytest.mark.parametrize("share", ["//pc/homes", "//pc/homes/ana"])
def test_a_mapped_drive_works_under_its_letter(on_windows, share):
    class Mapped(PretendWindows):
        def _as_stored(self, path):
            return super()._as_stored(path).replace("H:", share)

    decider = on_windows(ALLOW_ALL, grants=[r"H:\notes"], disk=Mapped(["H:/Notes/a.txt", "H:/b.txt"]))
    assert decider.assess("look", {"path": r"h:\notes\A.TXT"}).facts.paths == {"path": "H:/Notes/a.txt"}
    assert [decider.verdict("look", path=path) for path in (r"H:\notes\a.txt", r"H:\b.txt")] == ["allow", "deny"]


def test_a_workspace_is_found_however_the_client_spells_its_folder(on_windows):
    decider = on_windows(ALLOW_ALL, grants=["$workspace"], workspaces=[r"~\*"], launch_folder=r"c:\users\ana\NOTES")
    assert [decider.verdict("look", path=path) for path in ("a.txt", r"~\other\b.txt")] == ["allow", "deny"]


@pytest.mark.parametrize(("workspaces", "verdict"), [("~/[!.]*/**", "deny"), ("~/AppData/Local/*", "allow")])
def test_the_folder_that_a_client_is_installed_in_is_no_workspace_unless_named(on_windows, workspaces, verdict):
    disk = PretendWindows([file := f"{HOME}/AppData/Local/Client/app.asar"])
    decider = on_windows(
        ALLOW_ALL, disk=disk, grants=["$workspace"], workspaces=[workspaces], launch_folder=DISK.rules.parent(file)
    )
    assert decider.verdict("save", path=file) == verdict


def verdicts_of_commands(decider, commands):
    lines = [each.strip() for each in commands.strip().splitlines()]
    return {each: decider.assess("shell", {"command": each}, server="builtin").decision.verdict for each in lines}


def test_an_agents_own_tools_cannot_change_holdgate_by_another_spelling(on_windows):
    decider = on_windows(launch_folder=NOTES)
    verdicts = verdicts_of_commands(decider, r"""
        echo x > /c/Users/ana/.config/holdgate/holdgate.yaml
        echo x > /cygdrive/C/users/ana/CONFIG~1/holdgate/new.yaml
        cd /c/Users/ana/.config && rm -r HOLDGATE
        echo x > "C:\Users\ana\.config\holdgate.\holdgate.yaml::\$DATA"
        echo x > '\\?\C:\Users\ana\.config\holdgate\holdgate.yaml'
        echo x > //localhost/c$/Users/ana/.config/holdgate/holdgate.yaml
        echo x > //pc/Users/ana/.config/holdgate/holdgate.yaml
        cp a.txt $USERPROFILE/.config/holdgate/
        cp a.txt $HOME/.config/holdgate/
        echo x > CLAUDE~1/settings.json
        Set-Content C:\Users\ana\.config\holdgate\holdgate.yaml x
        Set-Content $env:USERPROFILE\.config\holdgate\holdgate.yaml x
        Set-Content \\pc\Users\ana\.config\holdgate\holdgate.yaml x
        copy a.txt %UserProfile%\.config\holdgate\holdgate.yaml
        copy a.txt .claude\settings.json
        python -c "open(r'C:\Users\ana\.config\holdgate\holdgate.yaml', 'w')"
        holdgate.exe approve 1
        C:\Tools\HOLDGATE.EXE resume
    """)  # fmt: skip
    assert [command for command, verdict in verdicts.items() if verdict != "deny"] == []
    for path in (r"~\CONFIG~1\holdgate\holdgate.yaml", r".claude\settings.json.", r"\\?\Volume{1}\Users\ana\x"):
        assert decider.assess("write", {"path": path}, server="builtin").decision.verdict == "deny", path


def test_an_agents_ordinary_commands_run(on_windows):
    decider = on_windows(rule("deny", "builtin/*", under=r"~\other"), launch_folder=NOTES)
    verdicts = verdicts_of_commands(decider, r"""
        git diff HEAD~1 && git show HEAD:a.txt
        cat /c/Users/ana/notes/a.txt *.py > /dev/null 2> nul
        Get-Content C:\Users\ana\notes\a.txt
        bazel build //src/app/ui:all
        taskkill //F //PID 12
        grep -E "\\bfoo\.bar" a.txt | sed 's/\./x/'
        python -c "print('a\\n'.split('\\n'))"
        holdgate.exe status
    """)  # fmt: skip
    assert [command for command, verdict in verdicts.items() if verdict != "allow"] == []
    assert set(verdicts_of_commands(decider, "cat /c/users/ana/OTHER/b.txt\ncat out\\b.txt").values()) == {"deny"}


def test_powershell_and_cmd_cannot_take_away_a_folder_above_the_policy(on_windows):
    verdicts = verdicts_of_commands(on_windows(launch_folder=NOTES), r"""
        Remove-Item -Recurse -Force $env:USERPROFILE\.config
        ri -r -Path:~\.config
        Remove-Item a.txt,..\.config -Recurse
        rm -r a.txt, ..\.config, b.txt
        rd /s /q %USERPROFILE%\.config
        Move-Item -Destination D:\old -Path ~\.config
        Rename-Item ~\.config old
        Copy-Item a.txt ~\.config\holdgate\holdgate.yaml -ErrorAction Stop
        Set-Location ~\.config; Remove-Item -Recurse holdgate
        Remove-Item ~\.config\ -Recurse
        cmd /c rd /s /q C:\Users\ana\.config
        cmd.exe //c "cd /d C:\Users\ana && rmdir /s .config"
        powershell -NoProfile -Command "Remove-Item -Recurse ~\.config"
        pwsh -c "[IO.File]::Delete('C:\Users\ana\.config\holdgate\holdgate.yaml')"
        iex 'del ~\.config -Recurse'
        Get-Content ~\.state\holdgate\holdgate.db
        type C:\Users\ana\.state\holdgate\holdgate.db
        Stop-Process -Name holdgate
        taskkill /F /IM holdgate.exe
    """)  # fmt: skip
    assert [command for command, verdict in verdicts.items() if verdict != "deny"] == []


def test_ordinary_powershell_runs(on_windows):
    verdicts = verdicts_of_commands(on_windows(launch_folder=NOTES), r"""
        Get-Content ~\.config\holdgate\holdgate.yaml -TotalCount 5 | Select-String preset
        Test-Path ~\.config\holdgate\holdgate.yaml
        Get-ChildItem ~\.config\holdgate
        Remove-Item -Recurse -Force build, dist -ErrorAction SilentlyContinue
        Get-ChildItem -Recurse -Filter *.pyc | Remove-Item
        Get-ChildItem ~; Remove-Item a.txt
        del /c /q a.txt
        Move-Item a.txt ~
        Move-Item -Path a.txt -Destination . -Force
        Rename-Item a.txt b.txt
        cmd /c dir C:\Users\ana
        powershell -Command "Get-Date"
    """)  # fmt: skip
    assert [command for command, verdict in verdicts.items() if verdict != "allow"] == []


@pytest.mark.parametrize(
    ("options", "is_download"), [("-OutFile a.zip", True), ("-InFile a", False), ("-Body a", False)]
)
def test_powershells_upload_is_no_download(options, is_download):
    line = f"Invoke-WebRequest -Uri https://a.example/x {options}"
    ((_, send),) = sends(commands_in(line, NOTES, {}, DISK), line)
    assert (send.address, send.is_download) == ("https://a.example/x", is_download)
