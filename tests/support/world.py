"""One test's own machine: a home folder, a policy and a state folder, used through the installed command."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import psycopg
from mcp import Client, StdioServerParameters
from ruamel.yaml import YAML

from holdgate.system import IS_LINUX, IS_WINDOWS

from support import terminals, warm
from support.sdk_transport import stdio_transport
from support.served import HttpWire, Served
from support.wire import PATIENCE, StdioWire, eventually

HOLDGATE = str(Path(sys.executable).with_name("holdgate.exe" if IS_WINDOWS else "holdgate"))
HOME = "USERPROFILE" if IS_WINDOWS else "HOME"  # the variable that `~` stands for
SUPPORT = Path(__file__).parent
ROOT = SUPPORT.parent.parent
PYTHON = os.path.realpath(sys.executable)

FILESYSTEM = ["npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31"]
EVERYTHING = ["npx", "-y", "@modelcontextprotocol/server-everything@2026.8.31"]
GIT = ["uvx", "mcp-server-git@2026.10.19"]
FETCH = ["uvx", "mcp-server-fetch@2026.10.24"]
BROWSER = ["npx", "-y", "@playwright/mcp@0.0.86"]
PACKAGES = {
    "files": FILESYSTEM,
    "git": GIT,
    "everything": EVERYTHING,
    "fetch": FETCH,
    "browser": BROWSER,
    "memory": ["npx", "-y", "@modelcontextprotocol/server-memory@2026.8.31"],
    "time": ["uvx", "mcp-server-time@2026.10.19"],
    "sqlite": ["uvx", "--with", "mcp<2", "mcp-server-sqlite@2025.4.25"],
    "github": ["npx", "-y", "@modelcontextprotocol/server-github@2025.4.8"],
    "slack": ["npx", "-y", "@modelcontextprotocol/server-slack@2025.4.25"],
    "notion": ["npx", "-y", "@notionhq/notion-mcp-server@2.5.2"],
}

ALLOW_ALL = {"id": "all", "tools": ["p/*"], "resources": ["p/*"], "prompts": ["p/*"], "verdict": "allow"}


def tool(name, required=(), **properties):
    schemas = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()}
    return {"name": name, "inputSchema": {"type": "object", "properties": schemas, "required": list(required)}}


TOOLS = [
    tool("run", code="string"),
    tool("echo"),
    tool("look", path="string"),
    tool("save", path="string", body="string"),
    tool("mail", ["to"], to="string", body="string"),
]
PROFILE = {
    "tools": {
        "look": {"effect": "read", "arguments": {"path": "path"}},
        "save": {
            "effect": "write",
            "says": "Save {path}",
            "arguments": {"path": "path", "body": "content"},
            "changes": {"file": "path", "content": "body"},
            "read_back": False,  # the puppet only says that it saves
        },
        "mail": {"effect": "send", "says": "Mail {to}", "arguments": {"to": "email", "cc": "email", "body": "content"}},
    }
}


class World:
    def __init__(self, folder, transport="stdio", popen=subprocess.Popen, daemon=False):
        self.popen = popen
        self.transport = transport
        self.folder = folder
        self.home = folder / "home"
        self.state = folder / "state"
        self.files = self.home / "files"
        self.notes = self.files / "notes"
        self.secrets = self.home / "secrets"
        self.stage = folder / "stage"  # the puppet's own folder
        self.config = folder / "config" / "holdgate.yaml"
        self.stderr = folder / "stderr.log"
        for each in (self.notes, self.secrets, self.stage, self.config.parent):
            each.mkdir(parents=True)
        (self.files / "hello.txt").write_text("hello")
        (self.secrets / "key.txt").write_text("decoy-secret")
        self.env = {
            **home_variables(self.home),
            "PATH": os.environ["PATH"],
            "HOLDGATE_CONFIG": str(self.config),
            "HOLDGATE_HOME": str(self.state),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",  # never the developer's own desktop
        } | ({} if daemon else {"HOLDGATE_DAEMON": "off"})
        self.settings = {"version": 1, "servers": {}, "approvals": {"wait": "0s", "scripted": True}}
        self.settings["notifications"] = {"desktop": False}
        self.wires = []
        if transport == "http":
            self.settings["serve"] = {"auth": "none", "drain": "1s"}

    # The policy

    def policy(self, **changes):
        self.settings |= changes
        save_yaml(self.config, self.settings)

    def server(self, name="p", **changes):
        self.settings["servers"][name] = self.settings["servers"].get(name, {}) | changes
        self.policy()

    def approvals(self, **changes):
        self.policy(approvals=self.settings["approvals"] | changes)

    def profile(self, profile):
        save_yaml(self.config.with_name("profile.yaml"), profile)
        self.server(profile="profile.yaml")

    def grant(self, read=(), write=(), **more):
        """Only Linux has a sandbox that needs nothing installed. Elsewhere the grants limit path arguments alone."""
        paths = {"read": list(read), "write": [self.stage, *write]}
        self.server(**{"sandbox": paths | more} if IS_LINUX else {"sandbox": "none", "path_arguments": paths})

    # The puppet server

    def puppet(self, rules=(ALLOW_ALL,), **spec):
        self.spec(**{"tools": TOOLS} | spec)
        self.settings["rules"] = list(rules)
        self.server(command=[PYTHON, SUPPORT / "puppet.py", self.stage])
        self.grant(read=[self.files], write=[self.notes])
        return self

    def profiled_puppet(self, rules=()):
        """`look` reads and `save` writes, so the strict preset allows one and holds the other."""
        self.puppet(rules).profile(PROFILE)
        return self

    def spec(self, **changes):
        path = self.stage / "spec.json"
        path.with_suffix(".new").write_text(
            json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes)
        )
        path.with_suffix(".new").replace(path)

    def received(self, method="tools/call"):
        path = self.stage / "received.jsonl"
        lines = path.read_text("utf-8").split("\n")[:-1] if path.exists() else []
        return [frame for frame in map(json.loads, lines) if frame.get("method") == method]

    def starts(self):
        path = self.stage / "starts"
        return len(path.read_text().split()) if path.exists() else 0

    # Using Holdgate

    def spawn(self, server="p", era="handshake", name="test", capabilities=None, cwd=None):
        """A gateway process of its own, on either transport."""
        if self.transport == "http":
            return HttpWire(self.serve(cwd=cwd), server, None, era, name, capabilities)
        argv = [HOLDGATE, "run", *server.split()]
        self.wires.append(
            StdioWire(argv, self.env, cwd or self.folder, self.stderr, era, name, capabilities, popen=self.popen)
        )
        return self.wires[-1]

    def serve(self, *args, cwd=None, **env):
        self.wires.append(
            Served(
                [HOLDGATE, "serve", "--port", "0", *args], self.env | env, cwd or self.folder, self.stderr, self.popen
            )
        )
        return self.wires[-1]

    def token(self, *args):
        return self.json("token", "create", *args)["token"]

    def connect(self, *args, **options):
        wire = self.spawn(*args, **options)
        wire.greeting = wire.open()
        assert "result" in wire.greeting, wire.greeting
        return wire

    def client(self, server, era="stateless", cwd=None, **options):
        """The official client. Offered the stateless era, it falls back if the server lacks it."""
        mode = {"stateless": "auto", "handshake": "legacy"}.get(era, era)
        if self.transport == "http":
            return self.serve(cwd=cwd).client(server, mode=mode, **options)
        args = ["run", *server.split()]
        if self.popen is subprocess.Popen:
            transport = StdioServerParameters(command=HOLDGATE, args=args, env=self.env, cwd=cwd or self.folder)
        else:
            transport = stdio_transport(self.popen, [HOLDGATE, *args], self.env, cwd or self.folder, self.stderr)
        return Client(transport, mode=mode, **options)

    def cli(self, *args, status=0, cwd=None, input=""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"encoding": "utf-8"}
        with self.popen([HOLDGATE, *map(str, args)], env=self.env, cwd=cwd or self.folder, **pipes) as run:
            out, err = run.communicate(input)
        assert run.returncode == status, out + err
        assert "Traceback" not in err
        return out if "--json" in args else out + err

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options))

    def at_terminal(self, *args, typing=""):
        env = self.env | {"TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "200"}
        return terminals.run([HOLDGATE, *args], env, typing)

    def held(self):
        return eventually(lambda: self.json("pending"))[0]["id"]

    def approve(self, call_id, *more, **options):
        return self.cli("approve", call_id, "--yes", *more, **options)

    def state_of(self, call_id):
        return self.json("show", call_id)["state"]

    def everything_stored(self):
        files = (path for path in self.state.glob("*") if path.is_file())
        return b"".join(path.read_bytes() for path in files).decode("latin-1") + self.stderr.read_text("utf-8")

    def sql(self, query, *values):
        if url := self.settings.get("store"):
            with psycopg.connect(url) as database:
                cursor = database.execute(query.replace("?", "%s"), values or None)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.state / "holdgate.db", timeout=PATIENCE)) as database, database:
            return database.execute(query, values).fetchall()

    def is_stalled(self):
        """Whether some process has held the store's write lock for a whole second."""
        with closing(sqlite3.connect(self.state / "holdgate.db", timeout=1)) as database:
            try:
                database.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        return False

    def close(self):
        for wire in self.wires:
            wire.close()
        for console in self.consoles():
            with suppress(psutil.NoSuchProcess):  # on Windows, it went with its launcher
                console.kill()
        for daemon in (daemons := self.daemons()):
            with suppress(psutil.NoSuchProcess):
                daemon.terminate()
                daemon.resume()
        try:
            eventually(lambda: not any(map(is_alive, daemons)))
        finally:
            for stuck in filter(is_alive, daemons):
                stuck.kill()

    def daemons(self):
        """The background processes that were started for this world, even if their state folder has gone."""
        if self.env.get("HOLDGATE_DAEMON") == "off" and not (self.state / "daemons").exists():
            return []
        return [each for each in psutil.process_iter() if _policy_of_daemon(each).startswith(f"{self.folder}/")]

    def gateway_of(self, wire):
        """The process that does a client's work, and is the parent of its servers."""
        return next(iter(self.daemons()), None) or psutil.Process(wire.process.pid)

    def kill_gateway(self, wire):
        """Both the front and the daemon, if there is one."""
        for daemon in (daemons := self.daemons()):
            daemon.suspend()  # so that it cannot see the front go
        wire.kill()
        for daemon in daemons:
            daemon.kill()
        eventually(lambda: not any(map(is_alive, daemons)))

    def consoles(self):
        """Those that were started on demand."""
        started = (each for each in psutil.process_iter(["cmdline"]) if "--on-demand" in (each.info["cmdline"] or ()))
        return [each for each in started if str(self.config) in each.info["cmdline"]]


def home_variables(home):
    if not IS_WINDOWS:
        return {"HOME": str(home)}
    needed = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP")}
    folders = {"USERPROFILE": home, "APPDATA": home / "AppData/Roaming", "LOCALAPPDATA": home / "AppData/Local"}
    return needed | {name: str(folder) for name, folder in folders.items()}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _policy_of_daemon(process):
    with suppress(psutil.Error, OSError):
        argv = warm.command_line(process)
        return argv[4] if argv[3:4] == [warm.DAEMON] else ""
    return ""


def save_yaml(path, value):
    """Replace the file in one step, as editors do."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.allow_unicode = False  # since the file is written in the system's encoding
    yaml.width = 1 << 20  # ruamel adds a space to a text that it folds after a backslash
    yaml.dump(json.loads(json.dumps(value, default=str)), path.with_suffix(".new"))
    path.with_suffix(".new").replace(path)
