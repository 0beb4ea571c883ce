"""The rules of the layout that import-linter cannot express."""

import re

import pytest

from support.world import ROOT

GATEWAY = ROOT / "gateway"
SOURCES = {str(path.relative_to(GATEWAY)): path.read_text() for path in GATEWAY.rglob("*.py")}
LINUX_SANDBOX = ("sandbox/bubblewrap.py", "sandbox/egress/join.py", "sandbox/pin.py")  # imported only where it runs


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"\b(SELECT .* FROM|INSERT INTO|DELETE FROM|UPDATE \w+ SET)\b|\bdb\.(run|one|insert)\(", ("store/",)),
        (r"\bos\.(environ|getenv|getcwd)\b", ("cli/", "admin/", "service/", "__main__.py")),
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


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"\bsys\.platform\b|\bos\.name\b|(?m:^\s*(import|from) platform\b)", ()),
        (r"(?m)^\s*(import|from) (ctypes|fcntl|msvcrt|pwd|resource|termios|winreg)\b", LINUX_SANDBOX),
        (r"\bstdin\.isatty\b|\bos\.(isatty|killpg)\b|\badd_signal_handler\(signal\.SIG", ()),
    ],
    ids=["asking which system it is", "one system's modules", "calls that are wrong on Windows"],
)
def test_only_the_platform_layer_does_each_of_these(pattern, allowed):
    packages = ("adapters", "credentials", "gateway", "sandbox")
    found = [path for name in packages for path in (ROOT / name).rglob("*.py") if re.search(pattern, path.read_text())]
    assert sorted(path.relative_to(ROOT).as_posix() for path in found) == sorted(allowed)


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
