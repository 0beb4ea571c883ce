"""The page of guarantees and the tests' `guarantee` markers agree."""

import re
import runpy
from typing import NamedTuple

import pytest

from support.world import ROOT

ROWS = re.findall(r"^\| (\d+) \|(.*)", (ROOT / "docs/security/guarantees.md").read_text(), re.M)
LISTED = {int(number): sorted(re.findall(r"`(test_\w+)`", row)) for number, row in ROWS}
ONLY_OVER_HTTP = {30, 31, 32}  # tokens, several people, and replicas
ONLY_OVER_STDIO = {36}  # the background process


class MarkedTest(NamedTuple):
    name: str
    folder: str
    markers: set[str]


@pytest.fixture(scope="module")
def marked():
    """The tests of each guarantee. Every test file is loaded, so it does not matter which tests this run selected."""
    found = {}
    for path in ROOT.glob("tests/**/test_*.py"):
        for name, test in runpy.run_path(str(path)).items():
            marks = getattr(test, "pytestmark", []) if name.startswith("test_") else []
            for number in (number for mark in marks if mark.name == "guarantee" for number in mark.args):
                folder = path.relative_to(ROOT / "tests").parts[0]
                found.setdefault(number, []).append(MarkedTest(name, folder, {mark.name for mark in marks}))
    return found


def test_the_page_lists_exactly_the_marked_tests(marked):
    assert list(LISTED) == list(range(1, len(ROWS) + 1)) and ROWS
    assert {number: sorted(test.name for test in tests) for number, tests in marked.items()} == LISTED


def test_every_guarantee_has_an_end_to_end_test_on_each_transport_that_it_applies_to(marked):
    def is_covered(number):
        if number in ONLY_OVER_HTTP:
            return any("http_only" in test.markers for test in marked[number])
        if number in ONLY_OVER_STDIO:
            return any(test.folder == "e2e" for test in marked[number])
        return any(test.folder in ("e2e", "portable") and "both_transports" in test.markers for test in marked[number])

    assert [number for number in LISTED if not is_covered(number)] == []
