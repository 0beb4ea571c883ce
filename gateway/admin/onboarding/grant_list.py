"""What `init` proposes for one local server, and which access each path in it gets."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from holdgate.admin.onboarding.named.paths import WORKSPACE, NamedPath
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.model.values import Json
from holdgate.sandbox import programs
from holdgate.sandbox.paths import deepest, is_under, links_on_the_way
from holdgate.sandbox.protected import HIDDEN_NAMES, in_home
from holdgate.sandbox.view import SYSTEM
from holdgate.system.paths import NATIVE
from holdgate.system.paths.disk import DISK

_DATABASE_SOCKET = re.compile(r"\.s\.PGSQL\.\d+|(?:mysql|mariadb|redis|valkey|mongodb)[\w.-]*\.sock")
_KEYS = ("read", "write", "code", "network", "listen", "install_network")


@dataclass
class SandboxGrants:
    profile: str | None = None
    sandbox: Json | None = None  # None if the server cannot be confined
    path_arguments: Json | None = None  # for one that cannot, the folders that its calls may name
    cwd: str = ""  # where it has to start, if its entry does not say
    other_paths: str = ""  # "ask" if its folders are a guess, which a card may then offer to add to
    secret_hosts: dict[str, list[str]] = field(default_factory=dict)  # by variable or option
    hosts: list[str] = field(default_factory=list)  # for any other secret
    arguments: list[str] = field(default_factory=list)  # with `env`, what it needs in order to work in a sandbox
    env: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # why it may fail at a call, though it starts

    def secret_entry(self, settings: Iterable[str]) -> Json:
        """The policy's entry for a secret that is in these variables or options."""
        lists = [self.secret_hosts.get(name, self.hosts) for name in settings]
        hosts = list(dict.fromkeys(host for each in lists for host in each))
        return {"hosts": hosts} if lists and all(lists) else {"expose": True}


class SandboxBlock:
    """A `sandbox` block as it is put together."""

    def __init__(self, project: str) -> None:
        self.project = project  # empty if the entry belongs to none
        self.keys: Json = {key: [] for key in _KEYS}
        self.doubts: list[str] = []

    def add(self, key: str, path: str) -> None:
        """A link in a project is followed now, so the plan shows where it leads, and nobody can redirect it."""
        links = links_on_the_way(path) if self.project and os.path.isabs(path) else []
        if any(is_under(link, os.path.realpath(self.project)) for link in links):
            path = DISK.real(path)
        if "*" not in path:
            self.keys[key].append(NATIVE.slashed(path))

    def add_named(self, named: NamedPath, kind: str | None) -> None:
        """`kind` is the profile's `needs.paths`. A write grant creates what is missing, so only output gets one."""
        path, real = named.path, DISK.real(named.path) if os.path.isabs(named.path) else named.path
        is_data = named.use == "data" or (kind == "data" and named.use != "read" and not os.path.isdir(real))
        folder = os.path.dirname(path)
        if sockets := _sockets(named):
            self._add_sockets(sockets)
        elif kind != "folders" and (real == "/" or deepest(real, (*SYSTEM, "/dev", "/proc", "/sys"))):
            return
        elif kind == "read" or named.use == "read" or _is_sensitive(path) or _is_sensitive(real):
            self._add_read(path)
        elif is_data and is_under(os.path.expanduser("~"), folder):  # too much to grant for the sake of a journal
            if os.path.exists(path):
                self.add("write", path)
            self.keys["home"] = "keep"
        elif is_data:
            self.add("write", folder or path)
        elif os.path.isdir(path) or path.startswith(WORKSPACE) or named.use == "output":
            self.add("write", path)
        else:
            self._add_read(path)

    def finished(self) -> Json:
        keys = self.keys | {"read": [path for path in self.keys["read"] if path not in self.keys["write"]]}
        keys |= {key: list(map(with_tilde, keys[key])) for key in ("read", "write", "code")}
        return {key: list(dict.fromkeys(value)) if key in _KEYS else value for key, value in keys.items() if value}

    def _add_read(self, path: str) -> None:
        self.add("read", path)
        if os.path.isabs(path) and not os.path.exists(path):
            self.doubts.append(
                f"It names {with_tilde(path)}, which does not exist, and which it will not be able to make."
            )

    def _add_sockets(self, sockets: list[str]) -> None:
        """Whatever answers at a socket runs outside the sandbox. Docker's, for one, would give a server everything."""
        for path in sockets:
            if _DATABASE_SOCKET.fullmatch(os.path.basename(os.path.realpath(path))):
                self.add("read", path)
                self.keys["unix_sockets"] = True
            else:
                fix = "To open it, list it under `sandbox.read`, with `unix_sockets: true`."
                self.doubts.append(
                    f"It will not reach the socket {with_tilde(path)}, which leads out of its sandbox. {fix}"
                )


def _is_sensitive(path: str) -> bool:
    """Granting such a place by name lifts its protection, so it is only read."""
    places = ("/etc", *programs.search_path(), *(each.path for each in in_home()))
    return bool(HIDDEN_NAMES & set(path.split("/")) or deepest(path, places))


def _sockets(named: NamedPath) -> list[str]:
    """PostgreSQL's clients are given the folder of its socket, as their host."""
    if not os.path.isabs(named.path):
        return []
    if named.setting.words.endswith("host") and os.path.isdir(named.path):
        return [str(each) for each in sorted(Path(named.path).glob(".s.PGSQL.*[0-9]"))] or [
            f"{named.path}/.s.PGSQL.5432"
        ]
    is_socket = named.path.endswith(".sock") or (os.path.exists(named.path) and Path(named.path).is_socket())
    return [named.path] * is_socket
