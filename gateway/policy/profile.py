"""A profile is the operator's account of what a server's tools really do. Annotations play no part."""

import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import StrictBool, model_validator

from holdgate.core.settings import AnyCase, OrEmpty, Settings
from holdgate.core.text import shorten, visible
from holdgate.core.values import Effect, Json, to_json
from holdgate.policy.matchers import Regex

_SLOT = re.compile(r"\{([^{}]+)\}")


class Role(StrEnum):
    PATH = "path"
    CONTENT = "content"
    AMOUNT = "amount"
    PLAIN = "plain"
    URL = "url"
    EMAIL = "email"
    ACCOUNT = "account"
    USER = "user"
    CHANNEL = "channel"
    OBJECT = "object"

    @property
    def is_destination(self) -> bool:
        return self not in (Role.PATH, Role.CONTENT, Role.AMOUNT, Role.PLAIN)


class Argument(Settings):
    role: Annotated[Role, AnyCase]
    base: str | None = None  # the path argument that a relative path starts from
    access: Annotated[Literal["read", "write"] | None, AnyCase] = None  # by default, as the effect implies
    worktree: StrictBool = False  # a path that git is run in
    never: Regex | None = None  # a value that matches is denied

    @model_validator(mode="before")
    @classmethod
    def _role_alone(cls, value: Any) -> Any:
        return {"role": value} if isinstance(value, str) else value


class Changes(Settings):
    """How a tool changes one file. Each value is the name of an argument."""

    file: str
    content: str | None = None  # the file's whole new text
    edits: str | None = None  # a list of replacements, each with the keys below
    old: str = "old"
    new: str = "new"
    moves_to: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.content, self.edits, self.moves_to))) != 1:
            raise ValueError("needs one of content, edits and moves_to")
        return self


class ToolProfile(Settings):
    effect: Annotated[Effect, AnyCase]
    says: str = ""
    arguments: Annotated[dict[str, Argument], OrEmpty] = {}
    changes: Changes | None = None

    @model_validator(mode="after")
    def _paths_are_paths(self) -> Self:
        for name in filter(None, (self.changes.file, self.changes.moves_to) if self.changes else ()):
            if name not in self.with_role(Role.PATH):
                raise ValueError(f'changes "{name}", which is no argument with the role path')
        for name, argument in self.arguments.items():
            base = self.arguments.get(argument.base or "")
            if argument.base and not (base and base.role is Role.PATH and not base.base):
                raise ValueError(f'gives "{name}" the base "{argument.base}", which is no absolute path here')
        return self

    def with_role(self, role: str) -> list[str]:
        return [name for name, argument in self.arguments.items() if argument.role == role]

    def writes_to(self, name: str) -> bool:
        access = self.arguments[name].access
        return access == "write" if access else self.effect not in (Effect.READ, Effect.FETCH)

    def sentence(self, arguments: Json) -> str:
        """`says`, with each `{argument}` filled in."""
        return _SLOT.sub(lambda slot: _spoken(arguments.get(slot[1])), self.says)


class Profile(Settings):
    git_identity: StrictBool = False  # hand the server the user's name and address for commits
    tools: Annotated[dict[str, ToolProfile], OrEmpty] = {}


def _spoken(value: Any) -> str:
    if value is None:
        return "(not given)"
    parts = value if isinstance(value, list) else [value]
    return visible(shorten(", ".join(part if isinstance(part, str) else to_json(part) for part in parts)))
