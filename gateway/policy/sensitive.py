"""Sensitive files: a preset asks before a file of secrets is read, or something that runs later is changed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from holdgate.model.approvals import FILE
from holdgate.model.values import Verdict, digest
from holdgate.policy import patterns
from holdgate.policy.decision import Finding
from holdgate.policy.file_kinds import run_later_kind, secrets_kind
from holdgate.policy.rules import Rule

_LISTED = 10


class SensitiveUse(NamedTuple):
    """One sensitive file that a call touches."""

    path: str  # where it really leads
    reason: str
    reveals: bool = False  # the call may show its secrets; otherwise it changes what will run


def sensitive_findings(uses: Sequence[SensitiveUse], rules: Sequence[Rule]) -> Iterator[Finding]:
    """`rules` surely match the call. One that names a file decides for that file, in the preset's place.

    A finding's key stands for the file, so an approval or a grant answers for that file and no other.
    """
    unnamed = [use for use in uses if not any(_names(rule, use.path) for rule in rules)]
    for use in unnamed[:_LISTED]:
        yield Finding(FILE, Verdict.ASK, use.reason, key=digest([use.path, use.reveals]), file=use.path)
    if more := unnamed[_LISTED:]:
        reason = f"It touches {len(more):,} more files that contain secrets, or code that runs later."
        yield Finding(FILE, Verdict.ASK, reason, key=digest(more))


def _names(rule: Rule, path: str) -> bool:
    """`.env`, `*.pem` and `.github/workflows/**` each name a sensitive file. `~/src/**` and `*.yml` do not."""
    rules = rule.paths
    name = rules.name(rules.fold(path))
    for matcher in rule.settings.when.values():
        exact = [each for each in (matcher.equals, *matcher.one_of) if isinstance(each, str)]
        below = (f"{rules.slashed(each).rstrip('/')}/**" for each in matcher.under)
        for glob in (*exact, *matcher.glob, *matcher.under, *below):
            last, example = rules.name(rules.fold_names(glob)), re.sub(r"\*+", "x", glob.replace(".env*", ".env"))
            kinds = ((kind(example, rules), kind(path, rules)) for kind in (secrets_kind, run_later_kind))
            if last == name or (any(a and a == b for a, b in kinds) and patterns.name_matches(last, name)):
                return True
    return False
