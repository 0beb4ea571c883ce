"""These tests use the installed command on Linux, macOS and Windows alike, and need no sandbox."""

import pytest

from support.portable import CODE, FILE_PROFILE


@pytest.fixture
def files(world):
    """A small file server, `p`, under the strict preset. Deciding needs a terminal, as it does for a user."""
    world.puppet(rules=(), code=CODE).profile(FILE_PROFILE)
    world.server(sandbox="none", path_arguments={"read": [world.files], "write": [world.notes]})
    world.approvals(scripted=False)
    return world
