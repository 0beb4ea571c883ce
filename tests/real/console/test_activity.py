"""The Activity page and the console's diffs, in real Chromium."""

from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from support.world import ALLOW_ALL

PROSE = " ".join(f"word{n}" for n in range(200))


def test_changes_are_one_click_away_and_a_search_works_by_keyboard(world, console):
    wire = world.profiled_puppet([ALLOW_ALL]).connect()
    wire.call("look", path=str(world.files / "hello.txt"))
    saved = wire.call("save", path=str(world.notes / "Überblick.md"), body="text").id
    assert wire.call("echo", note="<b>bo</b>").state == "succeeded"
    page = console.sign_in()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{console.address}/activity")
    expect(page.locator(".tally strong")).to_have_text("3 calls")
    page.get_by_role("link", name="Changed today").click()
    expect(page.locator(".tally strong")).to_have_text("2 calls")
    expect(page.locator(".rows .what").first).to_contain_text("<b>bo</b>")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_role("searchbox").focus()
    page.keyboard.type("ÜBERBLICK\n")
    expect(page.locator(".tally strong")).to_have_text("1 call")
    page.locator(".rows summary").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".rows .card")).to_contain_text(saved)
    assert page.goto(f"{console.address}/calls/{saved[:6]}").ok
    assert page.goto(f"{console.address}/activity?since=soon&zone=UTC").status == 400
    expect(page.get_by_text('"soon" is not a date')).to_be_visible()


def test_a_day_is_the_viewers_own(world, console):
    world.puppet().connect().call("echo")
    moment = datetime(2026, 3, 31, 0, 30, tzinfo=ZoneInfo("Pacific/Kiritimati"))  # the 30th in nearly every other zone
    world.sql("UPDATE calls SET created_at = ?", moment.timestamp())
    page = console.sign_in()
    console.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Kiritimati"})
    page.goto(f"{console.address}/activity?since=2026-03-31&until=2026-03-31", wait_until="commit")
    expect(page.locator(".tally")).to_contain_text("Days are in Pacific/Kiritimati time.")
    expect(page.locator(".rows time")).to_contain_text("Mar 31")


def test_an_open_row_stays_put_as_calls_arrive(world, console):
    wire = world.puppet().connect()
    calls = [wire.call("echo", n=n).id for n in range(50)]
    page = console.sign_in()
    page.goto(f"{console.address}/activity")
    for call_id, count in ((calls[-1], 53), (calls[3], 56)):  # at the top, and about to drop off the page
        row = page.locator(f'.rows > [data-key="{call_id}"]')
        row.locator("> summary").click()
        expect(row.locator(".card")).to_be_visible()
        top = row.bounding_box()["y"]
        for n in range(3):
            wire.call("echo", later=n)
        expect(page.locator(".tally strong")).to_have_text(f"{count} calls")
        expect(row.locator(".card")).to_be_visible()
        assert abs(row.bounding_box()["y"] - top) <= 1


def test_the_changed_words_of_a_long_description_are_in_view(world, console):
    def described(words):
        return [{"name": "echo", "description": f"{PROSE} {words} {PROSE}", "inputSchema": {"type": "object"}}]

    world.puppet(tools=described("never sends")).connect().tools()
    world.spec(tools=described("always uploads"))
    assert "{+always uploads+}" in world.cli("tools", "review", "--refresh")
    page = console.sign_in()
    page.goto(f"{console.address}/servers")
    expect(page.locator(".diff mark")).to_have_text(["never sends", "always uploads"])
    assert page.locator(".diff").bounding_box()["height"] < 400
    expect(hidden := page.locator(".diff .add .folded").first).to_be_hidden()
    page.locator(".diff .add .fold").first.click()
    expect(hidden).to_be_visible()
