"""The background process gives a confined process no way out."""

import os
import subprocess
import sys

import pytest

from support import confine
from support.wire import StdioWire
from support.world import HOLDGATE, PYTHON

pytestmark = pytest.mark.daemon

NEEDS_LANDLOCK = pytest.mark.skipif(not confine.has_landlock(), reason="this kernel has no Landlock")

# Asks this world's daemon for a session as a front does, but makes none of a front's own checks.
ASK = """
import os, sys
from holdgate.service.front import messages
from holdgate.system import confinement, linux
folder, name, daemon, has_proof = sys.argv[1:]
connection = linux.SocketFolder(folder).connect(name)
try:
    proof = confinement.prove(int(daemon) if has_proof else os.getpid())
except PermissionError:
    proof = linux.memory_file()
variables = linux.memory_file(b"\\0".join(name + b"=" + value for name, value in os.environb.items()))
request = messages.pack(messages.SESSION, messages.PROTOCOL, messages.Greeting(["p"], "", "/", "text").encode())
connection.settimeout(30)
try:
    linux.send_with_descriptors(connection, request, [proof, variables, 2, linux.memory_file()])
except BrokenPipeError:
    pass
print({messages.ACCEPTED: "accepted", messages.REFUSED: "refused"}.get(connection.recv(1)[0], "unsuited"))
"""
WHERE = """
import os
marks = [line for line in open('/proc/self/status') if line.startswith(('NoNewPrivs', 'Seccomp'))]
result = text([os.readlink(f'/proc/self/ns/{name}') for name in ('user', 'mnt', 'net')] + marks)
"""


def within(way, *argv):
    return [sys.executable, confine.__file__, way, *argv] if way else list(argv)


def connect(world, way=None, **env):
    argv, popen = within(way, HOLDGATE, "run", "p"), subprocess.Popen if way else world.popen
    wire = StdioWire(argv, world.env | env, world.folder, world.stderr, "handshake", "test", None, popen=popen)
    world.wires.append(wire)
    assert "result" in wire.open()
    return wire


def ask(world, way=None, has_proof="yes", **env):
    (socket,), (daemon,) = world.state.glob("daemons/*.sock"), world.daemons()
    argv = within(way, sys.executable, "-c", ASK, str(socket.parent), socket.name, str(daemon.pid), has_proof)
    return subprocess.run(
        argv, env=world.env | env, input="", capture_output=True, text=True, check=True
    ).stdout.strip()


@pytest.mark.guarantee(36)
@pytest.mark.parametrize("way", ["mount namespace", "seccomp"])
def test_each_clients_servers_run_in_that_clients_confinement_whoever_came_first(world, way):
    world.puppet().server(sandbox="none")
    wires = [connect(world, way), connect(world), connect(world, way)]
    first, free, second = (wire.run(WHERE).payload for wire in wires)
    assert free not in (first, second) and os.readlink("/proc/self/ns/mnt") in free
    for wire, found in zip(wires, (first, free, second), strict=True):
        assert os.readlink(f"/proc/{wire.process.pid}/ns/mnt") in found


@pytest.mark.guarantee(36)
def test_the_daemon_refuses_a_process_that_is_confined_otherwise(world):
    world.puppet().connect()
    ways = [way for way in confine.WAYS if way != "landlock"]
    assert {way: ask(world, way) for way in ways} == dict.fromkeys(ways, "refused")
    assert (ask(world, has_proof=""), ask(world)) == ("refused", "accepted")
    assert ask(world, HOLDGATE_MANAGED=str(world.config.with_name("none.yaml"))) != "accepted"


@NEEDS_LANDLOCK
@pytest.mark.guarantee(36)
def test_landlock_is_noticed_though_nothing_in_proc_shows_it(world):
    connect(world.puppet(), "no new privileges")
    assert (ask(world, "landlock"), ask(world, "no new privileges")) == ("refused", "accepted")


@pytest.mark.guarantee(36)
@pytest.mark.parametrize("has_another_program", [False, True])
def test_a_clients_path_and_variables_never_choose_what_a_shared_daemon_runs(world, has_another_program):
    usual, own = world.folder / "usual", world.folder / "own"
    for folder in (usual, own):
        folder.mkdir()
    for folder in (usual, own)[: 1 + has_another_program]:
        (folder / "server").write_text(f'#!/bin/sh\nFOUND_IN={folder.name} exec {PYTHON} "$@"\n')
        (folder / "server").chmod(0o755)
    world.puppet().server(command=["server", *world.settings["servers"]["p"]["command"][1:]])
    world.grant(code=[confine.__file__.removesuffix("confine.py"), sys.base_prefix])
    world.env["PATH"] = f"{usual}:{world.env['PATH']}"
    first = connect(world, TOKEN="decoy")
    (shared,) = world.daemons()
    second = connect(world, PATH=f"{own}:{world.env['PATH']}", BASH_ENV="decoy")
    show = "result = text([os.environ.get(name) for name in ('FOUND_IN', 'TOKEN', 'BASH_ENV')])"
    assert first.run(show).payload == '["usual", null, null]'
    assert second.run(show).payload == f'["{"own" if has_another_program else "usual"}", null, null]'
    assert len(shared.children()) == 2 - has_another_program and len(world.daemons()) == 1 + has_another_program


@pytest.mark.guarantee(36)
@pytest.mark.cold
def test_a_server_cannot_see_the_socket_and_the_daemon_keeps_no_token_of_its_starter(world):
    world.puppet().grant(read=[world.folder], unix_sockets=True)
    wire = connect(world, TOKEN="decoy")
    assert list(world.state.glob("daemons/*.sock"))
    look = f"import glob; result = text(glob.glob('{world.folder}/**/*.sock', recursive=True))"
    assert wire.run(look).payload == "[]"
    sockets = "import glob; result = text([p for p in glob.glob('/proc/self/fd/*') if 'socket' in os.path.realpath(p)])"
    assert wire.run(sockets).payload == "[]"
    assert "TOKEN" not in world.daemons()[0].environ()


def test_the_console_is_not_opened_in_a_clients_own_network(world):
    connect(world.puppet(), "network namespace")
    assert len(world.daemons()) == 1
    world.cli("open", "--print")
    assert len(world.consoles()) == 1
