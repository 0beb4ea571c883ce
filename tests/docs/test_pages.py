"""The manual's links lead somewhere."""

import re

import pytest

from support.manual import PAGES, name_of, prose_of
from support.world import ROOT


def links_of(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = [
        f"{linked}#{anchor}"
        for linked, anchor in links_of(page)
        if not linked.exists() or (anchor and anchor not in anchors_of(linked))
    ]
    assert broken == []


def test_the_index_leads_to_every_page():
    index = ROOT / "docs" / "README.md"
    listed = {index, *(linked for linked, _ in links_of(index))}
    assert [name_of(page) for page in PAGES if page.parent != ROOT and page not in listed] == []
