"""Servers that are reached over HTTP."""

import json
import secrets
import sys

import pytest

from support.remote import Remote, reply_to, text_reply
from support.services import free_port, is_listening, running
from support.wire import eventually
from support.world import ALLOW_ALL, PROFILE, SUPPORT, TOOLS


@pytest.mark.anyio
@pytest.mark.parametrize("kind, path", [("streamable-http", "/mcp"), ("sse", "/sse")])
async def test_the_sdks_server_works_over_each_transport_for_clients_of_each_era(world, kind, path):
    from mcp.types import ElicitResult

    async def answer(context, params):
        return ElicitResult(action="accept", content={"name": "Ada"})

    port = free_port()
    world.settings["rules"] = [ALLOW_ALL]
    world.server(url=f"http://127.0.0.1:{port}{path}", markers="meta")
    with running(sys.executable, SUPPORT / "sdk_server.py", kind, str(port), stdout=-3):
        eventually(lambda: is_listening(port))
        for era in ("handshake", "stateless", "2026-07-28"):
            steps = []

            async def progress(step, total, message, steps=steps):
                steps.append(step)

            async with world.client("p", era, elicitation_callback=answer) as client:
                assert (await client.call_tool("weather", {"city": "Oslo"})).structured_content["degrees"] == 21
                assert (await client.call_tool("greet")).content[0].text == "Hello, Ada"
                assert (await client.call_tool("route", {"region": " Zürich"})).content[0].text == "Routed to  Zürich"
                await client.call_tool("count", progress_callback=progress)
                assert (await client.read_resource("notes://today")).contents[0].text == "Buy milk"
            assert steps == [1, 2, 3]


def test_a_forgotten_session_is_opened_again_once(world, remote):
    client = world.connect()
    client.call("echo")
    remote.sessions.clear()
    ids = [client.start_call("echo", n=n) for n in range(4)]
    assert [client.result(each).state for each in ids] == ["succeeded"] * 4
    assert (remote.handshakes, len(remote.calls)) == (2, 5)

    remote.on_call = lambda request, frame: request.reply(b"", 404)
    result = client.call("echo", n="again")
    assert (result.state, remote.handshakes) == ("failed", 3) and "forgotten" in result.text


def error(message, frame=None):
    return {"jsonrpc": "2.0", "id": frame and frame.get("id"), "error": {"code": -32000, "message": message}}


NO_SESSION = "Bad Request: No valid session ID provided"
STRANGERS = [  # the older Python SDK, the TypeScript SDK's examples and its transport, and two others
    lambda request, frame: request.reply(NO_SESSION.encode(), 400),
    lambda request, frame: request.json(error(NO_SESSION, frame), 400),
    lambda request, frame: request.json(error("Bad Request: Server not initialized"), 400),
    lambda request, frame: request.json(error("Session not found", frame), 404),
    lambda request, frame: request.reply(b"", 400),
]


@pytest.mark.parametrize("era, transport", [("handshake", "stdio"), ("stateless", "http")])
def test_a_restarted_server_that_answers_400_gets_a_new_handshake_and_the_call(world, remote, era):
    client = world.connect(era=era)
    for number, remote.on_stranger in enumerate(STRANGERS, 1):
        client.tools()
        remote.sessions.clear()
        assert client.call("echo", n=number).state == "succeeded"
        assert (len(remote.calls), remote.handshakes) == (number, number + 1)


@pytest.mark.parametrize(
    "status, to_call, to_ping, handshakes",
    [
        (400, NO_SESSION, None, 1),  # the tool's own words: the session still works
        (404, "Session not found", None, 1),
        (400, "The session crashed", NO_SESSION, 2),
        (400, "Bad Request", "Bad Request", 2),
    ],
)
@pytest.mark.guarantee(22)
def test_a_refused_call_that_may_have_been_read_is_not_resent(world, remote, status, to_call, to_ping, handshakes):
    def refuse(request, frame):
        remote.on_call = None
        if to_ping:
            remote.sessions.clear()
        request.json(error(to_call, frame), status)

    client = world.connect()
    remote.on_call, remote.on_stranger = refuse, lambda request, frame: request.json(error(to_ping), 400)
    assert to_call in client.request("tools/call", {"name": "echo"})["error"]["message"] and len(remote.calls) == 1
    assert (client.call("echo", n=2).state, remote.handshakes) == ("succeeded", handshakes)


@pytest.mark.parametrize(
    "method, params",
    [
        ("tools/call", {"name": "echo"}),
        ("completion/complete", {"ref": {"type": "ref/resource", "uri": "a://b"}}),
        ("resources/subscribe", {"uri": "a://b"}),
        ("vendor/search", {}),
    ],
)
@pytest.mark.guarantee(7)
def test_nothing_is_resent_during_a_pause(world, remote, method, params):
    def pause(request, frame):
        world.cli("pause")
        request.reply(b"", 404)

    world.server(features=["tools", "resources", "vendor/search"])
    (client := world.connect()).tools()
    remote.sessions.clear()
    remote.on_stranger = pause
    assert "paused" in json.dumps(client.request(method, params)) and remote.handshakes == 2
    assert sum(method.encode() in each["body"] for each in remote.requests) == 1


def test_a_call_is_not_resent_after_a_policy_edit(world, remote):
    def edit(request, frame):
        world.server(timeout="4m")
        request.reply(b"", 404)

    (client := world.connect()).tools()
    remote.sessions.clear()
    remote.on_stranger = edit
    assert (client.call("echo").state, remote.calls) == ("failed", [])


def test_a_call_has_failed_and_is_not_unresolved_if_the_new_handshake_fails(world, remote):
    def break_down(request, frame):
        if request.command == "POST":
            remote.handle = lambda request: request.reply(b"", 502)
        request.reply(b"", 404)

    (client := world.connect()).tools()
    remote.sessions.clear()
    remote.on_stranger = break_down
    assert (client.call("echo").state, remote.calls) == ("failed", [])


def test_a_pause_covers_a_call_that_is_translated_for_a_stateless_server(world, remote):
    def handle(request):
        frame = json.loads(request.body)
        found = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "tools": TOOLS}
        if frame["method"] == "tools/call":
            remote.calls.append(frame)
            world.cli("pause")
            request.reply(b"", 307, {"Location": "/moved"})
        else:
            request.json(error("Unknown", frame) if frame["method"] == "initialize" else reply_to(frame, found))

    remote.handle = handle
    assert "paused" in world.connect().call("echo").text and len(remote.calls) == 1


@pytest.mark.parametrize("ending", ["pause", "cancel"])
def test_a_redirect_is_not_followed_after_a_pause_or_a_cancellation(world, remote, ending):
    def redirect(request, frame):
        remote.on_call = None
        if ending == "pause":
            world.cli("pause")
        else:
            client.cancel(eventually(lambda: started)[0])
            eventually(lambda: any(b"notifications/cancelled" in each["body"] for each in remote.requests))
        request.reply(b"", 307, {"Location": "/moved"})
        redirected.append(frame)

    remote.on_call, client, started, redirected = redirect, world.connect(), [], []
    started.append(client.start_call("echo"))
    eventually(lambda: redirected)
    world.cli("log")  # time for a request that should not come
    assert len(remote.calls) == 1 and (ending == "cancel" or "paused" in client.result(started[0]).text)


def test_a_pause_that_comes_while_the_server_starts_stops_a_message(world):
    world.puppet().server(features=["tools", "vendor/search"])
    client = world.connect()
    world.spec(on_start="while not (FOLDER / 'go').exists(): time.sleep(0.02)")
    client.run("os._exit(1)")
    request = client.start("vendor/search")
    eventually(lambda: world.starts() == 2)
    world.cli("pause")
    (world.stage / "go").touch()
    assert "paused" in client.reply(request)["error"]["message"] and world.received("vendor/search") == []


@pytest.mark.guarantee(7)
def test_a_pause_holds_back_the_clients_answers_notifications_and_subscriptions(world):
    world.puppet().server(features=["tools", "resources", "elicitation", "notifications/note"])
    client = world.connect(capabilities={"elicitation": {}})
    client.run("[send(id=id, method='elicitation/create', params={'message': 'Name?'}) for id in 'ab']")
    first, second = (client.heard("elicitation/create")["id"] for _ in range(2))
    world.cli("pause")
    listening = client.request("subscriptions/listen", {"notifications": {"resourceSubscriptions": ["a://b"]}})
    assert "paused" in listening["error"]["message"]
    client.send(method="notifications/note", params={"text": "decoy"})
    client.send(id=first, result={"action": "accept", "content": {"name": "decoy"}})
    assert "error" in eventually(lambda: world.received(None))[0]
    world.cli("resume")
    client.send(method="notifications/note", params={"text": "later"})
    client.send(id=second, result={"action": "decline"})
    assert eventually(lambda: world.received(None)[1:])[0]["result"] == {"action": "decline"}
    assert [each["params"] for each in world.received("notifications/note")] == [{"text": "later"}]


def test_a_write_that_is_rate_limited_is_held_after_two_tries_and_told_how_long_to_wait(world, remote):
    def limit(status):
        return lambda request, frame: request.json({"trace": secrets.token_urlsafe()}, status, **{"Retry-After": "90"})

    world.profile({"tools": {"save": {"effect": "write", "arguments": {"body": "content"}}}})
    remote.on_call, client = limit(429), world.connect()
    results = [client.call("save", body="text") for _ in range(10)]
    assert [each.state for each in results] == ["failed"] * 2 + ["input_required"] * 8 and len(remote.calls) == 2
    assert "wait 90 s" in results[0].text
    remote.on_call = limit(503)
    result = client.call("echo")
    assert "wait 90 s" in result.text and result.state == "unresolved"


def event(frame):
    return f"data: {json.dumps(frame)}\n\n"


BREAKS = {
    "a closed stream": (lambda request, frame: request.events(": bye\n\n"), "unresolved"),
    "a closed connection": (lambda request, frame: setattr(request, "close_connection", True), "unresolved"),
    "a bad gateway": (lambda request, frame: request.reply(b"<html>", 502), "unresolved"),
    "a page": (lambda request, frame: request.reply(b"<html>"), "unresolved"),
    "too much": (lambda request, frame: request.json(text_reply(frame, "x" * 20_000)), "unresolved"),
    "too long an event": (lambda request, frame: request.events(event(text_reply(frame, "x" * 20_000))), "unresolved"),
    "a timeout": (lambda request, frame: request.reply(b"", 408), "unresolved"),
    "a redirect to a result": (lambda request, frame: request.reply(b"", 303, {"Location": "/mcp"}), "unresolved"),
    "an error page with a result": (lambda request, frame: request.json(text_reply(frame, ""), 500), "unresolved"),
    "a refusal": (lambda request, frame: request.reply(b"slow down", 429), "failed"),
}


@pytest.mark.guarantee(22)
def test_what_may_have_run_is_never_sent_again(world, remote):
    world.settings |= {"max_frame": 10_000, "destinations": {"email": "*@corp.example"}}
    world.profile(PROFILE)
    client = world.connect()
    for number, (name, (remote.on_call, state)) in enumerate(BREAKS.items(), 1):
        assert (client.call("mail", to=f"{number}@corp.example").state, len(remote.calls)) == (state, number), name
    remote.on_call = None
    assert client.call("mail", to="1@corp.example").state == "denied"
    assert client.call("mail", to="new@corp.example").state == "succeeded"


def test_a_read_back_that_finds_nothing_settles_nothing_as_the_server_may_yet_act(world, remote):
    def lose_saves(request, frame):
        is_save = frame["params"]["name"] == "save"
        return request.reply(b"", 504) if is_save else request.json(text_reply(frame, saved))

    save = {"effect": "write", "arguments": {"body": "content"}, "read_back": {"tool": "look", "contains": "{body}"}}
    world.profile({"tools": {"look": {"effect": "read"}, "save": save}})
    remote.on_call, saved, client = lose_saves, "", world.connect()
    lost = client.call("save", body="text")
    assert lost.state == "unresolved"
    saved = "text"
    client.call("save", body="text")
    assert "recovered" in [event["state"] for event in world.json("show", lost.id)["events"]]


def test_a_stream_with_event_ids_is_resumed_and_the_call_is_not_repeated(world, remote):
    def rest(request):
        if request.headers.get("Last-Event-ID") != "7":
            return request.reply(b"", 405)
        return request.events(f"id: 8\ndata: {json.dumps(text_reply(remote.calls[0], 'the rest'))}\n\n")

    remote.on_call, remote.on_get = lambda request, frame: request.events("id: 7\nretry: 10\ndata:\n\n"), rest
    assert (world.connect().call("echo").payload, len(remote.calls)) == ("the rest", 1)


@pytest.mark.parametrize("event_id, resumes", [("7", 3), ("\N{SNOWMAN}", 0)])
def test_resuming_ends_when_it_brings_nothing_and_needs_a_plain_id(world, remote, event_id, resumes):
    remote.on_call = lambda request, frame: request.events(f"id: {event_id}\nretry: 10\ndata:\n\n")
    assert "closed the stream" in world.connect().call("echo").text
    assert sum("last-event-id" in each for each in remote.requests) == resumes


def test_a_request_in_place_of_a_reply_is_not_taken_for_either(world, remote):
    remote.on_call = lambda request, frame: request.json(frame | {"method": "ping"})
    assert "not with a valid MCP reply" in world.connect().call("echo").text


def test_a_reply_that_cannot_be_decoded_is_named(world, remote):
    remote.on_call = lambda request, frame: request.events(event(text_reply(frame, float("nan"))))
    assert "reply was refused" in world.connect().call("echo").text


def test_a_404_without_a_session_is_not_resent(world, remote):
    def json_without_session(request):
        request.json = lambda value, send=request.json, **_: send(value)
        Remote.handle(remote, request)

    remote.handle, remote.on_call = json_without_session, lambda request, frame: request.reply(b"", 404)
    remote.sessions.add(None)
    assert "HTTP 404" in world.connect().call("echo").text and len(remote.calls) == 1


def test_a_server_that_is_down_is_named_and_doctor_says_so(world):
    world.server(url=f"http://127.0.0.1:{free_port()}/mcp")
    assert '"p" cannot be reached' in world.spawn().open()["error"]["message"]
    assert "cannot be reached" in world.cli("doctor", status=1)


def test_one_persons_task_on_a_shared_server_is_not_anothers(world, remote):
    remote.on_call = lambda request, frame: request.json(
        {"jsonrpc": "2.0", "id": frame["id"], "result": {"task": {"taskId": "t"}}}
    )
    served = world.serve()
    alice, bob = (served.connect(token=world.token(name)) for name in ("alice", "bob"))
    alice.request("tools/call", {"name": "echo", "task": {}})
    assert "result" in alice.request("tasks/get", {"taskId": "t"})
    assert "no such task" in bob.request("tasks/get", {"taskId": "t"})["error"]["message"]
    bob.request("subscriptions/listen", {"notifications": {"taskIds": ["t"]}})
    assert [each["body"] for each in remote.requests if b'"taskIds":[]' in each["body"]]


@pytest.mark.parametrize(
    "entry, says",
    [
        ({"url": "wiki.example/mcp"}, "such as https://"),
        ({"url": "https://me:pw@wiki.example/"}, "no user"),
        ({"url": "https://wiki.example/", "command": ["x"]}, "not both"),
        ({"url": "http://wiki.example/", "headers": {"X-Key": "${secret:k}"}}, "unencrypted"),
        ({"url": "https://other.example/", "headers": {"X-Key": "${secret:k}"}}, "is for wiki.example"),
        ({"url": "https://wiki.example/", "headers": {"Host": "x"}}, "sets itself"),
        ({"url": "https://wiki.example/", "auth": "basic"}, "must be oauth"),
        ({"url": "https://wiki.example/", "headers": {"X-Key": "${secret:narrow}"}}, "cannot narrow"),
        ({"url": "https://wiki.example/", "auth": {"oauth": {"client_id": "c"}}}, "both client_id and issuer"),
        ({"url": "https://wiki.example/", "auth": {"oauth": {"issuer": "http://id.example"}}}, "must start with https"),
    ],
)
def test_mistakes_in_a_remote_entry_are_named(world, entry, says):
    only_wiki = {"hosts": ["wiki.example"]}
    world.settings["secrets"] = {"k": only_wiki, "narrow": only_wiki | {"requests": ["GET /*"]}}
    world.server(**entry)
    assert says in world.cli("check", status=2)


def test_a_remote_server_that_is_down_shows_in_status_until_it_answers(world, remote):
    (client := world.connect()).call("echo")
    usual, remote.on_call = remote.on_call, lambda request, frame: request.json({}, 503)
    client.call("echo", n=1)
    eventually(lambda: "HTTP 503" in str(world.json("status")["faults"]))
    remote.on_call = usual
    assert client.call("echo", n=2).state == "succeeded"
    eventually(lambda: not world.json("status")["faults"])
