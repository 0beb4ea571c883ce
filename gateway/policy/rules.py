"""Rules: which calls each one is about, and whether its conditions hold for one of them."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, StrictBool, StrictInt, model_validator

from holdgate.model.approvals import Quorum
from holdgate.model.settings import AnyCase, Duration, OneOrMany, Settings, Text
from holdgate.model.values import Effect, Kind, Names, Verdict
from holdgate.policy import patterns
from holdgate.policy.arguments import Truth
from holdgate.policy.conditions import Conditions, ConditionSet
from holdgate.policy.matchers import Glob
from holdgate.policy.patterns import Anchor
from holdgate.policy.people import EVERYONE, Who

_FILE_URI = re.compile(
    r"(?P<server>[^/]*)/file:(?://(?:localhost)?(?=[/\\]|[a-z]:))?(?P<path>.*)", re.IGNORECASE | re.DOTALL
)

Preset = Literal["strict", "balanced"]

PRESETS: dict[Preset, dict[Effect, Verdict]] = {
    "strict": dict.fromkeys(Effect, Verdict.ASK)
    | {Effect.READ: Verdict.ALLOW, Effect.PAY: Verdict.CONFIRM, Effect.CREDENTIAL: Verdict.CONFIRM},
    "balanced": dict.fromkeys(Effect, Verdict.ASK)
    | dict.fromkeys((Effect.READ, Effect.FETCH), Verdict.ALLOW)
    | dict.fromkeys((Effect.WRITE, Effect.SEND, Effect.SHARE), Verdict.NOTIFY)
    | {Effect.CREDENTIAL: Verdict.CONFIRM},
}


def _names_a_server(pattern: str) -> str:
    if "/" not in pattern and patterns.is_literal(pattern):
        raise ValueError(f'must be SERVER/NAME, such as "*/{pattern}"')
    return pattern


Targets = Annotated[list[Annotated[Glob, AfterValidator(_names_a_server)]], OneOrMany]
Effects = Annotated[list[Annotated[Effect, AnyCase]], OneOrMany]


class After(Settings):
    """What the client has had a reply from, and how lately."""

    read: Annotated[list[Glob], Field(min_length=1), OneOrMany]
    """Globs over `SERVER` or `SERVER/TOOL`."""
    within: Annotated[Duration, Field(gt=0, le=24 * 3600)] = 3600.0
    """How long ago that read may have been, up to `24h`."""

    def first_among(self, recent: Mapping[str, float]) -> str | None:
        globs = [each if "/" in each else f"{each}/*" for each in self.read]
        lately = (label for label, age in recent.items() if age <= self.within)
        return next((label for label in lately if any(patterns.name_matches(glob, label) for glob in globs)), None)


class ForSome(Settings):
    """A rule or limit, which can be for some people only."""

    people: Annotated[Who, Field(min_length=1)] = Field([EVERYONE], alias="for")
    """The people and groups that it applies to."""
    exempt: Who = Field([], alias="except")
    """The people and groups that it does not apply to."""

    def is_for(self, names: Names) -> bool:
        return not names.isdisjoint(self.people) and names.isdisjoint(self.exempt)


class RuleSettings(ForSome):
    id: Text = ""
    """Names the rule in reasons and in the log. Default: its position, such as `#3`."""
    tools: Targets = []
    """Globs over `SERVER/TOOL`, such as `files/write_*`."""
    resources: Targets = []
    """Globs over `SERVER/URI`."""
    prompts: Targets = []
    """Globs over `SERVER/PROMPT`."""
    effects: Effects = []
    """Matches only calls that have one of these effects. It can stand in for `tools`."""
    after: After | None = None
    """Matches only if the client has lately read from somewhere."""
    when: Conditions = Field(default_factory=dict)
    """A test for each argument, by its name or by its role, such as `$path`. All must pass."""
    unless: Conditions = Field(default_factory=dict)
    """Tests like those of `when`. If all of them pass, the rule does not match."""
    verdict: Annotated[Verdict, AnyCase]
    """What happens to a call that matches."""
    reason: str = ""
    """A sentence for the model and for the person."""
    advice: str = ""
    """What the verdict `advise` tells the model. Default: the reason."""
    approvers: Annotated[Who, Field(min_length=1)] = []
    """Only these people and groups may approve the call. Default: anyone whose role lets them."""
    approvals: Annotated[StrictInt, Field(ge=1, le=10)] = 1
    """How many different people have to approve."""
    self_approval: StrictBool = True
    """`false` stops the caller from approving their own call."""
    enforce: StrictBool = True
    """`false` only records what this rule would have done."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.tools or self.resources or self.prompts or self.effects):
            raise ValueError("needs `tools`, `resources`, `prompts` or `effects`, to say which calls it applies to")
        if self.after and self.verdict is Verdict.ALLOW:
            raise ValueError('has `after`, which can only make the policy stricter, so its verdict cannot be "allow"')
        if self.verdict is Verdict.ADVISE and not (self.advice or self.reason):
            raise ValueError('has the verdict "advise", so it needs advice for the model')
        if not (self.verdict.holds or self.quorum.is_anyone):
            raise ValueError('says who may approve, so its verdict must be "ask" or "confirm"')
        return self

    @property
    def quorum(self) -> Quorum:
        return Quorum([self.approvers] if self.approvers else [], self.approvals, self.self_approval)

    def targets(self, kind: Kind) -> list[str]:
        if not (self.tools or self.resources or self.prompts):
            return ["*"] if kind is Kind.TOOL else []
        return {Kind.TOOL: self.tools, Kind.RESOURCE: self.resources, Kind.PROMPT: self.prompts}[kind]


class Rule:
    def __init__(self, settings: RuleSettings, index: int, anchor: Anchor, prefix: str = "") -> None:
        self.settings = settings
        self.index = index
        self.id = prefix + (settings.id or f"#{index + 1}")
        self.verdict = settings.verdict
        self.arguments = [*settings.when, *settings.unless]
        self.paths = anchor.rules
        self.holds = ConditionSet(settings.when, settings.unless, anchor).holds

    def covers(self, effect: Effect | None) -> Truth:
        """A tool that no profile describes may have any effect."""
        return Truth.of(not self.settings.effects or effect in self.settings.effects, maybe=effect is None)

    def is_default_for(self, server: str) -> bool:
        """Whether it is `init`'s rule for a server with no profile, unedited. An accepted read skips it."""
        written = self.settings.model_fields_set == {"id", "tools", "resources", "prompts", "verdict"}
        return self.id == f"{server}-asks" and written and self.verdict is Verdict.ASK

    def is_about(self, kind: Kind, label: str) -> Truth:
        """Whether the rule names this tool, resource or prompt. A URI is tried in its plain form too."""
        targets = self.settings.targets(kind)
        if kind is not Kind.RESOURCE:
            return Truth.of(any(patterns.name_matches(target, label) for target in targets))
        plain = _plain_uri(label)
        if any(patterns.name_matches(target, label) for target in targets):
            return Truth.of(any(patterns.name_matches(_plain_uri(t), plain) for t in targets), maybe=True)
        loose = [patterns.glob(_plain_uri(target), paths=False, any_case=True) for target in targets]
        return Truth.of(False, maybe=any(each.found_in(plain) for each in loose) or self._may_be_file(label, loose))

    def _may_be_file(self, label: str, loose: list[patterns.Pattern]) -> bool:
        """Whether a `file:` URI may be this system's other spelling of one that the rule names."""
        if not (found := _FILE_URI.match(unquote(label))):
            return False
        server, path = found["server"], self.paths.from_url(found["path"])
        if self.paths.is_opaque(path):
            servers = (target.partition("/")[0] for target in self.settings.resources)
            return any(patterns.name_matches(each, server) for each in servers)
        uris = [f"{server}/file://{alias.lstrip('/')}" for alias in self.paths.aliases(path)]
        return any(pattern.found_in(uri) for pattern in loose for uri in uris)


@dataclass(eq=False)
class RuleSet:
    """One file's rules, with its preset and default. A managed file may leave those two out, and then allows."""

    preset: Preset | None
    default: Verdict | None
    own: list[Rule]
    enforces: bool = True
    managed: tuple["RuleSet", ...] = ()  # the layers that this one can only tighten
    managed_file: str = ""  # if it is one of those

    def __post_init__(self) -> None:
        self.layers = (self, *self.managed)
        every_rule = [rule for layer in self.layers for rule in layer.own]
        self.report_only = not self.enforces or not all(rule.settings.enforce for rule in every_rule)
        self._personal = [rule for rule in every_rule if {"people", "exempt"} & rule.settings.model_fields_set]
        self._narrowed: dict[frozenset[Rule], RuleSet] = {}
        self._about: Callable[[Kind, str], Any] = lru_cache(maxsize=16384)(self._select)

    def only_for(self, names: Names) -> "RuleSet":
        """The rules that are for one person. People with the same rules share the result."""
        if not self._personal:
            return self
        left_out = frozenset(rule for rule in self._personal if not rule.settings.is_for(names))
        if left_out not in self._narrowed:
            rules = [rule for rule in self.own if rule not in left_out]
            managed = tuple(layer.only_for(names) for layer in self.managed)
            self._narrowed[left_out] = replace(self, own=rules, managed=managed)
        return self._narrowed[left_out]

    def rules_about(self, kind: Kind, label: str) -> list[tuple[Rule, Truth]]:
        about: list[tuple[Rule, Truth]] = (self._about if len(label) < 500 else self._select)(kind, label)
        return about

    def fallback(self, effect: Effect | None) -> Verdict:
        """The verdict where no rule matches. Only a managed policy can lack a preset or a default."""
        if effect and self.preset:
            return PRESETS[self.preset][effect]
        return self.default or Verdict.ALLOW

    def _select(self, kind: Kind, label: str) -> list[tuple[Rule, Truth]]:
        return [(rule, truth) for rule in self.own if (truth := rule.is_about(kind, label))]


def _plain_uri(label: str) -> str:
    """Without escapes, repeated slashes and dot segments, as a server might read it."""
    head, separator, path = unquote(label).replace("\\", "/").partition("://")
    return f"{head}{separator}{posixpath.normpath('/' + path.lstrip('/'))[1:]}" if separator else head
