"""One client with one server."""

import asyncio
import copy
import logging
from collections.abc import Iterable
from typing import Any

from holdgate.adapters.frames import INTERNAL_ERROR, error_frame
from holdgate.config.live import LiveConfig
from holdgate.core.errors import HoldgateError
from holdgate.core.text import quote, shorten, visible
from holdgate.core.values import Caller, Json, Kind, member
from holdgate.ledger.books import Books
from holdgate.pipeline.exchange import PROTOCOL, Herald, Request, Ticket, meta_of
from holdgate.pipeline.steps import Pipeline
from holdgate.relay.changes import Changes
from holdgate.relay.client import ClientSide
from holdgate.relay.connection import Send
from holdgate.relay.from_server import FromServer
from holdgate.relay.methods import Methods
from holdgate.relay.upstream import Upstream

log = logging.getLogger(__name__)

_PASSED_ON = {f"notifications/{name}" for name in ("initialized", "progress", "roots/list_changed", "tasks/status")}
_LISTS = {"tools/list": Kind.TOOL, "prompts/list": Kind.PROMPT}


class Session:
    def __init__(
        self, live: LiveConfig, books: Books, upstream: Upstream, herald: Herald, client: str, send: Send
    ) -> None:
        self._pipeline = pipeline = Pipeline(live, books, upstream, herald)
        upstream.events = self._from_server = FromServer(live, upstream, pipeline, send)
        self._methods = Methods(live, books, upstream, pipeline)
        self._changes = Changes(live, pipeline.offerings, self._from_server, send)
        self._live = live
        self._upstream = upstream
        self._client_name = visible(client)
        self.patience: float | None = None  # set by the gateway's own client, which never waits at a hold
        self._handshake: Json = {}
        self._client = ClientSide(send)

    async def answer(self, frame: Json, ticket: Ticket) -> Json:
        try:
            if not ticket.is_fresh:
                self._live.refresh()
            reply = await self._methods.answer(self._request(frame, ticket))
            if kind := _LISTS.get(frame["method"]):
                self._changes.listed(kind)
            return reply
        except HoldgateError as error:
            return error_frame(None, INTERNAL_ERROR, f"Holdgate: {self._pipeline.outcomes.explain(error)}")
        except Exception:
            log.exception("An error while answering %s", quote(frame["method"]))
            return error_frame(None, INTERNAL_ERROR, "Holdgate met an error; its log has the details.")
        finally:
            self._from_server.subscriptions.pop(frame["id"], None)

    def notified(self, frame: Json) -> None:
        if frame["method"] in _PASSED_ON or self._live.server.offers(frame["method"]):
            self._upstream.tell(frame)
        if frame["method"] == "notifications/initialized":
            self._upstream.remember("initialized", frame)
            self._changes.handshaken = True

    def replied(self, frame: Json) -> bool:
        return self._client.answered(frame) or self._from_server.answered(frame)

    def tick(self) -> None:
        self._upstream.refresh()
        self._changes.announce()
        self._pipeline.holding.prompts.withdraw_decided()
        self._pipeline.underway.apply_stops()

    def leave(self) -> Iterable[asyncio.Task[Any]]:
        self._client.gone.set()
        return self._pipeline.underway.background

    async def close(self) -> None:
        await self._upstream.close()

    def _request(self, frame: Json, ticket: Ticket) -> Request:
        """Who is asking. `--client` names the client; without it, the client names itself."""
        if frame["method"] == "initialize":
            self._handshake = copy.deepcopy(member(frame, "params"))
        meta, config, person = meta_of(frame), self._live.last_valid, self._live.person
        info = member(meta, f"{PROTOCOL}clientInfo") or member(self._handshake, "clientInfo")
        capabilities = member(meta, f"{PROTOCOL}clientCapabilities") or member(self._handshake, "capabilities")
        name = self._client_name or client_name(info)
        caller = Caller(person.name, name, str(config.path), config.places.workspace, person.claimed_groups)
        capabilities = dict(capabilities) if self.patience is None else {}
        return Request(frame, caller, self._client, capabilities, ticket, patience=self.patience)


def client_name(info: Json) -> str:
    return visible(shorten(str(info.get("name", "unknown")), 80))
