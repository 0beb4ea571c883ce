"""Signing in: to the console, by link, token or identity provider, and from the console to a remote server."""

import asyncio
import hmac
import secrets
import time
from typing import TYPE_CHECKING
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.team import TeamRole
from holdgate.credentials.errors import SecretError
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Person
from holdgate.service.console.site import Site, local_page
from holdgate.service.oidc import Provider
from holdgate.store.logins import SESSION_SECONDS

if TYPE_CHECKING:
    from holdgate.upstream.sign_in import SignIn
_CALLBACK = "/login/callback"
_UNKNOWN_LINK = "That sign-in link has expired, or was not copied whole."


class SignInRoutes:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._flow_cookie = f"{site.cookie}-flow"
        self.routes = [
            Route("/login", self.by_link),
            Route("/login/token", self.by_token, methods=["POST"]),
            Route("/login/token", self.by_link),  # the address that a browser shows after a wrong token
            Route("/login/provider", self.to_provider),
            Route(_CALLBACK, self.from_provider),
        ]

    async def by_link(self, request: Request) -> Response:
        code, page = request.query_params.get("code", ""), request.query_params.get("next", "")
        if session := await self._site.db.write(self._site.logins.redeem, code):
            return self._enter(request, session, page)
        return await self._site.db.read(self._without_link, request, code, page)

    def _without_link(self, request: Request, code: str, page: str) -> Response:
        logins = self._site.logins
        if not code:
            return self._site.signed_out(request, then=page)
        why = "That sign-in link has already been used." if logins.was_used(code) else _UNKNOWN_LINK
        is_signed_in = bool(logins.session(request.cookies.get(self._site.cookie, "")))
        return self._site.signed_out(request, why, then=page, may_go_on=is_signed_in)

    async def by_token(self, request: Request) -> Response:
        form = parse_qs((await request.body()).decode(errors="replace"))
        given, page = form.get("token", [""])[0].strip(), form.get("next", [""])[0]
        if not (token := await self._site.db.read(self._site.db.tokens.find, given, "console")):
            why = "That is not a console token, or it has expired or was revoked. A token for MCP does not work here."
            return self._site.signed_out(request, why, then=page)
        person, seconds = Person(token.person), token.expires_at - time.time()
        session = await self._site.db.write(self._site.logins.begin, person, token_id=token.id, seconds=seconds)
        return self._enter(request, session, page)

    async def to_provider(self, request: Request) -> Response:
        """The state and PKCE verifier go in a cookie, so that any replica can handle the callback."""
        state, verifier = secrets.token_hex(16), secrets.token_hex(32)
        page = local_page(request.query_params.get("next", ""))
        address = await self._provider().sign_in_address(self._site.address + _CALLBACK, state, verifier)
        response = RedirectResponse(address)
        self._set_cookie(response, self._flow_cookie, f"{state}.{verifier}.{page}", 600)
        return response

    async def from_provider(self, request: Request) -> Response:
        state, verifier, page, *_ = f"{request.cookies.get(self._flow_cookie, '')}..".split(".")
        query, provider = request.query_params, self._provider()
        if not (state and hmac.compare_digest(state.encode(), query.get("state", "").encode()) and "code" in query):
            why = "The sign-in was declined, took too long, or began in another browser."
            return self._site.signed_out(request, why, then=page)
        try:
            resolver = SecretResolver(self._site.environment, self._site.db.redactor)
            written = provider.settings.client_secret
            secret = written and await asyncio.to_thread(resolver.fill, self._site.config(), written)
            person = await provider.sign_in(query["code"], self._site.address + _CALLBACK, state, verifier, secret)
        except (HoldgateError, SecretError) as error:
            return self._site.signed_out(request, str(error), then=page)
        response = self._enter(request, await self._site.db.write(self._site.logins.begin, person), page)
        response.delete_cookie(self._flow_cookie)
        return response

    def _provider(self) -> Provider:
        if not ((provider := self._site.provider) and provider.settings.client_id):
            raise HoldgateError("The policy names no identity provider with a `client_id`.")
        return provider

    def _enter(self, request: Request, session: tuple[str, str], page: str) -> Response:
        response = self._site.page(request, "login.html", key=session[1], next=local_page(page))
        self._set_cookie(response, self._site.cookie, session[0], SESSION_SECONDS)
        return response

    def _set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        secure = self._site.address.startswith("https:")
        response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=secure)


async def remote_sign_in(site: Site, request: Request) -> "SignIn":
    from holdgate.upstream.sign_in import SignIn

    config, viewer = site.config(), request.state.viewer
    server = config.server(request.path_params["name"])
    if not (site.gateway and server.oauth):
        raise HoldgateError(f'The server "{server.name}" takes no sign-in here.')
    viewer.require(TeamRole.ADMIN if server.oauth.shared else TeamRole.USE)
    launcher = site.gateway.launcher(site.gateway.session(viewer.person), server.name)
    try:
        await asyncio.to_thread(launcher.secrets.make_sign_in_key, config)
        values = await launcher.secrets.values_for(config, server, viewer.person)
        callback = f"{site.address}/servers/{server.name}/{{issuer_hash}}/callback"
        return await asyncio.to_thread(SignIn, launcher, values, callback)
    except SecretError as error:
        raise HoldgateError(str(error)) from None
