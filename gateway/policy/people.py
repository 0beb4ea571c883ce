"""Naming people in a policy, and who has to approve a call."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from holdgate.core.settings import OneOrMany, Text

EVERYONE = "*"
GROUP = "group:"

Names = frozenset[str]  # all that one person answers to: their own name, each of their groups, and `*`


def plain_name(name: str) -> str:
    """The one spelling of a person's or group's name. Only ASCII is folded, so that no other letter turns into it."""
    if not (0 < len(name) <= 200 and name.isprintable() and name == name.strip()):
        raise ValueError("must be a name of up to 200 printable characters")
    return re.sub("[A-Z]", lambda letter: letter[0].lower(), name)


def person_name(name: str) -> str:
    if (name := plain_name(name)).startswith(GROUP) or EVERYONE in name:
        raise ValueError("must be one person's name")
    return name


def _who(name: str) -> str:
    if EVERYONE in name != EVERYONE:
        raise ValueError('must be a person, group:NAME or "*"; there are no patterns')
    return re.sub(rf"^{GROUP}\s+", GROUP, plain_name(name))


Who = Annotated[list[Annotated[Text, AfterValidator(_who)]], OneOrMany]


@dataclass(frozen=True)
class Quorum:
    """What the rules that hold a call demand of those who approve it."""

    among: list[list[str]]  # each approver has to be in every one of these
    people: int = 1
    self_approval: bool = True

    @property
    def is_anyone(self) -> bool:
        return not self.among and self.people == 1 and self.self_approval

    def admits(self, names: Names) -> bool:
        return all(not names.isdisjoint(each) for each in self.among)

    def joined(self, other: "Quorum") -> "Quorum":
        among = self.among + [each for each in other.among if each not in self.among]
        return Quorum(among, max(self.people, other.people), self.self_approval and other.self_approval)

    def in_words(self) -> str:
        who = "".join(f", from {' or '.join(each)}" for each in self.among)
        count = f"{self.people} people" if self.people > 1 else "one person"
        return f"It needs the approval of {count}{who}{'' if self.self_approval else ', other than its caller'}."


ANYONE = Quorum([])
