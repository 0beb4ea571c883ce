"""Signing in, being signed out, and hearing of changes."""

import re

import httpx2
import pytest

from support.people import Signed
from support.served import CLIENT_OPTIONS
from support.wire import eventually

pytestmark = pytest.mark.http_only


def visitor(served):
    return httpx2.Client(base_url=served.address, headers={"origin": served.address}, **CLIENT_OPTIONS)


def test_a_wrong_token_and_then_the_right_one_lead_to_the_page_that_was_asked_for(world):
    http = visitor(world.puppet().serve())
    answer = http.get("/grants")
    for token in ("wrong", world.token("bob", "--for", "console")):
        page = re.search(r'name="next" value="(.*?)"', answer.text)[1]
        answer = http.post("/login/token", data={"token": token, "next": page})
    assert 'data-next="/grants"' in answer.text
    assert "Console token" in http.get("/login/token").text


def test_a_link_says_whether_it_was_used_or_is_unknown(world):
    served = world.puppet().serve()
    link, first, second = world.cli("open", "--print").strip(), visitor(served), visitor(served)
    assert first.get(link).status_code == 200
    again, elsewhere = first.get(link), second.get(link)
    assert all("already been used" in each.text and "set-cookie" not in each.headers for each in (again, elsewhere))
    assert "still signed in" in again.text and "still signed in" not in elsewhere.text
    assert "has expired" in second.get(link.replace("code=", "code=x")).text
    code = re.search(r"code=([\w-]+)", link)[1]
    assert second.get("/", headers={"cookie": f"holdgate-{served.port}={code}"}).status_code == 401


ENDINGS = {
    "expired": lambda world, bob: world.sql("UPDATE logins SET expires_at = 1"),
    "revoked": lambda world, bob: world.cli("token", "revoke", "bob"),
    "signed out": lambda world, bob: bob.act("/logout"),
    "without a role": lambda world, bob: world.policy(roles={"blocked": ["bob"]}),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_open_page_is_told_when_its_session_ends(world, ending):
    bob = Signed(world, world.puppet().serve(), "bob")
    with bob.http.stream("GET", "/events") as stream:
        next(lines := stream.iter_lines())
        ENDINGS[ending](world, bob)
        assert [line for line in lines if line.startswith("event:")][-1] == "event: signed-out"
    assert [bob.http.get(path).status_code for path in ("/", "/events")] == [401, 401]
    assert bob.http.post("/logout", json={}).json()["signed_out"]


def test_the_version_changes_with_what_the_ledger_does_not_hold(world, save):
    world.approve(world.connect().call("save", **save).id, "--for", "1h")
    bob = Signed(world, world.serve(), "bob")
    changes = [
        lambda: world.sql("UPDATE grants SET expires_at = 1"),
        lambda: world.server(pins="review"),
        lambda: world.profile({"tools": {"look": {"effect": "read"}}}),
        lambda: world.config.write_text("servers: ["),
    ]

    def version():
        return re.search(r'data-head="(\w+)"', bob.http.get("/grants").text)[1]

    for change in changes:
        before = version()
        assert version() == before
        change()
        assert version() != before
    with bob.http.stream("GET", "/events") as stream:
        assert f"data: {version()}" in stream.iter_lines()


def test_no_lock_file_outlasts_its_console_for_long(world):
    def locks():
        return [each.name.split("-")[1] for each in world.state.glob("console-*.lock")]

    killed = world.puppet().serve()
    killed.process.kill(), killed.process.wait()
    (world.state / "console-1.lock").write_text("http://127.0.0.1:1")  # as release 0.1.0 left them
    running = world.serve()
    assert locks() == [str(running.port)] and running.address in world.cli("open", "--print")
    running.process.terminate()
    eventually(lambda: locks() == [])
