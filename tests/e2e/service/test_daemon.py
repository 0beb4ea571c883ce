"""One background process for all of a user's clients: its start, its end, and what each session keeps to itself."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from support.wire import StdioWire, eventually
from support.world import HOLDGATE, PYTHON, is_alive, save_yaml

pytestmark = pytest.mark.daemon

SHOW = "import os; result = text(os.environ.get('SHOWN', 'unset') + ' in ' + os.getcwd())"
# A front that is overtaken between starting the daemon and greeting it.
START_ONLY = """
import sys
from holdgate.service.front import address, connect, messages
from holdgate.system import confinement, linux
place = address.Address(sys.argv[1])
started = connect._reach(place, place.socket_name(exact=False))
print(flush=True), input()
greeting = messages.Greeting(["p"], "", "/", "text").encode()
serving, _ = connect.ask(place.policy, messages.SESSION, greeting, [2, linux.memory_file()])
print("the same" if len({confinement.like_peer(each, place.confinement) for each in (started, serving)}) == 1 else "another")
"""  # noqa: E501


def connect(world, *args, log=None, cwd=None, **env):
    argv = [HOLDGATE, "run", "p", *args]
    about = ("handshake", "test", None)
    wire = StdioWire(argv, world.env | env, cwd or world.folder, log or world.stderr, *about, popen=world.popen)
    world.wires.append(wire)
    assert "result" in wire.open()
    return wire


def servers_of(process):
    return [each for each in process.children(recursive=True) if each.cmdline()[:1] == [PYTHON]]


@pytest.mark.cold
def test_fronts_that_race_start_one_daemon_and_import_next_to_nothing(world):
    world.puppet()
    with ThreadPoolExecutor(18) as pool:
        wires = list(pool.map(lambda _: world.connect(), range(18)))
    assert [wire.call("echo").state for wire in wires[:2]] == ["succeeded"] * 2
    (daemon,) = world.daemons()
    assert not any(psutil.Process(wire.process.pid).children() for wire in wires)
    assert len(eventually(lambda: (found := world.json("status")["daemons"][0]["sessions"])[17:] and found)) == 18
    assert f"Background process {daemon.pid} " in world.cli("status")

    argv = [sys.executable, "-X", "importtime", "-c", "import holdgate.service.front.command"]
    lines = subprocess.run(argv, capture_output=True, text=True).stderr.splitlines()
    imported = [line.rpartition("|")[2].strip() for line in lines]
    others = {name for name in imported[imported.index("site") + 1 :] if not name.startswith("holdgate")}
    assert others <= {"_blake2", "_socket", "_signal", "fcntl", "select", "time"}


def test_each_session_has_its_own_server_variables_workspace_and_log(world):
    world.puppet(on_start="import os, sys; print('started for', os.environ.get('SHOWN'), file=sys.stderr)")
    world.policy(workspaces=[world.home / "*"])
    world.server(env={"SHOWN": "${env:NAME}"}, cwd="$workspace")
    logs = [world.folder / "first.log", world.folder / "second.log"]
    first = connect(world, log=logs[0], cwd=world.files, NAME="first")
    second = connect(world, "--workspace", str(world.secrets), "--log-format=JSON", log=logs[1], NAME="second")
    assert first.run(SHOW).payload == f"first in {world.files}"
    assert second.run(SHOW).payload == f"second in {world.secrets}"
    (daemon,) = world.daemons()
    assert len(servers_of(daemon)) == 2
    first.close(), second.close()
    assert logs[0].read_text() == "holdgate: p: started for first\n"
    lines = [json.loads(line)["message"] for line in logs[1].read_text().splitlines()]
    assert lines == ["p: started for second", "A call was answered."]


def test_a_servers_failure_is_only_in_the_log_of_its_own_client(world):
    world.puppet(on_start="import os; os.environ.get('FAILS') and os._exit(3)").server(env={"FAILS": "${env:FAILS}"})
    logs = [world.folder / f"{name}.log" for name in ("earlier", "failing", "later")]
    earlier = connect(world, log=logs[0])
    argv, about = [HOLDGATE, "run", "p"], ("handshake", "test", None)
    world.wires.append(StdioWire(argv, world.env | {"FAILS": "1"}, world.folder, logs[1], *about, popen=world.popen))
    assert "error" in world.wires[-1].open()
    eventually(lambda: any(world.state.glob("faults-*.json")))
    connect(world, log=logs[2]).close(), earlier.close()
    assert ["`holdgate doctor` to test the server" in log.read_text() for log in logs] == [False, True, False]


def test_the_client_that_started_it_does_not_get_the_settings_of_one_that_came_first(world):
    webhook = {"url": "http://127.0.0.1:1/", "secret": "${secret:key}"}
    world.puppet().policy(secrets={"key": {"env": "KEY"}}, notifications={"desktop": False, "webhook": webhook})
    argv, own = [sys.executable, "-c", START_ONLY, world.config], {"KEY": "decoy-own-key"}
    with subprocess.Popen(argv, env=world.env | own, stdin=-1, stdout=-1) as starter:
        assert starter.stdout.readline()
        connect(world, KEY="decoy-other-key")
        assert len(world.daemons()) == 1
        assert starter.communicate(b"\n")[0] == b"another\n"


def test_an_edit_can_name_a_variable_that_the_policy_did_not_name(world):
    world.puppet()
    wires = [connect(world, LATER=name) for name in ("first", "second")]
    assert wires[1].run(SHOW).payload.startswith("unset")
    world.server(env={"SHOWN": "${env:LATER}"})
    assert [wire.run(SHOW).payload.split()[0] for wire in wires] == ["first", "second"]
    assert len(world.daemons()) == 1


def test_a_client_that_reconnects_gets_what_its_env_file_holds_by_then(world):
    (file := world.config.with_name("values.env")).write_text("SHOWN=before")
    world.puppet().server(env_file=file)
    assert world.connect().run(SHOW).payload.startswith("before")
    file.write_text("SHOWN=after")
    assert world.connect().run(SHOW).payload.startswith("after")


def test_a_client_moves_to_a_daemon_of_its_own_when_an_edit_makes_all_its_variables_matter(world):
    first, second = connect(world.puppet(), ACCOUNT="decoy-one"), connect(world, ACCOUNT="decoy-number-two")
    world.policy(secrets={"s": {"command": ["sh", "-c", 'echo "$ACCOUNT"'], "expose": True}})
    world.server(env={"SHOWN": "${secret:s}"})
    eventually(lambda: [len(each["sessions"]) for each in world.json("daemon", "status")] == [1, 1])
    length = "result = text(str(len(os.environ['SHOWN'])))"
    assert [wire.run(length).payload for wire in (first, second)] == ["9", "16"]


def test_a_secrets_command_gets_the_variables_of_its_own_client(world):
    world.puppet().policy(secrets={"s": {"command": ["sh", "-c", 'echo "$ACCOUNT"'], "expose": True}})
    world.server(env={"SHOWN": "${secret:s}"})
    length = "import os; result = text(str(len(os.environ['SHOWN'])))"
    wires = [connect(world, ACCOUNT="decoy-" * times) for times in (2, 2, 3)]
    assert [wire.run(length).payload for wire in wires] == ["12", "12", "18"]
    assert len(world.daemons()) == 2


@pytest.mark.parametrize("ending", ["close", signal.SIGTERM, signal.SIGKILL])
def test_a_sessions_servers_end_with_its_front_and_the_others_go_on(world, ending):
    leaving = world.puppet(on_eof="time.sleep(600)").connect()
    leaving.call("echo")
    tree = world.gateway_of(leaving).children(recursive=True)
    staying = world.connect()
    if ending == "close":
        assert leaving.close() == 0
    else:
        leaving.process.send_signal(ending)
    eventually(lambda: not any(map(is_alive, tree)))
    assert tree and staying.call("echo").state == "succeeded"


def test_a_sessions_servers_end_when_its_client_is_killed_though_the_pipe_stays_open(world):
    world.puppet()
    theirs, ours = os.pipe()
    client = subprocess.Popen(["sh", "-c", f"{HOLDGATE} run p; true"], env=world.env, stdin=theirs, stdout=-1)
    os.write(ours, b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n')
    assert b"result" in client.stdout.readline()
    (front,), servers = psutil.Process(client.pid).children(), servers_of(world.daemons()[0])
    client.kill()
    eventually(lambda: not any(map(is_alive, (front, *servers))))
    assert servers and client.communicate()[0] == b""
    os.close(ours)
    os.close(theirs)


def test_it_ends_when_it_is_idle_and_leaves_no_files(world):
    wire = world.puppet().connect()
    (daemon,) = world.daemons()
    wire.close()
    eventually(lambda: not is_alive(daemon))
    assert [*world.state.glob("daemons/*"), *world.state.glob("leases/*")] == []
    assert world.json("daemon", "status") == []


def test_stop_lets_a_call_finish_and_the_next_request_starts_another(world):
    wire = world.puppet().connect()
    (daemon,) = world.daemons()
    call = wire.start_call("run", code="time.sleep(2); result = text('done')")
    eventually(world.received)
    assert world.json("daemon", "stop") == {"stopped": [daemon.pid]}
    assert wire.result(call).payload == "done"
    eventually(lambda: not is_alive(daemon))
    assert world.daemons() == [] and "No background process" in world.cli("daemon")
    assert wire.call("echo").state == "succeeded" and len(world.daemons()) == 1
    assert world.sql("SELECT count(*) FROM effects WHERE undelivered") == [(0,)]


def test_two_policies_have_a_daemon_each(world):
    allowing = world.puppet().connect()
    save_yaml(other := world.config.with_name("other.yaml"), world.settings | {"rules": []})
    denying = connect(world, "--config", str(other))
    assert (allowing.call("echo").state, denying.call("echo").state) == ("succeeded", "denied")
    assert {each["policy"] for each in world.json("daemon", "status")} == {str(world.config), str(other)}


@pytest.mark.cold
def test_after_an_upgrade_new_clients_get_a_new_daemon_and_the_old_ones_go_on(world):
    (packages := world.folder / "site-packages").mkdir()
    world.env["PYTHONPATH"] = str(packages)
    before = world.puppet().connect()
    (packages / "something-2.0.dist-info").mkdir()
    after = world.connect()
    assert [wire.call("echo").state for wire in (before, after)] == ["succeeded"] * 2
    assert [len(servers_of(each)) for each in world.daemons()] == [1, 1]


@pytest.mark.cold
def test_after_an_upgrade_the_old_code_starts_no_server_for_a_client_that_was_open(world):
    (packages := world.folder / "site-packages").mkdir()
    world.env["PYTHONPATH"] = str(packages)
    (running := world.puppet().connect()).tools()
    running.call("echo")
    asleep, (old,) = world.connect(), world.daemons()
    assert world.starts() == 1
    (packages / "something-2.0.dist-info").mkdir()
    eventually(lambda: [len(each["sessions"]) for each in world.json("daemon", "status")] == [1, 1])
    assert [wire.call("echo").state for wire in (running, asleep)] == ["succeeded"] * 2
    assert (len(servers_of(old)), world.starts()) == (1, 2)


def test_the_state_folder_may_have_a_long_path(world):
    world.env["HOLDGATE_HOME"] = str(world.folder.joinpath(*["long" * 20] * 4))
    wire = world.puppet().connect()
    assert wire.call("echo").state == "succeeded" and servers_of(world.daemons()[0])


@pytest.mark.parametrize("what", ["folder", "database"])
def test_once_the_store_is_removed_a_new_client_gets_a_new_daemon(world, what):
    before = world.puppet().connect()
    (old,) = world.daemons()
    if what == "folder":
        shutil.rmtree(world.state)
    for file in world.state.glob("holdgate.db*"):
        file.unlink()
    after = world.connect()
    assert (before.call("echo").state, after.call("echo").state) == ("denied", "succeeded")
    before.close()
    eventually(lambda: not is_alive(old))
    assert len(world.daemons()) == 1


@pytest.mark.parametrize("obstacle", ["off", "no folder", "open folder", "suspended"])
def test_without_a_daemon_run_works_by_itself(world, obstacle):
    world.puppet().state.mkdir()
    if obstacle == "no folder":
        (world.state / "daemons").touch()
    elif obstacle == "open folder":
        (world.state / "daemons").mkdir()
        (world.state / "daemons").chmod(0o777)
    elif obstacle == "suspended":
        world.connect().close()
        world.daemons()[0].suspend()
    wire = connect(world, HOLDGATE_DAEMON="OFF" if obstacle == "off" else "")
    assert wire.call("echo").state == "succeeded" and servers_of(psutil.Process(wire.process.pid))
    assert ("without its shared background process" in world.stderr.read_text()) == (obstacle != "off")


def test_a_mistake_is_reported_as_it_is_without_a_daemon(world):
    wire = world.puppet().spawn("q")
    assert 'has no server "q"' in wire.open()["error"]["message"] and wire.close() == 2


def test_the_console_is_served_by_the_daemon(world):
    wire = world.puppet().connect()
    link = world.cli("open", "--print").split()[-1]
    with httpx2.Client(trust_env=False, follow_redirects=True) as browser:
        assert browser.get(link).status_code == 200
    listening = [each.laddr.port for each in world.gateway_of(wire).net_connections("tcp") if not each.raddr]
    assert httpx2.URL(link).port in listening and world.consoles() == []


def test_sessions_leave_no_descriptor_or_thread_behind(world):
    def come_and_go():
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with world.popen([HOLDGATE, "run", "p"], env=world.env, cwd=world.folder, **pipes) as front:
            assert b"result" in front.communicate(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')[0]

    def channels():
        links = (os.path.realpath(f"/proc/{daemon.pid}/fd/{fd}") for fd in os.listdir(f"/proc/{daemon.pid}/fd"))
        return sum("pipe:" in link or "socket:" in link for link in links)

    staying = world.puppet().connect()
    staying.call("echo")
    (daemon,) = world.daemons()
    before = channels()
    for _ in range(3):
        come_and_go()
    eventually(lambda: channels() <= before)
