"""Where a remote server's requests may go, and which of them carry its secret."""

import json
import threading

import pytest

from support.hosts import NAMES, Authority
from support.remote import Remote, text_reply
from support.wire import PATIENCE
from support.world import ALLOW_ALL

SECRET = "decoy-remote-secret"


def with_secret(world, **entry):
    world.env["DECOY"] = SECRET
    world.settings["secrets"] = {"wiki": {"env": "DECOY", **entry}}
    world.server(headers={"Authorization": "Bearer ${secret:wiki}"})


def test_the_secret_is_attached_over_tls_and_never_comes_back(world):
    authority = Authority(world.folder)
    with Remote(authority.context(NAMES)) as remote:
        world.settings["rules"] = [ALLOW_ALL]
        world.server(url=remote.url("/mcp", "api.localhost"))
        with_secret(world)
        assert "certificate" in world.spawn().open()["error"]["message"] and remote.requests == []
        world.env["SSL_CERT_FILE"] = str(authority.file)
        result = (client := world.connect()).call("echo")
        client.close()
    assert {each["authorization"] for each in remote.requests} == {f"Bearer {SECRET}"}
    assert remote.requests[0]["host"] == remote.entry("api.localhost") and remote.requests[-1]["method"] == "DELETE"
    assert "[redacted:" in result.text and SECRET not in json.dumps(result) + world.everything_stored()


@pytest.mark.guarantee(30)
@pytest.mark.http_only
def test_a_clients_token_never_reaches_the_server(world, remote):
    token = world.token("alice")
    assert world.serve().connect(token=token).call("echo").payload == "You sent None"
    assert token not in repr(remote.requests)


@pytest.mark.http_only
@pytest.mark.parametrize(
    "secret, state", [({"env": "DECOY"}, "denied"), ({"per": "person", "file": "keys"}, "succeeded")]
)
def test_anothers_unresolved_call_stands_in_the_way_unless_each_has_their_own_account(world, remote, secret, state):
    (keys := world.config.with_name("keys")).mkdir(0o700)
    for name in ("alice", "bob"):
        (keys / name).touch(0o600)
        (keys / name).write_text(f"decoy-of-{name}")
    with_secret(world)
    world.policy(secrets={"wiki": secret})
    served = world.serve()
    alice, bob = (served.connect(token=world.token(name)) for name in ("alice", "bob"))
    remote.on_call = lambda request, frame: request.reply(b"", 504)
    assert alice.call("echo").state == "unresolved"
    remote.on_call = None
    assert bob.call("echo").state == state


def test_a_secret_cannot_change_the_address_and_is_redacted_before_an_error_is_shortened(world, remote):
    with_secret(world)
    world.env["DECOY"] = secret = f"{SECRET}&admin=1"
    world.server(url=remote.url("/mcp?key=${secret:wiki}"))
    remote.on_call = lambda request, frame: request.reply(f"{'.' * 185}{secret}{'.' * 9000}".encode(), 422)
    text = world.connect().call("echo").text
    assert "HTTP 422" in text and SECRET[:12] not in text and len(text) < 2000
    assert remote.requests[0]["path"] == f"/mcp?key={SECRET}%26admin%3D1"


def test_a_secret_that_is_no_header_is_refused_without_being_shown(world, remote):
    with_secret(world)
    world.env["DECOY"] = f"{SECRET}\r\nX-Admin: 1"
    message = world.spawn().open()["error"]["message"]
    assert "line break" in message and SECRET not in message and remote.requests == []


def test_an_edited_address_is_used_for_the_next_call(world, remote):
    (client := world.connect()).call("echo")
    world.server(url=remote.url("/other"))
    client.call("echo", n=2)
    assert [each["path"] for each in remote.requests if b"tools/call" in each["body"]] == ["/mcp", "/other"]


def test_redirects_end_and_never_leave_tls(world, host):
    plain, authority = host(tls=False), Authority(world.folder)
    with Remote(authority.context(NAMES)) as remote:
        world.settings["rules"] = [ALLOW_ALL]
        world.server(url=remote.url("/mcp"), sandbox={"network": [plain.entry()]})
        client = world.connect()
        for place, says in ((plain.url("/mcp"), "not encrypted"), ("/mcp", "more than 3 times")):
            remote.on_call = lambda request, frame, place=place: request.reply(b"", 308, {"Location": place})
            assert says in client.call("echo", place=place).text
        client.close()
    assert plain.requests == [] and len(remote.calls) == 1 + 4


@pytest.mark.parametrize("listed, says", [("*.localhost", "not public"), ("other.localhost", "certificate")])
def test_another_name_for_the_same_address_is_checked_afresh(world, listed, says):
    world.env["SSL_CERT_FILE"] = str((authority := Authority(world.folder)).file)
    with Remote(authority.context(["api.localhost"])) as remote:
        world.settings["rules"] = [ALLOW_ALL]
        world.server(url=remote.url("/mcp", "api.localhost"), sandbox={"network": [remote.entry(listed)]})
        elsewhere = {"Location": remote.url("/mcp", "other.localhost")}
        client, together = world.connect(), threading.Barrier(3, timeout=PATIENCE)
        remote.on_call = lambda request, frame: (together.wait(), request.json(text_reply(frame, "")))
        for each in [client.start_call("echo", n=n) for n in range(3)]:  # which leave connections to be used again
            client.result(each)
        remote.on_call = lambda request, frame: request.reply(b"", 307, elsewhere)
        assert says in client.call("echo").text and len(remote.calls) == 3 + 1
        client.close()


def test_a_redirect_is_checked_like_any_egress_and_carries_no_secret(world, remote, host):
    elsewhere = host(tls=False)
    with_secret(world)
    remote.on_call = lambda request, frame: request.reply(b"", 307, {"Location": elsewhere.url("/mcp")})
    client = world.connect()
    result = client.call("echo")
    assert result.state == "failed" and f'adding "{elsewhere.entry()}"' in result.text and elsewhere.requests == []
    assert "block" in [event["event"] for event in world.json("show", result.id)["events"]]

    world.server(sandbox={"network": [elsewhere.entry()]})
    client.call("echo", n=2)
    assert len(elsewhere.requests) == 1 and SECRET not in repr(elsewhere.requests)


@pytest.mark.guarantee(12)
def test_another_name_on_the_same_port_gets_no_secret(world, remote):
    with_secret(world)
    world.server(sandbox={"network": [remote.entry("other.localhost")]})
    remote.on_call = lambda request, frame: request.reply(b"", 307, {"Location": remote.url("/mcp", "other.localhost")})
    world.connect().call("echo")
    assert {each.get("authorization") for each in remote.requests if each["host"].startswith("other.")} == {None}


def test_an_old_server_cannot_send_its_requests_to_another_origin(world, host):
    elsewhere = host(tls=False)
    with Remote() as remote:
        endpoint = f"event: endpoint\ndata: {elsewhere.url('/messages')}\n\n"

        def handle(request):
            if request.command != "GET":
                return request.reply(b"", 405)
            request.events(endpoint)
            return request.rfile.read()  # the stream stays open

        remote.handle = handle
        world.server(url=remote.url("/sse"), sandbox={"network": [elsewhere.entry()]})
        assert "error" in world.spawn().open() and elsewhere.requests == []
