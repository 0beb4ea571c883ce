"""Each message that the manual explains is one that Holdgate can print."""

import ast
import re
from functools import cache

import pytest

from support.world import ROOT

PAGES = ("docs/how-to/troubleshooting.md", "docs/how-to/phone.md")
PACKAGES = ("gateway", "adapters", "sandbox", "credentials", "system")
FILLED_IN = "…"


def quoted_messages():
    """The first cell of each row, in the tables whose first column is "Message"."""
    pages = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    for table in re.findall(r"^\| Message \|.*\n\|-.*\n((?:\|.*\n)+)", pages, re.M):
        yield from (row.split("|")[1].strip().strip("`") for row in table.splitlines())


def strings_in(node):
    """Docstrings are left out, since nobody is shown them."""
    match node:
        case ast.Expr(value=ast.Constant()):
            return
        case ast.Constant(value=str(text)):
            yield text.replace("{}", FILLED_IN)
        case ast.JoinedStr(values=parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else FILLED_IN for part in parts)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from strings_in(child)


@cache
def strings_in_the_source():
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    return [text for file in files for text in strings_in(ast.parse(file.read_bytes()))]


def test_the_pages_quote_messages():
    assert len([*quoted_messages()]) > 40


@pytest.mark.parametrize("message", [*quoted_messages()])
def test_a_quoted_message_is_in_the_source(message):
    is_found = any(message in text for text in strings_in_the_source())
    assert is_found, f"Its wording has changed. Quote the new wording in {' or '.join(PAGES)}."
