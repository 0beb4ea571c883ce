"""Which calls touch a sensitive file, with the built-in profiles and real files."""

import base64
import hashlib
import json

import pytest

from holdgate.facts import sensitive
from holdgate.facts.project_secrets import ProjectSecrets
from holdgate.policy.file_kinds import run_later_kind, secrets_kind

from support.paths import NEEDS_LINKS
from support.projects import ENV, PACKAGE, Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("sensitive"))


def edit(path, old, new, **more):
    return "edit_file", {"path": path, "edits": [{"oldText": old, "newText": new}], **more}


def write(path, content=""):
    return "write_file", {"path": path, "content": content}


def move(source, destination):
    return "move_file", {"source": source, "destination": destination}


def block(old, new):
    return "desktop-commander/edit_block", {"file_path": "package.json", "old_string": old, "new_string": new}


def replace(mode):
    return "serena/replace_content", {"relative_path": "package.json", "needle": "1.0.0", "repl": "2", "mode": mode}


def test_files_are_known_by_their_names():
    secrets = """.env .ENV .env.production.local .env~ prod.env .envrc .dev.vars id_ed25519 a.P12 .npmrc _netrc
    gcp-credentials.json my-service-account.json a.auto.tfvars terraform.tfstate.backup config/secrets.yml kubeconfig"""
    later = """.GitHub/Workflows/a.yml .gitlab-ci.yml .circleci/config.yml Jenkinsfile azure-pipelines.yml setup.py
    .envrc .pre-commit-config.yaml .devcontainer/devcontainer.json a.code-workspace build.rs .npmrc lefthook.yml
    gradlew gradlew.bat mvnw.cmd .venv/Scripts/Activate.ps1 install.bat postinstall.ps1 pip.ini npx.cmd node.exe"""
    neither = """.env.example .env.local.sample example.env id_rsa.pub env.js .env.d.ts secrets.py environment.yml
    credentials.ts main.tf terraform.tfvars.example .github/CODEOWNERS .github/workflows/README.md test_setup.py
    scripts/report.ps1 node.js"""
    assert [name for name in secrets.split() if not secrets_kind(f"/p/{name}")] == []
    assert [name for name in later.split() if not run_later_kind(f"/p/{name}")] == []
    assert [name for name in neither.split() if secrets_kind(f"/p/{name}") or run_later_kind(f"/p/{name}")] == []


@pytest.mark.parametrize(
    "call",
    [
        *(("read_text_file", {"path": name}) for name in (".env", ".Env", "tls.pem", "src/../.env")),
        ("read_multiple_files", {"paths": ["src/a.js", ".env"]}),
        edit(".env", "PORT", "PORT", dryRun=True),
        move(".env", "plain.txt"),
        move(".env", ".env.example"),
        move(".docker", "plain"),
        move(".env", "node_modules/.env"),
        move("lib", "a/b/c/d/e"),
        ("markitdown/convert_to_markdown", {"uri": "file://ROOT/%2Eenv?x#y"}),
        pytest.param(("markitdown/convert_to_markdown", {"uri": "FILE://localhostROOT/notes.txt"}), marks=NEEDS_LINKS),
        ("gmail/send_email", {"attachments": ["ROOT/.env"]}),
        ("desktop-commander/start_search", {"path": ".env", "pattern": "="}),
        pytest.param(
            ("serena/search_for_pattern", {"relative_path": "notes.txt", "substring_pattern": "="}), marks=NEEDS_LINKS
        ),
        ("repomix/file_system_read_file", {"path": "ROOT/.env"}),
        ("git/git_show", {"repo_path": "ROOT", "revision": "HEAD:.env"}),
        ("github/get_file_contents", {"owner": "a", "repo": "b", "path": ".env"}),
        ("unknown/cat", {"file": "ROOT/.env"}),
        edit(".github/workflows/ci.yml", "npm test", "anything"),
        pytest.param(("read_text_file", {"path": "notes.txt"}), marks=NEEDS_LINKS),
        pytest.param(write("ci/new.yml"), marks=NEEDS_LINKS),
        write(".envrc"),
        move("staged", "lib/.github"),
        move(".github", "off"),
        move("src/a.js", "setup.py"),
        move("hooked.json", "src/package.json"),
        edit("package.json", '"test"', '"postinstall": "x", "test"'),
        edit("package.json", '"test"', '"post\\u0069nstall"'),
        edit("package.json", '"test"', '"pretest": "x", "test"'),
        edit("package.json", "tsc", "anything"),
        edit("package.json", "1.0.0", "$`"),
        edit("package.json", "not there", ""),
        write("package.json", PACKAGE[:-1]),
        write("lib/package.json", '{"dependencies": {"a": "github:someone/a"}}'),
        write("pyproject.toml", '[build-system]\nbackend-path = ["."]'),
        block('"test"', '"install"'),
        replace("regex"),
        ("github/push_files", {"owner": "a", "repo": "b", "files": [{"path": ".circleci/config.yml"}]}),
    ],
    ids=str,
)
def test_these_ask(project, call):
    assert project.asks(*call)


@pytest.mark.parametrize(
    "call",
    [
        *(("read_text_file", {"path": name}) for name in (".env.example", "cert.pem", "package.json", "ci/ci.yml")),
        ("get_file_info", {"path": ".env"}),
        ("git/git_add", {"repo_path": "ROOT", "files": [".", ".github/workflows/ci.yml"]}),
        ("markitdown/convert_to_markdown", {"uri": "file://ROOT/src/a.js"}),
        ("create_directory", {"path": "lib/.github/workflows"}),
        write(".env.local", "A=1"),
        write("src/a.js", "anything"),
        write("package.json", "\ufeff" + json.dumps(json.loads(PACKAGE) | {"dependencies": {"a": "^1"}}, indent=2)),
        write("pyproject.toml", '[build-system]\nrequires = ["hatchling"]'),
        edit("package.json", "1.0.0", "1.0.1"),
        edit("package.json", '"test"', '"lint": "eslint", "test"'),
        edit(".github/workflows/ci.yml", "npm test", "anything", dryRun=True),
        block("1.0.0", "1.0.1"),
        replace("literal"),
        move("lib", "packages"),
        move(".env", ".env.bak"),
    ],
    ids=str,
)
def test_these_do_not(project, call):
    assert not project.asks(*call)


def test_a_folder_that_is_too_large_to_check_asks(project, monkeypatch):
    monkeypatch.setattr(sensitive, "MOST_MOVED", 1)
    assert "too many to check" in project.assess(*move("lib", "packages")).decision.reason


@pytest.mark.parametrize("uri", ["file://ROOT/../policy.yaml", "file://hostROOT/a", "file:a", "fi\tle://ROOT/.env"])
def test_a_file_url_has_to_be_plain_and_inside_the_boundary(project, uri):
    assert project.assess("markitdown/convert_to_markdown", {"uri": uri}).decision.decisive.check == "boundary"


def test_a_rule_on_paths_sees_a_file_url(tmp_path):
    project = Project(tmp_path, rules=[{"tools": "*/*", "when": {"$path": {"glob": "*.js"}}, "verdict": "deny"}])
    assert project.assess("markitdown/convert_to_markdown", {"uri": "file://ROOT/src/a.js"}).decision.verdict == "deny"


@pytest.mark.parametrize("preset", ["balanced", "strict"])
@pytest.mark.parametrize(
    ("matcher", "asks"),
    [
        ({"glob": ".env"}, [False, True]),
        ({"glob": [".env*", "**"]}, [False, True]),
        ({"under": "shop/.github/workflows"}, [True, False]),
        ({"glob": "**/.github/workflows/*.yml"}, [True, False]),
        ({"under": "shop"}, [True, True]),
        ({"glob": ["*", "*.yml"]}, [True, True]),
    ],
)
def test_only_a_rule_that_names_the_file_allows_it(tmp_path, preset, matcher, asks):
    project = Project(tmp_path, preset=preset, rules=[{"tools": "*/*", "when": {"path": matcher}, "verdict": "allow"}])
    assert [project.asks("read_file", {"path": ".env"}), project.asks(*write(".github/workflows/ci.yml"))] == asks


def test_secret_values_are_masked_and_ordinary_ones_are_not(tmp_path):
    project, secrets = Project(tmp_path), ProjectSecrets("tag")

    def masked(text):
        facts = project.assess("git/git_diff_unstaged", {"repo_path": "ROOT"}).facts
        for redactor in secrets.redactors(project.config.server("git"), facts, [text]):
            text = redactor.redact(text)
        return text

    for value in ("decoy-4f9a-81c2", "DB_PASSWORD=postgres", "decoy7pass", "a81f00c2d4e6b7a9c3d5"):
        assert value not in masked(ENV)
    ordinary = "PORT=3000 NODE_ENV=development import postgres JWT_SECRET=change-me-1 localhost/shop decoy-new-77"
    assert masked(ordinary) == ordinary
    diff = "--- a/{0}\n+++ /dev/null\n@@ -1 +0,0 @@\n-API_KEY=decoy-old-42\n"
    assert ["decoy-old-42" in masked(diff.format(name)) for name in (".env", "notes.md")] == [False, True]
    (project.root / "src/a.tfvars").write_text('db_password = "decoy-new-77"')
    assert masked("decoy-new-77") == "[redacted:tag db_password in a.tfvars]"


def test_the_most_values_that_are_masked_can_be_searched_for_at_once(tmp_path):
    project, values = Project(tmp_path), [hashlib.sha256(b"%d" % n).hexdigest()[:32] for n in range(4 * 490)]
    for part in range(4):
        (project.root / f".env.part{part}").write_text("".join(f"A_KEY={each}\n" for each in values[part::4]))
    facts = project.assess("read_text_file", {"path": "src/a.js"}).facts
    [redactor] = ProjectSecrets("tag").redactors(project.config.server("filesystem"), facts, [])
    assert redactor.redact(" ".join(values)).count("[redacted:tag A_KEY") == len(values)
    assert "[redacted:" in redactor.redact(base64.encodebytes(f"{'x' * 40}{values[0]}".encode()).decode())
