"""The checks on a call that no rule can override: its secrets, definition, schema, paths and profile."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from holdgate.model.text import quote
from holdgate.model.values import Call, Effect, Kind, Verdict, objects
from holdgate.policy import patterns
from holdgate.policy.arguments import items, lookup
from holdgate.policy.decision import Finding
from holdgate.policy.flow import MOST_DESTINATIONS
from holdgate.policy.inputs import Facts, Policy
from holdgate.policy.profile import ToolProfile
from holdgate.policy.roles import Role

_SECRET = 'Its arguments contain the secret "{}". Holdgate adds secrets itself, so leave the secret out.'
_TOO_MANY = f"It names more than {MOST_DESTINATIONS:,} recipients or other destinations. Split it into smaller calls."
_MARK = (
    "Its arguments contain a redaction mark, which would overwrite the real secret. "
    "Change only the text around the mark."
)


def refusals(policy: Policy, call: Call, facts: Facts) -> list[Finding]:
    """Each of these denies the call."""
    profile, plural = facts.profile, call.kind.plural
    may_write_file = any(map(profile.writes_to, profile.with_role(Role.PATH))) if profile else call.kind is Kind.TOOL
    lacks_read_back = policy.requires_read_back(call) and not (profile and (profile.read_back or profile.checks_files))
    unlisted = f"The policy does not list {plural} among this server's features."
    reasons = [
        ("secrets", facts.secret and _SECRET.format(facts.secret)),
        ("secrets", may_write_file and facts.has_redaction_mark and _MARK),
        ("pin", facts.offer.withheld),
        ("features", plural not in policy.features and unlisted),
        *(("schema", error) for error in facts.schema_errors),
        (
            "profile",
            lacks_read_back
            and "The policy requires a read-back (a check that the change happened), and this tool's profile has none.",
        ),
        ("profile", facts.has_too_many_destinations and _TOO_MANY),
        ("boundary", facts.boundary_error),
    ]
    findings = [Finding(check, Verdict.DENY, reason) for check, reason in reasons if reason]
    return [*findings, policy.ban] if policy.ban else findings


def closed_findings(policy: Policy, facts: Facts) -> Iterator[Finding]:
    """A policy that only reports would not hold the call, so there the boundary denies it."""
    for wall in facts.closed:
        yield Finding("boundary", Verdict.ASK if policy.rules.enforces else Verdict.DENY, wall.said)


def profile_findings(call: Call, facts: Facts) -> Iterator[Finding]:
    """A value that the profile forbids is denied. Unless the call is a read, an argument that it does not list asks."""
    for guess in facts.guessed:
        yield Finding("boundary", Verdict.DENY if guess.is_sure else Verdict.ASK, guess.reason, key=guess.path)
    if facts.profile is None:
        return
    for name, argument in facts.profile.arguments.items():
        for value in items(lookup(call.arguments, name, facts.schema)) if argument.never else ():
            if argument.never and isinstance(value, str) and patterns.regex(argument.never).found_in(value):
                reason = f'"{name}" may not be {quote(value)}: the profile refuses values that match {argument.never}'
                yield Finding("profile", Verdict.DENY, reason)
    if doubt := facts.classification.doubt:
        yield Finding("profile", Verdict.ASK, doubt)
    if call.kind is Kind.TOOL and facts.classification.effect is not Effect.READ:
        for unknown in islice(_unlisted(call.arguments, "", facts.profile), 1):
            yield Finding("profile", Verdict.ASK, f"The profile does not say what the argument {quote(unknown)} does.")


def _unlisted(value: Any, start: str, profile: ToolProfile) -> Iterator[str]:
    """An argument that is listed covers all that is in it. One that is listed only by its parts does not."""
    for holder in objects(items([value])):
        for name in (f"{start}{key}" for key in holder if f"{start}{key}" not in profile.arguments):
            has_parts = any(each.startswith(f"{name}.") for each in profile.arguments)
            yield from _unlisted(holder[name.removeprefix(start)], f"{name}.", profile) if has_parts else [name]
