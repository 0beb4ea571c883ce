"""What was stored with a released version opens whole."""

import json

import pytest

from holdgate.facts.fingerprints import Fingerprints

from support.clients import FILES
from support.released import KEPT, SECRET, fixed_world

pytestmark = pytest.mark.xdist_group("fixed folder")

ARCHIVES = sorted(KEPT.glob("*.tar.xz"))


def has_all_of(now, then):
    """A later version may add fields."""
    if isinstance(then, dict):
        return all(key in now and has_all_of(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(has_all_of, now, then))
    return now == then


def test_some_state_is_kept():
    assert ARCHIVES


def test_stored_fingerprints_keep_their_meaning():
    passages, names = Fingerprints(bytes(32)).of_text("Six words make a passage, ann@example.com", names=True)
    assert (list(passages), names) == ([582770504022828318], {1918621966})


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_released_state_opens_whole(archive):
    with fixed_world(archive) as world:
        said = json.loads((world.folder / "said.json").read_text())
        assert world.json("check")["valid"]
        for call in said["calls"]:
            assert has_all_of(world.json("show", call["id"]), call), call["id"]
        words = [f"{call['server']}/{call['tool']}".upper(), *call["arguments"]]
        assert call["id"] in [found["id"] for found in world.json("log", *words)]

        wire = world.connect()
        assert "echo" in (tools := wire.tools()) and "new" not in tools
        assert 'the secret "token"' in wire.call("echo", text=SECRET).reason
        assert "not sent again" in wire.run("os._exit(1)").reason
        (held,) = world.json("pending")
        world.approve(held["id"])
        assert world.state_of(held["id"]) == "authorized"
        assert len(world.json("token", "list")) == 1

        world.cli("restore", "--yes")
        assert (world.home / FILES["claude-desktop"]).read_text() == said["client"]
        assert "are intact" in world.cli("audit", "verify")
