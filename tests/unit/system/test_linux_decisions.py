"""Second spellings of a path on Linux, which in WSL include those of a Windows drive."""

import os

import pytest

from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.protected import Protected
from holdgate.system.paths.disk import Disk

from support.deciding import ALLOW_ALL
from support.disks import DeciderOn

pytestmark = pytest.mark.only_on("Linux", why="need a Linux disk")


@pytest.fixture
def project(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "docs/deep").mkdir(parents=True)
    (project / "link").symlink_to("docs/deep")
    return project


def denying(tmp_path, **matcher):
    return DeciderOn(Disk(), tmp_path, [ALLOW_ALL, {"tools": ["s/*"], "when": {"where": matcher}, "verdict": "deny"}])


@pytest.mark.parametrize("matcher", [{"glob": "pay.db"}, {"glob": "**/project/pay.db"}])
@pytest.mark.parametrize(
    "spelling", ["{}/pay.db", "{}/link/../pay.db", "{}/a\nb/../pay.db/.", "{}" + "/." * 3000 + "/pay.db"], ids=range(4)
)
def test_a_deny_glob_holds_for_a_tool_with_no_profile(tmp_path, project, matcher, spelling):
    decider = denying(tmp_path, **matcher)
    assert decider.verdict("unprofiled", where=spelling.format(project)) == "deny"
    assert decider.verdict("unprofiled", where=f"{project}/docs/../other.db") == "allow"


def test_a_link_before_two_dots_hides_a_path_from_no_test(tmp_path, project):
    for matcher in ({"equals": f"{project}/docs/pay.db"}, {"regex": "/docs/pay"}):
        assert denying(tmp_path, **matcher).verdict("unprofiled", where=f"{project}/link/../pay.db") == "deny"


def test_a_glob_for_a_name_holds_for_a_relative_path_and_leaves_other_text_alone(tmp_path):
    decider = denying(tmp_path, glob=["pay.db", "main"])
    denied = ["./pay.db", "a/pay.db", "a/PAY.db/", "../main"]
    allowed = ["fix/main", "/* main */\n", "a/repay.db", "see a/pay.db"]
    assert [each for each in (*denied, *allowed) if decider.verdict("unprofiled", where=each) == "deny"] == denied


@pytest.mark.parametrize("tool", ["look", "unprofiled"])
def test_a_short_name_on_a_windows_drive_is_refused(tmp_path, project, monkeypatch, tool):
    """There it opens the folder, and a listing shows only the long name."""
    for name in ("SSH~1", "OWN~1"):
        (project / name).mkdir()
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: [each.replace("SSH~1", ".ssh") for each in listdir(path)])
    decider = DeciderOn(Disk(), tmp_path, [ALLOW_ALL])
    verdicts = [decider.verdict(tool, path=f"{project}/{name}/id") for name in ("SSH~1", "OWN~1", "NEW~1")]
    assert verdicts == ["deny", "allow", "allow"]


def test_a_protection_holds_in_a_grant_that_has_other_capitals(tmp_path):
    for folder in ("Ana/Documents/PowerShell", "ana/documents"):  # which on a Windows drive are the same
        (tmp_path / folder).mkdir(parents=True)
    boundary = Boundary([], [f"{tmp_path}/ana"], [Protected(f"{tmp_path}/Ana/Documents/PowerShell", "hidden", True)])
    inside, above, beside = (f"{tmp_path}/ana/documents{rest}" for rest in ("/powershell/a", "", "/a"))
    assert boundary.refusal(inside, inside, write=False) == "is protected: it is hidden"
    assert boundary.refusal(above, above, write=True, moves=True) == "is protected: it is a folder that holds hidden"
    assert boundary.refusal(beside, beside, write=True, moves=True) is None


def test_a_windows_path_is_refused_with_its_spelling_in_wsl(tmp_path, project):
    decision = DeciderOn(Disk(), tmp_path, [ALLOW_ALL], [str(project)]).decide("save", {"path": r"C:\notes\a.txt"})
    assert decision.verdict == "deny" and "/mnt/c/" in decision.reason
