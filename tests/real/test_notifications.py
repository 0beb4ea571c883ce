"""Notices on a real desktop service, through a signed webhook, and through apprise."""

import pytest
from playwright.sync_api import expect

from support.default_browser import default_browser
from support.wire import eventually


@pytest.mark.guarantee(14)
def test_approve_on_the_desktop_runs_the_call_once(world, desktop, save):
    world.approvals(wait="30s")
    wire = world.connect()
    call = wire.start_call("save", **save | {"body": "<b>bold</b> & \u202e\x1b[2J"})
    assert sorted(desktop.press("Approve")) == ["Always allow", "Approve", "Reject", "Review"]
    result = wire.result(call)
    assert result.state == "succeeded" and len(world.received()) == 1
    assert "+&lt;b&gt;bold&lt;/b&gt; &amp; &lt;U+202E&gt;&lt;U+001B&gt;[2J" in desktop.printed()
    assert all(part in desktop.printed() for part in ("Scope:", "Impact:", "Why:", "Alternatives:", "Undo:", "Expires"))
    assert world.json("show", result.id)["events"][2]["detail"]["channel"] == "desktop"


def test_always_allow_on_the_desktop_is_stated_first_and_says_how_to_end_it(world, desktop, save):
    wire = world.connect()
    wire.call("save", **save)
    desktop.press("Always allow")
    assert eventually(lambda: "holdgate grants revoke" in desktop.printed())
    assert desktop.printed().index("without asking") < desktop.printed().index("Scope:")
    assert wire.call("save", **save | {"body": "other"}).state == "succeeded"


@pytest.mark.guarantee(15)
def test_reject_on_the_desktop_and_closing_a_notification_is_no_answer(world, desktop, save):
    wire = world.connect()
    ignored = wire.call("save", **save)
    assert "No notification can reach" not in ignored.text
    eventually(desktop.showing)
    desktop.control("close-all")
    rejected = wire.call("save", **save | {"body": "other"})
    desktop.press("Reject")
    eventually(lambda: world.state_of(rejected.id) == "rejected")
    assert world.state_of(ignored.id) == "input_required" and world.received() == []


@pytest.mark.guarantee(18)
@pytest.mark.parametrize(("changed", "says"), [(False, "ask the assistant to continue"), (True, "changed after")])
def test_someone_who_approves_late_is_told_what_came_of_it(world, desktop, save, changed, says):
    world.connect().call("save", **save)
    if changed:
        (world.notes / "a.txt").write_text("changed")
    desktop.press("Approve")
    assert eventually(lambda: says in desktop.printed()) and world.received() == []


@pytest.mark.guarantee(19)
@pytest.mark.parametrize("ending", ["reject", "stop", "expire"])
def test_a_notification_is_withdrawn_when_its_hold_ends(world, desktop, save, ending):
    world.approvals(expire="6s" if ending == "expire" else "1h")
    held = world.connect().call("save", **save).id
    eventually(desktop.showing)
    if ending != "expire":
        world.cli(ending, *[held] * (ending == "reject"))
    assert eventually(lambda: not desktop.showing())


def test_confirm_and_a_burst_get_no_approve_button(world, desktop, save):
    world.policy(rules=[{"tools": ["p/mail"], "verdict": "confirm"}])
    wire = world.connect()
    held = wire.call("mail", to="a@corp.example").id
    assert sorted(desktop.press("Reject")) == ["Reject", "Review"]
    eventually(lambda: world.state_of(held) == "rejected")
    desktop.control("close-all")  # dunst keeps a notification whose button was chosen from its menu
    for call in [wire.start_call("save", **save | {"body": str(n)}) for n in range(10)]:
        wire.result(call)
    assert (
        desktop.press("Nothing") == ["Review"] and "10 calls need you" in desktop.printed() and desktop.showing() == 1
    )


def test_review_starts_the_console_and_signs_a_real_browser_in_at_the_card(world, desktop, save):
    world.approvals(wait="120s", scripted=False)
    with default_browser(world) as opened:
        call = (wire := world.connect()).start_call("save", **save)
        desktop.press("Review")
        page = opened()
        expect(page.locator("main")).to_contain_text("Save ~/files/notes/a.txt")
        assert page.url.endswith(f"/calls/{world.held()}") and len(world.consoles()) == 1 and world.received() == []
        page.get_by_role("button", name="Approve", exact=True).click()
        assert wire.result(call).state == "succeeded" and len(world.received()) == 1


def test_open_at_a_terminal_signs_a_real_browser_in_and_its_link_is_then_spent(world, save):
    world.approvals(scripted=False)
    held = world.connect().call("save", **save).id
    with default_browser(world) as opened:
        status, screen = world.at_terminal("open", held)
        page = opened()
        expect(page.locator("main")).to_contain_text("Save ~/files/notes/a.txt")
        assert status == 0 and "opening in your browser" in screen and page.url.endswith(f"/calls/{held}")
        page.context.clear_cookies()
        page.goto(screen.split()[-1])
        expect(page.locator("body")).to_contain_text("holdgate open")
        assert "a.txt" not in page.content()


def test_a_card_that_leaves_something_out_gets_no_approve_button(world, desktop, save):
    world.connect().call("save", **save | {"body": "x" * 500})
    assert sorted(desktop.press("Nothing")) == ["Reject", "Review"]


def test_notify_and_advise_are_told_afterwards_and_allow_is_not(world, desktop, save):
    world.policy(
        rules=[
            {"tools": ["p/save"], "verdict": "notify"},
            {"tools": ["p/mail"], "verdict": "advise", "advice": "Be brief."},
        ],
        destinations={"email": "*@corp.example"},
    )
    wire = world.connect()
    (
        wire.call("look", path=str(world.secrets.parent / "files")),
        wire.call("save", **save),
        wire.call("mail", to="a@corp.example"),
    )
    eventually(lambda: "Succeeded: Mail a@corp.example Be brief." in desktop.printed())
    assert f"Succeeded: Save {save['path']}" in desktop.printed() and "look" not in desktop.printed()
