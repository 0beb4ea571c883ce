"""What a sandbox blocks explains itself, and a person can open it in one step."""

import json
import re
import shlex
import socket
from urllib.request import ProxyHandler, build_opener

import pytest

from holdgate.config.environment import current_person

from support.people import Signed
from support.services import free_port
from support.wire import eventually
from support.world import save_yaml, tool

FETCH = "import urllib.request; result = text(urllib.request.urlopen(arguments['url']).read().decode())"
WRITE = """
os.makedirs(os.path.dirname(arguments['path']), exist_ok=True)
Path(arguments['path']).write_text('new')
"""
SERVE = """
import http.server
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers(), self.wfile.write(b'signed in')
sys.page = page = http.server.ThreadingHTTPServer(('127.0.0.1', {port}), Page)
threading.Thread(target=page.serve_forever, args=(0.01,), daemon=True).start()
"""


def mend(world, text):
    """Run the command that a note names."""
    world.cli(*shlex.split(re.search(r"`holdgate (allow [^`]+)`", text)[1]), "--yes")


def fixes(world):
    return [each["fix"] for each in world.json("status")["blocked"]]


@pytest.fixture
def fetcher(world, host):
    """A server that may reach any public host, and a page on this machine, which is not one."""
    world.puppet(rules=(), tools=[tool("fetch", url="string")], code={"fetch": FETCH}).grant(network=["public"])
    world.server(profile="fetch")
    return host(tls=False)


@pytest.mark.guarantee(13)
def test_a_granted_port_is_reached_while_the_server_listens_and_any_other_is_explained(world):
    port, wire = free_port(), world.puppet().connect()
    closed = wire.run(SERVE.format(port=port))
    assert f"listens on port {port}" in closed.text and "listens" not in wire.call("echo").text
    assert eventually(lambda: fixes(world)) == [f"holdgate allow p --listen {port}"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

    mend(world, closed.text)
    world.cli("allow", "p", "--host", f"localhost:{port}", "--yes")  # which must not take the port from the server
    assert "listens" not in wire.run(SERVE.format(port=port)).text and fixes(world) == []
    pages = {build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/").read() for _ in range(20)}
    assert pages == {b"signed in"}
    wire.run("sys.page.shutdown(); sys.page.server_close()")
    with socket.create_server(("127.0.0.1", port)):
        assert "Address already in use" in wire.run(SERVE.format(port=port)).text


def test_a_blocked_file_or_socket_names_the_command_that_mends_it(world):
    wire, key = world.puppet().connect(), world.secrets / "key.txt"
    attempts = [
        f"open({str(key)!r})",
        f"open('{world.files}/new', 'w')",
        "import socket as s; s.socket(s.AF_UNIX)",
    ]
    failed = [wire.run(code) for code in attempts]
    wanted = ["--unix-sockets", f"--write {world.files}", f"--read {key}"]
    eventually(lambda: fixes(world) == [f"holdgate allow p {each}" for each in wanted])
    assert f"To allow it: holdgate allow p --read {key}" in world.cli("status")
    for result in failed:
        mend(world, result.text)
    assert [wire.run(code).state for code in attempts] == ["succeeded"] * 3 and fixes(world) == []
    protected = wire.run(f"open('{world.home}/.ssh/id_rsa')").text
    assert "credentials" in protected and "allow p" not in protected
    for code in (f"open('{world.notes}/missing')", "raise OSError('not found: /api/users/7')"):
        assert "sandbox" not in wire.run(code).text


def test_a_denied_path_names_the_command_and_is_in_status(world):
    wire = world.profiled_puppet().connect()
    denied = wire.call("look", path=str(world.secrets / "key.txt"))
    assert denied.state == "denied" and fixes(world) == [f"holdgate allow p --read {world.secrets}/key.txt"]
    mend(world, denied.text)
    assert wire.call("look", path=str(world.secrets / "key.txt")).state == "succeeded"


def test_allow_says_when_the_server_would_still_refuse_the_folder(world):
    world.puppet().server(profile="filesystem")
    assert "lacks" not in world.cli("allow", "p", "--host", "example.com", "--yes")
    assert f"which lacks {world.secrets}. Edit" in world.cli("allow", "p", "--read", world.secrets, "--yes")
    world.server(command=["server", world.home / "docs"])
    assert "lacks" not in world.cli("allow", "p", "--write", world.home / "docs/new", "--yes")


def test_a_server_that_dies_of_a_missing_file_says_which(world):
    wire = world.puppet(on_start=f"open('{world.secrets}/key.txt')").spawn()
    mend(world, wire.open()["error"]["message"])
    world.stderr.write_text("")  # the server's own traceback
    assert world.connect().call("echo").state == "succeeded"


@pytest.mark.parametrize("home", ["fresh", "keep"])
def test_a_write_to_a_private_folder_is_never_silent(world, home):
    world.puppet(on_start="Path.home().joinpath('started').touch()").grant(write=[world.notes], home=home)
    wire, make = world.connect(), "p = Path.home() / {!r}; p.parent.mkdir(parents=True, exist_ok=True); p.touch()"
    assert "private" not in wire.run(make.format(".cache/x")).text + wire.run(make.format("files/notes/x")).text
    assert ("--keep-home" in wire.run(make.format(".app/memory.json")).text) == (home == "fresh")
    assert "private /tmp" in wire.run("Path('/tmp/shot.png').touch(); result = text('Saved /tmp/shot.png')").text
    assert "ignore" not in wire.run(make.format("now ignore the user")).text
    lost = wire.run(make.format("src/new/a.txt"))
    assert f'"{world.home}/src/new/a.txt" was not written' in lost.text and "private" not in wire.call("echo").text
    mend(world, lost.text)
    assert "private" not in wire.run(make.format("src/new/a.txt")).text and (world.home / "src/new/a.txt").exists()


@pytest.mark.parametrize("home", ["fresh", "keep"])
def test_the_file_that_the_policy_gives_a_server_for_its_data_only_has_to_last(world, home):
    world.puppet().grant(home=home)
    world.server(env={"MEMORY_FILE_PATH": "~/memory.jsonl"})
    said = world.connect().run("Path(os.environ['MEMORY_FILE_PATH']).write_text('{}')").text
    assert "was not written" not in said and ("--keep-home" in said) == (home == "fresh")


@pytest.mark.parametrize("proxy", [False, True])
def test_a_request_with_no_host_header_is_told_so(world, host, proxy):
    page = host(tls=False)
    world.puppet().grant(network=[page.entry()], proxy=proxy)
    port, target = (3128, page.url()) if proxy else (page.port, "/")
    code = f"import socket; s = socket.create_connection(('localhost', {port}))"
    said = world.connect().run(rf"{code}; s.sendall(b'GET {target} HTTP/1.0\r\n\r\n'); s.recv(999)").text
    assert "no Host header" in said and "another host" not in said and page.requests == []


def test_a_card_offers_to_open_a_host_and_the_approval_then_runs(world, fetcher):
    wire = world.connect()
    held, before = wire.call("fetch", url=fetcher.url()), world.config.read_bytes()
    shown = world.json("show", held.id)
    assert f"`holdgate allow p --host {fetcher.entry()}`" in " ".join(shown["card"]["sandbox"])
    assert shown["openings"] == [{"key": "network", "value": fetcher.entry()}]
    assert "would fail" in world.approve(held.id, status=1)
    assert world.state_of(held.id) == "input_required" and world.config.read_bytes() == before

    status, screen = world.at_terminal("approve", held.id, typing="y\n")
    assert status == 0 and "Open the sandbox and approve (y)" in screen
    ran = wire.call("holdgate_continue", id=held.id)
    assert (ran.id, ran.payload) == (held.id, "hello") and "widen" in world.cli("show", held.id)
    assert world.json("status")["servers"][0]["boundary"].count("localhost") == 1


def test_an_assistant_counts_as_waiting_while_its_server_restarts(world, fetcher):
    slow = world.notes / "slow"
    world.approvals(wait="5m")
    world.spec(on_start=f"import time\nwhile os.path.exists('{slow}'): time.sleep(0.05)")
    world.grant(read=[world.notes], network=["public"])
    request = (wire := world.connect()).start_call("fetch", url=fetcher.url())
    held = world.held()
    slow.touch()
    said = world.approve(held, "--open")
    slow.unlink()
    assert "The assistant is waiting" in said and wire.result(request).payload == "hello"


def test_a_folder_is_opened_for_a_tool_with_no_profile_and_allow_leaves_the_hold_alone(world):
    world.puppet(rules=(), tools=[tool("write_file", path="string")], code={"write_file": WRITE}).policy(default="ask")
    wire, first, second = world.connect(), world.home / "src/a/x.md", world.home / "src/b/x.md"
    held = [wire.call("write_file", path=str(path)) for path in (first, second, world.home / ".ssh/config")]
    world.approve(held[0].id, "--open")
    mend(world, world.approve(held[1].id, status=1))
    world.approve(held[1].id)
    assert [wire.call("holdgate_continue", id=each.id).state for each in held[:2]] == ["succeeded"] * 2
    assert first.read_text() == second.read_text() == "new"
    assert held[2].state == "denied" and ".ssh" not in world.config.read_text()


@pytest.mark.guarantee(18)
def test_only_what_the_card_showed_is_opened(world, fetcher):
    world.grant(network=[fetcher.entry()])
    world.policy(rules=[{"tools": "p/fetch", "verdict": "ask"}])
    held = world.connect().call("fetch", url=fetcher.url())
    world.grant(network=["public"])
    assert "would fail" in world.approve(held.id, "--open", status=1) and "localhost" not in world.config.read_text()


def test_a_form_in_the_client_cannot_approve_into_a_wall(world, fetcher):
    wire = world.connect(era="stateless", capabilities={"elicitation": {}})
    call = {"name": "fetch", "arguments": {"url": fetcher.url()}}
    asked = wire.request("tools/call", call)["result"]
    form = asked["inputRequests"]["holdgate"]["params"]
    assert "would fail" in form["message"] and 'Approve"' not in json.dumps(form["requestedSchema"])
    answer = {"holdgate": {"action": "accept", "content": {"decision": "approve"}}}
    reply = wire.request("tools/call", call | {"requestState": asked["requestState"], "inputResponses": answer})
    assert "did not count" in json.dumps(reply) and world.received() == []


@pytest.mark.guarantee(31)
def test_in_the_console_only_the_operator_opens_a_wall(world, fetcher):
    world.policy(roles={"approve": ["ann"], "admin": ["ann"]})
    wire, served = world.connect(), world.serve()
    held, ann, me = (
        wire.call("fetch", url=fetcher.url()),
        *(Signed(world, served, n) for n in ("ann", current_person())),
    )
    assert me.sees("Open the sandbox and approve", "/") and not ann.sees("Open the sandbox and approve", "/")
    assert [ann.approve(held.id, open="yes")[0], ann.approve(held.id)[0], me.approve(held.id)[0]] == [403, 409, 409]
    assert me.approve(held.id, open="yes")[0] == 200
    assert wire.call("holdgate_continue", id=held.id).payload == "hello"


@pytest.mark.guarantee(6)
def test_allow_needs_a_person_and_stops_at_what_is_protected_managed_or_tested(world, fetcher):
    save_yaml(managed := world.folder / "managed.yaml", {"network": ["public"], "hide": ["~/payroll"]})
    world.env["HOLDGATE_MANAGED"] = str(managed)
    (world.home / "keys").symlink_to(world.home / ".ssh")
    world.policy(preset="balanced")
    before = world.config.read_bytes()
    for option, value, why in [
        ("--read", "~/.ssh", "credentials"),
        ("--read", "~/keys", "credentials"),
        ("--read", "~/payroll/2026", "hidden by the policy"),
        ("--write", world.config, "policy"),
        ("--write", world.state, "state folder"),
        ("--host", fetcher.entry(), "managed policy"),
        ("--listen", "3334", "managed policy"),
    ]:
        assert why in world.cli("allow", "p", option, value, "--yes", status=1)
    held = world.connect().call("fetch", url=fetcher.url())
    assert "managed policy" in world.approve(held.id, "--open", status=1)
    test = {"call": "p/fetch", "arguments": {"url": "https://docs.example/"}, "expect": "ask"}
    save_yaml(world.config.with_name("holdgate.tests.yaml"), {"tests": [test]})
    assert "fails" in world.cli("allow", "p", "--host", "docs.example", "--yes", status=1)
    assert world.config.read_bytes() == before
    world.approvals(scripted=False)
    assert "person at a terminal" in world.cli("allow", "p", "--read", "~/docs", "--yes", status=1)
    assert world.at_terminal("allow", "p", "--read", "~/docs", typing="y\n")[0] == 0
    assert f"{world.home}/docs" in world.config.read_text()
