"""A coding agent's own tools, which reach Holdgate through its client's hooks as calls to the server `builtin`.

Holdgate only tightens what the client would do. So the preset and the default do not apply, and a rule or a limit
applies only if it names `builtin`. A command is judged by its actions: each simple command in it, and each file that
it reads or writes and each address that it goes to, as if that were a call of its own.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

from holdgate.model.definition import Definition, Offer
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import BUILTIN, Call, Json, Kind
from holdgate.policy.limits import LimitSettings
from holdgate.policy.patterns import name_matches
from holdgate.policy.profile import Profile
from holdgate.policy.rules import Rule, RuleSet
from holdgate.system.paths import Location

SHELL, READ, WRITE, FETCH = "shell", "read", "write", "fetch"
MAIN_ARGUMENT = {SHELL: "command", READ: "path", WRITE: "path", FETCH: "url"}
_TOOLS = {
    SHELL: {
        "effect": "execute",
        "says": "Run {command}",
        "arguments": {"command": "plain", "cwd": "plain", "path": "path", "url": "url"},
    },
    READ: {"effect": "read", "says": "Read {path}", "arguments": {"path": "path"}},
    WRITE: {"effect": "write", "says": "Write {path}", "arguments": {"path": "path"}},
    FETCH: {"effect": "fetch", "says": "Fetch {url}", "arguments": {"url": "url", "prompt": "plain"}},
}


class Action(NamedTuple):
    call: Call
    locations: Mapping[tuple[str, str], Location]


class Concern(NamedTuple):
    """What no rule can permit: a call tampers with Holdgate, starts an agent, or has a secret."""

    check: Literal["protection", "agent", "secrets"]
    reason: str


@dataclass(frozen=True)
class BuiltinFacts:
    actions: Sequence[Action] = ()
    concerns: Sequence[Concern] = ()
    change: str = ""  # what a write would put in its file; this goes on the card, and is not kept with the call


@cache
def builtin_profile() -> Profile:
    return Profile.model_validate({"tools": _TOOLS})


@cache
def builtin_offer(name: str) -> Offer:
    if name not in _TOOLS:
        return Offer(withheld=f"The built-in tools are {', '.join(_TOOLS)}.{did_you_mean(name, _TOOLS)}")
    text: Json = {"type": "string"}
    main = text if name == SHELL else {"type": ["string", "array"], "items": text}
    others = {SHELL: {"cwd": text}, FETCH: {"prompt": text}}.get(name, {})
    schema = {"properties": {MAIN_ARGUMENT[name]: main} | others, "required": [MAIN_ARGUMENT[name]]}
    return Offer(Definition(Kind.TOOL, name, {"name": name, "inputSchema": schema | {"additionalProperties": False}}))


def names_builtin(target: str) -> bool:
    """`builtin/*` and `{builtin,files}/write*` do. `*/write*` does not."""
    server = target.partition("/")[0]
    return BUILTIN in server and name_matches(server, BUILTIN)


def rules_for_builtin(rules: RuleSet) -> RuleSet:
    own = [_narrowed(rule) for rule in rules.own if any(map(names_builtin, rule.settings.tools))]
    return replace(rules, preset=None, default=None, own=own, managed=tuple(map(rules_for_builtin, rules.managed)))


def limits_for_builtin(limits: Sequence[LimitSettings]) -> list[LimitSettings]:
    narrowed = ((each, list(filter(names_builtin, each.tools))) for each in limits)
    return [each.model_copy(update={"tools": tools, "effects": []}) for each, tools in narrowed if tools]


def name_is_taken(policy: object) -> str:
    return (
        f"{policy} has a server called {quote(BUILTIN)}, the name that hooks use for a client's own tools. Rename it."
    )


def _narrowed(rule: Rule) -> Rule:
    narrowed = copy.copy(rule)
    narrowed.settings = rule.settings.model_copy(update={"tools": list(filter(names_builtin, rule.settings.tools))})
    return narrowed
