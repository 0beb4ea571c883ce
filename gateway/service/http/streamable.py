"""MCP's Streamable HTTP transport, in both eras. Every frame goes to a connection, exactly as one from stdio does."""

import secrets
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from holdgate.adapters import mirroring
from holdgate.adapters.frames import INVALID_REQUEST, METHOD_NOT_FOUND, error_frame
from holdgate.model.errors import StoreError
from holdgate.model.text import quote
from holdgate.model.values import Json, Person, get_object
from holdgate.proxy.relay import client_name
from holdgate.proxy.request import RequestContext
from holdgate.service.gateway import Gateway
from holdgate.service.http.authentication import Authenticator
from holdgate.service.http.exchange import Exchange, too_large
from holdgate.service.http.refusals import Refusal
from holdgate.service.http.sessions import Outlet, Sessions, WebSession
from holdgate.upstream.messages import PROTOCOL, meta_of
from holdgate.upstream.protocol_versions.common import HANDSHAKE_VERSIONS

_STATELESS_STATUS = {METHOD_NOT_FOUND: 404, -32020: 400, -32021: 400, -32022: 400}
_LAPSED = "Holdgate: The token has expired or was revoked. A held call stays held, and one under way may finish."


class StreamableHttp:
    def __init__(self, gateway: Gateway, authenticator: Authenticator) -> None:
        self.sessions = Sessions()
        self._gateway = gateway
        self._authenticator = authenticator
        self._is_closing = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send, headers: Headers, path: str) -> None:
        credential = await self._authenticator.identify(headers.get("authorization", ""), path)
        config, server = self._gateway.config.last_valid, path.removeprefix("/mcp").removeprefix("/")
        if server and server not in config.servers:
            raise Refusal(404, f"There is no server {quote(server)}.")
        most = config.settings.serve.max_body
        size = int(headers.get("content-length") or (most if "transfer-encoding" in headers else 0))
        if size > most:
            raise too_large(most)
        with self._authenticator.metered(credential.person, size):
            exchange = Exchange(scope, receive, send, headers, credential, server)
            if scope["method"] == "POST":
                await self._post(exchange, await exchange.frame(most))
            elif scope["method"] not in ("GET", "DELETE") or mirroring.SESSION not in headers:
                raise Refusal(405, "Without a session, this takes only POST.", {"allow": "POST"})
            elif scope["method"] == "DELETE":
                self.sessions.end(self._find(exchange)[0], config.settings.serve.drain)
                await Response()(scope, receive, send)
            else:
                with self._find(exchange)[1].listening(outlet := Outlet(credential)):
                    await exchange.respond(outlet)

    async def tick(self) -> None:
        self.sessions.end_idle(self._gateway.config.last_valid.settings.serve.idle)
        outlets = [outlet for session in self.sessions.all.values() for outlet in session.outlets]
        with suppress(StoreError):  # then nothing can be authorized either
            credentials, is_valid = {each.credential for each in outlets}, self._authenticator.is_still_valid
            lapsed = await self._gateway.db.read(lambda: {each for each in credentials if not is_valid(each)})
            for outlet in (each for each in outlets if each.credential in lapsed):
                outlet.finish(error_frame(None, INVALID_REQUEST, _LAPSED) if outlet.request else None)

    async def close(self) -> None:
        self._is_closing = True
        await self.sessions.close(self._gateway.config.last_valid.settings.serve.drain)

    async def _post(self, exchange: Exchange, frame: Json) -> None:
        version = exchange.headers.get(mirroring.VERSION, HANDSHAKE_VERSIONS[0])
        is_request = "method" in frame and "id" in frame
        if "method" in frame and not (is_request or frame["method"].startswith("notifications/")):
            raise Refusal(400, f"{quote(frame['method'])} needs an id.")
        has_envelope = f"{PROTOCOL}protocolVersion" in meta_of(frame)
        is_stateless = version not in HANDSHAKE_VERSIONS or has_envelope
        if is_stateless and mirroring.SESSION in exchange.headers and not has_envelope:
            raise Refusal(400, f"The session does not use the protocol version {quote(version)}.")
        if is_request and is_stateless:
            await self._stateless(exchange, frame)
        elif is_request and frame["method"] == "initialize":
            await self._initialize(exchange, frame)
        elif is_request:
            await self._ask(exchange, self._find(exchange)[1], frame, RequestContext(is_http=True))
        else:
            if not is_stateless:  # stateless clients share a session, so one must not cancel another's request
                self._find(exchange)[1].connection.received(frame)
            await Response(status_code=202)(exchange.scope, exchange.receive, exchange.send)

    async def _stateless(self, exchange: Exchange, frame: Json) -> None:
        if refusal := mirroring.envelope_refusal(frame, exchange.headers, exchange.headers.items()):
            raise Refusal(400, refusal)
        if frame["method"] == "initialize":
            raise Refusal(404, error_frame(frame["id"], METHOD_NOT_FOUND, "This protocol version has no `initialize`."))
        person = exchange.credential.person
        key = (person, exchange.server, "stateless", client_name(get_object(meta_of(frame), f"{PROTOCOL}clientInfo")))
        session = self.sessions.all.get(key) or self._begin(key, person, exchange.server, is_stateless=True)
        exchange.statuses = _STATELESS_STATUS
        await self._ask(exchange, session, frame, RequestContext(headers=exchange.headers, is_http=True))

    async def _initialize(self, exchange: Exchange, frame: Json) -> None:
        person, session_id = exchange.credential.person, secrets.token_hex(16)
        session = self._begin(key := (person, exchange.server, session_id), person, exchange.server, is_stateless=False)
        exchange.more_headers.append((mirroring.SESSION.encode(), session_id.encode()))
        if "result" not in (await self._ask(exchange, session, frame, RequestContext(is_http=True)) or {}):
            self.sessions.end(key, 0)

    async def _ask(self, exchange: Exchange, session: WebSession, frame: Json, context: RequestContext) -> Json | None:
        accepted = exchange.headers.get("accept", "*/*")
        outlet = Outlet(exchange.credential, frame, streams="text/event-stream" in accepted or "*/*" in accepted)
        context.is_authenticated = partial(self._authenticator.is_still_valid, exchange.credential)
        context.is_fresh = True
        with session.asking(outlet, context):
            await exchange.respond(outlet)
        return outlet.reply

    def _begin(self, key: Hashable, person: Person, server: str, *, is_stateless: bool) -> WebSession:
        self._refuse_if_closing()
        self.sessions.make_room(person, self._gateway.config.last_valid.settings.serve.max_sessions)
        gateway, client = self._gateway, self._gateway.session(person)
        if is_stateless:  # such requests do not say which window they are from, and may go to any replica
            client = replace(client, id="")
        new_endpoint = partial(gateway.relay, client, server) if server else partial(gateway.merged, client, ())
        self.sessions.all[key] = session = WebSession(person, is_stateless, new_endpoint)
        return session

    def _refuse_if_closing(self) -> None:
        if self._is_closing:
            raise Refusal(503, "This gateway is shutting down.", {"connection": "close"})

    def _find(self, exchange: Exchange) -> tuple[Hashable, WebSession]:
        """A session id works only for the person who opened it, and only while their groups stay the same."""
        self._refuse_if_closing()
        if mirroring.SESSION not in exchange.headers:
            raise Refusal(400, "This needs the Mcp-Session-Id that `initialize` gave.")
        key = (exchange.credential.person, exchange.server, exchange.headers[mirroring.SESSION])
        if key not in self.sessions.all:
            raise Refusal(404, "There is no such session here. Begin again with `initialize`.")
        return key, self.sessions.all[key]
