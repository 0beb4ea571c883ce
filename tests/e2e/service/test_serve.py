"""MCP over HTTP: who gets in, what is refused, and shutting down."""

import socket
import ssl

import httpx2
import psutil
import pytest

from support.hosts import NAMES, Authority
from support.served import POST, bearer
from support.services import free_port, is_listening, running
from support.wire import PATIENCE, eventually
from support.world import HOLDGATE

HELLO = {"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}}}


def serve(world, **settings):
    world.policy(serve=settings)
    return world.serve()


def test_only_a_living_token_for_mcp_gets_in(world):
    served, token = world.puppet().serve(), world.token("alice")
    expired, for_console = world.token("alice", "--expires", "1ms"), world.token("alice", "--for", "console")
    for wrong in (None, "nonsense", token[:-1] + "x", expired, for_console):
        refusal = served.post("/mcp/p", HELLO, wrong)
        assert refusal.status_code == 401 and refusal.headers["www-authenticate"].startswith("Bearer")
    assert world.starts() == 0
    client = served.connect(token=token)
    assert client.call("echo").state == "succeeded" and world.json("log")[0]["person"] == "alice"
    world.cli("token", "revoke", "Alice")
    assert "revoked" in client.request("ping")["error"]["message"]
    assert token not in world.everything_stored() and world.json("token", "list") == []


def test_a_revocation_stops_a_call_that_is_waiting(world, save):
    world.approvals(wait="30s")
    client = world.serve().connect(token=world.token("alice"))
    waiting, held = client.start_call("save", **save), world.held()
    world.cli("token", "revoke", "alice")
    world.approve(held)
    client.reply(waiting)
    assert world.received() == []


def test_making_a_token_needs_a_person(world):
    world.puppet().approvals(scripted=False)
    assert "terminal" in world.cli("token", "create", status=1)


def test_people_share_neither_a_process_nor_a_session(world, era):
    served = world.puppet().serve()
    alice, bob = (served.connect(token=world.token(name), era=era) for name in ("alice", "bob"))
    alice.run("os.environ['LEFT'] = 'by alice'")
    assert bob.run("result = text(os.environ.get('LEFT', 'nothing'))").payload == "nothing" and world.starts() == 2
    if era == "handshake":
        bob.headers["mcp-session-id"] = alice.headers["mcp-session-id"]
        assert "no such session" in bob.request("ping")["error"]["message"]


def test_stateless_clients_with_the_same_ids_and_tokens_get_their_own_frames(world):
    served = serve(world.puppet(), auth="none")
    clients = [served.connect(era="stateless") for _ in range(2)]
    report = "send(method='notifications/progress', params=params['_meta'] | {'progress': %d})"
    report += "; time.sleep(0.5); result = text('%d')"
    for n, client in enumerate(clients):
        client.start(
            "tools/call", {"name": "run", "arguments": {"code": report % (n, n)}, "_meta": {"progressToken": 1}}, id=5
        )
    for n, client in enumerate(clients):
        assert client.result(5).payload == str(n)
        assert [(each["params"]["progress"], each["params"]["progressToken"]) for each in client.inbox] == [(n, 1)]
    assert world.starts() == 1


def test_hanging_up_keeps_a_hold_and_starts_nothing(world, save, era):
    world.approvals(wait="30s")
    client = serve(world, auth="none").connect(era=era)
    waiting, held = client.start_call("save", **save), world.held()
    client.hang_up(waiting)
    eventually(lambda: not world.sql("SELECT 1 FROM waiters"))
    assert "has stopped waiting" in world.approve(held) and world.received() == []
    assert client.call("save", **save).state == "succeeded"


def test_foreign_and_malformed_requests_are_refused_before_any_server_starts(world):
    served = serve(world.puppet(), auth="none", max_body="10kB", origins=["https://app.corp.example"])
    call = {"method": "tools/call", "params": {"name": "echo"}}
    for status, refusal in [
        (403, served.post("/mcp/p", HELLO, host="rebound.example")),
        (403, served.post("/mcp/p", HELLO, origin="https://other.example")),
        (403, served.post("/mcp/p", HELLO, origin="null")),
        (403, served.get("/metrics", host="rebound.example")),
        (415, served.post("/mcp/p", HELLO, content_type="text/plain")),
        (413, served.post("/mcp/p", b" " * 10_001)),
        (413, httpx2.post(f"{served.address}/mcp/p", content=iter([b" " * 6000] * 2), headers=POST, trust_env=False)),
        (400, served.post("/mcp/p", b"[" * 5000)),
        (400, served.post("/mcp/p", b'{"jsonrpc": "2.0", "id": 1, "method": "ping", "method": "tools/call"}')),
        (400, served.post("/mcp/p", call)),
        (400, served.post("/mcp/p", call | {"id": 1})),
        (404, served.post("/mcp/p", call | {"id": 1}, mcp_session_id="made-up")),
        (404, served.post("/mcp/nowhere", HELLO)),
        (405, served.get("/mcp/p")),
    ]:
        assert refusal.status_code == status and refusal.json()["error"]["message"], refusal.request
    assert world.starts() == 0
    assert served.post("/mcp/p", HELLO, origin="https://app.corp.example").status_code == 200


def test_slow_heads_and_bodies_are_cut_off_while_others_are_served(world):
    served = serve(world.puppet(), auth="none")
    head = f"POST /mcp/p HTTP/1.1\r\nHost: 127.0.0.1:{served.port}\r\nContent-Type: application/json\r\n"
    slow = [socket.create_connection(("127.0.0.1", served.port), PATIENCE) for _ in range(3)]
    slow[1].sendall(head.encode())
    slow[2].sendall(f"{head}Content-Length: 100\r\n\r\n{{".encode())
    assert served.connect().call("echo").state == "succeeded"
    assert [each.recv(12) for each in slow] == [b"", b"", b"HTTP/1.1 408"]
    for each in slow:
        each.close()


def test_one_persons_flood_is_refused_and_anothers_calls_go_on(world):
    served, flooder, other = serve(world.puppet(), max_rate=5), world.token("alice"), world.token("bob")
    refusal = eventually(
        lambda: (answer := served.post("/mcp/p", {"id": 1, "method": "ping"}, flooder)).status_code == 429 and answer
    )
    assert refusal.headers["retry-after"] and served.connect(token=other).call("echo").state == "succeeded"


def test_idle_sessions_give_way_and_end_with_their_servers(world):
    served = serve(world.puppet(), auth="none", max_sessions=2, idle="3s")
    sessions = [served.post("/mcp/p", HELLO).headers["mcp-session-id"] for _ in range(3)]
    ping = {"id": 2, "method": "ping"}
    assert [served.post("/mcp/p", ping, mcp_session_id=each).status_code for each in sessions] == [404, 200, 200]
    eventually(lambda: not psutil.Process(served.process.pid).children())
    served.connect(), served.connect()
    assert eventually(lambda: served.post("/mcp/p", HELLO).status_code == 429)


def test_shutting_down_lets_calls_finish_and_keeps_holds(world, save):
    world.policy(rules=[{"tools": ["p/run"], "verdict": "allow"}])
    world.approvals(wait="30s")
    served = serve(world, auth="none")
    client = served.connect()
    under_way = client.start_call("run", code="while not (FOLDER / 'go').exists(): time.sleep(0.02)")
    waiting, held = client.start_call("save", **save), world.held()
    eventually(world.received)
    served.process.terminate()
    assert client.result(waiting).state == "input_required"
    assert served.get("/healthz").status_code == served.post("/mcp/p", HELLO).status_code == 503
    (world.stage / "go").touch()
    assert client.result(under_way).state == "succeeded"
    assert served.close() == 0 and world.state_of(held) == "input_required"


def test_tls_and_a_public_name(world):
    authority = Authority(world.folder)
    authority.context(NAMES)
    tls = dict.fromkeys(("cert", "key"), world.folder / "host.pem")
    world.puppet().policy(serve={"tls": tls, "url": "https://gateway.example"})
    port = free_port()
    with running(HOLDGATE, "serve", "--port", str(port), env=world.env, stdout=-3):
        eventually(lambda: is_listening(port))
        verify = ssl.create_default_context(cafile=authority.file)
        with httpx2.Client(base_url=f"https://127.0.0.1:{port}", verify=verify, trust_env=False) as client:
            public = (
                POST | bearer(world.token("alice")) | {"host": "gateway.example", "origin": "https://gateway.example"}
            )
            assert "result" in client.post("/mcp/p", json={"jsonrpc": "2.0", **HELLO}, headers=public).json()
            assert client.get("/healthz", headers={"host": "replica-1"}).text == "ok"
            assert client.get("/metrics", headers=public).status_code == 401
            assert (
                client.get("/metrics", headers=bearer(world.token("prometheus", "--for", "metrics"))).status_code == 200
            )
            link = world.cli("open", "--print").strip().removeprefix("https://gateway.example")
            assert "Secure" in client.get(link, headers=public).headers["set-cookie"]


@pytest.mark.parametrize(
    "settings, says",
    [
        ({"auth": "none", "host": "0.0.0.0", "url": "https://gateway.example"}, "only on loopback"),
        ({"host": "0.0.0.0"}, "needs `url`"),
        ({"url": "http://gateway.example"}, "https://"),
        ({"auth": "password"}, "must be token, none"),
        ({"auth": {"oidc": {"issuer": "http://id.example"}}}, "https://"),
    ],
)
def test_unsafe_ways_to_serve_are_refused(world, settings, says):
    world.puppet().policy(serve=settings)
    assert says in world.cli("check", status=2)


def test_a_request_that_would_cost_more_than_its_size_is_refused(world):
    served = serve(world.puppet(), auth="none")
    client, many = served.connect(), {"name": "echo", "arguments": {"a": [{}] * 150_000}}
    assert "JSON values" in client.request("tools/call", many)["error"]["message"]
    assert client.call("echo", text='a,"b\\",' * 150_000).state == "succeeded"
    assert served.get("/healthz", padding="x" * 70_000).status_code in (400, 431)
    with socket.create_connection(("127.0.0.1", served.port), PATIENCE) as both:
        both.sendall(b"POST /mcp/p HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n")
        assert both.recv(12) == b"HTTP/1.1 400"
