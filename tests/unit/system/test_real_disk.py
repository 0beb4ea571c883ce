"""This machine's own disk gives the answers that `support/disks.py` pretends to."""

import ctypes
import os
import subprocess

import pytest

from holdgate.system.paths import BadPath
from holdgate.system.paths.disk import DISK, MacDisk

ON_WINDOWS = pytest.mark.only_on("Windows", why="need a Windows disk")


@pytest.fixture
def diary(tmp_path):
    (tmp_path / "Private Diary").mkdir()
    (file := tmp_path / "Private Diary" / "Day.txt").write_text("")
    return DISK.real(str(file))


@pytest.mark.only_on("Windows", "macOS", why="need a disk that ignores letter case")
def test_the_real_path_has_the_stored_capitals_as_far_as_it_exists(diary):
    assert diary.endswith("/Private Diary/Day.txt") and DISK.locate(diary.upper()).real == diary
    assert DISK.locate(diary.lower().replace("day.txt", "NEW/x")).real == diary.replace("Day.txt", "NEW/x")


@pytest.mark.only_on("Linux", "macOS", why="need the C library's realpath")
@pytest.mark.parametrize("path", ["link/Day.txt", "link/new/x", "link/../link", "gone"])
def test_the_c_librarys_realpath_follows_links_as_pythons_does(tmp_path, diary, path):
    (tmp_path / "link").symlink_to(os.path.dirname(diary))
    (tmp_path / "gone").symlink_to("nowhere")
    assert MacDisk().real(f"{tmp_path}/{path}") == os.path.realpath(f"{tmp_path}/{path}")


@ON_WINDOWS
def test_a_short_name_is_the_long_one(diary):
    short = ctypes.create_unicode_buffer(1000)
    ctypes.windll.kernel32.GetShortPathNameW(DISK.rules.shown(diary), short, len(short))
    assert "Private Diary" not in short.value, "This volume makes no short names."
    at = DISK.locate(short.value)
    assert at.real == diary and at.spelled.lower() == diary.lower()


@ON_WINDOWS
@pytest.mark.not_under_wine(why="need links or junctions")
def test_a_junction_is_followed(tmp_path, diary):
    folder = DISK.rules.shown(DISK.rules.parent(diary))
    subprocess.run(["cmd", "/c", "mklink", "/J", tmp_path / "junction", folder], check=True)
    assert DISK.locate(rf"{tmp_path}\JUNCTION\day.txt").real == diary
    assert DISK.is_link(str(tmp_path / "junction"))


@ON_WINDOWS
@pytest.mark.parametrize("path", [r"\\pc.invalid\share\a", r"\\?\UNC\pc.invalid\share\a~1", r"\\.\pipe\a"])
def test_the_system_is_never_asked_about_a_share_or_a_device(monkeypatch, path):
    asked = []
    with monkeypatch.context() as patch:
        for name in ("_link_at", "_as_stored", "_long_name"):
            patch.setattr(type(DISK), name, lambda _, each: asked.append(each))
        for name in ("lexists", "isdir", "isfile"):
            patch.setattr(os.path, name, asked.append)
        with pytest.raises(BadPath):
            DISK.locate(path)
        assert DISK.guess(path, "C:/").doubt and DISK.locate_if_path(path, "C:/").doubt
        assert not any(test(path) for test in (DISK.exists, DISK.is_folder, DISK.is_file, DISK.is_link))
    assert asked == []
