"""What a person edits is what runs, and they see what it would do."""

from playwright.sync_api import expect

from support.console import MAIL
from support.world import tool


def test_nothing_sends_the_original_while_an_edit_is_open(world, save, console):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "confirm"}])
    wire = world.connect()
    asked, confirmed = wire.call("save", **save).id, wire.call("mail", **MAIL).id
    page = console.sign_in()
    for held, other in ((asked, "Always allow…"), (confirmed, "Approve…")):
        card = console.card(held)
        console.press("Edit…", card)
        card.get_by_label("body").fill("120.5")
        page.keyboard.press("Escape")
        console.press("Ask…", card)
        expect(card.get_by_label("body")).to_be_visible()
        expect(card.get_by_role("button", name="Approve with these edits")).to_be_enabled()
        card.get_by_role("button", name=other).click(force=True)
        console.said("An edit is open")
        card.evaluate("""card => card.querySelectorAll('[data-post$=approve]:not([data-name=edit])')
            .forEach(form => form.requestSubmit())""")
        assert card.locator("[aria-busy]").count() == 0
    assert console.posted == []
    console.press("Discard the edit", console.card(asked))
    console.press("Approve", console.card(asked))
    console.said("Approved")
    assert world.json("show", asked)["arguments"] == save


def test_an_edit_that_reaches_another_file_shows_its_impact_first(world, save, console):
    (other := world.notes / "b.txt").write_text("precious")
    held = world.connect().call("save", **save).id
    page = console.sign_in()
    console.press("Edit…")
    page.get_by_label("path").fill(str(other))
    for content in ("precious", "newer"):
        console.press("Approve with these edits")
        expect(page.locator(".preview .del")).to_have_text(f"-{content}")
        assert world.json("show", held)["arguments"] == save
        other.write_text("newer")  # the first preview is now out of date
    console.press("Approve with these edits")
    console.said("Approved")
    assert world.json("show", held)["arguments"]["path"] == str(other)


def test_emoji_and_a_file_edit_are_edited_as_text_and_both_versions_are_kept_whole(world, console):
    world.puppet([], tools=[tool("patch")]).policy(default="ask")
    note, edits = "Grüße ❤️ 👩‍💻 " + "word " * 100, [{"oldText": 'a "b"\nc', "newText": "d\ne"}]
    held = world.connect().call("patch", note=note + "Monday", edits=edits).id
    page = console.sign_in(held)
    console.press("Edit…")
    assert page.get_by_label("note").input_value() == note + "Monday"
    assert page.get_by_label("edits 1 oldText").input_value() == edits[0]["oldText"]
    page.get_by_label("note").fill(note + "Friday")
    page.get_by_label("edits 1 newText").fill("d\nf")
    console.press("Approve with these edits")
    whole = "word " * 100
    expect(page.locator(".versions > div:has(h4)")).to_contain_text([whole + "Monday", whole + "Friday"])
    assert world.json("show", held)["arguments"] == {"note": note + "Friday", "edits": [edits[0] | {"newText": "d\nf"}]}


def test_a_message_is_edited_while_other_cards_come_and_go(world, save, console):
    wire = world.connect()
    held = wire.call("mail", **MAIL).id
    page = console.sign_in()
    console.press("Edit…")
    page.get_by_label("body").fill("Dear team,\nSee you.")
    other = wire.call("save", **save).id
    expect(page.locator(".card")).to_have_count(2)
    world.cli("reject", other)
    expect(page.locator(".card")).to_have_count(1)
    console.press("Approve with these edits")
    console.said("ask the assistant to continue")
    assert wire.call("holdgate_continue", id=held).state == "succeeded"
    assert world.received()[0]["params"]["arguments"] == MAIL | {"body": "Dear team,\nSee you."}
