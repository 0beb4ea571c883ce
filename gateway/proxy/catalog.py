"""What one server offers one client: the gateway's own view of its lists, and the part that the client sees."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.watcher import ServerWatcher
from holdgate.engine.types import Permit
from holdgate.model.definition import Definition, Offer
from holdgate.model.errors import StoreError
from holdgate.model.outcomes import Lost, Outcome, Unfinished
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Call, Effect, Json, Kind, Principal, get_object, set_meta
from holdgate.policy.profile import ToolProfile
from holdgate.policy.rule_checks import can_ever_run
from holdgate.proxy.answers import CONTINUE
from holdgate.proxy.listing import MAX_DEFINITIONS, Listing, ListRefused, fetch_listing
from holdgate.proxy.marking import make_room_for_markers
from holdgate.proxy.on_demand import OnDemand
from holdgate.proxy.request import Request
from holdgate.store.database import Database
from holdgate.store.pins import Pins
from holdgate.upstream.server import Upstream


class ToolCatalog:
    def __init__(self, watcher: ServerWatcher, db: Database, upstream: Upstream, on_demand: OnDemand) -> None:
        self._on_demand = on_demand
        self._watcher = watcher
        self._db = db
        self._upstream = upstream
        self._listings: dict[Kind, Listing] = {}
        self._stale = {Kind.TOOL, Kind.PROMPT}
        self._fetching = asyncio.Lock()
        self._pinned: tuple[ConfigSnapshot, Pins] | None = None
        self._accepted: dict[str, Effect] = {}  # by the digest of each tool that a person accepted as a read
        self._can_run_listed = lru_cache(MAX_DEFINITIONS)(self.can_run)

    @property
    def pins(self) -> Pins:
        config = self._watcher.last_valid
        if self._pinned is None or self._pinned[0] is not config:
            self._pinned = (config, self._watcher.server.pins(self._db))
            self._can_run_listed.cache_clear()
            self.invalidate()
        return self._pinned[1]

    def invalidate(self, *kinds: Kind) -> None:
        self._stale.update(kinds or (Kind.TOOL, Kind.PROMPT))

    async def listing(self, kind: Kind, request: Request) -> Listing:
        """The server's whole list, fetched again if it may have changed. A client need not have listed first."""
        await self._on_demand.ready(request)
        if self.pins and kind not in self._stale and not self._fetching.locked():
            return self._listings[kind]
        async with self._fetching:
            pins = self.pins
            if kind in self._stale:
                self._stale.remove(kind)  # first, so that a change notice during the fetch counts
                before = self._listings.get(kind, Listing())
                try:
                    listing = await fetch_listing(kind, lambda cursor: self._page(kind, cursor, request), before)
                    listing.replace(await self._observe(pins, kind, listing.definitions.values()))
                except BaseException as error:
                    self._stale.add(kind)
                    if isinstance(error, ListRefused):
                        self._on_demand.keep(f"{kind.plural}/list", request, [(None, error.reply)])
                    raise
                self._listings[kind] = listing
                if not self._upstream.was_called:
                    self._on_demand.keep(f"{kind.plural}/list", request, listing.as_replies(kind))
            return self._listings[kind]

    async def stored_listing(self, kind: Kind, request: Request) -> Listing | None:
        """The list of a server that is asleep. It stays stale, so a call that may run is judged on the live one."""
        if not (found := await self._on_demand.find(f"{kind.plural}/list", request)):
            return None
        pages = dict(found.pages)

        async def page(cursor: str | None) -> Json:
            return pages.get(cursor, {"result": {}})

        listing = await fetch_listing(kind, page, self._listings.get(kind, Listing()))
        if not await self.agrees_with_pins(kind, listing.definitions.values(), found.stored_at):
            return None
        self._listings[kind] = listing
        return listing

    async def agrees_with_pins(self, kind: Kind, definitions: Collection[Definition], stored_at: float) -> bool:
        """A stored answer pins nothing. It is out of date once any client has seen the server offer something new."""
        pins = self.pins
        with suppress(StoreError):
            agrees = await self._db.read(
                lambda: pins.is_recorded(kind, definitions) and pins.last_news(kind) <= stored_at
            )
            return agrees and self._on_demand.is_asleep
        return False

    async def stored_offer(self, kind: Kind, name: str, request: Request) -> Offer | None:
        """What a server that is asleep last offered under a name, unless only the server can say."""
        if not self._on_demand.is_asleep:
            return None
        if kind is Kind.RESOURCE or not self._watcher.server.offers(kind.plural):
            return Offer()
        with suppress(ListRefused):
            if listing := await self.stored_listing(kind, request):
                if name not in listing.definitions and self.can_run(kind, name) and await self._may_appear(kind, name):
                    return None
                return await self._look_up(listing, kind, name)
        return None

    async def _may_appear(self, kind: Kind, name: str) -> bool:
        """Whether the server could have added something by this name that would not be withheld."""
        return self._watcher.server.settings.pins == "none" or name in await self._db.read(self.pins.latest, kind)

    async def offer(self, kind: Kind, name: str, request: Request) -> Offer:
        """Start the server if need be, and look up one definition. A resource has none."""
        if kind is Kind.RESOURCE or not self._watcher.server.offers(kind.plural):
            await self._on_demand.ready(request)
            await self._on_demand.caught_up()
            return Offer()
        was_stale = kind in self._stale
        listing = await self.listing(kind, request)
        if await self._on_demand.caught_up():
            listing = await self.listing(kind, request)
        if name not in listing.definitions and not was_stale:
            self.invalidate(kind)
            listing = await self.listing(kind, request)
        return await self._look_up(listing, kind, name)

    async def _look_up(self, listing: Listing, kind: Kind, name: str) -> Offer:
        if not (definition := listing.definitions.get(name)):
            return Offer(withheld=f"The server has no {kind} {quote(name)}.{did_you_mean(name, self.shown(kind))}")
        if not self.pins.accepts(definition):  # a person may have accepted it since it was listed
            await self._db.read(self.pins.refresh)
        return Offer(definition, self._withheld(listing, definition))

    def last_seen(self, kind: Kind, name: str) -> Definition | None:
        return None if kind in self._stale else self._listings.get(kind, Listing()).definitions.get(name)

    def shown(self, kind: Kind) -> dict[str, Definition]:
        """What the client may see of the list that was last fetched."""
        listing = self._listings.get(kind, Listing())
        return {name: each for name, each in listing.definitions.items() if self.shows(listing, each)}

    def shows(self, listing: Listing, definition: Definition) -> bool:
        about = (definition.kind, definition.name, self._accepted.get(definition.digest))
        return not self._withheld(listing, definition) and self._can_run_listed(*about)

    def refresh_accepted(self) -> None:
        """This runs SQL. It only decides what is listed: each call reads the store afresh."""
        self._accepted = {each.digest: each.effect for each in self._db.accepted_tools.of(self._watcher.server.scope)}

    def can_run(self, kind: Kind, name: str, accepted: Effect | None = None) -> bool:
        server, policy = self._watcher.server, self._watcher.rules
        label, known = f"{server.name}/{name}", server.effect(kind, name)
        managed_effect = known if server.is_profile_managed else None
        return server.offers(kind.plural) and can_ever_run(policy, kind, label, known or accepted, managed_effect)

    def present(self, definition: Definition) -> Json:
        """A definition as the client gets it."""
        server, body = self._watcher.server, dict(definition.body)
        if definition.kind is Kind.TOOL:
            vet_hints(body, server.tool(Kind.TOOL, definition.name))
            if server.settings.markers == "wrap":
                make_room_for_markers(body)
        return body

    def as_presented(self, kind: Kind) -> list[Json]:
        return [self.present(definition) for definition in self.shown(kind).values()]

    async def vet_instructions(self, result: Json) -> None:
        """Take a server's instructions out of its greeting unless they are pinned."""
        pins, definitions = self.pins, instructions_in(result)
        if not all(map(pins.accepts, await self._observe(pins, Kind.INSTRUCTIONS, definitions))):
            del result["instructions"]

    async def _observe(self, pins: Pins, kind: Kind, definitions: Collection[Definition]) -> Collection[Definition]:
        if kind is Kind.TOOL:
            await self._db.read(self.refresh_accepted)
        if await self._db.read(pins.is_unchanged, kind, definitions):
            return definitions
        return await self._db.write(pins.observe, kind, definitions)

    def _withheld(self, listing: Listing, definition: Definition) -> str | None:
        pins = self.pins
        if definition.kind is Kind.TOOL and definition.name == CONTINUE:
            why = "has a name that is reserved for Holdgate"
        elif definition.name in listing.ambiguous:
            why = "is listed twice, with different definitions"
        elif not pins.accepts(definition):
            why = "is new or has changed, and is withheld until the user has reviewed it with `holdgate tools review`"
        else:
            return None
        return f"The {definition.kind} {quote(definition.name)} {why}."

    async def _page(self, kind: Kind, cursor: str | None, request: Request) -> Json:
        method = f"{kind.plural}/list"
        if request.method == method and cursor is None and "cursor" not in request.params:
            return await self._upstream.request(request.frame, request)
        return await self._upstream.request(request.own(method, {} if cursor is None else {"cursor": cursor}))


def instructions_in(greeting: Json) -> list[Definition]:
    given = [] if greeting.get("instructions") is None else [greeting["instructions"]]
    return [Definition(Kind.INSTRUCTIONS, "instructions", {"instructions": text}) for text in given]


@dataclass(frozen=True)
class CatalogedServer:
    """The engine's `ToolServer`. Whatever it sends is in the protocol version of the client's request."""

    catalog: ToolCatalog
    upstream: Upstream
    request: Request
    would_deny: Callable[[Principal, Call, Offer], Awaitable[bool]]

    @property
    def process(self) -> str:
        return self.upstream.process

    async def offer(self, call: Call) -> Offer:
        """A call that would be denied starts nothing. Any other is judged on the live definition."""
        stored = await self.catalog.stored_offer(call.kind, call.name, self.request)
        if stored and await self.would_deny(self.request.principal, call, stored) and self.upstream.run is None:
            return stored
        return await self.catalog.offer(call.kind, call.name, self.request)

    async def send(self, permit: Permit) -> Outcome:
        outcome = await self.upstream.send(permit, self.request.own("tools/call", {"arguments": {}}))
        return Lost("The server did not answer at once.") if isinstance(outcome, Unfinished) else outcome


CLAIMED = "holdgate/claimed"

# The value of each hint that promises nothing, which is also what a client assumes in its absence.
_CAUTIOUS = {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": False, "openWorldHint": True}


def vet_hints(tool: Json, profile: ToolProfile | None) -> None:
    """Some clients skip their own confirmation on a hint, so drop each that the profile does not bear out."""
    claimed = get_object(tool, "annotations")
    borne_out = _borne_out(profile)
    dropped = {hint for hint, cautious in _CAUTIOUS.items() if claimed.get(hint) is not cautious} - borne_out
    kept = {hint: value for hint, value in claimed.items() if hint not in dropped}
    if len(kept) < len(claimed):
        tool["annotations"] = kept
        set_meta(tool, CLAIMED, claimed)


def _borne_out(profile: ToolProfile | None) -> set[str]:
    if profile is None:
        return set()
    effects = set(profile.possible_effects)
    hints = {"readOnlyHint", "destructiveHint", "idempotentHint"} if effects == {Effect.READ} else set()
    reaches_out = any(argument.role.is_destination for argument in profile.arguments.values())
    if effects <= {Effect.READ, Effect.WRITE, Effect.DESTROY} and not reaches_out:
        hints.add("openWorldHint")
    return hints
