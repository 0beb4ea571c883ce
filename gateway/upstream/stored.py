"""A server's stored answers: its greeting and its lists, as it gave them to each kind of client.

They are kept as the server gave them, so the policy and the pins of the moment apply to them as to live ones.
"""

import time
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from holdgate.adapters import numbers
from holdgate.adapters.frames import METHOD_NOT_FOUND
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json, digest, get_object, to_json
from holdgate.sandbox.errors import SandboxError
from holdgate.store.answers import LIFETIME, UNSTEADY, VOID, StoredAnswer
from holdgate.upstream.launch_digest import LaunchDigest, launch_digest
from holdgate.upstream.launcher import Launcher
from holdgate.upstream.protocol_versions.common import HANDSHAKE_VERSIONS, STATELESS_VERSION

DISCOVER, RESOURCES, ROOTS = "server/discover", "resources/list", "roots/list"
LISTS = {  # each with the key of its items
    "tools/list": "tools",
    "prompts/list": "prompts",
    RESOURCES: "resources",
    "resources/templates/list": "resourceTemplates",
}

_DAY = 86400.0
_LARGEST = 8 << 20

Pages = list[tuple[str | None, Json]]  # each reply, with the cursor that asked for it


class ClientKind(NamedTuple):
    """What a server may choose its answers by."""

    version: str
    name: str
    capabilities: Json | None = None  # None for a client of the gateway's own


# The gateway's own clients, which `init` shows to a server: one with every capability, and two with none.
ABLE = ClientKind(HANDSHAKE_VERSIONS[0], "able")
PLAIN = ClientKind(HANDSHAKE_VERSIONS[1], "plain")
STATELESS = ClientKind(STATELESS_VERSION, "plain")


class Found(NamedTuple):
    pages: Pages
    stored_at: float


class StoredAnswers:
    def __init__(self, launcher: Launcher, *, passes_probe: bool) -> None:
        self.launch: LaunchDigest | None = None  # as of the last `identify`
        self.roots: str | None = None  # a digest of the client's roots, if the server's lists may depend on them
        self._launcher = launcher
        self._watcher = launcher.watcher
        self._db = launcher.db
        self._passes_probe = passes_probe

    def identify(self) -> None:
        """Look at the server's settings and code again. Blocks. If that fails, so will a start, which says why."""
        try:
            self.launch = launch_digest(self._launcher) if self._watcher.is_open else None
        except (HoldgateError, SandboxError, OSError):
            self.launch = None

    async def find(self, kind: ClientKind, method: str) -> Found | None:
        await self._launcher.secrets.keep_up(self._watcher.last_valid)
        with suppress(HoldgateError, ValueError):
            return await self._db.read(self._find, kind, method)
        return None

    async def asks_for_roots(self, kind: ClientKind) -> bool:
        def look() -> bool:
            self.identify()
            has_own = any(self._row(kind, each) for each in LISTS)
            return bool(self._row(kind, ROOTS) or (not has_own and self._row(ABLE, ROOTS)))

        with suppress(HoldgateError):
            return await self._db.read(look)
        return False

    def save(self, kind: ClientKind, method: str, pages: Pages | None) -> None:
        """With no pages, or any that will not keep, the next client of this kind asks the server."""
        if self.launch:
            keeps = pages is not None and all(self._keeps(method, reply) for _, reply in pages)
            text = to_json([(at, reply | {"id": None}) for at, reply in pages]) if pages and keeps else VOID
            put = partial(self._db.answers.put, self._watcher.server.scope, self._question(kind, method))
            self._db.write_later(put, text if len(text) < _LARGEST else VOID, must_be_steady=method == RESOURCES)

    def forget(self) -> None:
        self._db.write_later(self._db.answers.forget, self._watcher.server.scope)

    def _keeps(self, method: str, reply: Json) -> bool:
        """Resources are data. Those of a remote server, or enough to need pages, are bound to change.

        And one account's must not be shown to a client that has another.
        """
        if "error" in reply:
            is_probe = method == DISCOVER and self._passes_probe
            return is_probe or (method in LISTS and reply["error"].get("code") == METHOD_NOT_FOUND)
        result = get_object(reply, "result")
        is_remote_data = method == RESOURCES and self._watcher.server.settings.url
        may_be_anothers = method.startswith("resources/") and not (self.launch and self.launch.covers_account)
        is_paged = method.startswith("resources/") and result.get("nextCursor")
        return (
            not (is_remote_data or may_be_anothers or is_paged) and result.get("resultType", "complete") == "complete"
        )

    def _find(self, kind: ClientKind, method: str) -> Found | None:
        self.identify()
        if not (self.launch and (row := self._row(kind, method) or self._for_any_client(kind, method))):
            return None
        lifetime = LIFETIME if self.launch.covers_code and method != RESOURCES else _DAY
        if row.text in (VOID, UNSTEADY) or row.stored_at < time.time() - lifetime:
            return None
        formats = self._watcher.server.settings.redact == "all"
        pages = self._db.redactor.redact(numbers.loads(row.text), formats=formats)  # a secret may have been set since
        return Found([(cursor, reply) for cursor, reply in pages], row.stored_at)

    def _for_any_client(self, kind: ClientKind, method: str) -> StoredAnswer | None:
        """A server that gave one answer to a client with every capability and to one with none gives it to any."""
        stand_in = next((each for each in (ABLE, PLAIN, STATELESS) if each.version == kind.version), None)
        if stand_in is None or get_object(kind.capabilities, "extensions"):
            return None
        compared = "initialize" if method == DISCOVER else method
        asked = (ABLE, PLAIN) if method == DISCOVER else (ABLE, PLAIN, stand_in)
        gists = [_gist(compared, self._row(each, compared)) for each in asked]
        return self._row(stand_in, method) if gists[0] and all(each == gists[0] for each in gists) else None

    def _row(self, kind: ClientKind, method: str) -> StoredAnswer | None:
        return self.launch and self._db.answers.get(self._watcher.server.scope, self._question(kind, method))

    def _question(self, kind: ClientKind, method: str) -> str:
        is_probe, roots = method == DISCOVER and self._passes_probe, self.roots if method in LISTS else None
        return digest([self.launch, kind, method, is_probe, roots])


def _gist(method: str, row: StoredAnswer | None) -> Any:
    """An answer, less what only follows from the protocol version."""
    if row is None or row.text in (VOID, UNSTEADY):
        return None
    keys = (LISTS[method], "nextCursor") if method in LISTS else ("capabilities", "instructions")
    replies = (reply for _, reply in numbers.loads(row.text))
    return [["error" in reply, *(get_object(reply, "result").get(key) for key in keys)] for reply in replies]
