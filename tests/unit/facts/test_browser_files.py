"""What a browser may save in a project, and open from it, without asking."""

import pytest

from support.paths import NEEDS_LINKS
from support.projects import Project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("browser"))
    for name in ("README.md", "requirements.txt", "old.png"):
        (project.root / name).write_text("x")
    (project.root / "link.png").symlink_to("src/a.js")
    return project


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        *((name, "notify") for name in ("cart.png", "old.png", "docs/Cart.JPG", "outline.md", "console.log")),
        *((name, "ask") for name in ("src/a.js", "README.md", "conftest.py", "Makefile")),
        *((name, "ask") for name in (".env", ".env.local", ".github/workflows/new.yml", "src/package.json")),
        (".mcp.json", "deny"),
        pytest.param("link.png", "ask", marks=NEEDS_LINKS),
    ],
)
def test_a_response_is_saved_unasked_only_as_a_capture_or_a_new_report(project, name, verdict):
    found = project.assess("playwright/browser_network_request", {"part": "response-body", "filename": name})
    assert found.decision.verdict == verdict
    assert not any(use.reveals for use in found.facts.sensitive)  # which would switch masking off


@pytest.mark.parametrize(
    ("tool", "name", "saved", "verdict"),
    [
        ("take_snapshot", "outline.md", "outline.txt", "notify"),
        ("take_snapshot", "requirements.log", "requirements.txt", "ask"),
        ("take_screenshot", "cart", "cart.png", "notify"),
        ("performance_stop_trace", "trace.json.gz", "trace.json.gz", "notify"),
        ("performance_stop_trace", "package.log", "package.json", "ask"),
        ("evaluate_script", ".mcp.txt", ".mcp.json", "deny"),
    ],
)
def test_a_file_is_judged_by_the_ending_that_its_server_gives_it(project, tool, name, saved, verdict):
    found = project.assess(f"chrome-devtools/{tool}", {"filePath": name})
    assert (found.call.arguments["filePath"], found.decision.verdict) == (str(project.root / saved), verdict)


@NEEDS_LINKS
def test_an_audit_is_saved_in_a_folder_of_any_ordinary_name(project):
    asks = [project.asks("chrome-devtools/lighthouse_audit", {"outputDirPath": to}) for to in ("src", "new", "ci")]
    assert asks == [False, False, True]


def test_opening_a_file_says_what_it_can_show_and_no_wrapper_hides_it(project):
    opened = project.assess("playwright/browser_navigate", {"url": "file://ROOT/src/a.js"}).decision
    assert opened.verdict == "ask" and any("any other file" in each.reason for each in opened.findings)
    wrapped = project.assess("chrome-devtools/new_page", {"url": "View-Source:file://ROOT/.env"}).decision
    assert wrapped.verdict == "deny"


@pytest.mark.parametrize(
    "call",
    [
        ("playwright/browser_file_upload", {"paths": [".env"]}),
        ("playwright/browser_run_code_unsafe", {"filename": ".env"}),
        ("chrome-devtools/upload_file", {"filePaths": [".env"]}),
    ],
    ids=str,
)
def test_giving_a_page_a_file_of_secrets_says_so(project, call):
    assert project.asks(*call)
