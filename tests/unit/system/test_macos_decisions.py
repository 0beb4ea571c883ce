"""Calls with macOS paths, put to `evaluate`."""

import pytest

from holdgate.policy.decision import Send, WaitForTarget

from support.deciding import ALLOW_ALL
from support.disks import DeciderOn, PretendMac

COMPOSED, DECOMPOSED = "Caf\u00e9", "Cafe\u0301"
FILES = [f"/Users/ana/{each}" for each in (f"{COMPOSED}/menu.txt", "notes/a.txt", "notes/.env", ".ssh/id")]
DISK = PretendMac([*FILES, "/private/tmp/work/a.txt"], {"/tmp": "private/tmp", "/Volumes/Macintosh HD": "/"})
MENU = [  # each is one file
    f"/Users/ana/{COMPOSED}/menu.txt",
    f"/users/ANA/{DECOMPOSED.upper()}/Menu.txt",
    f"/System/Volumes/Data/Users/ana/{COMPOSED}/menu.txt",
    f"/Volumes/Macintosh HD/Users/ana/{DECOMPOSED}/menu.txt",
    f"/Users/ana/{COMPOSED}/menu.txt/..namedfork/data",
    f"/.nofollow/Users/ana/{COMPOSED}/menu.txt",
    "/.vol/16777220/1234",
]


@pytest.fixture
def on_macos(tmp_path):
    return lambda *rules, disk=DISK, **settings: DeciderOn(disk, tmp_path, rules, **settings)


def rule(verdict, **matcher):
    return {"tools": ["s/*"], "when": {"path": matcher}, "verdict": verdict}


@pytest.mark.parametrize("folder", [f"~/{COMPOSED}", f"/users/ana/{DECOMPOSED}"])
def test_ordinary_work_runs_unasked(on_macos, folder):
    decider = on_macos(rule("allow", under=[folder, "/tmp/work"]), grants=[folder, "/tmp/work"])
    paths = [*MENU[:3], f"~/{DECOMPOSED}/new.txt", "/tmp/work/a.txt", "/private/tmp/Work/b.txt"]
    assert [decider.verdict("save", path=path) for path in paths] == ["allow"] * len(paths)


@pytest.mark.parametrize("tool", ["look", "unprofiled"])
@pytest.mark.parametrize(
    "matcher",
    [{"under": f"~/{DECOMPOSED}"}, {"glob": f"**/{DECOMPOSED}/*.txt"}, {"equals": MENU[0]}, {"regex": r"menu\.txt$"}],
)
def test_no_spelling_gets_round_a_deny_rule(on_macos, tool, matcher):
    decider = on_macos(ALLOW_ALL, rule("deny", **matcher))
    assert [path for path in MENU if decider.verdict(tool, path=path) != "deny"] == []
    assert decider.verdict(tool, path="~/notes/a.txt") == "allow"


@pytest.mark.parametrize("matcher", [{"regex": "^/tmp/"}, {"equals": "/tmp/work/a.txt"}, {"glob": "/tmp/*/a.txt"}])
@pytest.mark.parametrize("start", ["/TMP", "/private/tmp", "/System/Volumes/Data/private/tmp"])
def test_a_rule_about_tmp_holds_in_private(on_macos, matcher, start):
    assert on_macos(ALLOW_ALL, rule("deny", **matcher)).verdict("look", path=f"{start}/work/a.txt") == "deny"


@pytest.mark.parametrize("tool", ["look", "unprofiled"])
@pytest.mark.parametrize(
    "path",
    [
        "/users/ana/.SSH/id",
        "/System/Volumes/Data/Users/ana/.state/holdgate/holdgate.db",
        "/Users/ana/.s\u200csh/id",
        "/.vol/16777220/1234",
    ],
)
def test_what_is_protected_stays_so(on_macos, tool, path):
    assert on_macos(ALLOW_ALL).verdict(tool, path=path) == "deny"


def test_a_sensitive_file_asks_under_any_name(on_macos):
    decider = on_macos(preset="balanced")
    assert decider.verdict("look", path="~/notes/.ENV") == "ask"
    assert decider.verdict("save", path="~/notes/.github/work\u200dflows/ci.yml") == "ask"


def test_on_a_case_sensitive_volume_another_case_is_not_allowed_and_still_denied(on_macos):
    disk = PretendMac(["/src/a/x", "/src/A/x"], is_case_sensitive=True)
    assert on_macos(ALLOW_ALL, grants=["/src/a"], disk=disk).verdict("look", path="/src/A/x") == "deny"
    assert on_macos(rule("allow", under="/src/a"), disk=disk).verdict("save", path="/src/A/x") == "ask"
    assert on_macos(rule("deny", under="/src/a"), disk=disk).verdict("look", path="/src/A/x") == "deny"


@pytest.mark.parametrize(("name", "step"), [(DECOMPOSED.lower(), WaitForTarget("earlier")), ("Cafe", Send())])
def test_two_spellings_of_a_new_file_take_turns(on_macos, name, step):
    decider = on_macos(ALLOW_ALL)
    running = decider.attempt("save", {"path": f"/tmp/work/{COMPOSED}"}, "attempted", in_flight=True)
    assert decider.decide("save", {"path": f"/private/tmp/work/{name}"}, unsettled=[running]).step == step
