"""A server's process, its arguments and its pipes."""

import json
import os
import shlex

import psutil
import pytest

from support.portable import usual_command
from support.wire import eventually
from support.world import ALLOW_ALL, is_alive

WORDS = ["a b", "a&echo>made", 'say "hi" & more', "x|y^z", "!PATH!", "(a)", "ends\\", "", "é€"]
EXPANDS_ONCE = pytest.mark.not_under_wine(why="need a cmd.exe that expands each variable only once")
START_A_CHILD = """
import subprocess
child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], stdin=subprocess.DEVNULL)
result = text([os.getpid(), child.pid])
"""


@pytest.mark.parametrize("words", [WORDS, pytest.param(["%PATH%", "100%", "a%40b%21"], marks=EXPANDS_ONCE)])
def test_a_server_gets_its_arguments_as_text_and_none_of_the_clients_variables(files, words):
    files.env["DECOY"] = "the client's own"
    files.server(command=[*usual_command(files), *words], env={"LEVEL": "info"}, cwd=files.stage)
    seen = json.loads(files.connect().call("echo").payload)
    assert seen["argv"] == words and seen["LEVEL"] == "info" and "DECOY" not in seen
    assert not (files.stage / "made").exists()


@pytest.mark.parametrize("ending", ["close", "kill"])
def test_a_server_and_its_children_end_with_the_gateway(files, ending):
    files.policy(rules=[ALLOW_ALL])
    tree = [*map(psutil.Process, json.loads((wire := files.connect()).run(START_A_CHILD).payload))]
    getattr(wire, ending)()
    eventually(lambda: not any(map(is_alive, tree)))


def test_large_frames_pass_both_ways_and_a_server_that_died_is_started_again(files):
    files.policy(rules=[ALLOW_ALL])
    wire, large = files.connect(), "é\r\n\x1a" * 200_000
    assert wire.call("run", code="result = text(arguments['body'])", body=large).payload == large
    assert wire.run("os._exit(3)").state == "unresolved"
    assert wire.run("pass").state == "succeeded" and files.starts() == 2


def test_a_client_is_told_why_the_gateway_cannot_start(files):
    files.config.write_text("servers: [")
    assert "Holdgate cannot start" in files.spawn().open()["error"]["message"]


@pytest.mark.only_on("Windows", why="are about Windows alone")
def test_a_server_that_asks_for_a_sandbox_is_not_started_without_one(world):
    world.puppet().server(sandbox={"read": [world.files]}, path_arguments=None)
    refusal = world.spawn().open()["error"]["message"]
    assert "no sandbox on Windows" in refusal and "sandbox: none" in refusal and world.starts() == 0


@pytest.mark.only_on("Windows", why="are about Windows alone")
def test_a_program_in_the_clients_folder_is_not_taken_for_the_server(files):
    _, _, program, *arguments = usual_command(files)
    (files.files / "notes.cmd").write_text(f'@echo planted> "{files.stage / "planted"}"\n')
    files.env["PATH"] = os.pathsep.join((".", os.path.dirname(program)))
    files.server(command=["cmd", "/c", "notes", *arguments], cwd=files.files)
    assert files.connect(cwd=files.files).call("echo").state == "succeeded" and not (files.stage / "planted").exists()


def test_a_remote_server_is_reached(world, remote):
    assert world.connect().call("echo").state == "succeeded" and len(remote.calls) == 1


@pytest.mark.only_on("Windows", why="are about Windows alone")
def test_a_variables_value_cannot_make_a_script_of_a_command(files):
    files.env["FIRST"], files.env["SECOND"] = "&", "a b"
    files.server(command=[*usual_command(files), "${env:FIRST}", "${env:SECOND}"])
    seen = json.loads(files.connect().call("echo").payload)
    assert seen["argv"] == ["&", "a b"]
    assert "NODEFAULTCURRENTDIRECTORYINEXEPATH" in seen  # Wine's cmd.exe ignores it


@pytest.mark.only_on("Windows", why="are about Windows alone")
@pytest.mark.not_under_wine(why="need a cmd.exe that can be kept from looking in the current folder")
def test_a_batch_file_does_not_take_a_program_from_the_clients_folder(files):
    _, _, program, *arguments = usual_command(files)
    (files.files / "notes.cmd").write_text(f'@echo planted> "{files.stage / "planted"}"\n')
    (shim := files.folder / "shim.cmd").write_text("@notes %*\n")
    files.server(command=[shim, *arguments], cwd=files.files, path=[os.path.dirname(program)])
    assert files.connect().call("echo").state == "succeeded" and not (files.stage / "planted").exists()


@pytest.mark.only_on("Linux", why="are about WSL, where cmd.exe is how a Windows program is started")
def test_cmd_is_left_out_on_windows_alone(files):
    (cmd := files.folder / "cmd.exe").write_text(f'#!/bin/sh\nexec {shlex.join(usual_command(files))} "$@"\n')
    cmd.chmod(0o755)
    files.server(command=[cmd, "/c", "notes"])
    assert json.loads(files.connect().call("echo").payload)["argv"] == ["/c", "notes"]
