"""Deciding a held call in the console, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support.console import MAIL
from support.wire import eventually


@pytest.mark.guarantee(14)
def test_a_hold_appears_by_itself_and_approving_runs_it_once(world, save, console, era):
    world.approvals(wait="30s")
    page, wire = console.sign_in(), world.connect(era=era)
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    call = wire.start_call("save", **save)
    expect(page.locator(".card")).to_contain_text(re.compile("Save .*a new file.*text.*Why: .*Undo: ", re.DOTALL))
    expect(page).to_have_title(re.compile(r"^\(1\) Inbox"))
    sizes = {
        tuple(round(button.bounding_box()[side]) for side in ("width", "height"))
        for button in page.locator(".choices button").all()
    }
    assert len(sizes) == 1  # approving is no more prominent than the rest
    console.press("Approve")
    console.said("sent to the server")
    assert wire.result(call).state == "succeeded" and len(world.received()) == 1
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()


def test_always_allow_is_stated_on_the_card_and_revoked_under_grants(world, save, console):
    page, wire = console.sign_in(), world.connect()
    wire.call("save", **save)
    expect(page.locator(".card")).to_contain_text(f"p/save without asking, in {world.notes}")
    console.press("Always allow")
    console.said("always allowed")
    assert wire.call("save", **save | {"body": "2"}).state == "succeeded"
    page.get_by_role("link", name="Grants").click()
    expect(page.locator(".card")).to_contain_text("Always, until it is revoked")
    console.press("Revoke")
    console.said("Revoked")
    assert wire.call("save", **save | {"body": "3"}).state == "input_required"


@pytest.mark.guarantee(17)
def test_asking_and_rejecting_by_keyboard_alone(world, save, console):
    wire = world.connect()
    held = wire.call("mail", **MAIL).id
    page = console.sign_in(held)

    def choose(label, text):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == label:
                break
        expect(page.locator(":focus")).to_be_enabled()
        page.keyboard.press("Enter"), page.keyboard.type(text)
        expect(page.locator(".panel:visible button")).to_be_enabled()
        page.keyboard.press("Enter")

    choose("Ask…", "Why now?")
    console.said("still held")
    assert "Why now?" in wire.call("holdgate_continue", id=held).text
    wire.call("holdgate_continue", id=held, answer="It is due.")
    expect(page.get_by_text("The assistant says: It is due.")).to_be_visible()
    choose("Reject…", "Tomorrow")
    console.said("Rejected")
    assert "Tomorrow" in wire.call("mail", **MAIL).text and world.received() == []


def test_confirm_takes_a_deliberate_second_step(world, save, console):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "confirm"}])
    held = world.connect().call("mail", **MAIL).id
    page = console.sign_in()
    console.press("Approve…")
    console.press("Confirm and approve")
    console.said('Type "send"')
    assert world.state_of(held) == "input_required" and page.locator("[data-panel=allow]").count() == 0
    page.get_by_role("textbox").fill("send")
    console.press("Confirm and approve")
    assert eventually(lambda: world.state_of(held) == "authorized")


@pytest.mark.guarantee(18)
@pytest.mark.one_transport
def test_what_a_model_wrote_stays_visible_text(world, save, console):
    hostile = '</pre></textarea><img src=x onerror="document.title=1">\u202e\u200b\x1b[2J'
    wire = world.connect(name="<i>me</i>")
    held = wire.call("mail", to=hostile, body="<img src=x>&amp;\n").id
    page = console.sign_in()
    for address in ("/", f"/calls/{held}", "/activity", "/activity?text=%22%3E%3Cimg+src%3Dx%3E%E2%80%AE"):
        page.goto(console.address + address)
        assert page.locator("main img, main i").count() == 0 and not re.search("[\u202e\u200b\x1b]", page.content())
    page.goto(console.address)
    expect(page.locator(".card h2")).to_contain_text('onerror="document.title=1"><U+202E><U+200B><U+001B>[2J')
    console.press("Edit…")
    assert page.get_by_label("body").input_value() == "<img src=x>&amp;\n"


def test_a_second_hold_on_a_file_that_has_changed_shows_as_void(world, save, console):
    wire = world.connect()
    first, second = (wire.call("save", **save | {"body": body}).id for body in "12")
    console.sign_in()
    world.approve(first)
    (world.notes / "a.txt").write_text("1")  # the puppet only says that it saves
    wire.call("holdgate_continue", id=first)
    expect(console.card(second)).to_contain_text("Void. Its file has changed")
    expect(console.card(second).get_by_role("button")).to_have_text(["Discard, and tell the assistant", "Reject…"])
    console.press("Discard, and tell the assistant")
    console.said("Discarded")
    assert "can be sent again" in wire.call("holdgate_continue", id=second).text
