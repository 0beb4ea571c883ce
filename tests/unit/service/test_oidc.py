"""A provider's keys, documents and sign-in, against one on loopback."""

import time
from contextlib import nullcontext

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from holdgate.config.serve_settings import OidcSettings
from holdgate.service import oidc
from holdgate.service.claims import InvalidToken

from support.served import CLIENT_OPTIONS

pytestmark = pytest.mark.anyio


@pytest.fixture
def ours(provider):
    return oidc.Provider(OidcSettings(issuer=provider.url(""), client_id="console"))


async def sign_in(ours):
    address = await ours.sign_in_address("http://localhost/back", "state", "verifier")
    code = httpx2.URL(httpx2.get(address, **CLIENT_OPTIONS).headers["location"]).params["code"]
    return await ours.sign_in(code, "http://localhost/back", "state", "verifier", None)


@pytest.mark.parametrize(("audience", "nonce"), [("console", "another"), ("console", None), ("another", "state")])
async def test_an_id_token_has_to_be_from_this_sign_in(provider, ours, audience, nonce):
    assert (await sign_in(ours)).name == "alice"
    provider.identity = lambda asked: {"id_token": provider.sign(audience, nonce=nonce)}
    with pytest.raises(InvalidToken, match="another"):
        await sign_in(ours)


async def test_the_access_token_of_a_sign_in_adds_aliases_and_no_groups(provider, ours):
    access = provider.sign("api", uid="00u1", groups=["leads"])
    provider.identity = lambda asked: {"id_token": provider.sign("console", nonce="state"), "access_token": access}
    assert (await sign_in(ours)).claimed_groups == ("ALIAS:00u1", "ALIAS:alice")


@pytest.mark.parametrize(
    ("audience", "claims", "is_enough"),
    [("console", {}, True), ([], {"oid": "1"}, True), ("api", {"oid": "1"}, False), ([], {}, False)],
)
async def test_a_pairwise_sub_is_enough_only_for_a_single_application(provider, audience, claims, is_enough):
    provider.metadata, provider.person = {"subject_types_supported": ["pairwise"]}, {"sub": "alice"} | claims
    settings = OidcSettings(issuer=provider.url(""), client_id="console", audience=audience, scopes="use")
    with nullcontext() if is_enough else pytest.raises(InvalidToken, match="count as two"):
        assert (await sign_in(oidc.Provider(settings))).name == "alice"


@pytest.mark.parametrize("name", ["issuer", "authorization_endpoint"])
async def test_metadata_with_another_issuer_or_an_unencrypted_endpoint_is_refused(provider, ours, name):
    provider.metadata = {name: "http://other.invalid"}  # only put in an address, and never dialled
    with pytest.raises(oidc.ProviderDown, match="another issuer, or no safe"):
        await ours.sign_in_address("http://localhost/back", "state", "verifier")


async def test_metadata_cannot_point_at_another_port_on_this_machine(provider, ours):
    with type(provider)() as other:
        provider.metadata = {"jwks_uri": other.url("/keys")}
        with pytest.raises(oidc.ProviderDown):
            await ours.claims(provider.sign("api", other.key), ["api"])
        assert other.requests == []


async def test_a_document_past_the_limit_is_refused(provider, ours):
    provider.metadata = {"padding": "x" * (2 << 20)}
    with pytest.raises(oidc.ProviderDown):
        await ours.claims(provider.sign("api"), ["api"])


async def test_a_provider_that_never_answers_is_said_to(provider, ours, monkeypatch):
    monkeypatch.setattr(oidc, "_FETCH_SECONDS", 0)
    with pytest.raises(oidc.ProviderDown, match=r"cannot be used: no answer\."):
        await ours.claims(provider.sign("api"), ["api"])


async def test_unknown_keys_do_not_flood_the_provider(provider, ours, monkeypatch):
    monkeypatch.setattr(oidc, "_REFETCH_SECONDS", 3600)
    for key_id in "abc":
        with pytest.raises(InvalidToken, match="unknown key"):
            await ours.claims(jwt.encode({}, provider.key, "ES256", {"kid": key_id}), ["api"])
    assert [each["path"] for each in provider.requests].count("/keys") == 1


async def test_old_keys_stop_counting_whether_or_not_the_provider_answers(provider, ours):
    token = provider.sign("api")
    assert await ours.claims(token, ["api"])
    ours._fetched_at = ours._tried_at = time.monotonic() - 601
    provider.is_down = True
    for _ in range(2):
        with pytest.raises(oidc.ProviderDown):
            await ours.claims(token, ["api"])
    provider.is_down, provider.key, ours._tried_at = False, ec.generate_private_key(ec.SECP256R1()), ours._fetched_at
    with pytest.raises(InvalidToken):
        await ours.claims(token, ["api"])


async def test_a_key_for_encryption_or_a_shared_key_verifies_nothing(provider, ours):
    await ours.claims(provider.sign("api"), ["api"])
    ours._keys = [ours._keys[0] | {"use": "enc"}, {"kty": "oct", "kid": "shared", "k": "a2tr" * 11}]
    claims = {"iss": provider.url(""), "aud": "api", "exp": time.time() + 60}
    ours._tried_at = float("inf")
    for token in (provider.sign("api"), jwt.encode(claims, "k" * 33, "HS256", {"kid": "shared"})):
        with pytest.raises(InvalidToken):
            await ours.claims(token, ["api"])
