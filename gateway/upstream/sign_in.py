"""OAuth with a remote server, through the SDK's client.

Tokens are kept in the store, sealed under a key from the secret store. The store's transactions are what lets one
process refresh a token while the others wait for it.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import httpx2
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from mcp.client import oauth

from holdgate.config.environment import current_person
from holdgate.config.server_settings import OAuthSettings
from holdgate.config.snapshot import SIGN_IN_KEY
from holdgate.credentials.errors import SecretError
from holdgate.credentials.redaction import Redactor
from holdgate.credentials.references import fill
from holdgate.credentials.sealing import seal, unseal
from holdgate.model.errors import ServerError
from holdgate.model.text import escape_controls, shorten
from holdgate.sandbox.egress.client import checked_client
from holdgate.sandbox.egress.hosts import Blocked, Hosts
from holdgate.store import sign_ins
from holdgate.store.threads import Store
from holdgate.upstream.launcher import Launcher

_ADVICE = {
    "pkce_not_advertised": (
        "Its issuer does not advertise PKCE. If the issuer does support PKCE, as Entra does, set `assume_pkce`."
    ),
    "issuer_mismatch": (
        "Its issuer's metadata names another issuer. For Entra's multi-tenant issuers, set `multi_tenant`."
    ),
    "port_unavailable": "Another program, perhaps your client, is using the port that the browser returns to.",
}


def sdk_settings(
    settings: OAuthSettings, values: Mapping[str, str], redirect_uri: str | None = None
) -> oauth.ServerSettings:
    """Raises `ValueError`."""
    client, issuer = None, settings.issuer
    if issuer and settings.client_id:
        secret, endpoints = settings.client_secret and fill(settings.client_secret, values), None
        if settings.token_url:
            endpoints = oauth.AuthorizationServerMetadata(
                issuer=issuer,
                authorization_endpoint=settings.authorization_url,
                token_endpoint=settings.token_url,
                code_challenge_methods_supported=("S256",),
            )
        client = oauth.RegisteredClient(
            issuer=issuer, client_id=settings.client_id, client_secret=secret, metadata=endpoints
        )
    usual = f"http://127.0.0.1:{settings.port}/{{issuer_hash}}/callback"
    return oauth.ServerSettings(
        client=client,
        issuer=issuer,
        scopes=settings.scopes,
        resource=settings.resource,
        redirect_uri=redirect_uri or settings.redirect_uri or usual,
        allow_fixed_redirect_uri=bool(settings.redirect_uri),  # with the issuer fixed too, no other can be mixed up
        assume_pkce_support=settings.assume_pkce,
        skip_issuer_metadata_validation=settings.multi_tenant,
    )


def connection_failure(error: oauth.OAuthError) -> str:
    """Why no connection was made, if none was. The SDK's own message leaves that out."""
    return f"{error.__cause__}." if isinstance(error.__cause__, httpx2.ConnectError) else ""


class SignIn:
    """One person's OAuth sign-in with one server. The constructor blocks, as it reads the sealing key."""

    def __init__(self, launcher: Launcher, values: Mapping[str, str], redirect_uri: str | None = None) -> None:
        watcher = launcher.watcher
        server, settings = watcher.server, watcher.server.oauth
        assert settings
        self.redactor = Redactor(launcher.db.redactor.tag)  # only this server could echo these tokens
        self._name = server.name
        self._blocked: Blocked | None = None
        self._last_token = ""
        owner = current_person() if settings.shared else watcher.person.name
        login = f"run `holdgate login {server.name}`"
        how = login if owner == current_person() else "sign in on the console's Servers page"
        self._how = f"{'The user' if owner == watcher.person.name else 'The operator'} has to {how}."
        try:
            key = launcher.secrets.read(watcher.last_valid, SIGN_IN_KEY)
        except SecretError as error:
            has_key = launcher.secrets.has_sign_in_key(watcher.last_valid)
            raise SecretError(f"{self._how} {error}" if has_key else self._how) from None
        try:
            route = launcher.secrets.route(watcher.last_valid, server)
            url = fill(str(server.settings.url), values, in_url=True)
            self.app = oauth.OAuthApp(
                "Holdgate",
                store=_SealedTokens(launcher.db, key),
                client_metadata_url=settings.client_metadata_url,
                server_settings={url: sdk_settings(settings, values, redirect_uri)},
                http_client_factory=lambda: checked_client(Hosts(server.network), route, self._note_blocked),
            )
        except ValueError as error:
            raise SecretError(f"Its `auth` settings cannot be used: {error}.") from None
        self.auth = self.app.auth(url, user_id=owner)

    async def token(self) -> str:
        with self.explained():
            return self._learn(await self.auth.get_access_token())

    async def replace(self, rejected: str | None, response: httpx2.Response) -> str | None:
        """Another token to try, if the response says that the token was at fault."""
        if challenge := oauth.Challenge.from_response(response, self.auth.server_url):
            with self.explained():
                return self._learn(await self.auth.get_access_token(rejected_token=rejected, challenge=challenge))
        return None

    @contextmanager
    def explained(self) -> Iterator[None]:
        self._blocked = None
        try:
            yield
        except oauth.AuthorizationRequiredError as error:
            wanted = error.challenge.scopes if error.challenge and error.reason == "insufficient_scope" else ()
            scopes = " ".join(wanted)
            more = " The server wants more scopes, which go under `auth.oauth.scopes`." * bool(scopes)
            message = f'The server "{self._name}" needs a sign-in.{more} {self._how}'
            raise ServerError(message, shorten(scopes)) from None
        except oauth.OAuthError as error:
            message = f'Signing in to "{self._name}" failed. {self._why(error)}'
            raise ServerError(message, escape_controls(str(error))) from None

    def _why(self, error: oauth.OAuthError) -> str:
        if self._blocked:
            key = f"servers.{self._name}.sandbox.network"
            fix = f' To allow it, add "{self._blocked.entry}" to {key}.' if self._blocked.entry else ""
            return f"A connection to {self._blocked}.{fix}"
        if isinstance(error, oauth.PreRegistrationRequiredError):
            return "It takes only registered clients: set issuer and client_id under `auth.oauth`."
        is_outage = isinstance(error, oauth.OAuthUnavailableError)
        outcome = "Any earlier sign-in is kept, so try again later." if is_outage else "Nothing was changed."
        return f"{_ADVICE.get(error.reason) or connection_failure(error)} {outcome}".lstrip()

    def _note_blocked(self, blocked: Blocked) -> None:
        self._blocked = blocked

    def _learn(self, token: str) -> str:
        if token != self._last_token:
            self.redactor = Redactor(self.redactor.tag)
            for each in (self._last_token, token):
                self.redactor.learn(f"{self._name}-sign-in", each)
            self._last_token = token
        return token


class _SealedTokens:
    """The SDK's `OAuthStore`. A value under another key reads as absent, which asks for a new sign-in."""

    def __init__(self, store: Store, key: str) -> None:
        self._store = store
        self._cipher = AESGCM(hashlib.sha256(key.encode()).digest())

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        return await self._store.read(self._read, str(key))

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await self._store.write(self._replace, str(key), expected, value, ttl)

    def _replace(self, name: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        with self._store.transaction():
            if is_unchanged := self._read(name) == expected:
                sign_ins.replace(self._store, name, None if value is None else seal(self._cipher, value, name), ttl)
        return is_unchanged

    def _read(self, name: str) -> str | None:
        with suppress(InvalidTag, ValueError):
            return unseal(self._cipher, sealed, name) if (sealed := sign_ins.read(self._store, name)) else None
        return None
