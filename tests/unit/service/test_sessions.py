"""Sessions in one process have their own environment and workspace, and fail alone."""

import asyncio
import json
from pathlib import Path

import pytest

from support.in_process import connected, gateway_of, session_in
from support.wire import Result

pytestmark = pytest.mark.anyio
REPORT = "result = text([os.environ.get('WHO'), os.getcwd(), os.environ.get('TOKEN')])"


async def test_each_session_has_its_own_variables_secrets_and_workspace(world, monkeypatch):
    monkeypatch.setenv("NAME", "the process")
    world.puppet().policy(workspaces=[f"{world.home}/*"], secrets={"token": {"env": "KEY", "expose": True}})
    world.server(env={"WHO": "${env:NAME}", "TOKEN": "${secret:token}"}, cwd="$workspace")
    world.grant(read=["$workspace"])
    async with gateway_of(world) as gateway:
        one = session_in(world, gateway.db, str(world.files), NAME="one", KEY="1")
        two = session_in(world, gateway.db, str(world.secrets), KEY="2")
        async with connected(gateway, one) as (_, call_one), connected(gateway, two) as (_, call_two):
            reports = [Result((await call("run", code=REPORT))["result"]).payload for call in (call_one, call_two)]
    assert [*map(json.loads, reports)] == [["one", str(world.files), "1"], [None, str(world.secrets), "2"]]
    assert [Path(*row) for row in world.sql("SELECT workspace FROM calls ORDER BY seq")] == [world.files, world.secrets]


async def test_one_sessions_failure_ends_no_other(world, caplog):
    async def broken(*_):
        raise ZeroDivisionError

    async def ticked():
        ticks.put_nowait(None)

    ticks = asyncio.Queue()
    async with gateway_of(world.puppet()) as gateway:
        one, two = (connected(gateway, session_in(world, gateway.db)) for _ in range(2))
        async with one as (relay, call_one), two as (_, call_two):
            relay.answer = broken
            assert "its log has the details" in (await call_one("echo"))["error"]["message"]
            gateway.tick([broken, asyncio.Event().wait, ticked])
            await ticks.get()
            assert Result((await call_two("echo"))["result"]).state == "succeeded"
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [ZeroDivisionError] * 2
