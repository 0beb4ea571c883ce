"""A checkout is refused if it would change a protected file, and is read back from the work tree."""

import os

import pytest

from holdgate.facts import checkout, git
from holdgate.model.records import Observed
from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.protected import Protected

from support.repositories import Repository

pytestmark = pytest.mark.not_under_wine(why="need git")
FILES = ("a.txt", "gone.txt", ".vscode/settings.json", "ci/hooks/pre-commit", "private/key")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    repo = Repository(tmp_path / "app", tmp_path)
    repo.commit_on("main", dict.fromkeys(FILES, "old"))
    return repo


def refusal(repo, target, folder=None):
    hidden = Protected(str(repo.folder / "private"), "hidden by the policy", hidden=True)
    return checkout.refusal(Boundary([], [str(repo.folder.parent)], [hidden]), str(folder or repo.folder), target)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".vscode/settings.json", "changed"),
        (".vscode/settings.json", None),
        (".vscode/new/file", "added"),
        ("deep/er/.mcp.json", "added"),
        ("ci/hooks/pre-commit", "changed"),
        ("private/key", "changed"),
    ],
)
def test_a_protected_file_that_differs_is_named(repo, name, text):
    repo.commit_on("other", {"a.txt": "new", name: text})
    repo.commit_on("plain", {"a.txt": "new", "gone.txt": None, "ci/new": "new"})
    repo.set({"core.hooksPath": "ci/hooks"})
    assert f'{name}", which is protected' in refusal(repo, "other")
    assert [refusal(repo, each) for each in ("plain", "main", "unknown")] == [None] * 3


@pytest.mark.parametrize("makes_no_links", [False, True])
def test_the_target_is_found_however_it_is_named_and_kept(repo, monkeypatch, makes_no_links):
    monkeypatch.setattr(checkout, "IS_WINDOWS", makes_no_links or checkout.IS_WINDOWS)
    repo.commit_on("other", {".vscode/settings.json": "changed"})
    repo.git("tag", "-a", "-m", "One", "v1", "other")
    repo.git("update-ref", "refs/remotes/origin/theirs", "other")
    repo.git("worktree", "add", "-q", "../linked")
    repo.git("tag", "other", "main")  # a checkout prefers the branch
    repo.git("gc", "-q")
    short = repo.git("rev-parse", "--short", "v1^0").strip()
    for name in ("other", "v1", "theirs", "origin/theirs", short, "main~1"):
        assert "is protected" in refusal(repo, name), name
    for folder in (repo.folder / "ci", repo.folder.parent / "linked"):
        assert "is protected" in refusal(repo, "other", folder)
    for name in ("@{upstream}", "@{-1}", ":/other", "main...other", "a\0b", "\ud800"):
        assert "cannot tell which files" in refusal(repo, name), name


def test_nothing_in_the_repositorys_settings_is_run(repo):
    repo.commit_on("other", {"a.txt": "new"})
    command = f"touch {repo.folder}/ran; :"
    repo.set({"core.fsmonitor": command, "diff.external": command})
    assert refusal(repo, "other") is None and not (repo.folder / "ran").exists()
    repo.git("diff-tree", "main", "other")
    assert (repo.folder / "ran").exists()


def test_what_cannot_be_compared_is_refused(repo, monkeypatch):
    repo.commit_on("other", {"a.txt": "new", "sub/b.txt": "new"})
    with monkeypatch.context() as patch:
        patch.setattr(checkout, "MOST_CHANGES", 1)
        assert "Over 1 files differ" in refusal(repo, "other")
    tree = repo.git("rev-parse", "other:sub").strip()
    os.unlink(repo.folder / ".git/objects" / tree[:2] / tree[2:])
    assert "could not compare" in refusal(repo, "other")


@pytest.mark.parametrize("target", ["other", "v1"])
@pytest.mark.parametrize("left", [None, "a.txt", "gone.txt", "new.txt"])
@pytest.mark.guarantee(23)
def test_a_checkout_that_left_a_file_behind_is_not_confirmed(repo, target, left):
    repo.commit_on("other", {"a.txt": "new\n", "gone.txt": None, "new.txt": "new"})
    repo.git("tag", "v1", "other")
    repo.set({"core.autocrlf": "true"})
    plan = git.make_plan("checkout", str(repo.folder), target)
    repo.git("checkout", "-q", target)
    if left:
        (repo.folder / left).unlink() if left == "new.txt" else repo.write(left, "old")
    whole = Observed.MATCHES if target == "other" else Observed.UNKNOWN
    assert git.observe(plan) is (Observed.DIFFERS if left else whole)
