"""Running a command as a person does: at a terminal."""

import os
import subprocess
import sys
from contextlib import suppress

from holdgate.system import IS_WINDOWS

from support.wire import PATIENCE

_AT_ITS_CONSOLE = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], stdin=open('CONIN$', 'r+b', 0)))"


def run(argv, env, typing=""):
    """Gives the exit status and what was shown."""
    return (_in_a_console if IS_WINDOWS else _in_a_pseudo_terminal)(argv, env, typing)


def _in_a_pseudo_terminal(argv, env, typing):
    ours, theirs = os.openpty()
    process = subprocess.Popen(argv, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typing.encode())
    screen = b""
    with suppress(OSError):  # Linux ends a terminal's output with EIO
        while chunk := os.read(ours, 4096):
            screen += chunk
    os.close(ours)
    return process.wait(PATIENCE), screen.decode()


def _in_a_console(argv, env, typing):
    """Its input is a real console that has no window, and its output is a pipe."""
    assert not typing, "nothing can be typed into a console that has no window"
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    helper = [sys.executable, "-c", _AT_ITS_CONSOLE, *argv]
    done = subprocess.run(helper, env=env, creationflags=subprocess.CREATE_NO_WINDOW, **streams)
    return done.returncode, done.stdout.decode()
