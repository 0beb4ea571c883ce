"""The rules of the layout that import-linter cannot express."""

import re

import pytest

from support.world import ROOT

GATEWAY = ROOT / "gateway"
SOURCES = {str(path.relative_to(GATEWAY)): path.read_text() for path in GATEWAY.rglob("*.py")}


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET)\b|\bdb\.(run|one|insert)\(", ("store/",)),
        (r"\bos\.(environ|getenv|getcwd)\b|\bplatformdirs\b", ("cli/", "admin/", "service/", "__main__.py")),
        (r"(?<!class )\bPermit\(", ("engine/",)),
        (r"(?<!def )\bevaluate\(", ("facts/gather.py",)),
        (r"(?<!class )\bFinding\(", ("policy/", "config/snapshot.py", "admin/workbench/")),
        (r"Event\.(ATTEMPT|RESUME|SUCCEED)\b", ("engine/", "model/states.py", "service/metrics.py")),
    ],
    ids=["SQL", "the process's environment", "permits", "evaluating", "verdicts", "attempts"],
)
def test_only_one_part_does_each_of_these(pattern, allowed):
    found = [name for name, source in SOURCES.items() if re.search(pattern, source)]
    assert found and [name for name in found if not name.startswith(allowed)] == []


def test_the_gateway_has_at_most_twelve_packages_and_each_explains_itself():
    packages = [source for name, source in SOURCES.items() if re.fullmatch(r"\w+/__init__\.py", name)]
    assert 0 < len(packages) <= 12 and all(source.startswith('"""') for source in packages)
    assert [name for name in SOURCES if "/" not in name and not name.startswith("__")] == []


def test_the_architecture_page_names_files_and_functions_that_exist():
    named = re.findall(r"`(\w+/[\w/]+\.py)`(?:, `([\w.]+)`)?", (ROOT / "docs/contributing/architecture.md").read_text())
    assert len(named) > 5
    for file, function in named:
        source = SOURCES.get(file) or (ROOT / file).read_text()
        assert not function or f"def {function.rpartition('.')[2]}(" in source, (file, function)
