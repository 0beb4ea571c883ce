"""No control acts within a moment of appearing, moving or changing."""

import pytest
from playwright.sync_api import expect

from support.console import MAIL
from support.world import TOOLS

CAUSES = {
    "a card goes": "reject {above}",
    "a banner appears": "pause",
    "its card changes": "ask {held} Why?",
    "the page gets shorter": "reject {below}",
}


def test_a_page_that_has_just_loaded_takes_no_press(world, save, console):
    world.connect().call("save", **save)
    page = console.sign_in()
    with console.stopped_moment():
        page.reload()
        for name in ("Approve", "Pause all"):
            console.expect_refused(page.get_by_role("button", name=name, exact=True))
    console.press("Approve")
    console.said("Approved")


@pytest.mark.parametrize("event", CAUSES)
def test_a_button_that_has_just_moved_or_changed_takes_no_press(world, save, console, event):
    wire = world.connect()
    above, held, below = (wire.call("mail", **MAIL | {"body": f"{n}\n" * 3}).id for n in range(3))
    page = console.sign_in()
    approve = console.card(held).get_by_role("button", name="Approve", exact=True)
    if event == "the page gets shorter":
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(approve).to_be_enabled()
    with console.stopped_moment():
        world.cli(*CAUSES[event].format(above=above, held=held, below=below).split())
        console.expect_refused(approve)


def test_scrolling_and_a_card_that_arrives_below_do_not_hold_a_person_up(world, save, console):
    wire = world.connect()
    held, *_ = (wire.call("mail", **MAIL | {"body": f"{n}\n" * 8}).id for n in range(2))
    page = console.sign_in()
    approve = console.card(held).get_by_role("button", name="Approve", exact=True)
    expect(approve).to_be_enabled()
    with console.stopped_moment():
        page.evaluate("scrollTo(0, 100)")
        expect(console.card(wire.call("save", **save).id)).to_be_attached()
        approve.click()
        console.said("Approved")


@pytest.mark.parametrize(("address", "name"), [("/servers", "Accept"), ("/grants", "Revoke"), ("/", "Resume")])
def test_the_second_half_of_a_double_click_does_not_hit_the_next_item(world, save, console, address, name):
    wire = world.connect()
    for tool, arguments in (("save", save), ("mail", MAIL)):
        world.approve(wire.call(tool, **arguments).id, "--for", "1h")
    if name == "Accept":
        world.spec(tools=[each | {"description": "New"} for each in TOOLS[:2]] + TOOLS[2:])
        wire.tools()
    if name == "Resume":
        world.server("q", command=["true"])
        world.cli("pause", "p"), world.cli("pause", "q")
    page = console.sign_in()
    page.goto(console.address + address)
    buttons = page.get_by_role("button", name=name, exact=True)
    expect(buttons).to_have_count(2)
    expect(buttons.last).to_be_enabled()
    with console.stopped_moment():
        buttons.first.click()
        expect(buttons).to_have_count(1)
        console.posted.clear()
        console.expect_refused(buttons)
