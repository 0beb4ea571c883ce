from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Notice:
    title: str
    body: str  # plain text
    buttons: Mapping[str, Callable[[], None]] = field(default_factory=dict)
    lasting: bool = False  # whether it stays until it is answered or withdrawn


class Undelivered(Exception):
    """The message never holds an address, which may be a secret."""
