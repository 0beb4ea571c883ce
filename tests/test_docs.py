"""The docs stay true to the product."""

import re

import pytest

from support.world import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
POLICIES = [
    block
    for page in PAGES
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    if re.search(r"^servers:", block, re.M)
]


@pytest.mark.parametrize("policy", POLICIES, ids=range(len(POLICIES)))
def test_each_policy_in_the_docs_loads(world, policy):
    world.config.write_text(policy)
    assert world.json("check")["valid"]


def test_every_command_is_documented(world):
    commands = re.findall(r"^  (\w+) ", world.cli("--help").partition("Commands:")[2], re.M)
    page = (ROOT / "docs/reference/commands.md").read_text()
    assert commands and [name for name in commands if f"`{name}" not in page] == []


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], (
                page,
                anchor,
            )
