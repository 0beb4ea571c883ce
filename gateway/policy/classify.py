"""What a call does and what its arguments are, and where that knowledge comes from.

Only this module and `guess/` guess. A guess adds checks, such as a narrower grant, and never removes one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from holdgate.model.text import quote
from holdgate.model.values import NEVER_TWICE, Call, Effect, Json, Kind, changes_nothing, get_object
from holdgate.policy.addresses import Address, addresses_in
from holdgate.policy.arguments import items, lookup
from holdgate.policy.browser import Page
from holdgate.policy.flow import given_destinations
from holdgate.policy.profile import Profile, ToolProfile
from holdgate.policy.roles import Role
from holdgate.policy.sql import effect_of
from holdgate.system.paths import NATIVE, PathRules

_SIMPLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,99}")
_ADDRESS = re.compile(r"(?P<url>\w+://\S+)|[^\s@]+@[^\s@]+")
_LAST_WORDS = {
    Role.URL: "url uri link href endpoint webhook",
    Role.EMAIL: "email to cc bcc recipient",
    Role.ACCOUNT: "iban account",
    Role.CHANNEL: "channel",
    Role.USER: "user username assignee",
    Role.PATH: "path filepath filename file directory dir",
}


class Source(StrEnum):
    PROFILE = "profile"  # a profile describes the tool
    PROTOCOL = "protocol"  # it is a resource or prompt of a server that has a profile, so it is a read or a fetch
    ACCEPTED = "accepted"  # it is a read by a suggested profile that a person has accepted
    GUESS = "guess"  # nothing describes it: its effects are unknown, and its arguments' roles are guessed


class Guess(NamedTuple):
    role: Role
    from_value: bool  # otherwise only the argument's name suggests the role


@dataclass(frozen=True)
class Classification:
    source: Source = Source.GUESS
    effects: frozenset[Effect] = frozenset()  # all that the call may do; empty if that is unknown
    profile: ToolProfile | None = None  # with the effect and sentence of the gravest case that applies
    guesses: Mapping[str, Guess] = field(default_factory=dict)  # by argument
    found: Sequence[Address] = ()  # the destinations of a prompt or resource that `profile` does not describe
    decided_by: Sequence[str] = ()  # arguments whose exact values say what it does, so a grant is bound to them
    doubt: str = ""  # why a person has to decide, whatever the rules say
    page: Page | None = None  # the browser's page, if the effects follow from it; its site is then in `found`

    @cached_property
    def effect(self) -> Effect | None:
        """The gravest."""
        return max(self.effects, key=lambda each: each.gravity, default=None)

    @property
    def changes_nothing(self) -> bool:
        return changes_nothing(self.effect)

    @property
    def is_once_only(self) -> bool:
        """Whether repeating it is never harmless. Input to a page may send, but clicking Next twice is ordinary."""
        return bool(self.effects & NEVER_TWICE) and self.page is None

    @property
    def is_accepted(self) -> bool:
        """No managed policy believes this, since a user accepted it and the server's own words suggested it."""
        return self.source is Source.ACCEPTED

    @property
    def is_like_a_tool(self) -> bool:
        """Whether it is a prompt or resource that names a destination."""
        return self.source is Source.PROTOCOL and self.profile is not None

    @cached_property
    def roles(self) -> dict[str, Role]:
        described = self.profile.arguments if self.profile else self.guesses
        return {name: each.role for name, each in described.items()}

    def values(self, call: Call, name: str, schema: Json) -> list[Any]:
        """An argument's values. A profile can name a nested argument, and a guess is about a top-level one."""
        return items(lookup(call.arguments, name, schema) if self.profile else [call.arguments.get(name)])


def classify(server_profile: Profile | None, call: Call, schema: Json, paths: PathRules = NATIVE) -> Classification:
    """A call has its tool's own effect, and those of its variant, its SQL and each case that may apply.

    For example, a SQL tool that writes has {write} for an INSERT, and {write, destroy} for a DELETE.
    """
    if server_profile and call.kind is not Kind.TOOL:
        return _prompt_or_resource(server_profile, call)
    if not (tool := server_profile and server_profile.tools.get(call.name)):
        names = dict.fromkeys((*call.arguments, *get_object(schema, "properties")))
        guesses = {name: guess for name in names if (guess := _guess(name, call.arguments.get(name), paths))}
        return Classification(guesses=guesses)
    effects, decided_by = {tool.effect}, []
    if tool.by:
        value = _only_value(call, tool.by, schema)
        if not (isinstance(value, str) and value in tool.variants):
            return _unknown_variant(tool, tool.by, value)
        decided_by.append(tool.by)
        tool = tool.variants[value]
    cases = [case for case in tool.cases if case.may_apply(call.arguments, schema)]
    effects |= {tool.effect, *(case.effect for case in cases)}
    says = (max(cases, key=lambda case: case.effect.gravity).says if cases else "") or tool.says
    if tool.sql:
        found = effect_of(_only_value(call, tool.sql.argument, schema), tool.sql.dialect)
        effects.update(found.effects)
        if found.why:  # so that allowing one such statement allows no other
            decided_by.append(tool.sql.argument)
            says = f"{says or 'Run SQL'} (Holdgate cannot tell what it does, as {found.why})"
    if len(effects) > 1 or says != tool.says:
        tool = tool.model_copy(update={"effect": max(effects, key=lambda each: each.gravity), "says": says})
    return Classification(Source.PROFILE, frozenset(effects), tool, decided_by=decided_by)


def mildest_effect(server_profile: Profile | None, kind: Kind, name: str) -> Effect | None:
    """The effect that every call to a tool has, whatever its arguments."""
    if server_profile and kind is not Kind.TOOL:
        return Effect.READ
    return tool.effect if server_profile and (tool := server_profile.tools.get(name)) else None


def _only_value(call: Call, name: str, schema: Json) -> Any:
    values = lookup(call.arguments, name, schema)
    return values[0] if len(values) == 1 else None


def _unknown_variant(tool: ToolProfile, by: str, value: Any) -> Classification:
    """It may do what any variant does, or something else."""
    effects = frozenset((*tool.possible_effects, Effect.EXECUTE))
    anything = tool.model_copy(update={"effect": max(effects, key=lambda each: each.gravity), "says": ""})
    given = f"is {quote(value)}" if isinstance(value, str) else "is missing or is not text"
    doubt = f'The profile does not say what this tool does when "{by}" {given}.'
    return Classification(Source.PROFILE, effects, anything, doubt=doubt)


def _prompt_or_resource(server_profile: Profile, call: Call) -> Classification:
    """A read, and also a fetch if it names a destination, since the server may go there to answer it.

    A prompt has the arguments of the tool with the same name. Any other argument is judged by its name and value.
    """
    tools = {name: tool for name, tool in server_profile.tools.items() if tool.gravest_effect is not Effect.READ}
    described = tools[call.name].arguments if call.kind is Kind.PROMPT and call.name in tools else {}
    profile = ToolProfile(effect=Effect.FETCH, arguments=described)
    urls = {name for tool in tools.values() for name in tool.with_role(Role.URL)}
    others = {name: value for name, value in call.arguments.items() if name not in described}
    url_names = {name for name in others if name in urls or _role_from_simple_name(name) is Role.URL}
    uri = call.name if call.kind is Kind.RESOURCE else ""
    found = list(addresses_in(uri, others, url_names, takes_urls=bool(urls)))
    if not (found or any(given_destinations(call, profile, {}))):
        return Classification(Source.PROTOCOL, frozenset([Effect.READ]))
    return Classification(Source.PROTOCOL, frozenset([Effect.READ, Effect.FETCH]), profile, found=found)


def _guess(name: str, value: Any, paths: PathRules) -> Guess | None:
    if role := _role_from_value(value, paths):
        return Guess(role, from_value=True)
    return Guess(role, from_value=False) if (role := _role_from_simple_name(name)) else None


def _role_from_simple_name(name: str) -> Role | None:
    return _role_from_name(name) if _SIMPLE_NAME.fullmatch(name) else None


def _role_from_value(value: Any, paths: PathRules) -> Role | None:
    """A list or an object could hold anything, so it counts as a destination of its own."""
    if isinstance(value, dict | list):
        return Role.OBJECT
    if not isinstance(value, str) or len(value) > 4096 or not value.isprintable():
        return None
    if paths.looks_like_path(value):
        return Role.PATH
    found = _ADDRESS.search(value[:400])
    return (Role.URL if found["url"] else Role.EMAIL) if found else None


@lru_cache(maxsize=4096)
def _role_from_name(name: str) -> Role | None:
    """By the last word, so that `file_id` is no path and `user_agent` is no user."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())
    is_id = words[-1:] in (["id"], ["ids"])
    last = "".join(words[-2:-1] if is_id else words[-1:]).removesuffix("s")
    role = next((role for role, known in _LAST_WORDS.items() if last in known.split()), None)
    return Role.OBJECT if is_id and role not in (Role.ACCOUNT, Role.CHANNEL, Role.USER) else role
