"""Runs the installed script in a process that is forked from one with the imports already done.

Importing is most of what a start costs, and the tests make thousands. Tests marked `cold` start new processes.
"""

import atexit
import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module

# Every other module of Holdgate is imported ahead, so none of them may read the environment on import.
_NOT_PRELOADED = ("postgres", "win32")  # a large driver that few tests use, and what only Windows can import
DAEMON = "holdgate.service.daemon"
_ARGV_FD = 200  # a forked daemon has its command line there, as it cannot change the real one


class Popen(subprocess.Popen):
    """The standard class, less its way of making a process and waiting for it."""

    quick_exit = False  # see `_exit_quickly`

    def _execute_child(self, argv, *options):
        cwd, env, streams = options[4], options[5], options[9:15]
        theirs = [own if fd == -1 else fd for own, fd in enumerate((streams[0], streams[3], streams[5]))]
        self._news, reporting = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with reporting:
            job = json.dumps([argv, env, cwd, self.quick_exit], default=str).encode()
            socket.send_fds(_parent()[0], [job], [*theirs, reporting.fileno()])
        self._close_pipe_fds(*streams)
        self.pid = int(self._news.recv(20))

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        with self._waitpid_lock:
            if self.returncode is None:
                poller = select.poll()
                poller.register(self._news, select.POLLIN)
                if not poller.poll(None if timeout is None else max(0, timeout) * 1000):
                    raise subprocess.TimeoutExpired(self.args, timeout)
                with self._news:
                    self.returncode = int(self._news.recv(20))
        return self.returncode


@cache
def _parent():
    """It ends when this process does."""
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    with theirs:
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        return ours, subprocess.Popen(
            argv, env={"PYDANTIC_DISABLE_PLUGINS": "__all__"}, stdin=-1, pass_fds=[theirs.fileno()]
        )


def _next_job(jobs):
    """Returns only in a grandchild. Its parent reports its id, and how it ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while 0 not in select.select([0, jobs], [], [])[0]:
        job, (*streams, news), *_ = socket.recv_fds(jobs, 1 << 20, 4)
        if is_child := not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            if pid := os.fork():
                _report(pid, streams, news)
            for number, fd in enumerate(streams):
                os.dup2(fd, number)
        for fd in (*streams, news):
            os.close(fd)
        if is_child:
            return json.loads(job)
    sys.exit()


def _report(pid, streams, news):
    for fd in streams:
        os.close(fd)
    with suppress(OSError):
        os.write(news, b"%d" % pid)
        os.write(news, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    os._exit(0)


def command_line(process):
    """Of a `psutil.Process`, as it would be had it not been forked."""
    if (argv := process.cmdline())[2:3] == [__file__]:
        with suppress(OSError), open(f"/proc/{process.pid}/fd/{_ARGV_FD}") as file:
            return json.load(file)
    return argv


def _run_daemon(_, argv, env):
    """In place of `os.execve`, so that a daemon has its imports done too."""
    assert argv[3] == DAEMON
    os.write(noted := os.memfd_create("argv"), json.dumps(argv).encode())
    os.dup2(noted, _ARGV_FD, inheritable=False)
    os.close(noted)
    signal.set_wakeup_fd(-1)
    gc.freeze()  # the front's objects must not close the numbers that their descriptors had
    os.environ.clear()
    os.environ.update(env)
    try:
        import_module(f"{DAEMON}.__main__").main(*argv[4:])
        atexit._run_exitfuncs()
    finally:
        os._exit(0)


def _exit_quickly(statuses):
    """Skip the interpreter's teardown of its modules, which is over half of what a short command costs here.

    This is the last exit handler, so threads have been joined and the command's own handlers have run. An error in
    a destructor goes unseen, except in the tests that start cold or at a terminal, or under `--all-cold`.
    """
    for status in statuses:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        for connection in sys.modules["apsw"].connections():
            connection.close()
        os._exit(status)


if __name__ == "__main__":
    atexit.register(_exit_quickly, statuses := [])
    for module in pkgutil.walk_packages(import_module("holdgate").__path__, "holdgate."):
        if module.name.rpartition(".")[2] not in _NOT_PRELOADED:
            import_module(module.name)
    sys.modules["holdgate.config.schema"].PolicySettings.model_rebuild()
    sys.modules["holdgate.policy.profile"].Profile.model_rebuild()
    gc.freeze()
    with socket.socket(fileno=int(sys.argv[1])) as jobs:
        sys.argv, env, cwd, quick_exit = _next_job(jobs)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    os.execve = _run_daemon
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        if quick_exit and isinstance(end.code, int):
            statuses.append(end.code)
        raise
