"""Warnings about a valid policy that probably does not do what its author thinks."""

import os
from collections.abc import Iterator, Mapping

from holdgate.catalog.definition import Definition
from holdgate.config.document import Place, Problem
from holdgate.config.load import Config
from holdgate.config.people import people_warnings
from holdgate.config.server import Server
from holdgate.core.text import did_you_mean, quote
from holdgate.core.values import Json, Kind, Verdict, member
from holdgate.credentials.redaction import Redactor
from holdgate.credentials.references import REFERENCE
from holdgate.policy import patterns
from holdgate.policy.rules import Rule
from holdgate.sandbox import containers, programs
from holdgate.sandbox.egress.hosts import Hosts
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command
from holdgate.sandbox.paths import deepest, parents

Seen = Mapping[str, Mapping[str, Definition]]  # the tools that each server has listed, by name
Warnings = Iterator[tuple[Place, str]]


class _Tool:
    """What is known of a tool, from its profile and from the schema that its server last gave."""

    def __init__(self, server: Server, name: str, definition: Definition | None) -> None:
        self.label = f"{server.name}/{name}"
        self.profile = server.tool(Kind.TOOL, name)
        self.schema: Json | None = definition.schema if definition else None
        described = self.profile.arguments if self.profile else {}
        self.arguments = [*member(self.schema, "properties")] if definition else [*described]

    def has(self, argument: str) -> bool:
        if argument.startswith("$"):
            return bool(self.profile and self.profile.with_role(argument[1:]))
        return any(name.partition(".")[0] == argument.partition(".")[0] for name in self.arguments)

    def may_omit(self, argument: str) -> bool:
        declared = member(self.schema, "properties")
        if self.schema is None or argument not in declared:
            return False
        return argument not in self.schema.get("required", ()) and member(declared, argument).get("default") is None


def lint(config: Config, seen: Seen) -> list[Problem]:
    tools = [
        _Tool(server, name, seen[server.name].get(name))
        for server in config.servers.values()
        for name in seen[server.name] or (server.profile.tools if server.profile else ())
    ]
    unknown = [name for name, server in config.servers.items() if not (seen[name] or server.profile)]
    warnings = [warning for server in config.servers.values() for warning in _server_warnings(config, server)]
    warnings += people_warnings(config.settings)
    for at, limit in enumerate(config.settings.limits):
        idle = (_idle_target(config, Kind.TOOL, target, tools, unknown) for target in limit.tools)
        warnings += ((("limits", at, "tools"), f'limit "{limit.id}" {message}') for message in idle if message)
    for rule in config.policy.rules:
        for place, message in _rule_warnings(config, rule, tools, unknown):
            warnings.append((("rules", rule.index, *place), f'rule "{rule.id}" {message}'))
    return sorted((config.document.problem(*warning) for warning in warnings), key=lambda problem: problem.line)


def _server_warnings(config: Config, server: Server) -> Warnings:
    yield from _secret_warnings(config, server)
    yield from _local_warnings(config, server) if server.command else ()
    named = any(
        patterns.name_matches(t.partition("/")[0], server.name) for r in config.policy.rules for t in r.settings.tools
    )
    if not (server.profile or named) and config.policy.default is Verdict.DENY:
        message = f'server "{server.name}" has no profile and no rule, so all of its tools are hidden.'
        yield ("servers", server.name), message


def _local_warnings(config: Config, server: Server) -> Warnings:
    place, name = ("servers", server.name), f'server "{server.name}"'
    try:
        package = command.parse(server.command) if server.confined else None
        if package is None or package.manager == "npm":
            programs.find("npm" if package else server.command[0])
    except SandboxError as error:
        yield (*place, "command"), f"{name} cannot start. {error}"
    if explanation := containers.explanation(server.command):
        yield (*place, "command"), f"{name} {'cannot start' if server.confined else 'runs unconfined'}. {explanation}"
        return
    if not server.confined:
        yield (*place, "sandbox"), f"{name} runs unconfined: it can reach all of your files and the network."
        return
    for key, fate in (("read", "does not exist"), ("write", "does not exist, and will be made as a folder")):
        for path in config.places.paths(getattr(server.sandbox, key)):
            if not os.path.exists(path):
                yield (*place, "sandbox", key), f"the {key} grant {path} {fate}."
            elif what := server.boundary.protection(os.path.realpath(path), write=key == "write"):
                yield (*place, "sandbox", key), f"the {key} grant {path} stays protected: it is {what}."
            elif key == "write" and os.path.isfile(path):
                yield (*place, "sandbox", key), f"{path} can be changed in place, but not replaced. Grant its folder."
    for path in config.places.paths(server.sandbox.hide):
        if not os.path.exists(path):
            yield (*place, "sandbox", "hide"), f"the hidden path {path} does not exist."
        elif server.profile and server.profile.git_identity and any(os.path.exists(f"{p}/.git") for p in parents(path)):
            effects = "git sees tracked files there as deleted, and can still show them from the history"
            yield (*place, "sandbox", "hide"), f"{path} is in a repository: {effects}. Hide only what git ignores."
    if grant := deepest(os.path.realpath(config.path), server.boundary.write):
        exposure = "It is read-only to the server, except for a moment after an editor replaces it."
        yield (
            (*place, "sandbox", "write"),
            f"the policy is inside the write grant {grant}. {exposure} Move it out.",
        )


def _secret_warnings(config: Config, server: Server) -> Warnings:
    allowed = Hosts(server.sandbox.network)
    for place, text in server.texts.items():
        for name in REFERENCE.findall(text):
            secret = config.secrets[name]
            if secret.expose and "command" in place[2:3]:
                yield place, f'the secret "{name}" is exposed on a command line, which other users can see. Use `env`.'
            rules = Hosts(secret.hosts).rules
            if rules and server.command and not any(allowed.overlaps(rule) for rule in rules):
                yield (
                    place,
                    f'the secret "{name}" is for {", ".join(secret.hosts)}, which `sandbox.network` does not allow.',
                )
        if Redactor("").redact(text) is not text:
            yield (
                place,
                "this looks like a token in plain text. Store it with `holdgate secret set`, and use ${secret:NAME}.",
            )


def _rule_warnings(config: Config, rule: Rule, tools: list[_Tool], unknown: list[str]) -> Warnings:
    settings = rule.settings
    for kind in (Kind.TOOL, Kind.RESOURCE, Kind.PROMPT):
        for position, target in enumerate(settings.targets(kind)):
            if message := _idle_target(config, kind, target, tools, unknown):
                yield (kind.plural, position), message
    covered = [tool for tool in tools if rule.is_about(Kind.TOOL, tool.label)]
    unseen = [name for name in unknown if any(patterns.name_matches(t.partition("/")[0], name) for t in settings.tools)]
    if unseen and rule.arguments:
        message = f"cannot be checked against {_some(unseen)}, which has no profile and has not listed its tools yet."
        yield (), f"{message} Until it has, a misspelt argument or a $role would match nothing."
    for key, conditions in (("when", settings.when), ("unless", settings.unless)):
        for argument, matcher in conditions.items():
            if matcher.present:
                yield from (((key, argument), text) for text in _argument_warnings(rule, key, argument, covered))
            if (
                key == "when"
                and rule.verdict.rank < Verdict.ASK.rank
                and any(not r.startswith(("^", "\\A", "(?")) for r in matcher.regex)
            ):
                yield (
                    (key, argument),
                    "has a regex that matches anywhere in the value. Anchor it with ^ and $.",
                )
    loosened = [
        tool.label
        for tool in covered
        if tool.label not in settings.tools
        and (fallback := config.policy.fallback(tool.profile.effect if tool.profile else None)) is not Verdict.CONFIRM
        and rule.verdict.rank < fallback.rank
    ]
    if loosened:
        yield (
            ("tools",),
            f'loosens {_some(loosened)} to "{rule.verdict}" through a glob. Name the tools if that is meant.',
        )
    elif rule.verdict is not Verdict.DENY and unseen and not all(map(patterns.is_literal, settings.tools)):
        yield ("tools",), f'loosens whatever {", ".join(unseen)} offers to "{rule.verdict}" through a glob.'


def _idle_target(config: Config, kind: Kind, target: str, tools: list[_Tool], unknown: list[str]) -> str | None:
    server = target.partition("/")[0]
    servers = [name for name in config.servers if patterns.name_matches(server, name)]
    if not servers:
        return f"can never match: there is no server {quote(server)}.{did_you_mean(server, config.servers)}"
    labels = [tool.label for tool in tools]
    if (
        kind is Kind.TOOL
        and not set(servers) & set(unknown)
        and not any(patterns.name_matches(target, label) for label in labels)
    ):
        return f"can never match: no known tool is called {quote(target)}.{did_you_mean(target, labels)}"
    return None


def _argument_warnings(rule: Rule, key: str, argument: str, covered: list[_Tool]) -> Iterator[str]:
    without = [tool for tool in covered if not tool.has(argument)]
    what = f'argument with the role "{argument[1:]}"' if argument.startswith("$") else f"argument {quote(argument)}"
    if without and len(without) == len(covered):
        names = [name for tool in covered for name in tool.arguments]
        hint = did_you_mean(argument.lstrip("$"), names) or (
            f" It has {', '.join(dict.fromkeys(names))}." if names else ""
        )
        verb = "can never match" if key == "when" else "is never lifted"
        yield f"{verb}: {_some([tool.label for tool in without])} has no {what}.{hint}"
    elif key == "when" and rule.verdict.rank >= Verdict.ASK.rank:
        if missed := [tool.label for tool in without if not (argument.startswith("$") and tool.profile)]:
            hint = " Use $path for every path argument." if any(t.has("$path") for t in without) else ""
            yield f"does not apply to {_some(missed)}, which has no {what}.{hint}"
        if optional := [tool.label for tool in covered if tool.may_omit(argument)]:
            yield f"rests on {quote(argument)}, which {_some(optional)} lets a call leave out to escape the rule."


def _some(labels: list[str]) -> str:
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")
