"""The temporary machine: its policies, the server's journal, the store, and the log that all processes share."""

import json
import os
import shutil
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import apsw
from history import Call, History, Period

from support.world import HOLDGATE, PYTHON, World, save_yaml

SERVER = str(Path(__file__).with_name("server.py").resolve())

USUAL = {"read": "allow", "write": "allow", "send": "allow", "pay": "ask", "wipe": "deny"}
TIGHT = USUAL | {"write": "ask", "send": "deny", "pay": "deny"}

_COMMON = {"ref": "plain", "ending": "plain"}
PROFILE = {
    "read": {"effect": "read"},
    "write": {
        "effect": "write",
        "arguments": _COMMON | {"path": "path", "ref": "content"},
        "changes": {"file": "path", "content": "ref"},
    },
    "send": {"effect": "send", "arguments": _COMMON | {"to": "user"}},
    "pay": {"effect": "pay", "arguments": _COMMON | {"to": "user"}},
    "wipe": {"effect": "destroy", "arguments": _COMMON},
}


class Stage(World):
    def __init__(self, folder):
        super().__init__(folder)
        self.history = History()
        self.journal, self.log = self.stage / "journal.jsonl", folder / "log.txt"
        self.journal.touch()
        os.mkfifo(self.stderr)  # a pipe, so that a process whose disk is full can still be heard
        threading.Thread(target=self._keep_log, daemon=True).start()
        save_yaml(self.config.with_name("profile.yaml"), {"tools": PROFILE})
        self.settings["servers"]["p"] = {
            "command": [PYTHON, SERVER, self.journal],
            "profile": "profile.yaml",
            "sandbox": {"write": [self.stage, self.notes]},
            "timeout": "2s",
        }
        self.settings |= {
            "approvals": {"wait": "1s", "expire": "8s", "valid": "8s", "scripted": True},
            "serve": {"auth": "none", "drain": "1s"},
            "destinations": {"user": "*"},
            "limits": [
                {"id": f"preset-{effect}", "effects": [effect], "calls": 10**6, "per": "1h"}
                for effect in ("write", "send", "pay")
            ],
        }
        self.enact(USUAL)

    def enact(self, verdicts):
        """Replace the policy. With no verdicts, by one that would allow everything if it were valid."""
        rules = [{"tools": [f"p/{tool}"], "verdict": verdict} for tool, verdict in verdicts.items()]
        self.history.periods.append(Period(verdicts))
        self.policy(rules=rules or [{"tools": ["p/*"], "verdict": "allow", "no_such_key": True}])
        for previous in self.history.periods[-2:-1]:
            previous.end = time.time()

    def runs(self):
        """When the server ran which call, by its own record."""
        lines = map(json.loads, self.journal.read_text().splitlines())
        return sorted((at, Call.of(tool, arguments)) for at, tool, arguments in lines)

    def command(self, *args):
        with open(self.stderr, "ab") as log:
            argv = [HOLDGATE, *args]
            return subprocess.run(
                argv, env=self.env, cwd=self.folder, input="", stdout=subprocess.PIPE, stderr=log, text=True, timeout=90
            )

    def store(self, flags=apsw.SQLITE_OPEN_READONLY):
        database = apsw.Connection(str(self.state / "holdgate.db"), flags)
        database.set_busy_timeout(30_000)
        return closing(database)

    def sql(self, query, *values):
        with self.store() as database:
            return database.execute(query, values).fetchall()

    def _keep_log(self):
        with open(os.open(self.stderr, os.O_RDWR), "rb", 0) as pipe, open(self.log, "wb", 0) as log:
            shutil.copyfileobj(pipe, log)
