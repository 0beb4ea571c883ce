"""Limits on counts and sums, over a sliding window, for each person.

Their use is read and charged in the transaction that records the attempt, so they hold across processes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal, localcontext
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator

from holdgate.adapters.numbers import SUM_DIGITS, exact, is_number
from holdgate.model.durations import span
from holdgate.model.settings import AnyCase, Duration, Exact, Settings, Text
from holdgate.model.values import Call, Effect, Json, Kind, Verdict
from holdgate.policy import patterns
from holdgate.policy.arguments import Gap, items, lookup
from holdgate.policy.classify import Classification
from holdgate.policy.decision import Finding
from holdgate.policy.rules import Effects, ForSome, Targets

_NEAR = Decimal("0.8")


class Sum(Settings):
    argument: str
    """The argument to add up, such as `amount`."""
    max: Annotated[StrictInt | StrictFloat, Field(ge=0, allow_inf_nan=False), Exact]
    """The highest total in the period."""


class LimitSettings(ForSome):
    id: Annotated[Text, Field(min_length=1)]
    """Names the limit in reasons and in the log."""
    tools: Targets = []
    """Counts calls to the tools that match these globs over `SERVER/TOOL`."""
    effects: Effects = []
    """Counts calls that have one of these effects."""
    calls: Annotated[StrictInt, Field(ge=0)] | None = None
    """The most calls in the period."""
    sum: Sum | None = None
    """In place of `calls`, caps the total of one argument."""
    per: Annotated[Duration, Field(gt=0)]
    """The period, which slides: `24h` is the last 24 hours."""
    shared: StrictBool = False
    """`true` is one allowance for everyone that the limit applies to, in place of one each."""
    verdict: Annotated[Literal["ask", "confirm", "deny"], AnyCase] = "deny"
    """What happens to a call over the limit."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.calls is None) == (self.sum is None):
            raise ValueError("needs either `calls` or `sum`")
        if not (self.tools or self.effects):
            raise ValueError("needs `tools` or `effects`, to say which calls it counts")
        return self

    def covers(self, call: Call, classification: Classification, schema: Json) -> bool:
        """As for a rule, a tool whose effects are unknown may have any. A sum needs its argument, or a default."""
        if classification.effects.intersection(self.effects):
            return True
        if call.kind is not Kind.TOOL and not classification.is_like_a_tool:
            return False
        may_count = not self.sum or lookup(call.arguments, self.sum.argument, schema) != [Gap.ABSENT]
        is_named = any(patterns.name_matches(target, call.label) for target in self.tools)
        return is_named or bool(self.effects and may_count and self.is_in_doubt(call, classification))

    def is_in_doubt(self, call: Call, classification: Classification) -> bool:
        return not classification.effects


class _PresetLimit(LimitSettings):
    """Like the preset's verdicts, its limits are only for tools that have a profile."""

    def covers(self, call: Call, classification: Classification, schema: Json) -> bool:
        return not classification.effects.isdisjoint(self.effects)


_HOURLY = {
    Effect.FETCH: 2000,
    Effect.WRITE: 5000,
    Effect.EXECUTE: 1000,
    Effect.DESTROY: 200,
    Effect.SEND: 100,
    Effect.SHARE: 100,
    Effect.COMMIT: 50,
    Effect.PAY: 50,
    Effect.CREDENTIAL: 50,
}


PRESET_LIMITS = [
    _PresetLimit.model_construct(id=f"preset-{effect}", effects=[effect], calls=calls, per=3600.0, verdict="ask")
    for effect, calls in _HOURLY.items()
]


def with_presets(own: list[LimitSettings]) -> list[LimitSettings]:
    """A limit with the id of a preset's takes its place."""
    return list({limit.id: limit for limit in (*PRESET_LIMITS, *own)}.values())


@dataclass(frozen=True, slots=True)
class Charge:
    """What one call would add to one limit."""

    limit: LimitSettings
    amount: Decimal | None  # None if the call's amount cannot be counted
    total: Decimal  # in the limit's window, with this call
    is_certain: bool  # false if the limit is about effects, and no profile gives this tool's

    def finding(self) -> Finding | None:
        name = f'The limit "{self.limit.id}"'
        if self.amount is None and self.limit.sum:
            needs = f'{name} needs "{self.limit.sum.argument}" as a number that is not negative.'
            return Finding("limit", Verdict.DENY, needs)
        if self.total <= self._cap:
            return None
        doubt = "" if self.is_certain else " No profile says what this tool does, so its calls count towards the limit."
        reason = f"{name} would be exceeded: {self._words()}.{doubt}"
        return Finding("limit", Verdict(self.limit.verdict), reason, key=self.limit.id)

    def warning(self) -> str | None:
        is_near = self._cap * _NEAR <= self.total <= self._cap
        return f'The limit "{self.limit.id}" is nearly reached: {self._words()}.' if is_near else None

    @property
    def _cap(self) -> Decimal:
        return Decimal(str(self.limit.sum.max if self.limit.sum else self.limit.calls))

    def _words(self) -> str:
        what = f'in "{self.limit.sum.argument}"' if self.limit.sum else "calls"
        return f"this call makes {str(self.total)[:40]} {what} in {span(self.limit.per)}, and the limit is {self._cap}"


def charges(
    limits: Iterable[LimitSettings], used: Mapping[str, Decimal], call: Call, known: Classification, schema: Json
) -> list[Charge]:
    found = []
    for limit in (each for each in limits if each.covers(call, known, schema)):
        with localcontext(prec=SUM_DIGITS):
            amount = _amount(items(lookup(call.arguments, limit.sum.argument, schema))) if limit.sum else Decimal(1)
            total = used.get(limit.id, Decimal(0)) + (amount or 0)
        found.append(Charge(limit, amount, total, bool(known.effects or not limit.effects)))
    return found


def _amount(values: list[Any]) -> Decimal | None:
    countable = all(is_number(value) and value >= 0 for value in values)
    return sum(map(exact, values), Decimal(0)) if countable else None
