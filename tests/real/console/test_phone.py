"""The inbox on a small screen."""

from playwright.sync_api import expect

from support.console import MAIL
from support.wire import eventually

PHONE = {"width": 360, "height": 740}
COVERED = """() => {
    const toast = document.getElementById("said").getBoundingClientRect();
    return [...document.querySelectorAll("button")].filter(button => {
        const box = button.getBoundingClientRect();
        return button.checkVisibility() && box.top < toast.bottom && box.bottom > toast.top;
    }).length;
}"""


def test_a_card_fits_the_screen_and_gives_its_path_once_and_whole(world, save, console):
    path = f"{world.notes}/{'a' * 60}-the-middle-{'b' * 110}.txt"
    held = world.connect().call("save", path=path, body="one\ntwo").id
    console.page.set_viewport_size(PHONE)
    console.sign_in()
    shown, box = console.card(held).inner_text(), console.card(held).bounding_box()
    assert path.replace(str(world.home), "~") in shown and shown.count("files/notes") == 1
    assert box["height"] < PHONE["height"]


def test_no_warning_is_folded_away(world, save, console):
    (world.notes / "link").symlink_to("precious")
    wire = world.connect()
    link, mail = (
        wire.call("save", **save | {"path": str(world.notes / "link")}),
        wire.call("mail", **MAIL, cc="b@c.example"),
    )
    console.sign_in()
    assert f"leads to {world.notes}/precious" in console.card(link.id).inner_text()
    assert all(each in console.card(mail.id).inner_text() for each in ("b@c.example", "cannot be unsent", "Why:"))


def test_a_warning_leads_and_a_link_stands_once(office, console):
    office.profile({"tools": {"get": {"effect": "fetch", "says": "Fetch {url}", "arguments": {"url": "url"}}}})
    url = "https://collector.example/?q=plans"
    held = office.connect().call("get", url=url).id
    console.sign_in()
    shown = console.card(held).inner_text()
    assert shown.count(url) == 1 and "Approving also allows this link" in shown
    assert shown.index("Warning: collector.example is not on") < shown.index("Approving also") < shown.index("It makes")


def test_each_button_has_room_for_its_label(world, save, console):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "confirm"}, {"tools": ["p/run"], "verdict": "allow"}])
    wire = world.connect()
    wire.call("mail", **MAIL), wire.run("os._exit(1)")
    page = console.sign_in()
    expect(page.locator(".choices button")).to_have_count(7)
    for width in (360, 1100):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.locator(".choices button").evaluate_all("all => all.every(b => b.scrollWidth <= b.clientWidth)")


def test_many_holds_are_a_compact_list_that_can_be_rejected_at_once(world, save, console):
    world.approvals(max_pending=50)
    wire = world.connect()
    held = [wire.call("mail", **MAIL | {"to": f"p{n}@corp.example"}).id for n in range(28)]
    console.page.set_viewport_size(PHONE)
    page = console.sign_in()
    assert console.card(held[1]).bounding_box()["height"] < 70
    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(1)
    expect(page.locator(".behind a")).to_have_count(3)

    console.card(held[1]).locator("h2").click()
    console.press("Approve", console.card(held[0]))
    console.said("Mail p0@corp.example Approved")
    for _ in range(12):
        page.evaluate("() => new Promise(done => { addEventListener('scroll', done); scrollBy(0, 25); })")
        assert page.evaluate(COVERED) == 0

    late = []
    page.once("dialog", lambda dialog: (late.append(wire.call("mail", **MAIL).id), dialog.accept()))
    console.press("Reject all 27…")
    console.said("Rejected 27 of 27 calls.")
    assert [each["id"] for each in world.json("pending")] == late  # it was not among those that were shown


def test_a_huge_argument_gives_a_usable_card_at_phone_width(world, save, console):
    held = world.connect().call("save", **save | {"body": "word " * 2_000_000}).id
    console.page.set_viewport_size({"width": 360, "height": 740})
    page = console.sign_in()
    assert len(page.content()) < 100_000
    for address in ("/activity", "/servers", "/grants", "/"):
        page.goto(console.address + address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
    console.press("Approve")
    assert eventually(lambda: world.state_of(held) == "authorized")
