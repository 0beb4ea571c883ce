"""The two kinds of store, each with its faults. `homes` has a state folder for each machine."""

import os
import shutil
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from functools import partial

import apsw
import psutil
import psycopg
from clients import PATIENCE
from loopback import reserved_port

from support.services import folder_for_unprivileged, postgres_program, unprivileged

_WRITE_LOCK = int.from_bytes(b"holdgate")
# With `synchronous_standby_names`, a commit waits for the standby, as docs/teams/deployment.md requires.
_SETTINGS = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nsynchronous_standby_names = '*'\n"


class Sqlite:
    def __init__(self, folder, resources):
        self.homes, self.settings, self.faults = [folder / "state"], {}, {}

    def sql(self, query, *values):
        with self._open(apsw.SQLITE_OPEN_READONLY) as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def locked(self):
        with self._open(apsw.SQLITE_OPEN_READWRITE) as database:
            database.execute("BEGIN IMMEDIATE")
            yield

    def processes(self):
        return []

    def _open(self, flags):
        database = apsw.Connection(str(self.homes[0] / "holdgate.db"), flags)
        database.set_busy_timeout(PATIENCE * 1000)
        return closing(database)


class Postgres:
    """A primary and a synchronous standby, which swap roles at each failover. The address names both."""

    def __init__(self, folder, resources):
        self._folder, self._kept = resources.enter_context(folder_for_unprivileged()), folder
        self._primary, self._standby = ports = [resources.enter_context(reserved_port()) for _ in range(2)]
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        self._url = f"postgresql://app@{hosts}/postgres?target_session_attrs=read-write"
        self.homes, self.settings = [folder / "state", folder / "other-state"], {"store": self._url}
        self.faults = {
            "database failed over": self._fail_over,
            "database suspended": self._suspend,
            "database's disk full": self._fill_disk,
        }
        resources.callback(self._close)
        self._run("initdb", self._primary, "--no-sync", "-U", "app", "-A", "trust", "-E", "UTF8")
        (self._data(self._primary) / "postgresql.conf").write_text(_SETTINGS)
        self._start(self._primary)
        self._make_standby()

    def sql(self, query, *values):
        """It waits out an outage."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                with psycopg.connect(self._url, autocommit=True) as database:
                    return database.execute(query.replace("?", "%s"), values or None).fetchall()
            except psycopg.OperationalError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    @contextmanager
    def locked(self):
        with psycopg.connect(self._url, autocommit=True) as database:
            database.execute("SELECT pg_advisory_lock(%s)", [_WRITE_LOCK])
            yield

    def processes(self, *ports):
        found = []
        for port in ports or (self._primary, self._standby):
            main = psutil.Process(int((self._data(port) / "postmaster.pid").read_text().split()[0]))
            found += [main, *main.children()]
        return found

    def _fail_over(self, draw):
        self._run("pg_ctl", self._primary, "-m", "immediate", "stop")
        self._run("pg_ctl", self._standby, "promote")
        self._primary, self._standby = self._standby, self._primary
        shutil.rmtree(self._data(self._standby))
        self._make_standby()
        return True

    def _suspend(self, draw):
        """For longer than a gateway waits for a statement."""
        processes = self.processes(self._primary)
        try:
            _each(processes, psutil.Process.suspend)
            time.sleep(10)
        finally:
            _each(processes, psutil.Process.resume)
        return True

    def _fill_disk(self, draw):
        """The workers' writes fail, so PostgreSQL drops every connection and recovers, with new workers."""
        workers = self.processes(self._primary)[1:]
        for limit in ("4096", "unlimited"):
            _each(workers, partial(_limit_files, limit))
            time.sleep(2)
        return bool(self.sql("SELECT 1"))

    def _make_standby(self):
        source = ("-h", "127.0.0.1", "-p", str(self._primary), "-U", "app")
        self._run("pg_basebackup", self._standby, *source, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        self._start(self._standby)

    def _start(self, port):
        self._run("pg_ctl", port, "-l", self._folder / f"{port}.log", "-o", f"-p {port}", "start")

    def _close(self):
        """The data goes to the soak's folder, which is kept after a violation."""
        for port in (self._primary, self._standby):
            with suppress(subprocess.CalledProcessError):
                self._run("pg_ctl", port, "-m", "immediate", "stop")
        shutil.copytree(self._folder, self._kept / "postgres", copy_function=shutil.move)

    def _data(self, port):
        return self._folder / str(port)

    def _run(self, program, port, *args):
        argv = [postgres_program(program), "-D", self._data(port), *args]
        env = {"PATH": os.environ["PATH"]}
        subprocess.run(argv, cwd="/", env=env, check=True, stdout=subprocess.DEVNULL, **unprivileged())


STORES = {"sqlite": Sqlite, "postgresql": Postgres}


def _each(processes, act):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            act(process)


def _limit_files(limit, process):
    if process.is_running():
        argv = ["prlimit", f"--pid={process.pid}", f"--fsize={limit}:"]
        subprocess.run(argv, stderr=subprocess.DEVNULL, **unprivileged())
