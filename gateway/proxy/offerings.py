"""The greeting and the lists as a client gets them: stored or live, and less what the policy or a pin keeps back."""

import asyncio
import copy
from contextlib import suppress

from holdgate.adapters.frames import INVALID_PARAMS, METHOD_NOT_FOUND, error_frame
from holdgate.config.watcher import ServerWatcher
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json, Kind, digest, get_object, objects
from holdgate.proxy import inputs
from holdgate.proxy.answers import CONTINUE_TOOL
from holdgate.proxy.calls import CallHandler
from holdgate.proxy.catalog import instructions_in
from holdgate.proxy.list_changes import ListChanges
from holdgate.proxy.listing import ListRefused
from holdgate.proxy.on_demand import OnDemand
from holdgate.proxy.request import Request
from holdgate.upstream.server import Upstream
from holdgate.upstream.stored import DISCOVER, LISTS

OFFERED = ("tools", "resources", "prompts")


class Offerings:
    def __init__(
        self, watcher: ServerWatcher, upstream: Upstream, on_demand: OnDemand, calls: CallHandler, changes: ListChanges
    ) -> None:
        self._watcher = watcher
        self._upstream = upstream
        self._on_demand = on_demand
        self._catalog = calls.catalog
        self._results = calls.results
        self._changes = changes
        self._told: dict[str, str] = {}  # by method: a digest of the first page of each list that the client has had
        self._open_probe: Request | None = None  # a `server/discover` that the server has not answered

    async def greeting(self, request: Request) -> Json:
        server, is_handshake = self._watcher.server, request.method == "initialize"
        inputs.narrow_capabilities(server, get_object(request.params, "capabilities"))
        if is_handshake:
            self._on_demand.handshake = request.params
        stored = await self._stored_greeting(request)
        if "error" in (reply := stored or await self._live_greeting(request)):
            return self._marked(reply)
        if stored and not all(map(self._catalog.pins.accepts, instructions_in(reply["result"]))):
            del reply["result"]["instructions"]
        self._told[request.method] = ""
        capabilities = get_object(_make_private(reply["result"]), "capabilities")
        for feature in OFFERED:
            if not server.offers(feature):
                capabilities.pop(feature, None)
            # A policy edit changes tools and prompts, and a start can change any list that came from the store.
            elif feature in capabilities and (stored or (is_handshake and feature != "resources")):
                capabilities[feature] = get_object(capabilities, feature) | {"listChanged": True}
        if is_handshake:
            self._upstream.remember("initialize", request.frame)
        return reply

    async def definitions(self, request: Request) -> Json:
        """Serve the server's own pages of tools or prompts, from the gateway's copy."""
        catalog, cursor = self._catalog, request.params.get("cursor")
        kind = Kind(request.method.removesuffix("s/list"))
        if cursor is None:
            catalog.invalidate(kind)
        try:
            listing = await catalog.stored_listing(kind, request) or await catalog.listing(kind, request)
        except ListRefused as refused:
            return self._marked(refused.reply)
        finally:
            self._told[request.method] = ""
        self._changes.listed(kind)
        if not isinstance(cursor, str | None) or cursor not in listing.pages:
            return error_frame(None, INVALID_PARAMS, "The cursor is not valid, or the list has changed. Start again.")
        reply, definitions = listing.pages[cursor]
        shown = [catalog.present(each) for each in definitions if catalog.shows(listing, each)]
        if kind is Kind.TOOL and "nextCursor" not in reply["result"]:
            shown.append(CONTINUE_TOOL)
        return reply | {"result": _make_private(reply["result"] | {kind.plural: shown})}

    async def resources(self, request: Request) -> Json:
        """Resources or their templates. They are the server's text, and have no pins."""
        if request.params.get("cursor") is not None:
            await self._on_demand.ready(request)
            reply = await self._upstream.request(request.frame, request)
        else:
            found = await self._on_demand.find(request.method, request)
            reply = found.pages[0][1] if found else await self._first_page(request.frame, request)
            self._told[request.method] = _digest_of_items(request.method, reply)
        if "error" in reply:
            return self._marked(reply)
        self._results.marker().label(result := _make_private(reply["result"]))
        if "resources" in result:
            named = (each for each in objects(result["resources"]) if isinstance(each.get("uri"), str))
            result["resources"] = [each for each in named if self._catalog.can_run(Kind.RESOURCE, each["uri"])]
        return reply

    async def compare(self, request: Request) -> None:
        """The server has started. Ask it for all that the client was told, pin that, and announce what has changed."""
        await asyncio.gather(*(self._compare(method, request) for method in list(self._told)))

    async def _compare(self, method: str, request: Request) -> None:
        with suppress(HoldgateError):  # whoever asks next meets the same fault
            if method == "initialize" and self._upstream.greeting:
                await self._take_in(method, request, self._upstream.greeting)
            elif method == DISCOVER and request.stateless:
                await self._take_in(method, request, await self._upstream.request(request.own(method, {})))
            elif method.startswith("resources/"):
                reply = await self._first_page(request.own(method, {}), request)
                told, self._told[method] = self._told[method], _digest_of_items(method, reply)
                if told != self._told[method]:
                    self._changes.notify("resources")
            elif method in LISTS:
                await self._catalog.listing(kind := Kind(method.removesuffix("s/list")), request)
                self._changes.compare(kind)

    async def _stored_greeting(self, request: Request) -> Json | None:
        if not (found := await self._on_demand.find(request.method, request)):
            return None
        reply = found.pages[0][1]
        about = (Kind.INSTRUCTIONS, instructions_in(get_object(reply, "result")), found.stored_at)
        return reply if "error" in reply or await self._catalog.agrees_with_pins(*about) else None

    async def _live_greeting(self, request: Request) -> Json:
        """Some servers ignore a probe, or end at it. If a handshake follows, the next probe gets a refusal at once."""
        probe, self._open_probe = self._open_probe, request if request.method == DISCOVER else None
        await self._on_demand.ready(request)
        reply = await self._upstream.request(request.frame, request)
        self._open_probe = None
        if probe and request.method == "initialize" and "result" in reply:
            refusal = error_frame(None, METHOD_NOT_FOUND, "This server's protocol version needs `initialize` first.")
            self._on_demand.keep(DISCOVER, probe, [(None, refusal)])
        await self._take_in(request.method, request, reply)
        return reply

    async def _take_in(self, method: str, request: Request, greeting: Json) -> None:
        """Take the instructions out of a live greeting unless they are pinned, and store it as it came."""
        original = copy.deepcopy(greeting)
        if "result" in greeting:
            await self._catalog.vet_instructions(greeting["result"])
        self._on_demand.keep(method, request, [(None, original)])

    async def _first_page(self, frame: Json, request: Request) -> Json:
        await self._on_demand.ready(request)
        reply = await self._upstream.request(frame, request if frame is request.frame else None)
        self._on_demand.keep(frame["method"], request, [(None, copy.deepcopy(reply))])
        return reply

    def _marked(self, error: Json) -> Json:
        self._results.marker().reply(error)
        return error


def _digest_of_items(method: str, reply: Json) -> str:
    return digest(get_object(reply, "result").get(LISTS[method]))


def _make_private(result: Json) -> Json:
    """What the policy has filtered must not be cached for other people."""
    if "cacheScope" in result:
        result["cacheScope"] = "private"
    return result
