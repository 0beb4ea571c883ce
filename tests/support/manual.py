"""The manual's pages, and the code blocks in them."""

import re
import textwrap
from dataclasses import dataclass

from support.world import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
_FENCED = re.compile(r"^( *)```(\w*)(.*)\n((?s:.*?))^\1```$", re.M)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    options: str  # what follows the language on the opening line
    text: str

    @property
    def file(self):
        return match[1] if (match := re.search(r'title="(.+?)"', self.options)) else None

    @property
    def is_run(self):
        return self.language == "console" and "test" in self.options.split()

    def commands(self):
        """Each command, with the output that the page shows for it."""
        text = self.text.replace("\\\n", " ")
        if self.language != "console":
            return [(line, "") for line in text.splitlines()]
        return [tuple(step.partition("\n")[::2]) for step in re.split(r"^\$ ", text, flags=re.M)[1:]]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for match in _FENCED.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        yield Block(f"{name_of(page)}:{line}", match[2], match[3], textwrap.dedent(match[4]))


def prose_of(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
