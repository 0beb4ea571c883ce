"""Who can reach the console, and from where."""

import http.client
import re

import pytest


class Visitor:
    """Sends exactly the headers that it is given."""

    def __init__(self, console):
        self.console, self.cookie, self.key = console, "", ""

    def request(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", int(self.console.port))
        usual = {"Cookie": self.cookie} | ({"Origin": self.console.address, "X-Holdgate-Key": self.key} if body else {})
        connection.request(method, path, body, {name: value for name, value in (usual | headers).items() if value})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def sign_in(self, link):
        response = self.request("GET", link.strip().removeprefix(self.console.address))
        self.cookie, self.key = (
            response.headers["Set-Cookie"].partition(";")[0],
            re.search('action-key="(.*?)"', response.text)[1],
        )
        return response


@pytest.fixture
def visitor(console):
    return Visitor(console)


@pytest.mark.guarantee(15)
def test_nothing_is_seen_or_done_without_a_login_and_a_link_works_once(world, save, visitor):
    held = world.connect().call("save", **save).id
    for path in (
        "/",
        "/activity",
        "/events",
        f"/calls/{held}",
        f"/calls/{held}/arguments",
        "/login?code=guess",
        "/servers",
    ):
        response = visitor.request("GET", path)
        assert response.status == 401 and "a.txt" not in response.text
    assert visitor.request("POST", f"/calls/{held}/approve", "{}").status == 403
    link = world.cli("open", "--print").replace("next=%2F", "next=//evil.example")
    signed_in = visitor.sign_in(link)
    assert "HttpOnly" in signed_in.headers["Set-Cookie"] and 'data-next="/"' in signed_in.text
    assert visitor.request("GET", link.strip().removeprefix(visitor.console.address)).status == 401
    assert (
        visitor.request("GET", f"/calls/{held}/approve").status == 405
        and visitor.request("GET", "/calls/ffff").status == 404
    )
    visitor.request("POST", "/logout", "{}")
    assert visitor.request("GET", "/").status == 401 and world.state_of(held) == "input_required"


def test_another_site_host_or_port_cannot_act(world, save, visitor):
    held = world.connect().call("save", **save).id
    visitor.sign_in(world.cli("open", "--print"))
    approve = ("POST", f"/calls/{held}/approve", "{}")
    for headers in (
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": ""},
        {"X-Holdgate-Key": ""},
        {"X-Holdgate-Key": "x"},
    ):
        assert visitor.request(*approve, **headers).status == 403, headers
    assert visitor.request("GET", "/", Host=f"evil.example:{visitor.console.port}").status == 403
    assert "script-src 'self'" in visitor.request("GET", "/").headers["Content-Security-Policy"]
    assert [
        visitor.request(*approve[:2], body).status for body in ("[", "[]", '{"for": "soon"}', '{"json-0": "{"}')
    ] == [400] * 4
    assert world.state_of(held) == "input_required" and visitor.request(*approve).status == 200


def test_a_scripts_login_cannot_approve_under_a_policy_that_needs_a_person(world, save, visitor):
    world.approvals(scripted=False)
    held = world.connect().call("save", **save).id
    assert "terminal" in world.cli("open", "--print", status=1)
    (lax := world.folder / "lax.yaml").write_text("servers: {p: {command: [x]}}\napprovals: {scripted: true}\n")
    visitor.sign_in(world.cli("open", "--print", "--config", lax))
    assert "terminal" in visitor.request("POST", f"/calls/{held}/approve", "{}").text
    visitor.sign_in(re.search(r"http\S+", world.at_terminal("open", "--print")[1])[0])
    assert visitor.request("POST", f"/calls/{held}/approve", "{}").status == 200
