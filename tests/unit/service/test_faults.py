"""Faults that a test cannot bring about through the installed command."""

import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from holdgate.service import health
from holdgate.store.database import Database
from holdgate.store.sqlite import SqliteConnection

from support.deciding import Decider

MOUNTS = r"""
21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw
30 21 0:40 / /decoy/home rw shared:9 master:2 - nfs4 files:/home rw
31 30 0:41 / /decoy/home/ann/local rw - tmpfs tmpfs rw
32 21 0:42 / /decoy/my\040share rw - fuse.sshfs files: rw
"""


@pytest.mark.parametrize(
    ("folder", "kind"),
    [
        ("/decoy/state", None),
        ("/decoy/home/ann/state", "nfs4"),
        ("/decoy/homely/state", None),
        ("/decoy/home/ann/local/state", None),
        ("/decoy/my share/state", "fuse.sshfs"),
    ],
)
@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_a_network_file_system_is_recognised(folder, kind):
    assert health.network_file_system(Path(folder), MOUNTS) == kind


@pytest.fixture
def db(tmp_path):
    with closing(Database(partial(SqliteConnection, tmp_path / "state"))) as database:
        yield database


@pytest.mark.parametrize(("free", "severities"), [(0, ["degraded"]), (10 << 20, ["warning"]), (1 << 30, [])])
def test_a_disk_that_fills_up(tmp_path, db, monkeypatch, free, severities):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(1 << 40, 0, free))
    assert [each.severity for each in health.find_faults(Decider(tmp_path).config, db, db.folder)] == severities


@pytest.mark.parametrize(("settings", "is_mentioned"), [({}, True), ({"retention": "90d"}, False)])
def test_retention_is_mentioned_once_the_store_is_large(tmp_path, db, monkeypatch, settings, is_mentioned):
    monkeypatch.setattr(health, "LARGE_STORE", 1000)
    faults = health.find_faults(Decider(tmp_path, **settings).config, db, db.folder)
    assert any("`retention: 90d`" in each.message for each in faults) == is_mentioned
