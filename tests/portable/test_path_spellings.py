"""Through the installed command, with the spellings that this system has. tests/unit/system has the others'."""

import ctypes
import unicodedata

import pytest

from holdgate.system import IS_WINDOWS

from support.world import ALLOW_ALL


def spellings(file):
    path = str(file)
    others = [path, path.upper(), unicodedata.normalize("NFD", path), f"{file.parent}/./x/..//{file.name}"]
    if IS_WINDOWS:
        short = ctypes.create_unicode_buffer(1000)
        ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short))
        prefixed = (f"{prefix}{path}" for prefix in ("\\\\?\\", "\\\\.\\"))
        return [*others, *prefixed, short.value, file.as_posix(), f"{path}.", f"{path} ", f"{path}::$DATA", path[2:]]
    (link := file.parent.parent / "link").symlink_to(file.parent)
    return [*others, f"{link}/{file.name}"]


@pytest.mark.guarantee(41)
@pytest.mark.both_transports
def test_no_second_spelling_gets_round_a_rule_or_a_protection(world):
    diary, key = world.notes / "Caf\u00e9 Diary" / "day.txt", world.files / ".ssh" / "id"
    for file in (diary, key):
        file.parent.mkdir()
        file.write_text("decoy")
    deny = {"tools": ["p/*"], "when": {"path": {"under": str(diary.parent)}}, "verdict": "deny"}
    wire = world.profiled_puppet([ALLOW_ALL, deny]).connect()
    assert [
        path for path in (*spellings(diary), *spellings(key)) if wire.call("look", path=path).state != "denied"
    ] == []
    assert world.received() == []
    hello = world.files / "hello.txt"
    for path in (str(hello), hello.as_posix(), "~/files/hello.txt"):
        assert wire.call("look", path=path).state == "succeeded", path
