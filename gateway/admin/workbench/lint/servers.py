"""Mistakes in a server's entry, grants that are too wide, and servers that together could leak private data."""

import os
from collections.abc import Mapping

from holdgate.admin.workbench.lint.tools import Tool, Warnings, some
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.credentials.references import REFERENCE
from holdgate.model.definition import Definition
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import Effect, Kind, Verdict, get_object
from holdgate.policy import patterns
from holdgate.policy.destinations import ANY
from holdgate.policy.roles import Role
from holdgate.policy.rules import Rule
from holdgate.sandbox import containers, programs
from holdgate.sandbox.egress.hosts import PUBLIC, Hosts
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command
from holdgate.sandbox.paths import deepest, has_repository, is_under, parents

_OUTWARD = (Effect.FETCH, Effect.SEND, Effect.SHARE, Effect.EXECUTE, None)
_OPEN_TO_ALL = (  # anyone can have an address or a site at these
    *("gmail.com", "outlook.com", "hotmail.com", "yahoo.com", "icloud.com", "proton.me"),
    *("amazonaws.com", "azurewebsites.net", "cloudfront.net", "github.io", "herokuapp.com", "netlify.app"),
    *("pages.dev", "vercel.app", "web.app", "workers.dev"),
)


def server_warnings(config: ConfigSnapshot, server: Server) -> Warnings:
    yield from _secret_warnings(config, server)
    yield from _local_warnings(config, server) if server.command else ()
    targets = (target for rule in config.rules.own for target in rule.settings.tools)
    named = any(patterns.name_matches(target.partition("/")[0], server.name) for target in targets)
    if not (server.profile or named) and config.rules.default is Verdict.DENY and config.rules.enforces:
        message = f'server "{server.name}" has no profile and no rule, so all of its tools are hidden.'
        yield ("servers", server.name), message


def _local_warnings(config: ConfigSnapshot, server: Server) -> Warnings:
    place, name = ("servers", server.name), f'server "{server.name}"'
    try:
        package = command.parse(server.command) if server.confined else None
        if package is None or package.manager == "npm":
            programs.find("npm" if package else server.command[0], server.path)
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
            elif what := server.boundary.protection(server.disk.real(path), write=key == "write"):
                yield (*place, "sandbox", key), f"the {key} grant {path} stays protected: it is {what}."
            elif key == "write" and os.path.isfile(path):
                yield (*place, "sandbox", key), f"{path} can be changed in place, but not replaced. Grant its folder."
    managed = {path for layer in config.managed for path in layer.settings.hide}  # not the user's to mend
    for path in config.places.paths([each for each in server.sandbox.hide if each not in managed]):
        if not os.path.exists(path):
            yield (*place, "sandbox", "hide"), f"the hidden path {path} does not exist."
        elif server.profile and server.profile.git_identity and any(map(has_repository, parents(path))):
            effects = "git sees tracked files there as deleted, and can still show them from the history"
            yield (*place, "sandbox", "hide"), f"{path} is in a repository: {effects}. Hide only what git ignores."
    if grant := deepest(server.disk.real(str(config.path)), server.boundary.write):
        exposure = "It is read-only to the server, except for a moment after an editor replaces it."
        yield (*place, "sandbox", "write"), f"the policy is inside the write grant {grant}. {exposure} Move it out."


def _secret_warnings(config: ConfigSnapshot, server: Server) -> Warnings:
    allowed = Hosts(server.sandbox.network)
    for place, text in server.texts.items():
        for name in REFERENCE.findall(text):
            secret = config.secrets[name]
            if secret.expose and "command" in place[2:3]:
                yield place, f'the secret "{name}" is exposed on a command line, which other users can see. Use `env`.'
            rules = Hosts(secret.hosts).rules
            if rules and server.command and not any(allowed.overlaps(rule) for rule in rules):
                hosts = ", ".join(secret.hosts)
                yield place, f'the secret "{name}" is for {hosts}, which `sandbox.network` does not allow.'
        if Redactor("").redact(text) is not text:
            fix = "Store it with `holdgate secret set`, and use ${secret:NAME}."
            yield place, f"this looks like a token in plain text. {fix}"


def profile_warnings(server: Server, listed: Mapping[str, Definition]) -> Warnings:
    allowed = Hosts(server.network)
    needed = Hosts(server.profile.hosts if server.profile and server.command else ()).rules
    if needed and not allowed.rules:
        yield ("servers", server.name), f'server "{server.name}" needs {needed[0].host} in `sandbox.network`.'
    if not (server.profile and listed):
        return
    place, described = ("servers", server.name, "profile"), server.profile.tools
    if missing := [quote(name) for name in listed if name not in described]:
        yield (
            place,
            f"the profile does not describe {some(missing)}, so only your rules and the default decide such calls.",
        )
    for name, tool in ((name, described[name]) for name in listed if name in described):
        declared = get_object(listed[name].schema, "properties")
        for argument in (each for each, about in tool.arguments.items() if about.role is not Role.PLAIN):
            if declared and argument not in declared and argument.partition(".")[0] not in declared:
                hint = did_you_mean(argument, declared)
                yield place, f"the profile gives {name} the argument {quote(argument)}, which it does not have.{hint}"


def wide_grants(config: ConfigSnapshot) -> Warnings:
    home = config.places.disk.real(config.places.disk.home())
    for at, written in enumerate(config.settings.workspaces):
        if any(is_under(home, real) for real in config.places.real(written.removesuffix("/**"))):
            yield ("workspaces", at), f"the workspace {written} can stand for your whole home folder."
    for server in (each for each in config.servers.values() if each.confined):
        place = ("servers", server.name, "sandbox")
        for key in ("read", "write"):
            for written in (each for each in getattr(server.sandbox, key) if "workspace" not in each):
                if any(is_under(home, real) for real in config.places.real(written)):
                    yield (*place, key), f"the {key} grant {written} covers your whole home folder. Grant less."
        host_rules = Hosts(server.sandbox.network).rules
        for rule in host_rules:
            if rule.subdomains and _is_open_to_all(rule.host):
                yield (
                    (*place, "network"),
                    f"anyone can get a host name under *.{rule.host}. List only the hosts that the server needs.",
                )
        reaches_anyone = server.command and any(rule.host == PUBLIC for rule in host_rules)
        if reaches_anyone and (held := _holds_privately(config, server)):
            message = (
                f'server "{server.name}" has {held} and can reach any host, so it could leak data with no help '
                "from the model."
            )
            yield (*place, "network"), message
    for kind, entries in config.settings.destinations:
        for entry in entries:
            _, star, domain = entry.rpartition("*@" if "*@" in entry else "*.")
            if entry == ANY or (star and kind in ("url", "email") and _is_open_to_all(domain.partition("/")[0])):
                yield (
                    ("destinations", kind),
                    f"the destination {entry} lets data go to strangers without asking. "
                    "List only the ones that you trust.",
                )


def leaks(config: ConfigSnapshot, tools: list[Tool]) -> Warnings:
    """Private data, untrusted content, and a rule that opens a way out."""
    servers = config.servers.values()
    private = [each.name for each in servers if _holds_privately(config, each) or each.settings.url or each.secrets]
    untrusted = [each.name for each in servers if each.settings.trust == "untrusted" and each.network]
    untrusted = untrusted or [each.name for each in servers if each.settings.trust == "untrusted"]
    for rule in config.rules.own if private and untrusted else ():
        ways = [tool for tool in tools if _opens(config, rule, tool)]
        blind = [each for each in ways if not each.profile or Effect.EXECUTE in each.effects]
        unseen = [target for target in rule.settings.tools if _opens_unseen(config, rule, target, tools)]
        if labels := [each.label for each in blind or ways] or unseen:
            guard = (
                "Nothing checks where the data goes"
                if blind or not ways
                else "Only Holdgate's checks on destinations and copied text prevent a leak"
            )
            sources = f"private data ({some(private)}), untrusted content ({some(untrusted)})"
            fix = "Narrow it with `when`, or add a rule with `after`"
            message = (
                f'rule "{rule.id}" combines {sources} and a way to send data out ({some(labels)}). {guard}. {fix}.'
            )
            yield ("rules", rule.index), message


def _opens(config: ConfigSnapshot, rule: Rule, tool: Tool) -> bool:
    outward = [effect for effect in tool.effects if effect in _OUTWARD and rule.covers(effect)]
    reaches_out = bool(tool.server.network) or Effect.SEND in outward or Effect.SHARE in outward
    return bool(outward and reaches_out) and _runs_unasked(config, rule, tool.label)


def _opens_unseen(config: ConfigSnapshot, rule: Rule, target: str, tools: list[Tool]) -> bool:
    server = config.servers.get(target.partition("/")[0])
    is_unseen = server is not None and bool(server.network) and not any(tool.server is server for tool in tools)
    return is_unseen and _runs_unasked(config, rule, target)


def _runs_unasked(config: ConfigSnapshot, rule: Rule, label: str) -> bool:
    others = (other for layer in config.rules.layers for other, _ in layer.rules_about(Kind.TOOL, label))
    is_guarded = any(each.verdict.rank >= Verdict.ASK.rank and not each.settings.when for each in others)
    is_open = rule.verdict.rank < Verdict.ASK.rank and not rule.settings.when and not rule.settings.after
    return is_open and bool(rule.is_about(Kind.TOOL, label)) and not is_guarded


def _holds_privately(config: ConfigSnapshot, server: Server) -> str:
    if server.sandbox.read or server.sandbox.write or (server.command and not server.confined):
        return "your files"
    return "an exposed secret" if any(config.secrets[name].expose for name in server.secrets) else ""


def _is_open_to_all(domain: str) -> bool:
    domain = domain.lower().removeprefix("*.")
    return domain in _OPEN_TO_ALL or domain in ("com", "net", "org", "io", "dev", "app", "co.uk")
