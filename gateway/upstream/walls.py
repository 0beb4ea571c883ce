"""Working out which wall a running server has met, from its sandbox and from the errors that it gives.

The kernel tells nobody about a file that was not found or a socket that was refused, so those are read from the
server's own words. The model takes a note for the gateway's words, so a path from a server is repeated only if it is
short and has no spaces. Blocked hosts do not come through here: egress sees those for itself.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from holdgate.config.server import Server
from holdgate.config.widening import wall
from holdgate.facts.walls import is_on_this_machine, path_wall
from holdgate.model.text import quote
from holdgate.model.values import Json, get_object, objects
from holdgate.model.walls import Opening, Wall
from holdgate.sandbox.egress.hosts import Hosts
from holdgate.sandbox.packages import npm
from holdgate.sandbox.paths import deepest
from holdgate.sandbox.process import Process
from holdgate.sandbox.view import View

_READ, _BRIEF, _MOST = 8000, 600, 3
_PATH = re.compile(r"(?:(?<=file://)|(?<=sqlite://)|(?<![\w.:/~-]))~?/[\w.@+/-]{2,200}(?![\w.@+/-])", re.ASCII)
_PLAIN_PATH = re.compile(r"[\w.@+/-]{1,200}", re.ASCII)
_CANNOT_WRITE = re.compile(r"EROFS|read-?only (?:file ?system|database)", re.IGNORECASE)
_CANNOT_SEE = re.compile(
    r"ENOENT|EACCES|no such file|not exist|not found|cannot find|permission denied|unable to open", re.IGNORECASE
)
_ERRNO = re.compile(r"\b(?:ENOENT|EACCES|EROFS|EPERM|EADDRINUSE)\b|\[Errno \d+\]|^Error\b|: No such file|: Read-only")
_REFUSED_SOCKET = re.compile(r"\bEPERM\b|operation not permitted", re.IGNORECASE)
_PORT_TAKEN = re.compile(r"EADDRINUSE|address already in use", re.IGNORECASE)
_NEEDS_BUILDING = re.compile(r"no usable wheels|building (?:from source|source distributions).{0,60} is disabled", re.I)
_LACKS_A_PART = re.compile(r"module|binding|binary|executable|install|spawn", re.IGNORECASE)
_PACKAGE = re.compile(r"(?:@[\w.-]{1,40}/)?[\w.-]{1,40}", re.ASCII)
_CACHES = (".cache", ".npm", ".pki", ".dbus", ".fontconfig", ".node-gyp", ".local/state", "Library/Caches")


class WallWatch:
    """For one run of a sandboxed server. Whatever lasts, such as a listening port, is reported once."""

    def __init__(self, server: Server, child: Process, view: View) -> None:
        self._server = server
        self._child = child
        self._view = view
        self._has_begun = False
        self._calls: set[object] = set()  # the ids of those that have no reply yet
        self._told: set[object] = set()

    def call_sent(self, request_id: object) -> None:
        """What a server writes while it starts is its own housekeeping."""
        self._calls.add(request_id)
        if not self._has_begun:
            self._has_begun = True
            if home := self._child.home:
                home.ignored |= {f"{home.path}/{name}" for name in _CACHES}
            for folder in filter(None, (self._child.home, self._child.tmp)):
                folder.begin()

    def in_reply(self, reply: Json, printed: str) -> Iterator[Wall]:
        """`printed` is the server's latest stderr. Many servers report an error as a short success."""
        if reply.get("id") not in self._calls:
            yield from self.ports()
            return
        self._calls.remove(reply["id"])
        result, error = get_object(reply, "result"), get_object(reply, "error")
        parts = (error.get("message"), *(block.get("text") for block in objects(result.get("content"))[:_MOST]))
        text = "\n".join(part[:_READ] for part in parts if isinstance(part, str))
        yield from islice(self._private_writes(text), _MOST)
        yield from self.ports()
        if error or result.get("isError"):
            yield from self.in_failure(f"{text}\n{printed}")
        elif len(text) < _BRIEF and _ERRNO.search(text):
            yield from self.in_failure(text)

    def in_failure(self, text: str, *, has_ended: bool = False) -> Iterator[Wall]:
        server, lines = self._server, text.splitlines()
        yield from islice(self._files(lines), _MOST)
        refused = (line for line in lines if _REFUSED_SOCKET.search(line) and not server.sandbox.unix_sockets)
        if any("sock" in each.lower() or not _PATH.search(each) for each in refused):
            said = "The sandbox does not let this server make unix sockets, which may be why it was not permitted."
            yield wall(server, said, Opening("unix_sockets", True))
        if _PORT_TAKEN.search(text):
            ours = set(Hosts(server.sandbox.network).ports) - set(server.sandbox.listen)
            named = ours & set(map(int, re.findall(r"\b\d{2,5}\b", text)))
            for port in sorted(named or (ours - {80, 443}))[:1]:
                said = f"The server cannot listen on port {port}, which its sandbox uses for connections going out."
                yield wall(server, said, Opening("listen", port))
        may_be_why = self._is_new("scripts") or has_ended or _LACKS_A_PART.search(text)
        skipped = self._skipped_scripts() if may_be_why and not server.sandbox.install_scripts else ()
        if names := ", ".join(islice(skipped, _MOST)):
            said = f"The install scripts of {names} were skipped, so the server may lack something."
            yield wall(server, said, Opening("install_scripts", True))

    def ports(self) -> Iterator[Wall]:
        for port, error in islice(self._child.ports.refresh().items(), _MOST) if self._child.ports else ():
            if not self._is_new(port):
                continue
            said = f"The server listens on port {port} in its sandbox, where nothing else on this machine can reach it."
            if error:
                yield Wall(said, None, f"The port is granted, but Holdgate cannot open it: {error}.")
            else:
                yield wall(self._server, said, Opening("listen", port))

    def _files(self, lines: list[str]) -> Iterator[Wall]:
        named: dict[str, bool] = {}
        for line in lines:
            if (write := bool(_CANNOT_WRITE.search(line))) or _CANNOT_SEE.search(line):
                named |= dict.fromkeys(_PATH.findall(line), write)
        for spelled, write in islice(named.items(), 20):
            path = "/" + os.path.normpath(os.path.expanduser(spelled.rstrip("."))).lstrip("/")
            is_own = self._view.mounts.get(deepest(path, self._view.mounts) or "") and not write
            if is_on_this_machine(path) and not is_own and (found := path_wall(self._server, path, write=write)):
                yield found

    def _private_writes(self, text: str) -> Iterator[Wall]:
        """The server's own data only has to last.

        That is a hidden folder at the top of its home, or a file there that the policy names in the server's `env`.
        """
        server, home, tmp = self._server, self._child.home, self._child.tmp
        is_kept = server.sandbox.home == "keep"
        at_top = (each for each in server.env.values() if os.path.dirname(each) == os.path.expanduser("~"))
        given = {f"{home.path}/{os.path.basename(each)}" for each in at_top} if home else set()
        for path, is_folder in home.written() if home else ():
            assert home
            top = path.removeprefix(f"{home.path}/").partition("/")[0]
            is_own = top.startswith(".") or (not is_folder and path in given)
            if not is_own or path in text:
                fate = "which the user does not see" if is_kept else "which is thrown away when it stops"
                yield self._private_write(path, is_folder, f"private home folder, {fate}")
                continue
            home.ignored.add(f"{home.path}/{top}")
            if not is_kept and self._is_new("home"):
                said = f"The server saved {_named(path)} in a private home folder, which is thrown away when it stops."
                yield wall(server, said, Opening("home", "keep"))
        for path, is_folder in tmp.written() if tmp and "/tmp/" in text else ():
            if path in text:
                yield self._private_write(path, is_folder, "private /tmp, which is thrown away when it stops")

    def _private_write(self, path: str, is_folder: bool, where: str) -> Wall:
        said = f"{_named(path).replace('a file', 'A file', 1)} was not written on the user's machine."
        said += f" It went to the server's {where}."
        found = path_wall(self._server, path, write=True, is_folder=is_folder) if _PLAIN_PATH.fullmatch(path) else None
        return found._replace(said=said) if found else Wall(said)

    def _skipped_scripts(self) -> Iterator[str]:
        """npm's record of an install says which packages have scripts."""
        packages = str((self._server.environment.state_folder / "packages").resolve())
        for folder in (path for path in self._view.mounts if deepest(path, [packages])):
            yield from npm.with_install_scripts(Path(folder))

    def _is_new(self, key: object) -> bool:
        is_new = key not in self._told
        self._told.add(key)
        return is_new


def in_failed_install(server: Server, output: str) -> Iterator[Wall]:
    if not server.sandbox.install_scripts and _NEEDS_BUILDING.search(" ".join(output.split())):
        said = "A package has to be built from its source, which was skipped because that runs the package's code."
        yield wall(server, said, Opening("install_scripts", True))


def _named(path: str) -> str:
    return quote(path) if _PLAIN_PATH.fullmatch(path) else "a file"
