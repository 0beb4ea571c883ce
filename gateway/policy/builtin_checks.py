"""What the policy says of a call to a built-in tool. `builtin.py` defines the words."""

from collections.abc import Iterator
from dataclasses import replace

from holdgate.model.values import Call, Verdict, digest
from holdgate.policy.arguments import Value
from holdgate.policy.builtin import SHELL, Action, Concern, builtin_profile
from holdgate.policy.classify import classify
from holdgate.policy.decision import Finding
from holdgate.policy.inputs import Facts, Policy
from holdgate.policy.matchers import Condition
from holdgate.policy.patterns import NO_PATHS
from holdgate.policy.rule_checks import rule_findings
from holdgate.policy.rules import Rule

_NOTHING = Finding("builtin", Verdict.ALLOW, "Holdgate has no objection, so the client's own permissions decide.")


def concern_finding(concern: Concern) -> Finding:
    if concern.check == "protection":
        return Finding(concern.check, Verdict.DENY, concern.reason)
    return Finding(concern.check, Verdict.ASK, concern.reason, key=digest(concern.reason))


def builtin_rule_findings(
    policy: Policy, call: Call, facts: Facts, now: float, *, with_report_only: bool
) -> list[Finding]:
    """A rule applies if it applies to any one action. So `unless` has to hold for each of them.

    A rule that looks for something across commands, such as `curl .* [|] sh`, is also tried on the whole line.
    """
    assert facts.builtin

    def findings_for(action: Action) -> Iterator[Finding]:
        known = classify(builtin_profile(), action.call, {})
        own = Facts(known, person=facts.person, locations=action.locations, read_at=facts.read_at)
        found = rule_findings(policy, action.call, own, now, with_report_only=with_report_only)
        return (each for each in found if each.rule and each.verdict is not Verdict.ALLOW)

    if not any(layer.own for layer in policy.rules.layers):
        return [_NOTHING]
    actions = facts.builtin.actions
    findings = [each for action in actions for each in findings_for(action)]
    if call.name == SHELL:
        commands = [action.call.arguments["command"] for action in actions if action.call.name == SHELL]
        whole = findings_for(Action(replace(call, arguments={"command": call.arguments.get("command")}), {}))
        findings += (each for each in whole if each.rule and _is_about_whole_line(each.rule, commands))
    return [_NOTHING, *{each.rule: each for each in reversed(findings)}.values()]


def _is_about_whole_line(rule: Rule, commands: list[str]) -> bool:
    if not (matcher := rule.settings.when.get("command")):
        return not commands
    condition = Condition(matcher, NO_PATHS)
    return not any(condition.test(Value(each, [(each, None)])) for each in commands)
