"""Rules and conditions that can never match, or that match more or less than they seem to."""

from collections.abc import Iterator
from decimal import Decimal

from holdgate.admin.workbench.lint.tools import Tool, Warnings, some
from holdgate.config.managed import NOBODY
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import BUILTIN, Json, Kind, Verdict, to_json
from holdgate.policy import patterns
from holdgate.policy.arguments import Truth
from holdgate.policy.builtin import names_builtin
from holdgate.policy.matchers import Matcher
from holdgate.policy.people import EVERYONE
from holdgate.policy.roles import Role
from holdgate.policy.rules import Rule
from holdgate.sandbox.paths import is_under

_NUMBERS = {"number", "integer"}
_TYPES = {str: {"string"}, bool: {"boolean"}, int: _NUMBERS, float: _NUMBERS, Decimal: _NUMBERS}


def rule_warnings(config: ConfigSnapshot, rule: Rule, tools: list[Tool], unknown: list[str]) -> Warnings:
    settings = rule.settings
    for kind in (Kind.TOOL, Kind.RESOURCE, Kind.PROMPT):
        for position, target in enumerate(settings.targets(kind)):
            if message := idle_target(config, kind, target, tools, unknown):
                yield (kind.plural, position), message
    if rule.verdict is Verdict.ALLOW and any(map(names_builtin, settings.tools)):
        yield (
            ("verdict",),
            f"allows nothing on {BUILTIN}, where Holdgate can only add restrictions. Use `unless` on a stricter rule.",
        )
    if not settings.enforce:
        yield ("enforce",), "is NOT ENFORCED: what it would do is only recorded."
    for each in settings.after.read if settings.after else ():
        if message := idle_target(config, Kind.TOOL, each if "/" in each else f"{each}/*", tools, unknown):
            yield ("after",), message
    named = [tool for tool in tools if rule.is_about(Kind.TOOL, tool.label)]
    covered = [tool for tool in named if any(map(rule.covers, tool.effects))]
    if named and not covered and settings.tools:
        yield ("effects",), f"can never match: {some([tool.label for tool in named])} has none of these effects."
    yield from _condition_warnings(config, rule, covered)
    if other := _shadowed_by(config, rule, covered):
        yield (
            (),
            f'never decides: every call that it matches also matches the rule "{other.id}", which says '
            f'"{other.verdict}".',
        )
    unseen = [name for name in unknown if any(patterns.name_matches(t.partition("/")[0], name) for t in settings.tools)]
    if unseen and rule.arguments:
        message = f"cannot be checked against {some(unseen)}, which has no profile and has not listed its tools yet."
        yield (), f"{message} Until it has, a misspelt argument or a $role would match nothing."
    for key, conditions in (("when", settings.when), ("unless", settings.unless)):
        for argument, matcher in conditions.items():
            if matcher.present:
                yield from (((key, argument), text) for text in _argument_warnings(rule, key, argument, covered))
            is_unanchored = any(not regex.startswith(("^", "\\A", "(?")) for regex in matcher.regex)
            if key == "when" and rule.verdict.rank < Verdict.ASK.rank and is_unanchored:
                yield (key, argument), "has a regex that matches anywhere in the value. Anchor it with ^ and $."
    if settings.after:
        return
    loosened = [tool.label for tool in covered if tool.label not in settings.tools and _loosens(config, rule, tool)]
    if loosened:
        fix = "If you mean that, list the tools by name."
        yield ("tools",), f'loosens {some(loosened)} to "{rule.verdict}" through a wildcard. {fix}'
    elif rule.verdict is not Verdict.DENY and unseen and not all(map(patterns.is_literal, settings.tools)):
        yield ("tools",), f'loosens whatever {", ".join(unseen)} offers to "{rule.verdict}" through a wildcard.'


def misspellings(config: ConfigSnapshot, rule: Rule, tools: list[Tool], unknown: list[str]) -> Warnings:
    """For a managed rule, which may also be about servers that this user lacks. Its targets have the user's names."""
    for target in (each for each in rule.settings.tools if each != NOBODY and patterns.is_literal(each)):
        if message := idle_target(config, Kind.TOOL, target, tools, unknown):
            yield ("tools",), message
    covered = [tool for tool in tools if rule.is_about(Kind.TOOL, tool.label) and any(map(rule.covers, tool.effects))]
    for key, conditions in (("when", rule.settings.when), ("unless", rule.settings.unless)):
        for name in (name for name, matcher in conditions.items() if matcher.present and not name.startswith("$")):
            yield from (((key, name), text) for text in _argument_warnings(rule, key, name, covered))


def _loosens(config: ConfigSnapshot, rule: Rule, tool: Tool) -> bool:
    if tool.server is config.builtin:
        return False
    fallback = config.rules.fallback(tool.profile.effect if tool.profile else None)
    return fallback is not Verdict.CONFIRM and rule.verdict.rank < fallback.rank


def idle_target(config: ConfigSnapshot, kind: Kind, target: str, tools: list[Tool], unknown: list[str]) -> str | None:
    server = target.partition("/")[0]
    servers = [name for name in config.servers if patterns.name_matches(server, name)]
    if not (servers or names_builtin(target)):
        return f"can never match: there is no server {quote(server)}.{did_you_mean(server, config.servers)}"
    labels = [tool.label for tool in tools]
    are_tools_known = kind is Kind.TOOL and set(servers).isdisjoint(unknown)
    if are_tools_known and not any(patterns.name_matches(target, label) for label in labels):
        return f"can never match: no known tool is called {quote(target)}.{did_you_mean(target, labels)}"
    return None


def _argument_warnings(rule: Rule, key: str, argument: str, covered: list[Tool]) -> Iterator[str]:
    without = [tool for tool in covered if not tool.has(argument)]
    what = f'argument with the role "{argument[1:]}"' if argument.startswith("$") else f"argument {quote(argument)}"
    if without and len(without) == len(covered):
        names = [name for tool in covered for name in tool.arguments]
        listing = f" It has {', '.join(dict.fromkeys(names))}." if names else ""
        hint = did_you_mean(argument.lstrip("$"), names) or listing
        verb = "can never match" if key == "when" else "is never lifted"
        yield f"{verb}: {some([tool.label for tool in without])} has no {what}.{hint}"
    elif key == "when" and rule.verdict.rank >= Verdict.ASK.rank:
        if missed := [tool.label for tool in without if not (argument.startswith("$") and tool.profile)]:
            hint = " Use $path for every path argument." if any(t.has("$path") for t in without) else ""
            yield f"does not apply to {some(missed)}, which has no {what}.{hint}"
        if optional := [tool.label for tool in covered if tool.may_omit(argument)]:
            yield (
                f"tests {quote(argument)}, which is optional in {some(optional)}, so a call can leave it out to "
                "escape the rule."
            )


def _condition_warnings(config: ConfigSnapshot, rule: Rule, covered: list[Tool]) -> Warnings:
    settings = rule.settings
    if settings.unless and _implies(config, settings.when, settings.unless):
        yield ("unless",), "can never match: whatever meets its `when` also meets its `unless`."
    for key, conditions in (("when", settings.when), ("unless", settings.unless)):
        for argument, matcher in conditions.items():
            having = [tool for tool in covered if tool.has(argument)]
            misfits = [next(_misfits(config, tool, argument, matcher), None) for tool in having]
            if matcher.min > matcher.max or (not matcher.present and len(matcher.model_fields_set) > 1):
                yield (key, argument), f"tests {quote(argument)} for things that contradict each other."
            elif misfits and all(misfits):
                yield (key, argument), f"can never get a clear answer about {quote(argument)}: {misfits[0]}"


def _shadowed_by(config: ConfigSnapshot, rule: Rule, covered: list[Tool]) -> Rule | None:
    """A stricter rule, or an earlier rule with the same verdict, that matches whenever `rule` does."""
    ours = rule.settings
    if not covered or ours.resources or ours.prompts:
        return None
    for other in (each for layer in config.rules.layers for each in layer.own if each is not rule):
        theirs = other.settings
        is_twin = other.verdict is rule.verdict and other in config.rules.own[: rule.index] and ours.quorum.is_anyone
        prevails = is_twin or other.verdict.rank > rule.verdict.rank
        overrides = other.verdict is Verdict.DENY if rule.verdict is Verdict.ADVISE else prevails
        if not (overrides and theirs.enforce):
            continue
        if other.verdict is not Verdict.DENY and not ours.quorum.is_anyone:
            continue
        is_for_them = not theirs.exempt and (EVERYONE in theirs.people or set(ours.people) <= set(theirs.people))
        if not is_for_them or theirs.after not in (None, ours.after) or theirs.unless not in ({}, ours.unless):
            continue
        if _implies(config, ours.when, theirs.when) and all(_is_about(other, rule, tool) for tool in covered):
            return other
    return None


def _is_about(other: Rule, rule: Rule, tool: Tool) -> bool:
    effects = (other.covers(effect) for effect in tool.effects if rule.covers(effect))
    if tool.server.name == BUILTIN and not any(map(names_builtin, other.settings.tools)):
        return False
    return other.is_about(Kind.TOOL, tool.label) is Truth.TRUE and all(effects)


def _implies(config: ConfigSnapshot, ours: dict[str, Matcher], theirs: dict[str, Matcher]) -> bool:
    def within(inner: Matcher, outer: Matcher) -> bool:
        if outer.model_fields_set == {"under"} and inner.under:
            tops = _folders(config, outer)
            return bool(tops) and all(any(is_under(real, top) for top in tops) for real in _folders(config, inner))
        if outer.model_fields_set <= {"min", "max"} and inner.model_fields_set & {"min", "max"}:
            return outer.min <= inner.min and inner.max <= outer.max
        return inner == outer

    return all(name in ours and within(ours[name], matcher) for name, matcher in theirs.items())


def _folders(config: ConfigSnapshot, matcher: Matcher) -> list[str]:
    return [real for each in matcher.under for real in config.places.real(each)]


def _misfits(config: ConfigSnapshot, tool: Tool, argument: str, matcher: Matcher) -> Iterator[str]:
    is_path = argument == "$path" or bool(tool.profile and argument in tool.profile.with_role(Role.PATH))
    folders = _folders(config, matcher)
    has_fixed_grants = tool.server.confined and not any("workspace" in each for each in tool.server.sandbox.write)
    if is_path and folders and has_fixed_grants:
        granted = (*tool.server.boundary.read, *tool.server.boundary.write)
        if not any(is_under(one, other) or is_under(other, one) for one in folders for other in granted):
            yield f"{folders[0]} is outside the sandbox of {tool.server.name}."
    if argument.startswith("$") or tool.schema is None:
        return
    if (schema := tool.schema_of(argument)) is None:
        yield f"the schema of {tool.label} has no such argument."
    else:
        yield from (f"in {tool.label} it {why}" for why in _against(schema, matcher))


def _against(schema: Json, matcher: Matcher) -> Iterator[str]:
    given, declared = matcher.model_fields_set, schema.get("type")
    values = [matcher.equals] if "equals" in given else matcher.one_of
    declared = [declared] if isinstance(declared, str) else declared
    types = set(map(str, declared)) if isinstance(declared, list) else set()
    wanted = [_NUMBERS] * bool(given & {"min", "max"}) + [{"string"}] * bool(given & {"glob", "regex", "under", "host"})
    wanted += [set().union(*(_TYPES.get(type(each), types) for each in values))] if values else []
    if types and any(types.isdisjoint(each) for each in wanted):
        yield f"has the type {quote(' or '.join(sorted(types)))}."
    elif isinstance(choices := schema.get("enum"), list) and values and not any(each in choices for each in values):
        yield f"is one of {quote(to_json(choices))}.{did_you_mean(str(values[0]), map(str, choices))}"
