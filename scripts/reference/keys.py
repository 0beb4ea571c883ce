"""The pages of policy and profile keys, from the models that load those files."""

from collections.abc import Iterator
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from markdown import code, link, table
from pydantic import BaseModel, ByteSize
from pydantic.fields import FieldInfo

from holdgate.admin.workbench.json_schema import MODELS, meanings
from holdgate.model.durations import parse_duration
from holdgate.policy.labels import DestinationKind
from holdgate.policy.matchers import Matcher
from holdgate.policy.roles import Role

PLAIN_TYPES = {bool: "true or false", int: "whole number", float: "number", str: "text", ByteSize: "size"}
READING = """\
A *block* is a group of keys, with a table of its own. A list of one item can be written as just that item.
A *duration* is written like `30s`, `10m`, `1h30m` or `7d`, and a *size* like `16MiB`.
An unknown or repeated key is an error."""


def policy_keys() -> Iterator[str]:
    yield "# Policy keys"
    yield (
        "This page lists every key of the policy file, of a [managed policy](#managed-policy) and of a policy's "
        "[tests](#policy-tests).\n[Policy](policy.md) explains how they work together. "
        "`holdgate schema` gives an editor the same list."
    )
    yield READING
    blocks = Blocks({Matcher: "rules: matchers"})
    yield from blocks.describe(MODELS["policy"], "Top level")
    yield from blocks.describe(MODELS["managed"], "Managed policy", "managed")
    yield from blocks.describe(MODELS["tests"], "Policy tests", "test file")


def profile_keys() -> Iterator[str]:
    yield "# Profile keys"
    yield (
        "This page lists every key of a profile, the file that says what a server's tools do.\n"
        "[Profiles](profiles.md) explains how they work together. "
        "`holdgate schema profile` gives an editor the same list."
    )
    yield READING
    yield from Blocks({Matcher: "Matchers"}).describe(MODELS["profile"], "Top level")


class Blocks:
    """Gives each block one table, under the first key that leads to it."""

    def __init__(self, headings: dict[type[BaseModel], str]) -> None:
        self._headings = headings
        self._described: set[type[BaseModel]] = set()

    def describe(self, model: type[BaseModel], heading: str, prefix: str = "") -> Iterator[str]:
        self._described.add(model)
        meaning, rows, inner = meanings(model), [], []
        for name, field in model.model_fields.items():
            key, annotation = field.alias or name, field.rebuild_annotation()
            if key not in meaning:  # it is chosen by a short form, and never typed
                continue
            for block in _blocks_in(annotation):
                self._headings.setdefault(block, f"{prefix}: {key}" if prefix else key)
                inner.append(block)
            default = "" if "Default:" in meaning[key] else _default(field)
            rows.append([f"`{key}`", self._type(annotation), default, meaning[key]])
        yield f"{'###' if ':' in heading else '##'} {heading}"
        yield table(["Key", "Value", "Default", "Meaning"], rows)
        for block in inner:
            if block not in self._described and self._belongs_under(block, prefix):
                yield from self.describe(block, self._headings[block], self._headings[block])

    def _belongs_under(self, block: type[BaseModel], prefix: str) -> bool:
        return self._headings[block].rpartition(": ")[0] in (prefix, "")

    def _type(self, annotation: Any) -> str:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if annotation == DestinationKind:
            return code(each.value for each in Role if each.is_destination)
        if origin is Annotated:
            return "duration" if _is_duration(annotation) else self._type(arguments[0])
        if origin in (Union, UnionType):
            return " or ".join(self._type(each) for each in arguments if each is not NoneType)
        if origin is Literal:
            return code(arguments)
        if origin is list:
            return f"list of {self._type(arguments[0])}"
        if origin is dict:
            return f"names, each with {self._type(arguments[1])}"
        if isinstance(annotation, type) and issubclass(annotation, Enum):
            return code(each.value for each in annotation)
        if annotation in self._headings:
            return link("block", self._headings[annotation])
        return PLAIN_TYPES.get(annotation, "any value")


def _blocks_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for each in get_args(annotation):
        yield from _blocks_in(each)


def _is_duration(annotation: Any) -> bool:
    return any(getattr(each, "func", None) is parse_duration for each in get_args(annotation))


def _default(field: FieldInfo) -> str:
    value = field.default
    if field.is_required():
        return "required"
    if field.default_factory or value in (None, "", [], {}, float("inf"), float("-inf")):
        return ""
    if isinstance(value, ByteSize):
        return f"`{value >> 20}MiB`"
    if _is_duration(field.rebuild_annotation()):
        units = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))
        return next(f"`{value / size:g}{unit}`" for unit, size in units if value % size == 0 and (value or size == 1))
    if isinstance(value, list):
        return f"`[{', '.join(value)}]`"
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"
