"""`when` and `unless`, as rules and profiles have them."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, Field

from holdgate.model.settings import OrEmpty, Settings
from holdgate.model.values import Json
from holdgate.policy.arguments import Truth, Value, items, lookup
from holdgate.policy.matchers import Condition, Matcher
from holdgate.policy.patterns import NO_PATHS, Anchor
from holdgate.policy.roles import Role


def _known_role(name: str) -> str:
    if name.startswith("$") and name[1:] not in list(Role):
        raise ValueError(f"is not a role; the roles are {', '.join(f'${role}' for role in Role)}")
    return name


def _plain_name(name: str) -> str:
    if name.startswith("$"):
        raise ValueError("must be a name; only a rule can test a $role")
    return name


Conditions = Annotated[dict[Annotated[str, AfterValidator(_known_role)], Matcher], OrEmpty]
_ByName = Annotated[dict[Annotated[str, AfterValidator(_plain_name)], Matcher], OrEmpty]


class ConditionSet:
    def __init__(self, when: Conditions, unless: Conditions, anchor: Anchor) -> None:
        self._when = {name: Condition(matcher, anchor) for name, matcher in when.items()}
        self._unless = {name: Condition(matcher, anchor) for name, matcher in unless.items()}

    def holds(self, test: Callable[[str, Condition], Truth]) -> Truth:
        """Every `when` must hold, and the whole is lifted if every `unless` does."""
        when = Truth.TRUE
        for name, condition in self._when.items():
            if not (truth := test(name, condition)):
                return truth
            when = min(when, truth)
        if not self._unless:
            return when
        return min(when, min(test(*entry) for entry in self._unless.items()).negated())


class Conditional(Settings):
    """A part of a profile that applies only to some calls, or some records of a result."""

    when: _ByName = Field(default_factory=dict)
    """Applies only if each of these arguments, or fields of a result, passes its test."""
    unless: _ByName = Field(default_factory=dict)
    """Does not apply if all of these pass their tests."""

    def holds_for(self, fields: Json, schema: Json) -> Truth:
        def test(name: str, condition: Condition) -> Truth:
            found = (Value(whole, [(item, None) for item in items([whole])]) for whole in lookup(fields, name, schema))
            return Truth.agreed([condition.test(value) for value in found])

        return self._conditions.holds(test)

    @cached_property
    def _conditions(self) -> ConditionSet:
        return ConditionSet(self.when, self.unless, NO_PATHS)
