import os

import pytest

from holdgate.system.paths.disk import DISK


@pytest.mark.parametrize("path", ["a/b", "to/b", "to/../a", "to/up/to/", "to/./missing/x", "gone/x", "loop", "to//up"])
@pytest.mark.only_on("Linux", why="are about Linux alone")
def test_it_agrees_with_realpath(tmp_path, path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    for link, target in {"to": "a/b", "a/b/up": "../..", "gone": "nowhere", "loop": "loop"}.items():
        (tmp_path / link).symlink_to(target)
    assert DISK.many_real()(f"{tmp_path}/{path}") == os.path.realpath(f"{tmp_path}/{path}")
