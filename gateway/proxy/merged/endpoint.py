"""Lists are gathered from every server, and everything else goes to the one that it names."""

import asyncio
import copy
import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from holdgate.adapters.frames import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, error_frame, notification
from holdgate.model.errors import HoldgateError
from holdgate.model.text import quote
from holdgate.model.values import Json, get_object, objects
from holdgate.proxy import apps
from holdgate.proxy.answers import CONTINUE, CONTINUE_TOOL
from holdgate.proxy.connection import Send
from holdgate.proxy.merged import names
from holdgate.proxy.merged.apps import AppTools
from holdgate.proxy.merged.member import Member, NewRelay
from holdgate.proxy.request import RequestContext
from holdgate.store.database import Database
from holdgate.upstream.messages import PROTOCOL, SUBSCRIPTION, envelope_of, is_stateless, meta_of
from holdgate.upstream.protocol_versions import common
from holdgate.upstream.stored import LISTS

_CHANGING = {"listChanged": True}
log = logging.getLogger(__name__)

_CAPABILITIES = {"tools": _CHANGING, "prompts": _CHANGING, "resources": _CHANGING | {"subscribe": True}}
_CAPABILITIES |= {"completions": {}, "logging": {}}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}


class _Misdirected(HoldgateError):
    pass


class MergedServers:
    """`servers` gives the names of this moment, so an edit of the policy adds or removes one."""

    def __init__(self, servers: Callable[[], Iterable[str]], new_relay: NewRelay, db: Database, send: Send) -> None:
        self._servers = servers
        self._new_relay = new_relay
        self._db = db
        self._send = send
        self._members: dict[str, Member] = {}
        self._hello: Json = {}
        self._is_initialized = self._has_listed = False
        self._subscriptions: set[asyncio.Queue[Member]] = set()  # each is given the servers that come back
        self._own_names: dict[tuple[str, str], str] = {}  # by kind and merged name
        self._addresses = names.Addresses()
        self._apps = AppTools()
        self._table: dict[str, Callable[[Json, RequestContext], Awaitable[Json]]] = {
            **dict.fromkeys(("initialize", "server/discover"), self._greet),
            **dict.fromkeys(LISTS, self._list),
            **dict.fromkeys(("tools/call", "prompts/get", "completion/complete"), self._pass),
            **dict.fromkeys(("resources/read", "resources/subscribe", "resources/unsubscribe"), self._pass),
            **dict.fromkeys(("ping", "logging/setLevel"), self._tell_all),
            "subscriptions/listen": self._listen,
        }

    async def answer(self, frame: Json, context: RequestContext) -> Json:
        frame["params"] = params = common.without(get_object(frame, "params"), "task")  # their ids could clash
        for holder, key in ((params, "capabilities"), (meta_of(frame), f"{PROTOCOL}clientCapabilities")):
            if key in holder:
                holder[key] = common.without_tasks(get_object(holder, key))
        if frame["method"] == "initialize":
            self._hello = copy.deepcopy(frame)
        elif is_stateless(frame):
            self._hello = common.request(frame["id"], "server/discover", {"_meta": envelope_of(frame)})
        if frame["method"] not in self._table:
            return error_frame(None, METHOD_NOT_FOUND, f"Merged servers do not offer {quote(frame['method'])}.")
        try:
            return await self._table[frame["method"]](frame, context)
        except HoldgateError as error:
            code = INVALID_PARAMS if isinstance(error, _Misdirected) else INTERNAL_ERROR
            return error_frame(None, code, f"Holdgate: {error}")

    def notified(self, frame: Json) -> None:
        self._is_initialized |= frame["method"] == "notifications/initialized"
        for each in self._members.values():
            each.notified(frame)

    def replied(self, frame: Json) -> bool:
        return any(each.replied(frame) for each in self._members.values())

    async def tick(self) -> None:
        for name in self._servers():
            if self._has_listed and name not in self._members:  # the policy has gained it
                self._member(name).miss()
            if name in self._members:
                self._members[name].retry(self._hello)
        await asyncio.gather(*(each.relay.tick() for each in self._members.values()))

    def leave(self) -> Iterable[asyncio.Task[Any]]:
        return [task for each in self._members.values() for task in each.relay.leave()]

    async def close(self) -> None:
        self._has_listed = False
        await asyncio.gather(*(each.close() for each in self._members.values()))

    def _member(self, name: str) -> Member:
        if name not in self._members:
            self._members[name] = Member(name, self._new_relay, self._send, self._announce)
            if self._is_initialized:
                self._members[name].notified(notification("notifications/initialized"))
        return self._members[name]

    def _announce(self, returned: Member) -> None:
        for method in common.LIST_CHANGES.values() if self._is_initialized else ():
            self._send(notification(method))
        for subscription in self._subscriptions:
            subscription.put_nowait(returned)

    async def _open(self, *only: str) -> list[Member]:
        """The servers that are ready."""
        if not self._hello:
            raise _Misdirected("The connection has to begin with `initialize`.")
        wanted = only or list(self._servers())
        ready = await asyncio.gather(*(self._member(name).open(self._hello) for name in wanted))
        return [self._members[name] for name, is_ready in zip(wanted, ready, strict=True) if is_ready]

    async def _greet(self, frame: Json, context: RequestContext) -> Json:
        await self._open()
        lines = []
        for name in (name for name in self._servers() if name in self._members):
            if (each := self._members[name]).greeting is None:
                log.warning('The server "%s" is not available. %s', name, each.problem)  # its words have no pin
                lines.append(f'The server "{name}" is not available. The user can run `holdgate doctor` to see why.')
            elif instructions := each.greeting.get("instructions"):
                lines.append(f"For the tools that start with {names.prefix_of(name)}: {instructions}")
        greeting: Json = {"capabilities": _CAPABILITIES} | ({"instructions": "\n\n".join(lines)} if lines else {})
        if frame["method"] == "initialize":
            version = common.agreed_version(frame["params"])
            return _reply(frame, greeting | {"protocolVersion": version, "serverInfo": common.OWN_INFO})
        greeting["supportedVersions"] = [common.STATELESS_VERSION]
        greeting["_meta"] = {f"{PROTOCOL}serverInfo": common.OWN_INFO}
        return _reply(frame, greeting, _UNCACHED)

    async def _list(self, frame: Json, context: RequestContext) -> Json:
        items = await self._gather(frame, frame["method"])
        self._has_listed = True
        if frame["method"] == "tools/list" and apps.shows_apps(self._capabilities(frame)):
            items += self._apps.aliases(list(self._servers()))
        return _reply(frame, {LISTS[frame["method"]]: items}, _UNCACHED)

    def _capabilities(self, frame: Json) -> Json:
        own = get_object(meta_of(frame), f"{PROTOCOL}clientCapabilities")
        return own or get_object(self._hello, "params", "capabilities")

    async def _gather(self, origin: Json, method: str, *only: str) -> list[Json]:
        key = LISTS[method]
        members = [each for each in await self._open(*only) if each.offers(method.partition("/")[0])]
        lists = await asyncio.gather(*(each.listed(origin, method, key) for each in members))
        found = {each.name: items for each, items in zip(members, lists, strict=True)}
        if key == "resourceTemplates":
            for server, items in found.items():
                self._addresses.list_templates(server, {str(item.get("uriTemplate")) for item in items})
            return [item for items in lists for item in items]
        if key == "resources":
            for server, items in found.items():
                self._addresses.list_resources(server, {item["uri"] for item in items})
            return [item | {"uri": self._addresses.shown(name, item["uri"])} for name in found for item in found[name]]
        for server, items in found.items() if key == "tools" else ():
            self._apps.list_tools(server, items)
        renamed: dict[str, Json] = {}
        for server, item in ((server, item) for server, items in found.items() for item in items):
            if item is not CONTINUE_TOOL and (name := names.merged_name(server, item["name"])) not in renamed:
                renamed[name], self._own_names[key, name] = (
                    self._apps.shown(server, item) | {"name": name},
                    item["name"],
                )
        return [*renamed.values(), *([CONTINUE_TOOL] if key == "tools" else [])]

    async def _pass(self, frame: Json, context: RequestContext) -> Json:
        method, params = frame["method"], frame["params"]
        subject = get_object(params, "ref") if method == "completion/complete" else params
        if method.startswith("resources/") or subject.get("type") == "ref/resource":
            server, subject["uri"] = await self._owner_of(frame, str(subject.get("uri")))
        elif method == "tools/call" and params.get("name") == CONTINUE:
            server = await self._holder_of(get_object(params, "arguments").get("id"))
        else:
            kind = "tools" if method == "tools/call" else "prompts"
            server, subject["name"] = await self._named(frame, kind, str(subject.get("name")))
        if not await self._open(server):
            raise HoldgateError(f'The server "{server}" is not available. {self._members[server].problem}')
        reply = await self._members[server].relay.answer(frame, context)
        for block in objects(get_object(reply, "result").get("content")):
            if block.get("type") == "resource_link":
                self._addresses.link(server, str(block.get("uri"))[:2000])
        return reply

    async def _named(self, origin: Json, kind: str, name: str) -> tuple[str, str]:
        """A name that is not listed still goes to its server's relay, which denies and records it."""
        server = next((each for each in self._servers() if name.startswith(names.prefix_of(each))), None)
        if server is None and kind == "tools" and (owner := await self._app_with_tool(origin, name)):
            return owner, name
        if server is None:
            raise _Misdirected(f"No server has {quote(name)}. Here, each name has the form SERVER__NAME.")
        if (kind, name) not in self._own_names:
            await self._gather(origin, f"{kind}/list", server)
        return server, self._own_names.get((kind, name), name.removeprefix(names.prefix_of(server)))

    async def _app_with_tool(self, origin: Json, name: str) -> str | None:
        if not self._apps.servers_with_tool(name, servers := list(self._servers())):
            await self._gather(origin, "tools/list")
        if len(owners := self._apps.servers_with_tool(name, servers)) > 1:
            fix = "Give each of them an entry of its own in the client."
            raise _Misdirected(f"{quote(name)} is a tool of several servers with an App: {', '.join(owners)}. {fix}")
        return owners[0] if owners else None

    async def _holder_of(self, call_id: object) -> str:
        record, servers = await self._db.read(self._db.calls.get, str(call_id)), list(self._servers())
        return record.call.server if record and record.call.server in servers else servers[0]

    async def _owner_of(self, origin: Json, uri: str) -> tuple[str, str]:
        servers = list(self._servers())
        if uri.startswith(apps.SCHEME) and not names.is_reserved(uri):  # a page need not be among the resources
            if not self._apps.servers_with_page(uri, servers):
                await self._gather(origin, "tools/list")
            if len(owners := self._apps.servers_with_page(uri, servers)) == 1:
                return owners[0], uri
        if not self._addresses.owners(uri, servers)[0]:
            await asyncio.gather(*(self._gather(origin, f"resources/{each}") for each in ("list", "templates/list")))
        owners, own = self._addresses.owners(uri, servers)
        owners = owners or [each.name for each in await self._open() if each.offers("resources")]
        if len(owners) != 1:
            choices = ", ".join(quote(names.qualified(server, uri)) for server in owners)
            raise _Misdirected(
                f"Holdgate cannot tell which server has {quote(uri)}."
                + (f" Ask for one of {choices}." if owners else "")
            )
        return owners[0], own

    async def _tell_all(self, frame: Json, context: RequestContext) -> Json:
        if frame["method"] != "ping":
            logging = (each for each in await self._open() if each.offers("logging"))
            await asyncio.gather(*(each.relay.answer(frame, context) for each in logging))
        return _reply(frame, {})

    async def _listen(self, frame: Json, context: RequestContext) -> Json:
        """It lasts until the client ends it, and a server that comes back joins it."""
        wanted, tag = get_object(frame["params"], "notifications"), {"_meta": {SUBSCRIPTION: frame["id"]}}
        joined: dict[Member, asyncio.Task[Json]] = {}
        returned: asyncio.Queue[Member] = asyncio.Queue()
        self._subscriptions.add(returned)
        try:
            members = await self._open()
            self._send(notification("notifications/subscriptions/acknowledged", {"notifications": wanted} | tag))
            async with asyncio.TaskGroup() as group:
                while True:
                    for each in (each for each in members if each not in joined or joined[each].done()):
                        joined[each] = group.create_task(each.relay.answer(copy.deepcopy(frame), context))
                    members = [await returned.get()]
                    for key in (key for key in common.LIST_CHANGES if wanted.get(key)):
                        self._send(notification(common.LIST_CHANGES[key], copy.deepcopy(tag)))
        finally:
            self._subscriptions.remove(returned)


def _reply(frame: Json, body: Json, if_stateless: Json | None = None) -> Json:
    added = {"resultType": "complete"} | (if_stateless or {}) if is_stateless(frame) else {}
    return common.result(None, body | added)
