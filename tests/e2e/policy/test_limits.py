"""Limits on counts and sums hold across processes."""

import pytest

from support.acting import ACT, act, acting, effects


def paying(world, **limit):
    acting(world, "write").policy(limits=[{"id": "cap", "tools": ["p/run"], "per": "1h", **limit}])
    return world.connect()


@pytest.mark.guarantee(8)
@pytest.mark.both_transports
def test_splitting_over_four_processes_and_a_restart_does_not_pass_a_limit(world):
    wires = [paying(world, sum={"argument": "amount", "max": 3}), *(world.connect() for _ in range(3))]
    calls = [(wires[n % 4], wires[n % 4].start_call("run", code=ACT, to=f"r{n}", amount=0.1)) for n in range(100)]
    results = [wire.result(call) for wire, call in calls]
    assert len(effects(world)) == [result.state for result in results].count("succeeded") == 30
    assert sum("is nearly reached" in result.text for result in results) == 7
    assert "would be exceeded" in act(world.connect(), to="z", amount=0.1).reason


@pytest.mark.guarantee(8)
def test_a_count_asks_no_grant_covers_that_and_the_window_slides(world):
    wire = paying(world, calls=1, verdict="ask")
    first, second = act(wire), act(wire, to="b")
    assert (first.state, second.state) == ("succeeded", "input_required")
    assert "No grant" in world.approve(second.id, "--for", "1h", status=1)
    world.sql("UPDATE charges SET at = at - 3000")
    assert act(wire, to="b").state == "input_required"
    world.sql("UPDATE charges SET at = at - 601")
    assert act(wire, to="b").state == "succeeded"
