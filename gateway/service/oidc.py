"""An OpenID provider: checking the tokens that it signs, and the code flow that signs a person in to the console."""

import asyncio
import base64
import hashlib
import json
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import quote_plus

import httpx2
import jwt

from holdgate.config.serve_settings import OidcSettings
from holdgate.model.errors import HoldgateError
from holdgate.model.urls import host_and_port, private_url
from holdgate.model.values import Json, Person, objects
from holdgate.sandbox.egress.client import checked_client
from holdgate.sandbox.egress.hosts import PUBLIC, Hosts
from holdgate.sandbox.egress.route import Route
from holdgate.service.claims import InvalidToken, naming_claim, person_in

_ALGORITHMS = [*(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA"]
_KEYS_SECONDS = 600  # a key that the provider withdraws counts for at most this long
_REFETCH_SECONDS = 5  # anyone can send a token that names an unknown key
_FETCH_SECONDS = 5
_MAX_DOCUMENT = 1 << 20
_CLOCK_SKEW = 30  # for a token that is not valid yet; one that has expired gets none


class ProviderDown(HoldgateError):
    pass


class Provider:
    def __init__(self, settings: OidcSettings, route: Callable[[], Route] = Route) -> None:
        self.settings = settings
        self._route = route  # blocks
        self._metadata: Json = {}
        self._keys: list[Json] = []
        self._fetched_at = self._tried_at = -float("inf")
        self._fetching = asyncio.Lock()

    async def claims(self, token: str, audiences: Sequence[str]) -> Json:
        try:
            header = jwt.get_unverified_header(token)
            if (algorithm := header.get("alg")) not in _ALGORITHMS:
                raise InvalidToken("The token is not signed with a public key.")
            claims: Json = jwt.decode(
                token,
                jwt.PyJWK(await self._key(header.get("kid")), algorithm).key,
                algorithms=[algorithm],
                audience=audiences,
                issuer=[self.settings.issuer.rstrip("/"), self.settings.issuer.rstrip("/") + "/"],
                leeway=_CLOCK_SKEW,
                options={"require": ["exp", "iss", "aud"]},
            )
            if float(claims["exp"]) <= time.time():
                raise jwt.ExpiredSignatureError
        except jwt.ExpiredSignatureError:
            raise InvalidToken("The token has expired.") from None
        except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
            raise InvalidToken("The token is from another issuer, or for another resource.") from None
        except (jwt.PyJWTError, ValueError, TypeError):
            raise InvalidToken("The token is not a valid JWT. A provider's opaque tokens do not work here.") from None
        return claims

    async def sign_in_address(self, redirect_uri: str, state: str, verifier: str) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        query = {"response_type": "code", "client_id": self.settings.client_id, "redirect_uri": redirect_uri}
        scope = " ".join(dict.fromkeys(["openid", *self.settings.login_scopes]))
        query |= {"scope": scope, "state": state, "nonce": state}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        return str(httpx2.URL(await self._endpoint("authorization_endpoint")).copy_merge_params(query))

    async def sign_in(self, code: str, redirect_uri: str, state: str, verifier: str, secret: str | None) -> Person:
        client_id = str(self.settings.client_id)
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": redirect_uri}
        form |= {"code_verifier": verifier} | ({} if secret else {"client_id": client_id})
        basic = (quote_plus(client_id), quote_plus(secret)) if secret else None
        answer = await self._fetch(await self._endpoint("token_endpoint"), form, basic)
        claims = await self.claims(str(answer.get("id_token")), [client_id])
        if claims.get("nonce") != state:
            raise InvalidToken("The token is from another sign-in.")
        access: Json = {}
        with suppress(jwt.PyJWTError):  # it may be opaque, or for another resource; it can only make checks stricter
            access = jwt.decode(str(answer.get("access_token")), options={"verify_signature": False})
        self._check_one_name(claims, access)
        return person_in(self.settings, claims, access)

    def _check_one_name(self, identity: Json, access: Json) -> None:
        """Refuse a set-up in which a person would have one name in the console and another in their AI client."""
        ours, theirs = naming_claim(self.settings, identity), naming_claim(self.settings, access)
        is_pairwise = self._metadata.get("subject_types_supported") == ["pairwise"]
        # Entra's access tokens never have the default audience, so without one it serves the console alone.
        is_console_only = "oid" in identity and not self.settings.audience
        is_one_application = is_console_only or self.settings.client_id in self.settings.audience
        if ours == "sub" and is_pairwise and not is_one_application:
            differs = "The identity provider gives each application another `sub`"
        elif ours and theirs and access.get("iss") == identity["iss"] and access[theirs] != identity[ours]:
            differs = f"The ID token's `{ours}` is not the access token's `{theirs}`"
        else:
            return
        fix = "Set `person_claim` to what both tokens share: `[uid, sub]` for Okta, or `oid` for Entra."
        raise InvalidToken(f"{differs}, so one person would count as two. {fix}")

    async def _key(self, key_id: object) -> Json:
        def named() -> list[Json]:
            return [key for key in self._keys if key_id in (None, key.get("kid")) and key.get("use", "sig") == "sig"]

        if not named() or time.monotonic() > self._fetched_at + _KEYS_SECONDS:
            async with self._fetching:
                if time.monotonic() > self._tried_at + _REFETCH_SECONDS:
                    try:
                        self._keys = objects((await self._fetch(await self._endpoint("jwks_uri"))).get("keys"))
                        self._fetched_at = time.monotonic()
                    finally:
                        self._tried_at = time.monotonic()
            if time.monotonic() > self._fetched_at + _KEYS_SECONDS:
                raise ProviderDown("The identity provider's keys cannot be fetched.")
        if len(found := named()) != 1:
            raise InvalidToken("The token is signed with an unknown key.")
        return found[0]

    async def _endpoint(self, name: str) -> str:
        issuer = self.settings.issuer.rstrip("/")
        self._metadata = self._metadata or await self._fetch(f"{issuer}/.well-known/openid-configuration")
        try:
            if str(self._metadata.get("issuer")).rstrip("/") != issuer:
                raise ValueError
            return private_url(str(self._metadata.get(name)))
        except ValueError:
            self._metadata = {}
            raise ProviderDown(f"The identity provider names another issuer, or no safe {name}.") from None

    async def _fetch(self, url: str, form: dict[str, str] | None = None, basic: tuple[str, str] | None = None) -> Json:
        body = b""
        try:
            allowed = Hosts([host_and_port(self.settings.issuer), PUBLIC])
            route = await asyncio.to_thread(self._route)
            async with asyncio.timeout(_FETCH_SECONDS), checked_client(allowed, route) as client:
                request = client.build_request("POST" if form else "GET", url, data=form)
                async with aclosing(await client.send(request, auth=basic, stream=True)) as response:
                    async for chunk in response.aiter_bytes():
                        if len(body := body + chunk) > _MAX_DOCUMENT:
                            break
            document: Any = json.loads(body) if response.is_success else None
        except (httpx2.HTTPError, OSError, ValueError) as error:
            raise ProviderDown(f"The identity provider cannot be used: {str(error) or 'no answer'}.") from None
        if not isinstance(document, dict):
            raise ProviderDown(f"The identity provider refused a request (HTTP {response.status_code}).")
        return document
