"""Locks, private folders and opening without links, on whichever system runs the tests."""

import os
import subprocess
import sys
import threading

import pytest

from holdgate.system import IS_WINDOWS, beneath, files, locks, private

HOLD = "import sys, holdgate.system.locks as l; (file := l.create(sys.argv[1])).write(b'x'); print(); input()"


def is_locked(path):
    with locks.opened(path) as file:
        return locks.is_locked(file)


def link_folder(link, target):
    if IS_WINDOWS:  # a junction, which any user may make
        subprocess.run(["cmd", "/c", "mklink", "/J", link, target], check=True, capture_output=True)
    else:
        link.symlink_to(target)


def test_a_lock_lasts_as_long_as_its_process_and_hides_nothing(tmp_path):
    path = tmp_path / "lock"
    with subprocess.Popen([sys.executable, "-u", "-c", HOLD, path], stdin=-1, stdout=-1) as holder:
        holder.stdout.readline()
        with locks.opened(path) as file:
            assert locks.is_locked(file) and not locks.try_lock(file.fileno()) and file.read() == b"x"
    with locks.opened(path) as one, locks.opened(path) as another:
        assert not locks.is_locked(one) and not locks.is_locked(another)


def test_a_locked_file_can_be_renamed_and_deleted(tmp_path):
    with locks.create(draft := tmp_path / "draft"):
        path = draft.replace(tmp_path / "lock")
        assert is_locked(path)
        path.unlink()
    with pytest.raises(FileNotFoundError):
        is_locked(path)


def test_a_file_is_replaced_once_its_reader_has_gone(tmp_path):
    (draft := tmp_path / "draft").write_text("new")
    (path := tmp_path / "file").write_text("old")
    threading.Timer(0.05, path.open().close).start()
    files.replace(draft, path)
    assert path.read_text() == "new"


def test_a_folder_that_others_could_enter_is_closed_to_them(tmp_path):
    (folder := tmp_path / "state").mkdir()
    if IS_WINDOWS:
        from holdgate.system import win32

        win32.set_folder_acl(str(folder), "D:P(A;OICI;FA;;;WD)")  # everyone
    else:
        folder.chmod(0o755)
    assert not private.is_private(folder)
    private.make_folder(folder)
    assert private.is_private(folder)
    (folder / "file").write_text("still ours")


@pytest.mark.only_on("Windows", why="are about Windows alone")
@pytest.mark.not_under_wine(why="need access control lists that are stored and inherited")
def test_a_private_folder_and_its_files_inherit_nothing_from_above(tmp_path):
    from holdgate.system import win32

    win32.set_folder_acl(str(tmp_path), "D:P(A;OICI;FA;;;WD)")
    (folder := tmp_path / "state").mkdir()
    (folder / "before").touch()
    private.make_folder(folder)
    (folder / "after").touch()
    assert win32.security_of(str(folder))[1].startswith("D:P")
    assert not any("WD" in win32.security_of(str(path))[1] for path in (folder, *folder.iterdir()))


def test_a_file_is_read_and_removed_by_its_real_path(tmp_path):
    (path := tmp_path / "Note.txt").write_bytes(b"a\r\n\x1ab")
    with beneath.opened(path.as_posix()) as fd:
        assert os.read(fd, 10) == b"a\r\n\x1ab"
    beneath.remove(path.as_posix())
    with pytest.raises(FileNotFoundError), beneath.opened(path.as_posix()):
        pass


@pytest.mark.not_under_wine(why="need links or junctions")
def test_nothing_is_read_or_removed_through_a_link(tmp_path):
    (secret := tmp_path / "private").mkdir()
    (secret / "key").write_text("decoy")
    link_folder(tmp_path / "notes", secret)
    with pytest.raises(OSError), beneath.opened((tmp_path / "notes/key").as_posix()):
        pass
    with pytest.raises(OSError):
        beneath.remove((tmp_path / "notes/key").as_posix())
    assert (secret / "key").exists()
