"""An open page stays current, loses nothing that a person has typed, and says what has become of a call."""

import re
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from support.acting import act, acting
from support.console import MAIL, Console
from support.wire import eventually
from support.world import ALLOW_ALL


def test_a_typed_rejection_keeps_its_text_focus_and_place_as_things_arrive(world, save, console):
    wire = world.connect()
    first, held = wire.call("save", **save).id, wire.call("mail", **MAIL).id
    wire.call("save", **save | {"body": "line\n" * 12})
    console.page.set_viewport_size({"width": 390, "height": 500})
    page = console.sign_in()
    card = console.card(held)
    console.press("Ask…", card)
    page.keyboard.type("Why?")
    console.press("Ask, and keep holding", card, twice=True)
    console.said("Mail a@corp.example Asked.")
    console.press("Reject…", card)
    page.keyboard.type("Not to")
    top = page.locator(":focus").bounding_box()["y"]
    wire.call("holdgate_continue", id=held, answer="It is due.")
    world.cli("reject", first)
    expect(console.card(first)).to_have_count(0)
    expect(card.locator(".conversation p")).to_have_text([re.compile(r"asks: Why\?"), "The assistant says: It is due."])
    assert abs(page.locator(":focus").bounding_box()["y"] - top) < 2
    page.keyboard.type("day")
    console.press("Reject", card)
    console.said("Rejected")
    assert "Not today" in wire.call("mail", **MAIL).text


def test_an_approved_call_stays_in_view_while_it_waits_and_after_it_fails(world, console):
    wire = world.puppet([ALLOW_ALL | {"verdict": "ask"}]).connect()
    held = wire.call("run", code="raise OSError('Disk full')").id
    page = console.sign_in()
    console.press("Approve")
    expect(console.card(held)).to_contain_text("It has not run yet: ask the assistant to continue.")
    expect(page).to_have_title(re.compile("^Inbox"))
    wire.call("holdgate_continue", id=held)
    expect(console.card(held)).to_contain_text("It was approved, but it failed.")
    console.press("Dismiss")
    page.reload()
    expect(page.locator(".guarded")).to_be_visible()
    expect(console.card(held)).to_be_hidden()


def test_an_unknown_outcome_is_counted_says_what_to_check_and_is_settled_by_one_click(world, console):
    lost = act(acting(world).connect(), "os._exit(1)")
    page = console.sign_in()
    expect(page).to_have_title(re.compile(r"^\(1\) Inbox"))
    expect(page.locator("nav .count")).to_have_text("1")
    expect(page.locator(".card")).to_contain_text("What to check:")
    console.press("I checked: it did not happen")
    console.said("nothing changed")
    assert world.json("show", lost.id)["finding"] == "no_effect_observed"


def test_a_tab_whose_login_has_ended_hides_its_calls(world, save, console):
    world.connect().call("save", **save)
    page = console.sign_in()
    expect(page.locator(".card")).to_be_visible()
    world.sql("DELETE FROM logins")
    expect(page.get_by_role("heading", name="Sign in to continue")).to_be_visible()
    assert "a.txt" not in page.content()


def test_every_page_has_the_viewers_times_and_none_of_the_terminals_marks(world, save, browser):
    with Console(world, browser, timezone_id="Asia/Kathmandu", locale="en-GB") as console:
        wire = world.connect()
        ran = wire.call("save", **save).id
        world.approve(ran, "--for", "1h")
        wire.call("holdgate_continue", id=ran), wire.call("mail", **MAIL)
        page = console.sign_in()
        console.press("Pause all")
        console.said("nothing more is sent")
        for address in (None, "/overview", "/activity", "/servers", "/grants", f"/calls/{ran}"):
            if address:
                page.goto(console.address + address)
            text = page.locator(".guarded").text_content()
            assert not re.search(r"`|\d\dT\d\d|UTC|is attempted|Why you", text), address
            for time in page.locator("time[datetime]").all():
                there = datetime.fromisoformat(time.get_attribute("datetime")) + timedelta(hours=5, minutes=45)
                assert f"{there.hour}:{there:%M:%S}" in time.text_content()
        expect(page.locator(".story li").first).to_contain_text("proposed by test")


@pytest.mark.guarantee(16)
@pytest.mark.one_transport
def test_the_page_says_when_it_is_stale_and_the_hold_outlasts_the_console(world, save, console):
    held = world.connect().call("save", **save).id
    page = console.sign_in()
    console.stop()
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")
    console.start(console.port)
    expect(page.locator("#stale")).to_be_hidden()
    console.press("Approve")
    assert eventually(lambda: world.state_of(held) == "authorized")


@pytest.mark.guarantee(34)
def test_a_fault_appears_on_an_open_page_and_goes_when_it_is_mended(world, save, console):
    page = console.sign_in()
    world.policy(rules=[{"id": "<b>keys</b>", "tools": ["pp/save"], "verdict": "deny"}])
    expect(page.locator("#faults")).to_contain_text('"<b>keys</b>" has no effect on "pp"')
    world.policy(rules=[])
    expect(page.locator("#faults")).to_be_empty()
