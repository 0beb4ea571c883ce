"""The pieces of Markdown that the reference pages share."""

import re
from collections.abc import Iterable


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head, *body = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (headings, *rows)]
    return "\n".join([head, "|---" * (head.count("|") - 1) + "|", *body])


def code(values: Iterable[object]) -> str:
    return ", ".join(f"`{value}`" for value in values)


def link(text: str, heading: str) -> str:
    """A link to a heading on the same page."""
    anchor = re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))
    return f"[{text}](#{anchor})"
