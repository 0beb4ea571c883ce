"""Finding out how Holdgate can sign in to a remote server, before its entry is replaced.

This goes as far as a sign-in can without a person. If it stops short, the entry is left as it is, with the reason.
"""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qs, urlsplit

import httpx2
from mcp.client import oauth
from pydantic import ValidationError

from holdgate.adapters.clients.errors import Unsupported
from holdgate.config.server_settings import OAuthSettings
from holdgate.model.text import escape_controls, shorten
from holdgate.model.urls import host_and_port
from holdgate.model.values import Json
from holdgate.sandbox.egress.client import checked_client
from holdgate.sandbox.egress.dial import checked_addresses
from holdgate.sandbox.egress.hosts import PUBLIC, Blocked, HostRule, Hosts, spell
from holdgate.sandbox.egress.route import Route
from holdgate.upstream.remote import MAX_REDIRECTS
from holdgate.upstream.sign_in import connection_failure, sdk_settings

_SECONDS = 20
_MAX_HOSTS = 6
_GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "holdgate", "version": "1"}}
_BAD_CLIENT = ("invalid_client", "unauthorized_client", "incorrect_client_credentials", "bad_client_secret")
_BAD_REQUEST = (*_BAD_CLIENT, "invalid_request", "invalid_scope", "invalid_target", "invalid_resource")
_OWN_CLIENT = "Give the entry a token, or an OAuth client that you have registered, and run this again."


@dataclass
class Found:
    oauth: Json  # for the policy
    hosts: list[str]  # those that signing in needs, besides the server's and a stated issuer's
    issuer: str


@dataclass
class Question:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    oauth: Json = field(repr=False)  # what the entry says, in the policy's keys, with no client secret
    has_secret: bool
    is_asked_for: bool
    route: Route = field(repr=False)


def ask(question: Question) -> Found | None:
    """None if the server wants no sign-in. Raises `Unsupported`."""
    try:
        return asyncio.run(asyncio.wait_for(_Rehearsal(question).run(), _SECONDS))
    except TimeoutError:
        raise Unsupported(_unreachable(f"It did not answer in {_SECONDS} s.")) from None
    except oauth.PreRegistrationRequiredError:
        raise Unsupported(
            f"It lets only registered OAuth clients sign in, and Holdgate is not registered. {_OWN_CLIENT}"
        ) from None
    except oauth.OAuthUnavailableError as error:
        raise Unsupported(_unreachable(connection_failure(error) or _said(error))) from None
    except oauth.OAuthError as error:
        raise Unsupported(f"Holdgate could not sign in to it: {_said(error)}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        raise Unsupported(_unreachable(_said(error))) from None
    except ValidationError as error:
        problem = error.errors()[0]
        raise Unsupported(
            f"Its OAuth settings cannot be used: {' '.join(map(str, problem['loc']))} {problem['msg']}."
        ) from None
    except ValueError as error:
        raise Unsupported(f"Its OAuth settings cannot be used: {_said(error)}") from None


class _Rehearsal:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._steps = oauth.OAuthSteps()
        self._settings = dict(question.oauth)
        self._own = _entry(question.url)
        self._allowed = [self._own]
        self._blocked: Blocked | None = None

    async def run(self) -> Found | None:
        if _is_link_local(self._own):
            raise Unsupported("It is at a link-local address, which only you can put in the policy.")
        if not (self._question.is_asked_for or await self._is_challenged()):
            return None
        discovery, settings = await self._find_issuer(), self._settings
        server = discovery.authorization_server
        if settings.get("client_id") and not server.code_challenge_methods_supported:
            settings["assume_pkce"] = True
        needed = [*filter(None, (server.token_endpoint, server.revocation_endpoint))]
        needed += filter(None, [None if settings.get("client_id") else server.registration_endpoint])
        for url in needed:
            await self._allow(_entry(url))
        stated = {self._own, _entry(settings.get("issuer") or self._question.url)}
        found = Found(settings, [each for each in self._allowed if each not in stated], server.issuer)

        ctx = self._context(settings)
        scopes = await self._steps.select_scopes(ctx, discovery)
        client = await self._steps.get_client(ctx, discovery, scopes)
        pending = await self._steps.start_authorization(ctx, discovery, client, scopes)
        await self._check_page(pending)
        if settings.get("client_id") and not self._question.has_secret:
            await self._check_without_secret(ctx, pending)
        return found

    async def _is_challenged(self) -> bool:
        """Some servers let anyone open a session, but not list tools. The older HTTP+SSE opens with a GET."""
        response = await self._send("POST", {"method": "initialize", "params": _GREETING})
        if response.status_code in (404, 405):
            response = await self._send("GET")
        elif response.is_success:
            session = {name: value for name, value in response.headers.items() if name == "mcp-session-id"}
            response = await self._send("POST", {"method": "tools/list"}, session)
        if response.status_code in (429, 502, 503, 504):
            raise Unsupported(_unreachable(f"It answered HTTP {response.status_code}."))
        return response.status_code == 401 or (response.status_code == 403 and "www-authenticate" in response.headers)

    async def _send(self, method: str, frame: Json | None = None, more: Json | None = None) -> httpx2.Response:
        """The body is not read. Redirects are followed only within the server's origin, as its headers go along."""
        headers = {**self._question.headers, "accept": "application/json, text/event-stream", **(more or {})}
        async with self._client() as client:
            body = frame and {"jsonrpc": "2.0", "id": 0, **frame}
            request = client.build_request(method, self._question.url, headers=headers, json=body)
            for _ in range(MAX_REDIRECTS + 1):
                await (response := await client.send(request, stream=True)).aclose()
                onward = response.next_request if response.status_code in (307, 308) else None
                if not onward or _origin(str(onward.url)) != _origin(str(request.url)):
                    break
                request = onward
        return response

    async def _find_issuer(self) -> oauth.Discovery:
        """An entry's token endpoint stays, whatever the server says, since its client's secret goes there."""
        settings, token_url = self._settings, self._settings.get("token_url")
        if not token_url:
            discovery = await self._discover(settings.get("issuer"))
        elif matching := await self._issuer_of(token_url):
            discovery = matching
            del settings["token_url"]
        else:
            settings.pop("multi_tenant", None)
            settings.setdefault("issuer", _origin(token_url))
            return await self._steps.discover(self._context(settings))
        settings.pop("authorization_url", None)
        if settings.keys() & {"client_id", "redirect_uri", "multi_tenant", "issuer"}:
            settings["issuer"] = discovery.authorization_server.issuer
        return discovery

    async def _issuer_of(self, token_url: str) -> oauth.Discovery | None:
        """The stated issuer, the server's, or a folder above the endpoint, if its metadata has that endpoint."""
        folders = urlsplit(token_url).path.split("/")[:-1][:5]
        above = [_origin(token_url) + "/".join(folders[:depth]) for depth in range(1, len(folders) + 1)]
        for issuer in [self._settings["issuer"]] if "issuer" in self._settings else [None, *above]:
            allowed = [*self._allowed]
            with suppress(oauth.OAuthError, Unsupported):
                if (discovery := await self._discover(issuer)).authorization_server.token_endpoint == token_url:
                    return discovery
            self._allowed = allowed
        return None

    async def _discover(self, issuer: str | None) -> oauth.Discovery:
        """Discovery is repeated as it comes to each new host, so that each is checked before it is asked."""
        settings = oauth.ServerSettings(issuer=issuer, resource=self._settings.get("resource"))
        while True:
            self._blocked = None
            try:
                return await self._steps.discover(replace(self._context({}), settings=settings))
            except oauth.OAuthError as error:
                is_template = error.reason == "issuer_mismatch" and "{tenantid}" in str(error)
                if is_template and not settings.skip_issuer_metadata_validation:
                    settings = replace(settings, skip_issuer_metadata_validation=True)
                    self._settings["multi_tenant"] = True
                elif not await self._allow_blocked():
                    raise

    async def _allow_blocked(self) -> bool:
        if not (self._blocked and (entry := self._blocked.entry)):
            return False
        await self._allow(entry)
        return True

    async def _allow(self, entry: str) -> None:
        """A public server may not lead Holdgate to this machine or its network, unless the entry names that host."""
        named = (_entry(self._question.oauth[key]) for key in ("issuer", "token_url") if key in self._question.oauth)
        if entry in self._allowed:
            return
        if len(self._allowed) > _MAX_HOSTS or _is_link_local(entry) or not HostRule.parse(entry).is_exact:
            raise Unsupported(f"Its sign-in leads to {entry}, which only you can put in the policy.")
        if entry not in named and await _is_private(entry) and not await _is_private(self._own):
            raise Unsupported(f"Its sign-in leads to {entry}, which is not public. Name that issuer in the entry.")
        self._allowed.append(entry)

    async def _check_page(self, pending: oauth.PendingAuthorization) -> None:
        """Most issuers refuse an unknown client or redirect address before they ask who is there."""
        with suppress(Unsupported):  # only the browser has to reach this page
            await self._allow(_entry(pending.url))
        try:
            async with self._client() as client, client.stream("GET", pending.url) as response:
                errors = parse_qs(urlsplit(response.headers.get("location", "")).query).get("error", [])
        except httpx2.HTTPError:
            return
        if response.status_code == 400 or (errors and errors[0] in _BAD_REQUEST):
            what = f"the client, its scopes or the redirect address {pending.redirect_uri.replace(':49152/', ':PORT/')}"
            raise Unsupported(f"Its issuer refuses {what}. {_OWN_CLIENT}")

    async def _check_without_secret(self, ctx: oauth.StepContext, pending: oauth.PendingAuthorization) -> None:
        """Some clients keep the secret in their own keychain. The answer to a void code shows whether one is needed."""
        if "none" in pending.discovery.authorization_server.token_endpoint_auth_methods_supported:
            return
        form = {"grant_type": "authorization_code", "code": "void", "redirect_uri": pending.redirect_uri}
        form["code_verifier"] = pending.code_verifier
        try:
            await self._steps.request_tokens(ctx, pending.discovery, pending.client, (), **form)
        except oauth.OAuthError as error:
            if error.error_code in _BAD_CLIENT or "client_secret" in (error.description or ""):
                fix = "Add it to the entry's OAuth settings as `clientSecret`, and run this again."
                raise Unsupported(f"Its OAuth client has a secret that is not in this file. {fix}") from None

    def _context(self, settings: Json) -> oauth.StepContext:
        chosen = sdk_settings(OAuthSettings.model_validate(settings), {})
        chosen = replace(chosen, redirect_uri=str(chosen.redirect_uri).replace(":0/", ":49152/"))  # as any port
        url = self._question.url
        return oauth.StepContext(
            server_url=url, settings=chosen, client_name="Holdgate", http_client_factory=self._client
        )

    def _client(self) -> httpx2.AsyncClient:
        def note(blocked: Blocked) -> None:
            self._blocked = blocked

        return checked_client(Hosts(self._allowed), self._question.route, note)


async def _is_private(entry: str) -> bool:
    """A name that only a proxy can resolve counts as public."""
    rule = HostRule.parse(entry)
    try:
        await asyncio.wait_for(checked_addresses(Hosts([PUBLIC]), rule.host, rule.ports[0]), 3)
    except Blocked:
        return True
    except OSError:
        return False
    return False


def _is_link_local(entry: str) -> bool:
    return bool(re.match(r"169\.254\.|\[(fe[89ab].:|.*:a9fe:|.*:169\.254\.)", entry))


def _entry(url: str) -> str:
    rule = HostRule.parse(host_and_port(url))
    return spell(rule.host, rule.ports[0])


def _origin(url: str) -> str:
    return "{0.scheme}://{0.netloc}".format(urlsplit(url))


def _said(error: Exception) -> str:
    """Without the SDK's advice to programmers."""
    return escape_controls(shorten(re.sub(r"\. [^.]*ServerSettings.*", "", str(error) or "no answer"), 400)) + "."


def _unreachable(why: str) -> str:
    return f"Holdgate could not check its sign-in. {why} To protect it without this check, add --no-try."
