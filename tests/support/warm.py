"""Runs the installed script in a process that is forked from one with the imports already done.

Importing is most of what a short command costs. Gateways, and commands at a terminal, never start this way.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module

_PRELOADED = ("holdgate.app", "holdgate.ledger.audit", "click", "rich.table")  # none reads the environment on import


@cache
def _parent():
    """It ends when this process does."""
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with theirs:
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        return ours, subprocess.Popen(argv, env={}, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()])


def run(argv, env, cwd, input):
    status, theirs = os.pipe()
    with open(status) as ending, _file() as stdin, _file() as stdout, _file() as stderr:
        os.pwrite(stdin.fileno(), input.encode(), 0)
        job = json.dumps([argv, env, str(cwd)], default=str).encode()
        socket.send_fds(_parent()[0], [job], [stdin.fileno(), stdout.fileno(), stderr.fileno(), theirs])
        os.close(theirs)
        code = int(ending.read())
        stdout.seek(0), stderr.seek(0)
        return subprocess.CompletedProcess(argv, code, stdout.read(), stderr.read())


def _file():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


def _next_job(jobs):
    """Returns only in a grandchild. Its parent reports how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while 0 not in select.select([0, jobs], [], [])[0]:
        job, fds, *_ = socket.recv_fds(jobs, 1 << 20, 4)
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            if pid := os.fork():
                os.write(fds[3], b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                os._exit(0)
            for number in range(3):
                os.dup2(fds[number], number)
        else:
            job = None
        for each in fds:
            os.close(each)
        if job:
            return json.loads(job)
    sys.exit()


if __name__ == "__main__":
    for name in _PRELOADED:
        import_module(name)
    sys.modules["holdgate.config.schema"].PolicySettings.model_rebuild()
    sys.modules["holdgate.policy.profile"].Profile.model_rebuild()
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as jobs:
        sys.argv, env, cwd = _next_job(jobs)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    runpy.run_path(sys.argv[0], run_name="__main__")
