"""What lets one table of paths run on every system."""

import pytest

from holdgate.system import IS_WINDOWS

NEEDS_LINKS = pytest.mark.not_under_wine(why="need links or junctions")


def with_drive(value):
    """On Windows, `/w/a` becomes `C:/w/a`, at any depth. Elsewhere nothing changes."""
    if isinstance(value, dict):
        return {key: with_drive(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_drive, value))
    return f"C:{value}" if IS_WINDOWS and isinstance(value, str) and value.startswith("/") else value
