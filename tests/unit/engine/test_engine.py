"""The engine by itself, with a server that speaks no MCP. Every permit gets an outcome, whatever goes wrong."""

import asyncio
import threading

import pytest

from holdgate.engine import completion, target_locks
from holdgate.engine.types import CallRequest, Held, Permit, Refused
from holdgate.facts import gather
from holdgate.model.definition import Offer
from holdgate.model.errors import ServerError
from holdgate.model.outcomes import Lost, NotSent, Replied, Withdrawn
from holdgate.model.values import Call, Kind
from holdgate.system import IS_WINDOWS

from support.in_process import connected, gateway_of, session_in
from support.world import ALLOW_ALL

pytestmark = pytest.mark.anyio


class PlainServer:
    process = "plain"

    async def offer(self, call):
        return Offer()


@pytest.fixture
async def gateway(world):
    async with gateway_of(world.profiled_puppet([ALLOW_ALL])) as running:
        yield running


@pytest.fixture
def authorize(world, gateway):
    def authorize(tool, body="", engine=gateway.engine):
        session = session_in(world, gateway.db)
        call = Call("p", Kind.TOOL, tool, {"path": str(world.notes / "a")} | ({"body": body} if body else {}))
        return engine.authorize(session, CallRequest(session.principal("test"), call, PlainServer()))

    return authorize


async def states(gateway):
    """After the writes that are queued."""
    return [state for (state,) in await gateway.db.write(gateway.db.run, "SELECT state FROM calls ORDER BY seq")]


def fail(*_, **__):
    raise ZeroDivisionError


@pytest.mark.parametrize(
    ("tool", "outcome", "state"),
    [
        ("save", Replied("done"), "succeeded"),
        ("save", Replied(error="no"), "failed"),
        ("save", NotSent("It did not start."), "failed"),
        ("save", Lost("It timed out."), "unresolved"),
        ("look", Lost("It timed out."), "failed"),
        ("unknown", Lost("It timed out."), "unresolved"),
    ],
)
async def test_a_call_is_authorized_now_and_completed_later(gateway, authorize, tool, outcome, state):
    permit = await authorize(tool)
    assert isinstance(permit, Permit) and await states(gateway) == ["attempted"]
    assert (await gateway.engine.complete(permit, outcome)).record.state == state
    assert await states(gateway) == [state]


async def test_a_permit_works_once_and_no_call_is_sent_without_one(world, gateway, authorize):
    (permit := await authorize("save")).spend()
    with pytest.raises(RuntimeError, match="already been used"):
        permit.spend()
    async with connected(gateway, session_in(world, gateway.db)) as (relay, call):
        await call("echo")
        frame = {"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "save"}}
        with pytest.raises(ServerError, match="only be sent with a permit"):
            await relay._upstream.request(frame)
        relay._upstream.tell(frame | {"id": 99})
        await call("echo", n=2)
    assert [frame["params"]["name"] for frame in world.received()] == ["echo", "echo"]


async def test_an_error_while_deciding_is_a_recorded_denial(gateway, authorize, monkeypatch):
    monkeypatch.setattr(gather, "evaluate", fail)
    assert isinstance(await authorize("look"), Refused) and await states(gateway) == ["denied"]


@pytest.mark.parametrize(("is_spent", "state"), [(False, "failed"), (True, "unresolved")])
async def test_an_error_between_the_two_calls_still_gives_an_outcome(gateway, authorize, is_spent, state):
    permit = await authorize("save")
    with pytest.raises(ZeroDivisionError), gateway.engine.ensuring_outcome(permit):
        fail(is_spent and permit.spend())
    assert await states(gateway) == [state]


@pytest.mark.parametrize("step", ["apply_labels", "versions_of"])
async def test_an_error_while_recording_gives_an_outcome_and_withholds_the_reply(gateway, authorize, monkeypatch, step):
    monkeypatch.setattr(completion, step, fail)
    receipt = await gateway.engine.complete(await authorize("save"), Replied(error="no"))
    assert (receipt.record.state, receipt.has_reply) == ("unresolved", False)


async def test_a_permit_that_a_cancelled_request_never_saw_is_given_back(gateway, authorize, monkeypatch):
    deciding, go, evaluate = threading.Event(), threading.Event(), gather.evaluate
    monkeypatch.setattr(gather, "evaluate", lambda *given: (deciding.set(), go.wait(), evaluate(*given))[-1])
    request = asyncio.create_task(authorize("save"))
    await asyncio.to_thread(deciding.wait)
    request.cancel()
    await asyncio.wait([request])
    go.set()
    assert await states(gateway) == ["failed"]


@pytest.mark.parametrize(("outcome", "third"), [(NotSent("No route."), Held), (Withdrawn("Cancelled."), Permit)])
async def test_a_call_that_was_withdrawn_does_not_count_as_failing(gateway, authorize, outcome, third):
    for _ in range(2):
        await gateway.engine.complete(await authorize("save"), outcome)
    assert isinstance(await authorize("save"), third)


async def test_a_path_that_keeps_moving_is_denied(authorize, monkeypatch):
    monkeypatch.setattr(gather.Assessment, "has_moved", lambda _: True)
    assert "keeps changing" in (await authorize("save")).record.reason


async def test_a_waiting_write_sleeps_until_another_gateway_wakes_it(world, gateway, authorize, monkeypatch):
    monkeypatch.setattr(target_locks, "_LOOK_AGAIN_SECONDS", 3600)
    async with gateway_of(world) as other:
        first = await authorize("save", "first")
        looks, attempt_of = asyncio.Queue(), other.db.attempts.of
        loop = asyncio.get_running_loop()
        other.db.attempts.of = lambda call_id: (attempt_of(call_id), loop.call_soon_threadsafe(looks.put_nowait, 1))[0]
        second = asyncio.create_task(authorize("save", "second", other.engine))
        await looks.get()
        await asyncio.sleep(0.2)
        assert (looks.empty() or IS_WINDOWS) and not second.done()  # which has to look regularly
        await gateway.engine.complete(first, Replied("done"))
        assert isinstance(await asyncio.wait_for(second, 30), Permit)
    assert list(world.state.glob("waiting/*")) == []
