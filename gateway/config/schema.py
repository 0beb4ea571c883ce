"""The top-level keys of the policy file. Each block's own keys are in the module that its class comes from."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    StrictBool,
    model_validator,
)

from holdgate.config.approval_settings import ApprovalSettings, NotificationSettings
from holdgate.config.outbound import OutboundSettings
from holdgate.config.secrets import SecretSettings
from holdgate.config.serve_settings import ServeSettings
from holdgate.config.server_settings import ServerSettings
from holdgate.config.team import Groups, People, RoleSettings
from holdgate.credentials.settings import NAME
from holdgate.model.settings import AnyCase, Duration, OneOrMany, OrEmpty, Settings, Text
from holdgate.policy.destinations import DestinationSettings
from holdgate.policy.limits import LimitSettings
from holdgate.policy.matchers import valid_glob
from holdgate.policy.rules import Preset, RuleSettings, Targets


def _name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError("must be a name of up to 64 letters, digits, dots, hyphens and underscores")
    return name


def _postgres_url(url: str) -> str:
    if not url.startswith(("postgresql://", "postgres://", "${secret:")):
        raise ValueError("must start with postgresql://. Leave it out to use SQLite in the state folder")
    return url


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
