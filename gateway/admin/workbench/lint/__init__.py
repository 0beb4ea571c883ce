"""Warnings about a valid policy that probably does not do what its author thinks."""

from collections.abc import Iterator, Mapping

from holdgate.admin.workbench.lint.rules import idle_target, misspellings, rule_warnings
from holdgate.admin.workbench.lint.servers import leaks, profile_warnings, server_warnings, wide_grants
from holdgate.admin.workbench.lint.tools import Tool
from holdgate.config.document import Problem
from holdgate.config.people import people_warnings
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.definition import Definition
from holdgate.model.values import Kind
from holdgate.policy.builtin import MAIN_ARGUMENT, names_builtin

Seen = Mapping[str, Mapping[str, Definition]]  # the tools that each server has listed, by name


def lint(config: ConfigSnapshot, seen: Seen) -> list[Problem]:
    tools = [
        Tool(server, name, seen[server.name].get(name))
        for server in config.servers.values()
        for name in seen[server.name] or (server.profile.tools if server.profile else ())
    ]
    unknown = [name for name, server in config.servers.items() if not (seen[name] or server.profile)]
    warnings = [warning for server in config.servers.values() for warning in server_warnings(config, server)]
    warnings += [*people_warnings(config.settings), *wide_grants(config), *leaks(config, tools)]
    warnings += (each for server in config.servers.values() for each in profile_warnings(server, seen[server.name]))
    if not config.rules.enforces:
        warnings.append(
            (
                ("enforce",),
                "the policy is NOT ENFORCED: the verdicts of its rules, preset and default are only recorded.",
            )
        )
    builtin = [Tool(config.builtin, name, None) for name in MAIN_ARGUMENT]
    for at, limit in enumerate(config.settings.limits):
        idle = (
            idle_target(config, Kind.TOOL, target, tools + builtin * names_builtin(target), unknown)
            for target in limit.tools
        )
        warnings += ((("limits", at, "tools"), f'limit "{limit.id}" {message}') for message in idle if message)
    for rule in config.rules.own:
        named = [*rule.settings.tools, *(rule.settings.after.read if rule.settings.after else ())]
        for place, message in rule_warnings(config, rule, tools + builtin * any(map(names_builtin, named)), unknown):
            warnings.append((("rules", rule.index, *place), f'rule "{rule.id}" {message}'))
    own = sorted((config.document.problem(*warning) for warning in warnings), key=lambda problem: problem.line)
    managed = [problem for layer in config.managed for problem in layer.warnings()]
    return [*own, *managed, *_in_the_trial_file(config, tools, builtin, unknown)]


def _in_the_trial_file(
    config: ConfigSnapshot, tools: list[Tool], builtin: list[Tool], unknown: list[str]
) -> Iterator[Problem]:
    """These are for the author of a managed policy, who names it in HOLDGATE_MANAGED. Its users cannot mend it."""
    for layer in (each for each in config.rules.managed if each.managed_file == str(config.environment.managed_file)):
        document = config.document_of(layer.managed_file)
        for rule in layer.own:
            known = tools + builtin * any(map(names_builtin, rule.settings.tools))
            for place, message in misspellings(config, rule, known, unknown):
                yield document.problem(("rules", rule.index, *place), f'rule "{rule.id}" {message}')
