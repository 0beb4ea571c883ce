"""The Servers and Grants pages, pauses and the end of a session, in a real browser."""

import pytest
from playwright.sync_api import expect

from support.world import TOOLS, tool


def visit(console, path):
    page = console.sign_in()
    page.goto(console.address + path)
    page.wait_for_selector(".guarded nav")
    return page


def double_click(page, name, count):
    """Press the first of `count` buttons, and press the same spot again as soon as the page has changed."""
    buttons = page.get_by_role("button", name=name, exact=True)
    expect(buttons).to_have_count(count)
    box = buttons.first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    buttons.first.evaluate(
        """(first, [x, y]) => void (window.second = new Promise((resolve) => {
            new MutationObserver((_, observer) => {
                if (first.isConnected) return;
                observer.disconnect();
                const under = document.elementFromPoint(x, y);
                under.click();
                resolve(under.textContent);
            }).observe(document.body, { childList: true, subtree: true });
        }))""",
        [x, y],
    )
    buttons.first.dblclick()
    assert page.evaluate("window.second") == name  # the next one did slide under the pointer
    expect(page.locator("#said")).to_contain_text("Look again")


def test_a_double_click_accepts_revokes_and_resumes_only_one(world, save, console):
    world.server("q", **world.settings["servers"]["p"])
    wire = world.connect()
    for held in [wire.call("save", **save | {"path": str(world.notes / name)}).id for name in "ab"]:
        world.approve(held, "--for", "1h")
    world.spec(tools=[*TOOLS, tool("one"), tool("two")])
    wire.tools()
    console.page.set_viewport_size({"width": 1100, "height": 1400})

    double_click(page := visit(console, "/servers"), "Accept", 2)
    page.get_by_role("link", name="Grants").click()
    double_click(page, "Revoke", 2)
    world.cli("pause", "p"), world.cli("pause", "q")
    double_click(page, "Resume", 2)
    status = world.json("status")
    assert (status["servers"][0]["withheld"], len(world.json("grants")), status["paused"]) == (1, 1, ["q"])


def test_a_pause_an_expiry_and_a_broken_policy_show_without_a_reload(world, save, console):
    world.approve(world.connect().call("save", **save).id, "--for", "1h")
    page = visit(console, "/grants")
    expect(page.locator(".card")).to_have_count(1)
    world.sql("UPDATE grants SET expires_at = 1")
    expect(page.get_by_text("There are no grants.")).to_be_visible()
    page.get_by_role("link", name="Servers").click()
    world.cli("stop", "p")
    expect(page.locator(".card .badge.paused")).to_have_text("stopped")
    valid = world.config.read_text()
    world.config.write_text("servers: [")
    expect(page.get_by_text("The policy is invalid, so every call is denied.")).to_be_visible()
    world.config.write_text(valid)
    console.press("Resume p")
    expect(page.locator(".card .badge")).to_have_text(["sandboxed"])


def test_reads_are_chosen_and_a_file_is_opened_by_keyboard_alone_while_the_page_changes(world, console):
    world.puppet(rules=[], tools=[tool("get_note"), tool("list_notes"), tool("run", code="string")])
    world.policy(default="ask", rules=[{"tools": ["p/run"], "verdict": "allow"}])
    (wire := world.connect()).tools()
    page, read = visit(console, "/servers"), f"result = text(open({str(world.secrets / 'key.txt')!r}).read())"

    def press(control, key):
        expect(control).to_be_enabled()
        for _ in range(40):
            if control.evaluate("control => control === document.activeElement"):
                break
            page.keyboard.press("Tab")
        expect(control).to_be_focused()
        expect(control).to_be_enabled()
        page.keyboard.press(key)

    press(page.get_by_label("list_notes"), "Space")
    assert wire.run(read).state == "failed"
    expect(page.get_by_text("Allow it…")).to_be_visible()
    expect(page.get_by_label("list_notes")).not_to_be_checked()
    press(page.get_by_role("button", name="Run these without asking"), "Enter")
    console.said("Accepted")
    assert [each["name"] for each in world.json("profile", "accepted")] == ["get_note"]
    press(page.get_by_text("Allow it…"), "Enter")
    expect(page.locator(".opening")).to_contain_text(f"This lets p read {world.secrets / 'key.txt'}.")
    press(page.get_by_role("button", name="Change the policy"), "Enter")
    console.said("Allowed")
    assert wire.run(read).state == "succeeded"


@pytest.mark.http_only
def test_a_tab_whose_session_has_ended_hides_its_calls_and_signs_in_again(world, save, console):
    world.policy(roles={"approve": ["bob"]})
    held, page = world.connect().call("save", **save).id, console.page
    page.goto(address := f"{console.address}/calls/{held}")

    def enter(token):
        page.get_by_label("Console token").fill(token)
        console.press("Sign in")

    enter("wrong")
    expect(page.get_by_role("alert")).to_contain_text("not a console token")
    for end in (lambda: world.cli("token", "revoke", "bob"), lambda: world.sql("UPDATE logins SET expires_at = 1")):
        enter(world.token("bob", "--for", "console"))
        expect(page.locator(".card")).to_contain_text("a.txt")
        assert page.url == address
        end()
        expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
        assert "a.txt" not in page.content()
