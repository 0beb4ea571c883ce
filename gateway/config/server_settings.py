"""One entry under the policy's `servers`."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from holdgate.config.environment import Environment
from holdgate.config.outbound import OutboundSettings
from holdgate.model.settings import AnyCase, Duration, OneOrMany, OrEmpty, Settings, Text
from holdgate.model.text import did_you_mean
from holdgate.model.urls import private_url, web_url
from holdgate.sandbox.settings import PathArguments, SandboxSettings

PinMode = Literal["first-use", "review", "none"]
MarkerMode = Literal["wrap", "meta"]
Trust = Literal["untrusted", "trusted"]

DEFAULT_FEATURES = ["tools", "resources", "prompts", "elicitation", "roots"]
FEATURES = [*DEFAULT_FEATURES, "sampling"]


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[^=\s]+", name):
        raise ValueError("is not a name for an environment variable")
    return name


def _feature(name: str) -> str:
    if "/" not in name and name.lower() not in FEATURES:
        hint = did_you_mean(name, FEATURES)
        raise ValueError(f"must be one of {', '.join(FEATURES)}, or a method such as vendor/method.{hint}")
    return name if "/" in name else name.lower()


def _words(value: Any) -> Any:
    if isinstance(value, str):
        raise ValueError(f"must be a list, such as [{', '.join(map(repr, shlex.split(value)))}]")
    return ["~" if word is None else word for word in value] if isinstance(value, list) else value


def _block_or_none(value: Any) -> Any:
    """Only the word `none` switches the sandbox off. An empty block grants nothing."""
    if isinstance(value, str) and value.lower() == "none":
        return None
    if value is not None and not isinstance(value, dict):
        raise ValueError('must be a block such as {read: [~/files]}, or "none" to run unconfined')
    return value or {}


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError("is not a name for a header")
    if re.fullmatch(r"host|connection|accept(-encoding)?|content-.*|transfer-encoding|mcp-.*", name, re.IGNORECASE):
        raise ValueError("is a header that Holdgate sets itself")
    return name


def _oauth(value: Any) -> Any:
    if isinstance(value, str) and value.lower() == "oauth":
        return {"oauth": {}}
    if not (isinstance(value, dict) and "oauth" in value):
        raise ValueError("must be oauth, or a block such as {oauth: {scopes: [read]}}")
    return value


def _with_variables(text: str, info: ValidationInfo) -> str:
    return info.context.fill(text) if isinstance(info.context, Environment) else text


def _loopback_redirect(url: str) -> str:
    if not re.fullmatch(r"http://(localhost|127\.0\.0\.1|\[::1\]):\d+(/[\w./~-]*)?", url):
        raise ValueError("must be an address on this machine with a port, such as http://localhost:3118/callback")
    return url


class OAuthSettings(Settings):
    scopes: Annotated[list[Text] | None, OneOrMany] = None
    """The scopes to ask for. Default: those that the server suggests."""
    client_metadata_url: Text | None = None
    """Your client ID metadata document. It replaces dynamic registration if the server supports that."""
    issuer: Annotated[Text, AfterValidator(private_url)] | None = None
    """The authorization server at which you registered a client by hand. Its host is allowed."""
    client_id: Text | None = None
    """That client's id."""
    client_secret: Text | None = None
    """That client's secret, such as `${secret:crm-client}`."""
    port: Annotated[StrictInt, Field(ge=0, le=65535)] = 0
    """The loopback port to which the browser returns after signing in. `0` is any free port."""
    redirect_uri: Annotated[Text, AfterValidator(_loopback_redirect)] | None = None
    """In place of `port`, the address that your client was registered with: `http://localhost:3118/callback`."""
    authorization_url: Annotated[Text, AfterValidator(private_url)] | None = None
    """The authorization endpoint, for an issuer that publishes no metadata."""
    token_url: Annotated[Text, AfterValidator(private_url)] | None = None
    """The token endpoint of such an issuer."""
    resource: Text | None = None
    """The resource indicator to send. Default: the server's own."""
    assume_pkce: StrictBool = False
    """Signs in with PKCE although the issuer does not advertise it. Entra needs this."""
    multi_tenant: StrictBool = False
    """Lets the issuer's metadata name another issuer, as Entra's `organizations` and `common` do."""
    shared: StrictBool = False
    """Lets everyone on a team use the operator's sign-in."""

    @model_validator(mode="after")
    def _client_has_issuer(self) -> Self:
        if (self.client_id or self.client_secret) and not (self.client_id and self.issuer):
            raise ValueError("needs both client_id and issuer, so that its credentials go nowhere else")
        if (self.redirect_uri or self.assume_pkce or self.multi_tenant) and not self.issuer:
            raise ValueError("needs issuer with redirect_uri, assume_pkce or multi_tenant, which trust that issuer")
        if (self.authorization_url or self.token_url) and not all(
            (self.authorization_url, self.token_url, self.client_id)
        ):
            raise ValueError("needs authorization_url, token_url and client_id together")
        return self


class RemoteAuth(Settings):
    oauth: OAuthSettings
    """Signs in with OAuth. Most servers need no key in this block, so `auth: oauth` is enough."""


class ServerSettings(Settings):
    command: Annotated[list[Text], Field(min_length=1), BeforeValidator(_words)] = []
    """A local server's program and arguments. No shell reads them."""
    url: Annotated[Text, AfterValidator(_with_variables), AfterValidator(web_url)] | None = None
    """A remote server's address, in place of `command`."""
    headers: Annotated[dict[Annotated[Text, AfterValidator(_header_name)], Text], OrEmpty] = {}
    """Headers for a remote server, such as `Authorization: "Bearer ${secret:crm}"`."""
    auth: Annotated[RemoteAuth | None, BeforeValidator(_oauth)] = None
    """`oauth` signs in to a remote server with `holdgate login`."""
    env: Annotated[dict[Annotated[Text, AfterValidator(_variable_name)], Text], OrEmpty] = {}
    """Variables for a local server, which inherits none of yours."""
    env_file: Text | None = None
    """A file of more variables, such as `$workspace/.env`. A variable under `env` wins over it."""
    install_env: Annotated[dict[Annotated[Text, AfterValidator(_variable_name)], Text], OrEmpty] = {}
    """Variables that only the install of its package gets, such as a private registry's address."""
    path: Annotated[list[Text], OneOrMany] = []
    """Folders in which the server's program is looked for first."""
    cwd: Text = "."
    """The server's working folder, which grants nothing. Default: the policy's folder."""
    profile: Text | None = None
    """What its tools do: the name of a built-in profile, or the path of a `.yaml` file."""
    sandbox: Annotated[SandboxSettings | None, BeforeValidator(_block_or_none)] = Field(default_factory=SandboxSettings)
    """What the server can reach, or `none` to run it unconfined. Default: no files and no network."""
    path_arguments: PathArguments | None = None
    """With `sandbox: none`, the only folders that a call may name. Default: any that is not protected."""
    other_paths: Annotated[Literal["deny", "ask"], AnyCase] = "deny"
    """What happens to a call that names a path outside the sandbox. `ask` offers to open that path."""
    outbound: OutboundSettings = Field(default_factory=OutboundSettings)
    """A proxy and certificate authorities for this server alone."""
    pins: Annotated[PinMode, AnyCase] = "first-use"
    """Whether a tool's definition is accepted when first seen, only after your review, or is never checked."""
    markers: Annotated[MarkerMode, AnyCase] = "wrap"
    """How results are marked as untrusted: `wrap` puts lines around the text, and `meta` sets only `_meta`."""
    trust: Annotated[Trust, AnyCase] = "untrusted"
    """`trusted` leaves out the marker lines, and lets this server's text be copied into other calls without asking."""
    learn_contacts: StrictBool = False
    """Lets the gateway run the reads under the profile's `contacts`, to learn your usual recipients."""
    redact: Annotated[Literal["all", "known"], AnyCase] = "all"
    """`known` hides only the policy's secrets. `all` also hides well-known tokens, and values from `.env` files."""
    features: Annotated[list[Annotated[str, AfterValidator(_feature)]], OneOrMany] = DEFAULT_FEATURES
    """The parts of MCP that may pass. `sampling`, and methods such as `vendor/do`, pass only when listed."""
    start: Annotated[Literal["on-demand", "always"], AnyCase] = "on-demand"
    """Whether the server starts at its first call, or with its client."""
    keeps_state: StrictBool | None = None
    """`false` lets the server be stopped while it is idle. Default: as its profile says."""
    idle_timeout: Annotated[Duration, Field(gt=0)] = 600.0
    """How long such a server may be idle before it is stopped."""
    timeout: Annotated[Duration, Field(gt=0)] = 300.0
    """The longest wait for one reply. Time spent waiting for a person does not count."""
    client_timeout: Annotated[Duration, Field(gt=0)] | None = None
    """When the client gives up on a call. A held call is answered before then."""

    @model_validator(mode="after")
    def _local_or_remote(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('needs the key "command" for a local server, or "url" for a remote one, and not both')
        if (self.env or self.env_file) if self.url else self.headers or self.auth:
            raise ValueError("mixes two kinds of server: env goes with command, and headers and auth go with url")
        if self.path_arguments and (self.sandbox or self.url):
            raise ValueError("has `path_arguments`, which is for a local server with `sandbox: none`. Use `sandbox`")
        return self
