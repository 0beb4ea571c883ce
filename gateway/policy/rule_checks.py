"""What the rules, the preset and the default say of a call."""

from dataclasses import replace
from typing import Any

from holdgate.model.text import quote
from holdgate.model.values import Call, Effect, Kind, Verdict
from holdgate.policy.arguments import FILE_URL, Gap, Truth, Value, items, lookup
from holdgate.policy.classify import Classification
from holdgate.policy.decision import Finding, strictest
from holdgate.policy.inputs import Facts, Policy
from holdgate.policy.matchers import Condition
from holdgate.policy.roles import Role
from holdgate.policy.rules import Rule, RuleSet
from holdgate.policy.sensitive import sensitive_findings
from holdgate.system.paths import Location

_EFFECTS = {
    Effect.READ: "read",
    Effect.FETCH: "web request",
    Effect.WRITE: "write",
    Effect.SEND: "outgoing message",
    Effect.SHARE: "sharing change",
    Effect.DESTROY: "destructive change",
    Effect.EXECUTE: "call that can run code",
    Effect.COMMIT: "commitment",
    Effect.PAY: "payment",
    Effect.CREDENTIAL: "call that handles credentials",
}
_PRESET_SAYS = {
    Verdict.ALLOW: "allows {}s",
    Verdict.NOTIFY: "allows {}s, and notifies you",
    Verdict.ASK: "asks before every {}",
    Verdict.CONFIRM: "asks you to confirm every {}",
}


def rule_findings(policy: Policy, call: Call, facts: Facts, now: float, *, with_report_only: bool) -> list[Finding]:
    """The user's file and each managed one are asked separately, so that none can loosen another."""
    findings: list[Finding] = []
    for layer in policy.rules.layers:
        if layer.enforces or with_report_only:
            found = _Layer(layer, policy, call, facts, now).findings(with_report_only)
            findings += (replace(each, managed_file=file) if (file := layer.managed_file) else each for each in found)
        else:
            findings.append(
                Finding(
                    "enforce",
                    Verdict.ALLOW,
                    "The policy is not enforced (`enforce: false`), so its verdicts are only recorded.",
                )
            )
    return findings


def can_ever_run(
    rule_set: RuleSet, kind: Kind, label: str, effect: Effect | None, managed_effect: Effect | None
) -> bool:
    """False if the rules deny this whatever its arguments are. Such a thing is left out of lists.

    `effect` is its mildest effect, and `managed_effect` is that if a managed policy believes it too.
    """
    for layer in (each for each in rule_set.layers if each.enforces):
        believed = managed_effect if layer.managed_file else effect
        lasting = (each for each in layer.rules_about(kind, label) if each[0].settings.enforce)
        rules = [(rule, min(about, rule.covers(believed))) for rule, about in lasting if not rule.settings.after]
        if any(truth and rule.verdict is Verdict.DENY and not rule.arguments for rule, truth in rules):
            return False
        opened = any(rule.verdict is not Verdict.DENY and truth is Truth.TRUE for rule, truth in rules)
        if not opened and layer.fallback(believed) is Verdict.DENY:
            return False
    return True


def usual_verdict(rule_set: RuleSet, label: str, effect: Effect | None, managed_effect: Effect | None) -> Verdict:
    """What the rules, presets and defaults say of a call to a tool, if no rule with a condition matches it."""
    verdicts = []
    for layer in rule_set.layers:
        believed = managed_effect if layer.managed_file else effect
        about = (rule for rule, _ in layer.rules_about(Kind.TOOL, label) if rule.settings.enforce)
        always = [rule for rule in about if rule.covers(believed) and not (rule.arguments or rule.settings.after)]
        verdicts += [rule.verdict for rule in always]
        if not any(_replaces_preset(layer, rule, Kind.TOOL, label, believed) for rule in always):
            verdicts.append(layer.fallback(believed))
    return max(verdicts, key=lambda each: each.rank)


def _replaces_preset(layer: RuleSet, rule: Rule, kind: Kind, label: str, effect: Effect | None) -> bool:
    """Only a rule that names the tool exactly can lower a preset's `confirm`."""
    may_lower = layer.fallback(effect) is not Verdict.CONFIRM
    return rule.covers(effect) is Truth.TRUE and (may_lower or label in rule.settings.targets(kind))


class _Layer:
    """One file's rules, applied to one call. Each argument is looked up once, however many rules test it."""

    def __init__(self, rules: RuleSet, policy: Policy, call: Call, facts: Facts, now: float) -> None:
        self._rules = rules
        self._policy = policy
        self._call = call
        self._facts = facts
        is_believed = (policy.is_profile_managed and not facts.classification.is_accepted) or not rules.managed_file
        known = facts.classification if is_believed else Classification()
        self._profile = known.profile
        self._effects: list[Effect | None] = [*sorted(known.effects, key=lambda each: -each.gravity)] or [None]
        self._ages = {label: now - at for label, at in facts.read_at.items()}
        self._values: dict[str, list[Value]] = {}

    def findings(self, with_report_only: bool) -> list[Finding]:
        """Every rule that matches gives a finding, even if it matches only doubtfully or only one of the effects.

        The preset adds its verdict for each effect that no rule surely covers. So a rule that allows `write` does
        not allow a call that also destroys, and a rule that denies `write` does deny it.

        The rules for tools also apply to a prompt or resource that names a destination, but only to tighten.
        """
        matches = self._matching(self._call.kind, with_report_only)
        as_tool = self._matching(Kind.TOOL, with_report_only) if self._facts.classification.is_like_a_tool else []
        findings = [self._rule_finding(rule, truth) for rule, truth in dict.fromkeys(matches + as_tool)]
        sure = [rule for rule, truth in matches if truth is Truth.TRUE and not rule.settings.after]
        if self._facts.sensitive and self._rules.preset:
            findings += sensitive_findings(self._facts.sensitive, sure)
        uncovered = [effect for effect in self._effects if not self._is_covered(effect, sure)]
        if uncovered:
            fallback = strictest(map(self._fallback, uncovered))
            findings += [] if self._rules.managed_file and fallback.verdict is Verdict.ALLOW else [fallback]
        return findings

    def _matching(self, kind: Kind, with_report_only: bool) -> list[tuple[Rule, Truth]]:
        about = self._rules.rules_about(kind, self._call.label)
        if self._facts.classification.is_accepted:
            about = [each for each in about if not each[0].is_default_for(self._call.server)]
        counted = (each for each in about if with_report_only or each[0].settings.enforce)
        return [(rule, min(named, truth)) for rule, named in counted if (truth := self._matches(rule))]

    def _matches(self, rule: Rule) -> Truth:
        if rule.settings.after and not rule.settings.after.first_among(self._ages):
            return Truth.FALSE
        return (truth := rule.holds(self._test)) and min(max(map(rule.covers, self._effects)), truth)

    def _is_covered(self, effect: Effect | None, rules: list[Rule]) -> bool:
        return any(_replaces_preset(self._rules, rule, self._call.kind, self._call.label, effect) for rule in rules)

    def _test(self, name: str, condition: Condition) -> Truth:
        if name.startswith("$") and self._rules.managed_file and not self._profile:  # any argument may have the role
            texts = [item for each in self._call.arguments for value in self._named(each) for item in value.items]
            texts += ((text, None) for _, text in self._facts.classification.found)
            tests = (condition.test(Value(item, [(item, at)])) for item, at in texts if isinstance(item, str | int))
            return Truth.of(False, maybe=Truth.TRUE in tests)
        if name not in self._values:
            self._values[name] = self._with_role(name[1:]) if name.startswith("$") else self._named(name)
        values = self._values[name]
        return condition.test(values[0]) if len(values) == 1 else Truth.agreed(list(map(condition.test, values)))

    def _with_role(self, role: str) -> list[Value]:
        names = self._profile.with_role(role) if self._profile else []
        given = [value for name in names for value in self._named(name) if value.whole not in (Gap.ABSENT, None, [])]
        given += (Value(text, [(text, None)]) for kind, text in self._facts.classification.found if kind == role)
        if role == Role.PATH:
            given += (Value(url, [(url, at)]) for (name, url), at in self._facts.locations.items() if name == FILE_URL)
        return given or [Value(Gap.ABSENT, [])]

    def _named(self, name: str) -> list[Value]:
        def located(item: Any) -> tuple[Any, Location | None]:
            return item, self._facts.locations.get((name, item)) if isinstance(item, str) else None

        found = lookup(self._call.arguments, name, self._facts.schema)
        return [Value(whole, [located(item) for item in items([whole])]) for whole in found]

    def _rule_finding(self, rule: Rule, truth: Truth) -> Finding:
        is_unknown = rule.covers(self._effects[0]) is Truth.DOUBTFUL
        doubt = (
            "no profile says what this tool does"
            if is_unknown
            else "Holdgate cannot tell whether the arguments match it"
        )
        applies = "applies" if truth is Truth.TRUE else f"may apply ({doubt})"
        if read := rule.settings.after and rule.settings.after.first_among(self._ages):
            applies += f", since this client has read {quote(read)}"
        because = f": {rule.settings.reason}" if rule.settings.reason else "."
        key = "" if (quorum := rule.settings.quorum).is_anyone else quorum.in_words()
        return Finding("rule", rule.verdict, f'Rule "{rule.id}" {applies}{because} {key}'.rstrip(), rule, key)

    def _fallback(self, effect: Effect | None) -> Finding:
        rules, label = self._rules, quote(self._call.label)
        verdict, whose = rules.fallback(effect), "managed " * bool(rules.managed_file)
        if not rules.preset:
            reason = f'No managed rule covers this call to {label}, and the managed default is "{verdict}".'
            return Finding("default", verdict, reason)
        if effect is None:
            reason = f'No rule or profile covers this call to {label}, and the {whose}default is "{verdict}".'
            return Finding("default", verdict, reason)
        if effect is Effect.PAY and rules.preset == "balanced" and not rules.managed_file and self._is_capped():
            reason = "Your policy (balanced) allows payments that are within a limit, and notifies you."
            return Finding("preset", Verdict.NOTIFY, reason)
        policy = "The managed policy" if rules.managed_file else "Your policy"
        reason = f"{policy} ({rules.preset}) {_PRESET_SAYS[verdict].format(_EFFECTS[effect])}."
        return Finding("preset", verdict, reason)

    def _is_capped(self) -> bool:
        """Whether limits sum up every amount in the call."""
        known, schema = self._facts.classification, self._facts.schema
        limits = (each for each in self._policy.limits if each.covers(self._call, known, schema))
        summed = {each.sum.argument for each in limits if each.sum}
        return bool(summed and self._profile and summed.issuperset(self._profile.with_role(Role.AMOUNT)))
