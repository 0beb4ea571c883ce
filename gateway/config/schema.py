"""The keys of the policy file."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    model_validator,
)

from holdgate.config.environment import Environment
from holdgate.config.outbound import OutboundSettings
from holdgate.config.phones import PHONES, NtfySettings, SlackSettings
from holdgate.config.secrets import SecretSettings
from holdgate.config.team import Groups, People, RoleSettings
from holdgate.credentials.settings import NAME
from holdgate.model.settings import AnyCase, Duration, OneOrMany, OrEmpty, Settings, Text
from holdgate.model.text import did_you_mean
from holdgate.model.urls import is_loopback, origin_only, private_url, web_url
from holdgate.policy.destinations import DestinationSettings
from holdgate.policy.limits import LimitSettings
from holdgate.policy.matchers import valid_glob
from holdgate.policy.rules import Preset, RuleSettings, Targets
from holdgate.sandbox.settings import PathArguments, SandboxSettings

Channel = Literal["terminal", "console", "desktop", "client", "slack", "ntfy"]
Count = Annotated[StrictInt, Field(ge=1)]
PinMode = Literal["first-use", "review", "none"]
MarkerMode = Literal["wrap", "meta"]
Trust = Literal["untrusted", "trusted"]

DEFAULT_CHANNELS: list[Channel] = ["terminal", "console", "desktop", "client"]
DEFAULT_FEATURES = ["tools", "resources", "prompts", "elicitation", "roots"]
FEATURES = [*DEFAULT_FEATURES, "sampling"]


class ApprovalSettings(Settings):
    wait: Duration = 45.0
    """How long the client's request waits for a decision. Default: as long as a known client allows, or else 45s."""
    expire: Duration = 24 * 3600.0
    """How long a held call can still be decided."""
    valid: Duration = 3600.0
    """How long an approval lasts if the call has not run yet."""
    remember: Annotated[Duration, Field(le=90 * 86400)] = 7 * 86400.0
    """How long a destination that you approved needs no new approval, up to `90d`. `0` asks every time."""
    scripted: StrictBool = False
    """Lets `approve --yes`, `resume`, `open` and the like work without a terminal, and so from any script."""
    channels: Annotated[list[Annotated[Channel, AnyCase]], Field(min_length=1), OneOrMany] = DEFAULT_CHANNELS
    """Where an approval counts. The terminal and the console can always reject."""
    max_pending: Annotated[StrictInt, Field(ge=1)] = 100
    """The most calls that can be held for one person and server. Further ones are denied."""
    slack: SlackSettings | None = None
    """For approving in Slack. `holdgate phone slack` writes this block."""
    ntfy: NtfySettings | None = None
    """For approving in the ntfy app. `holdgate phone ntfy` writes this block."""

    @property
    def phones(self) -> dict[str, SlackSettings | NtfySettings]:
        """The phone channels that are on."""
        return {name: getattr(self, name) for name in PHONES if name in self.channels}

    @property
    def phone_secrets(self) -> set[str]:
        """Also those of a channel that is off, as it may be switched on again."""
        return {name for block in (self.slack, self.ntfy) if block for name in block.secrets}

    @model_validator(mode="after")
    def _phones_are_set_up(self) -> Self:
        for name in (name for name, block in self.phones.items() if not block):
            raise ValueError(f"lists the channel {name}, but has no block `{name}`. Run `holdgate phone {name}`")
        return self


def _webhook_url(url: str) -> str:
    if not re.match(r"https://|\$\{secret:|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", url):
        raise ValueError("must start with https://, unless it is on this machine")
    return url


class WebhookSettings(Settings):
    url: Annotated[Text, AfterValidator(_webhook_url)]
    """Where each notification is posted. It must be HTTPS, or on this machine."""
    secret: Annotated[Text, Field(min_length=1)]
    """The key that signs each delivery, such as `${secret:webhook}`."""


class NotificationSettings(Settings):
    desktop: StrictBool = True
    """Shows notifications on this machine."""
    webhook: WebhookSettings | None = None
    """Posts each notification to a program of yours."""
    apprise: Annotated[list[Text], OneOrMany] = []
    """Apprise addresses, for mail and chat services. They need the `notify` extra."""
    arguments: StrictBool = False
    """Sends the card to Apprise and the webhook, which otherwise get no arguments. Slack and ntfy always get it."""

    @property
    def channels(self) -> list[str]:
        chosen = ["desktop"] * self.desktop + ["webhook"] * bool(self.webhook)
        return chosen + [f"apprise {position + 1}" for position in range(len(self.apprise))]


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


def _name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError("must be a name of up to 64 letters, digits, dots, hyphens and underscores")
    return name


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


def _postgres_url(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://", "${secret:")):
        raise ValueError("must start with postgresql://. Leave it out to use SQLite in the state folder")
    return url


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


class PolicySettings(Settings):
    version: Literal[1] = 1
    """The format of the file."""
    preset: Annotated[Preset, AnyCase] = "strict"
    """Decides a call that no rule matches, by what the server's profile says that the tool does."""
    default: Annotated[Literal["deny", "ask"], AnyCase] = "deny"
    """Decides a call that no rule matches and no profile describes."""
    enforce: StrictBool = True
    """`false` only records what the rules, preset, default and flow checks that ask would do. Those calls all run."""
    hooks: StrictBool = False
    """Lets `servers` be empty, in a policy that is only for a coding agent's own tools."""
    workspaces: Annotated[list[Annotated[Text, AfterValidator(valid_glob)]], OneOrMany] = []
    """Globs for the project folders that `$workspace` may stand for, such as `~/src/*`."""
    servers: Annotated[dict[Annotated[Text, AfterValidator(_name)], ServerSettings], OrEmpty]
    """The tool servers, each under a name of your choice."""
    secrets: Annotated[dict[Annotated[Text, AfterValidator(_name)], SecretSettings], OrEmpty] = {}
    """Where each secret's value comes from, and where it may be sent."""
    rules: Annotated[list[RuleSettings], OneOrMany] = []
    """Verdicts for particular calls. Order does not matter: the strictest rule that matches wins."""
    destinations: DestinationSettings = Field(default_factory=DestinationSettings)
    """Where data may be sent without asking."""
    limits: Annotated[list[LimitSettings], OneOrMany] = []
    """Caps on how many calls are made, or on how much they spend."""
    require_read_back: Targets = []
    """Globs over `SERVER/TOOL`. Such a call is denied unless Holdgate can check afterwards that it took effect."""
    approvals: ApprovalSettings = Field(default_factory=ApprovalSettings)
    """How held calls wait, and where they can be decided."""
    notifications: NotificationSettings = Field(default_factory=NotificationSettings)
    """How you are told about held calls."""
    outbound: OutboundSettings = Field(default_factory=OutboundSettings)
    """A company's proxy and certificate authorities."""
    people: People = {}
    """Each person's main name, with the other names that they sign in under."""
    groups: Groups = {}
    """Each group's members. Rules and roles name a group as `group:NAME`."""
    roles: RoleSettings = Field(default_factory=RoleSettings)
    """What each person may do on a shared gateway. An entry is a person, `group:NAME` or `"*"`."""
    serve: ServeSettings = Field(default_factory=ServeSettings)
    """Settings of `holdgate serve`, the gateway on HTTP."""
    store: Annotated[Text, AfterValidator(_postgres_url)] | None = None
    """A PostgreSQL address, for several replicas. Default: SQLite, in the state folder."""
    retention: Annotated[Duration, Field(gt=0)] | None = None
    """How long a finished call keeps its details, such as `90d`. Default: for ever."""
    max_frame: Annotated[ByteSize, Field(ge=1 << 12)] = ByteSize(64 << 20)
    """The largest message from a client or server. It is read when the gateway starts."""

    @model_validator(mode="after")
    def _has_a_server(self) -> Self:
        if not (self.servers or self.hooks):
            raise ValueError("needs at least one entry under servers")
        return self
