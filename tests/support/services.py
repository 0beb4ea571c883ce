"""Real services, each started for the tests and private to them."""

import glob
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg

from support.wire import eventually

POSTGRES_PASSWORD = "decoy p@ss/word"


def unprivileged():
    """Options that make a subprocess run as an ordinary user, if the tests do not already."""
    import pwd  # which Windows lacks

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}


@contextmanager
def folder_for_unprivileged():
    with tempfile.TemporaryDirectory(prefix="holdgate-test-") as folder:
        if user := unprivileged():
            os.chown(folder, user["user"], user["group"])
        yield Path(folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def postgres_program(name):
    return max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"), default=None) or shutil.which(name)


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        (folder / "password").write_text(POSTGRES_PASSWORD)
        self._run("initdb", "--no-sync", "-U", "app", "-A", "scram-sha-256", f"--pwfile={folder}/password")

    def start(self):
        self._run(
            "pg_ctl", "-l", self.folder / "log", "-o", f"-h 127.0.0.1 -p {self.port} -k {self.folder}", "-w", "start"
        )

    def stop(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def url(self, database):
        return f"postgresql://app:{quote(POSTGRES_PASSWORD, safe='')}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'test_{secrets.token_hex(6)}')}")
        return self.url(name)

    def _run(self, name, *args):
        subprocess.run(
            [postgres_program(name), "-D", self.folder / "data", *args], cwd="/", check=True, **unprivileged()
        )


@contextmanager
def running_postgres():
    with folder_for_unprivileged() as folder:
        (server := Postgres(folder)).start()
        try:
            yield server
        finally:
            server.stop()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*argv, **options):
    with subprocess.Popen(argv, **{"stderr": subprocess.DEVNULL} | options) as process:
        try:
            yield process
        finally:
            process.kill()


BUS_SETTINGS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
<allow send_destination="*" eavesdrop="true"/><allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"""


@contextmanager
def session_bus(world):
    """A bus that starts no service by itself."""
    (settings := world.folder / "bus.conf").write_text(BUS_SETTINGS)
    with running("dbus-daemon", "--nofork", f"--config-file={settings}", "--print-address", stdout=-1) as daemon:
        yield daemon.stdout.readline().decode().strip()


def dbus(world, destination, path, method, *args):
    argv = ["dbus-send", "--session", "--print-reply", f"--dest={destination}", path, method, *args]
    return subprocess.run(argv, env=world.env, capture_output=True, text=True).stdout


def wait_for_service(world, name):
    eventually(lambda: name in dbus(world, "org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"))


@contextmanager
def gnome_keyring(world):
    argv = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
    with running(*argv, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
        daemon.stdin.write(b"decoy-login")
        daemon.stdin.close()
        wait_for_service(world, "org.freedesktop.secrets")
        yield daemon


DUNST_SETTINGS = "[global]\nmarkup = full\ndmenu = {chooser}\nnotification_limit = 20\n"


class Dunst:
    """A real notification service on a virtual screen. A button is pressed by choosing it from dunst's menu."""

    def __init__(self, world):
        self.world = world
        self.menu, self.choice, self.log = (world.folder / name for name in ("menu", "choice", "dunst.log"))

    def control(self, *args):
        return subprocess.run(["dunstctl", *args], env=self.world.env, capture_output=True, text=True).stdout.strip()

    def showing(self):
        return int(self.control("count", "displayed"))

    def printed(self):
        return self.log.read_text()

    def press(self, button):
        """Gives the buttons that there were."""
        eventually(self.showing)
        self.menu.unlink(missing_ok=True)
        self.choice.write_text(f"#{button} ")
        self.control("context")
        return re.findall(r"^#(.+?) \(", eventually(lambda: self.menu.exists() and self.menu.read_text()), re.M)


@contextmanager
def dunst(world):
    desktop, chooser, settings = Dunst(world), world.folder / "chooser", world.folder / "dunstrc"
    chooser.write_text(f"#!/bin/sh\ntee {desktop.menu} | grep -F -f {desktop.choice}\n")
    chooser.chmod(0o755)
    settings.write_text(DUNST_SETTINGS.format(chooser=chooser))
    with running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=-1) as screen, open(desktop.log, "w") as log:
        env = world.env | {"DISPLAY": f":{screen.stdout.readline().decode().strip()}"}
        with running("stdbuf", "-oL", "dunst", "-print", "-config", settings, env=env, stdout=log):
            wait_for_service(world, "org.freedesktop.Notifications")
            yield desktop
        screen.terminate()
        screen.wait()


def stand_in_for_bubblewrap(world, script):
    (program := world.folder / "bin" / "bwrap").parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    world.env["PATH"] = f"{program.parent}:{world.env['PATH']}"
