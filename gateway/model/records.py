"""What is on record about a call."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from holdgate.adapters import numbers
from holdgate.model.durations import iso
from holdgate.model.states import State
from holdgate.model.text import shorten
from holdgate.model.values import Call, Effect, Json, Principal, Verdict
from holdgate.system.paths import NATIVE, PathRules

_as_typed = numbers.encoder(separators=(",", ":"), ensure_ascii=False)


class Record(NamedTuple):
    id: str
    created_at: float
    updated_at: float
    principal: Principal
    call: Call
    effect: Effect | None
    summary: str  # the call in a sentence, from its profile
    verdict: Verdict
    reason: str  # for the verdict
    state: State
    outcome: str = ""  # how it came to this state
    original: Json | None = None  # the arguments as they were sent, if a person has edited them
    would_be: Verdict | None = None  # if everything in the policy were enforced, where that differs
    is_dry_run: bool = False  # its profile says that, with these arguments, the tool only previews

    @property
    def headline(self) -> str:
        """One line. A tool with no profile has no summary, so its arguments stand in."""
        return self.summary or f"{shorten(self.call.name)} {shorten(_as_typed(self.call.arguments), 100)}"

    def as_json(self) -> Json:
        return {
            "id": self.id,
            "server": self.call.server,
            "kind": self.call.kind,
            "tool": self.call.name,
            "arguments": self.call.arguments,
            "original_arguments": self.original,
            "effect": self.effect,
            "dry_run": self.is_dry_run,
            "summary": self.summary,
            "state": self.state,
            "verdict": self.verdict,
            "would_be": self.would_be,
            "reason": self.reason,
            "outcome": self.outcome,
            "person": self.principal.person,
            "client": self.principal.client,
            "policy": self.principal.policy,
            "workspace": self.principal.workspace or None,
            "created_at": iso(self.created_at),
            "updated_at": iso(self.updated_at),
        }


class Observed(StrEnum):
    """What a read-back, or a person, found after a call."""

    MATCHES = "effect_matches"
    DIFFERS = "effect_differs"
    NO_EFFECT = "no_effect_observed"
    UNKNOWN = "effect_unknown"

    @property
    def in_words(self) -> str:
        return {
            Observed.MATCHES: "the change was made as requested",
            Observed.DIFFERS: "something changed, but not as requested",
            Observed.NO_EFFECT: "nothing changed",
            Observed.UNKNOWN: "there is no way to tell whether anything changed",
        }[self]


_ON_ONE_SERVER = ("user:", "channel:", "object:", "path:")  # object 1 on one server is not object 1 on another


@dataclass(frozen=True, slots=True)
class Attempt:
    """A call that was sent, and may have changed something."""

    call_id: str
    identity: str  # equal for calls with the same server, tool and arguments
    person: str
    server: str
    effect: Effect | None
    state: State
    updated_at: float
    targets: list[str]  # the real paths that it changes, and its destinations as `role:value`
    in_flight: bool = False  # whether a gateway is waiting for its reply
    process: str = ""  # the lease of the server's process
    key: str | None = None  # its idempotency key
    plan: Json | None = None  # what a read-back should find
    finding: Observed | None = None  # what a read-back or a person found
    owner: str = ""  # who has to settle it, if its outcome is unknown
    offered_to: str | None = None
    undelivered: bool = False  # whether it has a result that no client has received

    def known_to(self, person: str) -> str:
        """How a message to this person refers to the attempt."""
        return f"id {self.call_id}" if person == self.person else "another person's"

    def shared_target(
        self, server: str, effect: Effect | None, targets: list[str], rules: PathRules = NATIVE
    ) -> str | None:
        """A target that this attempt has in common with another call.

        A folder shares a target with the files in it. But without a profile, targets are only guessed from the
        arguments, so they have to be equal: cancelling a search of ~/src must not hold up every write below it.
        """
        own = (each for each in self.targets if server == self.server or not each.startswith(_ON_ONE_SERVER))
        others = {_key(_unquoted(each), rules) for each in targets}
        if not (effect and self.effect):
            return next((each for each in own if _key(_unquoted(each), rules) in others), None)
        return next((each for each in own if any(overlap(_unquoted(each), other, rules) for other in others)), None)


def _unquoted(target: str) -> str:
    """The object "1" is the object 1."""
    return target.replace('"', "")


def _key(target: str, rules: PathRules) -> str:
    return rules.key(target) if rules.is_absolute(target) else target


def overlap(one: str, other: str, rules: PathRules = NATIVE) -> bool:
    """Two spellings of a file that does not exist yet have different real paths, and the same key."""
    one, other = _key(one, rules), _key(other, rules)
    return rules.is_under(one, other) or rules.is_under(other, one)


class FailureStreak(NamedTuple):
    """How many times in a row a call has failed with the same error."""

    failures: int
    last_at: float
