"""People, groups and roles. The operator, whose account runs the gateway and can open its store, has every role."""

from dataclasses import replace
from enum import StrEnum
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator

from holdgate.config.environment import current_person
from holdgate.model.errors import HoldgateError
from holdgate.model.settings import OneOrMany, OrEmpty, Settings, Text
from holdgate.model.values import Names, Person
from holdgate.policy.people import ALIAS, EVERYONE, GROUP, GROUPS_UNKNOWN, Who, person_name, plain_name


class TeamRole(StrEnum):
    USE = "use"  # make calls, and see one's own
    APPROVE_OWN = "approve_own"
    APPROVE = "approve"  # see and decide anyone's held calls
    AUDIT = "audit"  # see every call
    ADMIN = "admin"  # pause and resume, accept definitions, revoke grants


class RoleSettings(Settings):
    use: Who = [EVERYONE]
    """May make calls."""
    approve_own: Who = []
    """May decide their own held calls, and settle their own unknown outcomes."""
    approve: Who = []
    """May see and decide anyone's held calls and unknown outcomes, and make grants for groups."""
    audit: Who = []
    """May see every call."""
    admin: Who = []
    """May pause, stop and resume, accept tool definitions, and see and revoke any grant."""
    blocked: Who = []
    """These have no role, whatever their groups."""


Members = Annotated[list[Annotated[Text, AfterValidator(person_name)]], OneOrMany]
Groups = Annotated[dict[Annotated[Text, AfterValidator(plain_name)], Members], OrEmpty]
People = Annotated[dict[Annotated[Text, AfterValidator(person_name)], Members], OrEmpty]  # each one's other names


class NotPermitted(HoldgateError):
    pass


class Team:
    def __init__(self, groups: Groups, roles: RoleSettings, people: People, *, restricts_groups: bool) -> None:
        self._roles = roles
        self._restricts_groups = restricts_groups
        self._main_names = {name: main for main, others in people.items() for name in (main, *others)}
        self._aliases = lru_cache(maxsize=4096)(self._find_aliases)
        self.names = lru_cache(maxsize=4096)(self._names)
        self._groups_of: dict[str, list[str]] = {}
        for group, members in groups.items():
            for member in members:
                self._groups_of.setdefault(member, []).append(group)

    def _names(self, person: Person) -> Names:
        name = plain_name(person.name) if person.name == current_person() else person.name
        claimed = (each for each in person.claimed_groups if not each.startswith((ALIAS, GROUPS_UNKNOWN)))
        return frozenset((EVERYONE, name, *(GROUP + group for group in (*self._groups_of.get(name, ()), *claimed))))

    def _find_aliases(self, person: Person) -> frozenset[str]:
        """All that a person is recognised by. They may have chosen some of it, so it must never give them anything."""
        claimed = (each.removeprefix(ALIAS) for each in person.claimed_groups if each.startswith(ALIAS))
        own = {person.name, person.name.lower(), *claimed}
        return frozenset(own | {self._main_names.get(each, each) for each in own})

    def known_as(self, person: Person) -> Person:
        """The person, under their main name in `people`. Nobody becomes the operator that way, or stops being it."""
        main = self._main_names.get(person.name, person.name)
        return person if current_person() in (main, person.name) else replace(person, name=main)

    def are_same(self, one: Person, other: Person) -> bool:
        return not self._aliases(one).isdisjoint(self._aliases(other))

    def unidentified(self, one: Person, other: Person) -> Person | None:
        """A name from a Holdgate token or an account may be any of the provider's people, unless `people` lists it."""
        local = [each for each in (one, other) if not each.claimed_groups]
        return local[0] if len(local) == 1 and self._aliases(local[0]).isdisjoint(self._main_names) else None

    def groups_problem(self, person: Person) -> str | None:
        if not (self._restricts_groups and GROUPS_UNKNOWN in person.claimed_groups):
            return None
        return (
            f"{person.name} has no role, because the policy restricts some groups and their token does not list all of"
            " theirs. Have the identity provider send a list of names; in Entra, only the application's own groups."
        )

    def has(self, person: Person, role: TeamRole) -> bool:
        if person.name == current_person():
            return True
        names = self.names(person)
        is_blocked = not (names | self._aliases(person)).isdisjoint(self._roles.blocked) or self.groups_problem(person)
        return not is_blocked and not names.isdisjoint(getattr(self._roles, role))

    def require(self, person: Person, role: TeamRole) -> None:
        if not self.has(person, role):
            raise NotPermitted(f'This needs the role "{role}", which the policy does not give to {person.name}.')

    def may_decide(self, person: Person, principal: str) -> bool:
        is_own = person.name == principal
        return self.has(person, TeamRole.APPROVE) or (is_own and self.has(person, TeamRole.APPROVE_OWN))


def operator() -> Person:
    return Person(current_person())
