"""Running `holdgate init`, and checking what the server that it wrapped is given."""

import json
import os
import subprocess

from support.clients import entry
from support.wire import PATIENCE
from support.world import HOLDGATE, PYTHON, SUPPORT, TOOLS

TOKEN = "ghp_" + "Decoy1" * 6
SET_UP = ("init", "--yes", "--no-try")


def puppet(world, *arguments, **more):
    world.spec(tools=TOOLS)
    return entry(PYTHON, SUPPORT / "puppet.py", world.stage, *arguments, **more)


def seen_by(world, wire):
    """The puppet's arguments, variables and folder. It has no profile, so the call is held first."""
    file = world.stage / "seen"
    held = wire.run(f"json.dump([sys.argv[2:], dict(os.environ), os.getcwd()], open({str(file)!r}, 'w'))")
    assert held.state == "input_required" and not file.exists()
    world.approve(held.id)
    assert wire.call("holdgate_continue", id=held.id).state == "succeeded"
    return json.loads(file.read_text())


def decides_by_script(world):
    world.config.write_text(world.config.read_text() + "approvals: {wait: 0s, scripted: true}\n")


class Terminal:
    def __init__(self, world, *args):
        self.ours, theirs = os.openpty()
        env = world.env | {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "200"}
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        self.process = subprocess.Popen([HOLDGATE, *args], env=env, cwd=world.folder, **streams)
        self.screen = b""
        os.close(theirs)

    def at(self, text, typing=""):
        while text.encode() not in self.screen:
            self.screen += os.read(self.ours, 4096)
        os.write(self.ours, typing.encode())

    def status(self):
        status = self.process.wait(PATIENCE)
        os.close(self.ours)
        return status
