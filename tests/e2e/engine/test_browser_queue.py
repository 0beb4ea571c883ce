"""Asking a browser for its page. The puppet is the browser, and its one page is a line in a file."""

import pytest

APP, OTHER = "http://localhost:3000/", "https://other.example/"


@pytest.fixture
def page(world):
    (file := world.stage / "page").write_text(f"* ({APP})")
    pages = {"tool": "run", "arguments": {"code": f"result = text(open({str(file)!r}).read())"}}
    browser = {"pages": pages | {"current": r"^\* ", "url": r"\((\S*)\)$"}}
    tools = {"run": {"effect": "read"}, "echo": {"effect": "execute", "page": "input"}}
    world.puppet(rules=()).profile({"browser": browser, "tools": tools})
    world.policy(preset="balanced", destinations={"url": APP})
    return file


def test_input_waits_for_a_navigation_that_was_sent_just_before_it(world, page):
    wire = world.connect()
    assert wire.call("echo").state == "succeeded"
    wire.start_call("run", code=f"import time; time.sleep(1); open({str(page)!r}, 'w').write('* ({OTHER})')")
    held = wire.call("echo")
    assert held.state == "input_required" and "other.example is not on your allowlist" in held.text


def test_a_hold_outlasts_a_pause_and_its_approval_vouches_for_the_site(world, page):
    page.write_text(f"* ({OTHER}cart)")
    wire = world.connect()
    held = wire.call("echo")
    world.cli("pause")
    wire.call("holdgate_continue", id=held.id)
    world.cli("resume")
    world.approve(held.id)
    assert wire.call("holdgate_continue", id=held.id).state == "succeeded"
    page.write_text(f"* ({OTHER}checkout)")
    assert wire.call("echo").state == "succeeded"
    assert world.json("explain", "p/echo")["effects"] == ["write", "send"]
