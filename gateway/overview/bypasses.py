"""Servers in a client's settings that do not go through Holdgate."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bypass:
    client: str
    file: str
    name: str


def bypasses(folder: str) -> tuple[list[Bypass], list[str]]:
    """Also why any file could not be read."""
    raise NotImplementedError
