"""The main flows and guards, in Firefox."""

from playwright.sync_api import expect

from support.console import MAIL, Console, launched_firefox


def test_the_console_works_in_firefox(world, save, browser):
    (other := world.notes / "b.txt").write_text("precious")
    wire = world.connect()
    with launched_firefox(browser, world.folder / "firefox") as firefox, Console(world, firefox) as console:
        page = console.sign_in()
        first, mail = wire.call("save", **save).id, wire.call("mail", **MAIL).id
        held = wire.call("save", **save | {"body": "2"}).id
        card = console.card(mail)
        expect(console.card(held).get_by_role("button", name="Edit…")).to_be_enabled()
        with console.stopped_moment():
            world.cli("reject", first)
            console.expect_refused(card.get_by_role("button", name="Approve", exact=True))

        console.press("Reject…", card)
        page.keyboard.type("Not to")
        world.cli("ask", mail, "Why?")
        expect(card).to_contain_text("asks: Why?")
        page.keyboard.type("day")
        console.press("Reject", card)
        console.said("Rejected")
        assert "Not today" in wire.call("mail", **MAIL).text

        console.press("Edit…")
        page.get_by_label("path").fill(str(other))
        page.get_by_role("button", name="Approve", exact=True).click(force=True)
        console.said("An edit is open")
        console.press("Approve with these edits")
        expect(page.locator(".preview .del")).to_have_text("-precious")
        console.press("Approve with these edits")
        console.said("Approved")
        assert world.json("show", held)["arguments"] == {"path": str(other), "body": "2"}

        console.press("Sign out")
        expect(page.get_by_role("heading", name="Sign in to continue")).to_be_visible()
