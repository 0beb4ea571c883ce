"""The policy's `serve` block: the gateway on HTTP, and how its callers are identified."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    StrictInt,
    model_validator,
)

from holdgate.model.settings import Duration, OneOrMany, Settings, Text
from holdgate.model.urls import is_loopback, origin_only, private_url

Count = Annotated[StrictInt, Field(ge=1)]


class OidcSettings(Settings):
    issuer: Annotated[Text, AfterValidator(private_url)]
    """The identity provider's address."""
    audience: Annotated[list[Text], OneOrMany] = []
    """What an access token's `aud` claim must hold. Default: the endpoint's address, that of `/mcp`, or `serve.url`."""
    scopes: Annotated[list[Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]], OneOrMany] = []
    """Scopes that clients are told to ask for, and that an access token must have."""
    client_id: Text | None = None
    """The console's client id at the provider. Register `/login/callback`, under `serve.url`, as its redirect."""
    client_secret: Text | None = None
    """That client's secret, such as `${secret:oidc}`."""
    login_scopes: Annotated[list[Text], OneOrMany] = ["profile", "email"]
    """What the console's sign-in asks for, besides `openid`. Some providers need `groups`."""
    person_claim: Annotated[list[Text], Field(min_length=1), OneOrMany] = ["sub"]
    """The claim that names a person. With a list, the first claim that a token has counts."""
    groups_claim: Text = "groups"
    """The claim that lists a person's groups."""

    @model_validator(mode="after")
    def _no_id_tokens(self) -> Self:
        own_scopes = set(self.scopes) - {"openid", "profile", "email", "offline_access", *self.login_scopes}
        if self.client_id in self.audience and not own_scopes:
            fix = "Under `scopes`, name one that only access tokens have, such as api://APP/use"
            raise ValueError(f"has its client_id as an audience, so an ID token would pass for an access token. {fix}")
        return self


class Auth(Settings):
    kind: Literal["token", "none", "oidc"] = "token"
    oidc: OidcSettings | None = None
    """Takes access tokens from an OpenID Connect identity provider."""


def _auth(value: Any) -> Any:
    if isinstance(value, str) and value.lower() in ("token", "none"):
        return {"kind": value.lower()}
    if not (isinstance(value, dict) and list(value) == ["oidc"]):
        raise ValueError("must be token, none, or a block such as {oidc: {issuer: https://id.example}}")
    return {"kind": "oidc", "oidc": value["oidc"] or {}}


class TlsSettings(Settings):
    cert: Text
    """The certificate's PEM file."""
    key: Text
    """The private key's PEM file."""


class ServeSettings(Settings):
    auth: Annotated[Auth, BeforeValidator(_auth)] = Field(default_factory=Auth)
    """How callers are identified: `token`, an `oidc` block, or `none` (loopback only). Default: `token`."""
    host: Text = "127.0.0.1"
    """The address to listen on. Any address but loopback needs `url` too."""
    url: Annotated[Text, AfterValidator(private_url), AfterValidator(origin_only)] | None = None
    """The HTTPS address at which people reach the gateway. A request must have this `Host`, or a loopback one."""
    tls: TlsSettings | None = None
    """Serves HTTPS. Leave it out behind a proxy that ends TLS."""
    origins: Annotated[list[Annotated[Text, AfterValidator(origin_only)]], OneOrMany] = []
    """More values that the `Origin` header of an MCP request may have. No CORS headers are sent."""
    max_body: Annotated[ByteSize, Field(ge=1 << 12)] = ByteSize(16 << 20)
    """The largest request body."""
    max_rate: Count = 5000
    """The most requests a second from one person."""
    max_sessions: Count = 256
    """The most sessions for one person. The session that has been idle longest gives way."""
    idle: Annotated[Duration, Field(gt=0)] = 1800.0
    """How long a session may have no open request before it ends, along with its local servers."""
    drain: Duration = 30.0
    """How long running calls get to finish after SIGTERM."""

    @property
    def is_public(self) -> bool:
        return not is_loopback(self.host) or (self.url is not None and not is_loopback(self.url))

    @model_validator(mode="after")
    def _safe_to_publish(self) -> Self:
        if self.is_public and self.auth.kind == "none":
            raise ValueError("can have `auth: none` only on loopback")
        if self.is_public and not self.url:
            raise ValueError("needs `url`, the https:// address at which people reach it")
        return self
