"""Faults that strike at one exact moment. `make soak` finds such moments by chance."""

from support.wire import eventually


def test_a_restarted_server_that_misses_its_handshake_gets_no_call(world):
    wire = world.puppet().connect()
    world.spec(on_start="while spec()['stalls']: time.sleep(0.01)", stalls=True)
    world.server(timeout="1s", env={"RESTART": "1"})
    assert "did not answer" in wire.call("echo").reason
    world.spec(stalls=False)
    eventually(lambda: wire.call("echo").state == "succeeded")
    assert len(world.received("notifications/initialized")) == 2
