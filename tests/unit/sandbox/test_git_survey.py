"""Which files git's settings protect, and which they leave alone."""

import os

import pytest

from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.git.config import settings
from holdgate.sandbox.git.survey import MAX_BYTES
from holdgate.sandbox.view import Access, plan
from holdgate.system import IS_WINDOWS

from support.repositories import Repository
from support.world import HOME


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv(HOME, str(tmp_path))
    for name in (".git/HEAD", ".git/objects/x", ".git/config", "README.md", "ssh.conf", "my tools/sign", "pkg/f.py"):
        (path := tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return tmp_path / "app"


def refusal(boundary, path):
    return boundary.refusal(str(path), os.path.realpath(path), write=True)


@pytest.mark.parametrize("file", ["app/.git/config", ".gitconfig", ".config/git/config", "named"])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("[core]\nhooksPath = ci/hooks", "ci/hooks"),
        ('[CORE] HooksPath = "c"i\\\n/h ; why', "ci/h"),
        ("[core]\nhooksPath = first\nhooksPath = second", "first"),
        ("[core]\nhooksPath = ci/husky/_", "ci/husky"),
        ('[includeIf "onbranch:x"]\npath = ~/app/later.cfg', "later.cfg"),
        ("[core]\nattributesFile = attributes", "attributes"),
        ("[core]\nfsmonitor = bin/watch", "bin/watch"),
        ("[core]\nsshCommand = ssh -F ssh.conf", "ssh.conf"),
        ("[core]\neditor = $HOME/app/edit --wait", "edit"),
        ("[core]\npager = cat | perl -w bin/colour | less", "bin/colour"),
        ("[init]\ntemplateDir = ~/app/template", "template"),
        ('[filter "a"]\nclean = python3 -m pkg.f %f', "pkg/f.py"),
        ('[filter "a"]\nprocess = uv run tidy.py', "tidy.py"),
        ("[diff.a]\ntextconv = sh -c 'cd bin && ./show'", "bin/show"),
        ('[merge "a"]\ndriver = A=1 node merge.js %O %A', "merge.js"),
        ('[alias]\na = "!f() { \\"$(git rev-parse --show-toplevel)/go\\" $1; }; f"', "go"),
        ("[alias]\na = rebase -x ./check", "check"),
        ("[gpg]\nprogram = my tools/sign", "my tools/sign"),
        ('[credential "https://a.example"]\nhelper = !./login get', "login"),
    ],
)
def test_what_a_setting_names_is_protected_and_nothing_else(tree, file, text, name):
    (path := tree.parent / file).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n[alias]\nb = !git add README.md src/a.py > out/log.sh\nc = log a/b\n")
    boundary = Boundary([], [str(tree)], [], {"GIT_CONFIG_GLOBAL": str(tree.parent / "named")})
    assert "protected" in refusal(boundary, tree / name)
    assert not any(refusal(boundary, tree / each) for each in ("", "README.md", "src/a.py", "out/log.sh", "a/b"))
    if IS_WINDOWS:  # which has no sandbox to plan
        return
    view = plan(boundary, [])
    is_shared_alias = text.startswith("[alias]") and file != "app/.git/config"
    assert view.mounts.get(str(tree / name)) is (None if is_shared_alias else Access.READ) and view.is_current()


def test_a_hook_protects_the_scripts_that_it_runs(tree):
    (tree / ".git/hooks").mkdir()
    (tree / ".git/hooks/pre-commit").write_text('#!/bin/sh\nwc README.md\nlefthook run\n"$(dirname "$0")/../../lint"\n')
    boundary = Boundary([], [str(tree)], [])
    assert not refusal(boundary, tree / "lib/common.sh")
    (tree / "lint").write_text("#!/bin/bash\nsource lib/common.sh\n./lint\n")
    for name in ("lint", "lefthook.yml", "lib/common.sh"):
        assert "run by the git hook" in refusal(boundary, tree / name)
    assert not refusal(boundary, tree / "README.md")


@pytest.mark.parametrize(
    ("lines", "name", "is_protected"),
    [
        ("(cd sub && true)\n./tools/run", "tools/run", True),
        ("cd sub; true; cd ..; tools/run", "tools/run", True),
        ("cd tools && sh run", "tools/run", True),
        ("timeout 60 tools/run", "tools/run", True),
        ('out="$(tools/run)"', "tools/run", True),
        ('"$ROOT/tools/run" --all', "tools/run", True),
        ("sh README.md", "README.md", True),
        ("uv run python -m pkg.f", "pkg/f.py", True),
        ("python3 -mjson.tool", "json.py", True),
        ("ruff check pkg/f.py", "pkg/f.py", False),
        ("npx eslint src/index.js", "src/index.js", False),
        ("# $(tools/run)", "tools/run", False),
    ],
)
def test_a_hook_protects_what_it_runs_and_not_what_it_checks(tree, lines, name, is_protected):
    for file, text in {".git/hooks/pre-commit": lines, "tools/run": ""}.items():
        (path := tree / file).parent.mkdir()
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
    assert bool(refusal(Boundary([], [str(tree)], []), tree / name)) == is_protected


@pytest.mark.only_on("Linux", "macOS", why="need a sandbox")
def test_no_placeholder_gets_in_the_way_of_an_install(tree):
    (tree / ".git/config").write_text('[filter "a"]\nclean = .venv/bin/python -m tidy')
    plan(boundary := Boundary([], [str(tree)], []), [])
    assert refusal(boundary, tree / ".venv/bin/python") and refusal(boundary, tree / "tidy.py")
    assert not (tree / ".venv").exists() and not (tree / "tidy.py").exists()


@pytest.mark.parametrize("everything", [True, False])
@pytest.mark.not_under_wine(why="need git")
def test_a_path_argument_is_checked_in_a_repository_that_is_new_or_deep(tree, everything):
    boundary, deep = Boundary([], ["/" if everything else str(tree)], []), tree / "a/b/c/d/e/f"
    assert not refusal(boundary, deep / "hooks/pre-commit")
    Repository(deep, tree.parent).set({"core.hooksPath": "hooks"})
    assert "core.hookspath" in refusal(boundary, deep / "hooks/pre-commit")


@pytest.mark.only_on("Linux", "macOS", why="need a sandbox")
def test_includes_that_loop_or_never_end_are_read_once_or_refused(tree):
    (tree / ".git/config").write_text("[include]\npath = ../pipe\npath = /dev/zero\n" + "path = config\n" * 50)
    os.mkfifo(tree / "pipe")
    boundary = Boundary([], [str(tree)], [])
    view = plan(boundary, [])
    assert not refusal(boundary, tree / "README.md")
    (tree / ".git/config").write_text("#" * (MAX_BYTES + 1))
    assert "over 1 MiB" in refusal(boundary, tree / "README.md") and not view.is_current()
    with pytest.raises(SandboxError, match="over 1 MiB"):
        plan(boundary, [])


@pytest.mark.only_on("Linux", "macOS", why="need a sandbox")
def test_placeholders_change_nothing_for_git(tmp_path):
    repo = Repository(tmp_path / "app", tmp_path)
    repo.set({"core.hooksPath": "hooks", "filter.a.clean": "sh gone.sh", "filter.b.clean": "./gone"})
    repo.write(".gitattributes", "a filter=a\nb filter=b\n")
    plan(Boundary([], [str(repo.folder)], []), [])
    for name in "ab":
        repo.git("add", repo.write(name, "kept"))
        assert repo.git("show", f":{name}") == "kept"
    repo.git("commit", "-m", "Next")
    assert repo.git("status", "--short").split() == ["??", ".gitattributes", "??", "gone.sh"]


@pytest.mark.not_under_wine(why="need git")
def test_settings_are_read_as_git_reads_them(tmp_path):
    text = '\ufeff[A.b]c\r\nd = " x\\t" y\\\r\n z # no\n[e "F\\"]"] ; [g]\nh="#;"\\\\\ni =\n#j=1\\\nk=2'
    repo = Repository(tmp_path, tmp_path)
    listed = repo.git("config", "--list", "-z", "--file", repo.write("settings", text)).split("\0")[:-1]
    assert list(settings(text)) == [(*each.split("\n"), "true")[:2] for each in listed]


@pytest.mark.not_under_wine(why="need links or junctions")
def test_a_folder_or_link_on_the_way_to_a_control_cannot_be_moved(tree):
    (tree / ".git/config").write_text("[core]\nhooksPath = links/ci/hooks")
    for name in ("real/hooks", "links"):
        (tree / name).mkdir(parents=True)
    (tree / "links/ci").symlink_to("../real")
    boundary = Boundary([], [str(tree)], [])

    def moving(name):
        return boundary.refusal(str(tree / name), os.path.realpath(tree / name), write=True, moves=True)

    assert all(map(moving, ("real", "links", "links/ci"))) and not any(map(moving, ("pkg", "real/other", "new")))
    assert not refusal(boundary, tree / "real")


def test_a_folder_cannot_be_turned_into_gits_own_data(tree):
    boundary = Boundary([], [str(tree)], [])
    assert not refusal(boundary, tree / "pkg/HEAD")
    (tree / "pkg/objects").mkdir()
    assert refusal(boundary, tree / "pkg/HEAD") and not refusal(boundary, tree / "pkg/config")
