"""Finding the values that a name such as `path` or `edits.oldText` stands for in a call, and testing them."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any

from holdgate.model.values import Json, get_object
from holdgate.system.paths import Location

FILE_URL = "$path"  # stands for the argument's name, in the location of a `file:` URL
GUESSED_PATH = "$guessed"  # in place of an argument's name, so that no rule relies on where a guess leads


class Truth(IntEnum):
    """A condition that can be read either way is doubtful. With this order, `min` is "and" and `max` is "or"."""

    FALSE = 0
    DOUBTFUL = 1
    TRUE = 2

    @staticmethod
    def of(sure: bool, maybe: bool = False) -> "Truth":
        return Truth.TRUE if sure else Truth.DOUBTFUL if maybe else Truth.FALSE

    @staticmethod
    def agreed(answers: list["Truth"]) -> "Truth":
        """What several values say together: doubtful if they differ, false if there are none."""
        return Truth.FALSE if not answers else answers[0] if len(set(answers)) == 1 else Truth.DOUBTFUL

    def negated(self) -> "Truth":
        return Truth(Truth.TRUE - self)


class Gap(Enum):
    ABSENT = "absent"
    UNCLEAR = "unclear"  # a server might find a value here, but the gateway cannot tell which


@dataclass(frozen=True, slots=True)
class Value:
    """An argument, ready to be tested."""

    whole: Any
    items: list[tuple[Any, Location | None]]  # a list's items, or the value itself; each with where it leads


def lookup(arguments: Json, name: str, schema: Json) -> list[Any]:
    """One value for each place that `name` reaches. A list on the way gives one for each of its items."""
    keys = [name] if name in get_object(schema, "properties") else name.split(".")
    if len(keys) > 1 and name in arguments:
        return [Gap.UNCLEAR]
    return _descend(arguments, keys, schema, schema)


def items(values: list[Any]) -> list[Any]:
    """The same values, with each list replaced by its items."""
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _descend(value: Any, keys: list[str], schema: Json, root: Json) -> list[Any]:
    if not keys or value is Gap.ABSENT:
        return [value]
    schema = _dereference(schema, root)
    if isinstance(value, list):
        return [found for item in value for found in _descend(item, keys, get_object(schema, "items"), root)]
    if not isinstance(value, dict):
        return [Gap.UNCLEAR]  # some servers parse a string that holds JSON
    key, folded = keys[0], keys[0].casefold()
    if any(other != key and other.casefold() == folded for other in value):
        return [Gap.UNCLEAR]
    inner = get_object(get_object(schema, "properties"), key)
    default = inner.get("default", _dereference(inner, root).get("default"))
    return _descend(value.get(key, Gap.ABSENT if default is None else default), keys[1:], inner, root)


def _dereference(schema: Json, root: Json) -> Json:
    reference = schema.get("$ref")
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return schema
    for key in reference[2:].split("/"):
        root = get_object(root, key)
    return root
