"""What "Always allow" would cover, if a person chose it for a held call.

It is a grant with no end, so it is bound more tightly than one that expires: to the call's effects, to what each
asking rule says, and to whatever an argument's name suggests is a destination or an id.
"""

from dataclasses import replace

from holdgate.model.approvals import GrantScope
from holdgate.model.text import Cuts, escape_controls
from holdgate.model.values import Call, Verdict, digest, to_json
from holdgate.policy.decision import Decision, Finding
from holdgate.policy.grave_calls import is_grave, only_this_call
from holdgate.policy.inputs import Facts
from holdgate.policy.scopes import bounds_of, is_grantable, only_these_files

_WHAT_A_RULE_IS_ABOUT = {"tools", "resources", "prompts", "effects", "after", "when"}


def why_not_always(decision: Decision) -> str | None:
    """Why such a call has to be decided each time, if that is so."""
    asking = [each for each in decision.findings if each.verdict.holds]
    if decision.verdict is Verdict.CONFIRM:
        return "calls of this kind have to be confirmed each time."
    if not asking:
        return "the policy does not ask about this call."
    if any(each.managed_file for each in asking):
        return "your organization's managed policy asks about each such call."
    if not decision.quorum.is_anyone:
        return "a rule says who has to approve each such call."
    if other := next((each for each in asking if not is_grantable(each)), None):
        return f"such calls would still ask, for another reason. {other.reason}"
    return None


def always_scope(call: Call, facts: Facts, decision: Decision, cuts: Cuts | None = None) -> GrantScope | None:
    """The calls to this tool that would run without asking. None if "Always allow" cannot cover this one."""
    if why_not_always(decision):
        return None
    asking, known = [each for each in decision.findings if each.verdict.holds], facts.classification
    asks = [*map(_what_asks, asking), *(f"effect:{each}" for each in sorted(known.effects))]
    if not (scope := bounds_of(call, facts, asks)):
        return None
    if is_grave(call, facts):
        scope = only_this_call(scope, call, facts)
        return replace(scope, always=scope.words, words="")
    if not known.profile:
        named = (name for name in call.arguments if name in known.guesses)
        scope.exactly.update({name: [to_json(call.arguments[name])] for name in named if name not in scope.folders})
    if any(each.file for each in asking):
        only_these_files(scope, facts)
    return replace(scope, always=_in_words(scope, call, cuts or Cuts()))


def _what_asks(finding: Finding) -> str:
    """A rule is known by what it says, since an id such as `#2` passes to another rule when the file is edited."""
    if finding.rule:
        said = finding.rule.settings.model_dump(include=_WHAT_A_RULE_IS_ABOUT, exclude_unset=True, warnings=False)
        return f"rule:{digest(said)}"
    return f"{finding.check}:{finding.key}:{finding.file}"


def _in_words(scope: GrantScope, call: Call, cuts: Cuts) -> str:
    folders = dict.fromkeys(folder for each in scope.folders.values() for folder in each)
    limits = [f"in {folder} and its subfolders" for folder in folders]
    for name, values in scope.exactly.items():
        limits.append(("on" if name == "$url" else f"when `{name}` is") + f" {' or '.join(values)}")
    limits += (f"when `{name}` is at most {amount}" for name, amount in scope.at_most.items())
    if not limits:
        return "with any arguments"
    bound = {name.partition(".")[0] for name in (*scope.folders, *scope.exactly, *scope.at_most)}
    free = cuts.shorten(", ".join(f"`{name}`" for name in call.arguments if name not in bound), 100)
    return escape_controls(cuts.shorten(", ".join(limits), 600) + f", with any {free}" * bool(free))
