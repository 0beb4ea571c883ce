"""The macOS approval dialog."""

import asyncio
import os

import pytest

from holdgate.adapters.notify.dialog import Dialog
from holdgate.adapters.notify.notice import Notice


@pytest.mark.only_on("Linux", "macOS", why="need a POSIX shell")
def test_the_macos_dialog_takes_its_text_as_arguments_and_never_offers_approve(tmp_path, monkeypatch):
    (program := tmp_path / "osascript").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/argv\necho Reject\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    async def show():
        rejected = asyncio.Event()
        buttons = {"Approve": pytest.fail, "Reject": rejected.set, "Review": pytest.fail}
        await Dialog().show(Notice("Holdgate", '" & (do shell script "x")', buttons, lasting=True))
        await rejected.wait()

    asyncio.run(show())
    assert (tmp_path / "argv").read_text().splitlines()[6:] == [
        "--",
        "Holdgate",
        '" & (do shell script "x")',
        "Later",
        "Reject",
        "Review",
    ]
