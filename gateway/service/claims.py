"""What the claims of a verified token say: who the person is, their groups, and what kind of token it is."""

from contextlib import suppress

from holdgate.config.environment import current_person
from holdgate.config.serve_settings import OidcSettings
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json, Person, get_object
from holdgate.policy.people import ALIAS, GROUPS_UNKNOWN, person_name, plain_name
from holdgate.store.ledger import GATEWAY

# Okta's access tokens have the ID token's `sub` in `uid`. Entra's `sub` differs by application, and its `oid` does not.
_IDENTIFYING = ("sub", "uid", "oid", "email", "preferred_username", "upn")


class InvalidToken(HoldgateError):
    pass


def naming_claim(settings: OidcSettings, claims: Json) -> str | None:
    return next((each for each in settings.person_claim if each in claims), None)


def person_in(settings: OidcSettings, claims: Json, *companions: Json) -> Person:
    """`companions` are tokens that were issued with this one. They only add to what the person is recognised by."""
    name = _name(settings, claims)
    values = (token.get(claim) for token in (claims, *companions) for claim in _IDENTIFYING)
    aliases = {ALIAS + str(each).lower() for each in (name, *values) if each}
    return Person(name, tuple(sorted(_groups(settings.groups_claim, claims) | aliases)))


def is_id_token(settings: OidcSettings, claims: Json) -> bool:
    """Older Keycloaks put the `nonce` in access tokens too, so it decides only where nothing else tells them apart."""
    if claims.get("typ") == "ID" or claims.get("token_use") == "id" or "at_hash" in claims or "c_hash" in claims:
        return True
    return "nonce" in claims and (settings.client_id in settings.audience or not _scopes(claims))


def has_scopes(settings: OidcSettings, claims: Json) -> bool:
    """Entra is asked for `api://APP/NAME` and grants `NAME`. The audience has already said which application."""
    granted = _scopes(claims)
    return all(each in granted or ("://" in each and each.rpartition("/")[2] in granted) for each in settings.scopes)


def _scopes(claims: Json) -> list[object]:
    scopes = claims.get("scope") or claims.get("scp")
    if isinstance(scopes, str):
        return [*scopes.split()]
    return scopes if isinstance(scopes, list) else []


def _name(settings: OidcSettings, claims: Json) -> str:
    """The provider must not be able to name the operator, who has every role."""
    claim = naming_claim(settings, claims)
    # Entra, whose tokens have an `oid`, vouches for an address only with `xms_edov`.
    is_verified = claims.get("email_verified", claims.get("xms_edov", "oid" not in claims)) in (True, "true")
    if claim == "email" and not is_verified:
        raise InvalidToken("The token's email address is not verified. Verify it, or use another `person_claim`.")
    with suppress(ValueError):
        given = claims[claim] if claim else None
        if isinstance(given, str) and (name := person_name(given)) not in (current_person().lower(), GATEWAY):
            return name
    raise InvalidToken(f"The token has no name that can be used here in `{'` or `'.join(settings.person_claim)}`.")


def _groups(claim: str, claims: Json) -> set[str]:
    """The groups that can be read, and `GROUPS_UNKNOWN` if the person may be in others."""
    given, left_out = claims.get(claim), set(get_object(claims, "_claim_names"))
    if claims.get("hasgroups"):
        left_out.add("groups")
    is_partial = claim in left_out or (given is None and "groups" in left_out)
    is_joined = isinstance(given, str) and not set(given).isdisjoint(' ,;|["')  # one name, or a list in one string
    groups = {GROUPS_UNKNOWN} if is_partial or is_joined else set()
    if given in (None, ""):
        return groups
    for each in given if isinstance(given, list) else [given]:
        try:
            groups.add(plain_name(each) if isinstance(each, str) else GROUPS_UNKNOWN)
        except ValueError:
            groups.add(GROUPS_UNKNOWN)
    return groups
