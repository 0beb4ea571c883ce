"""Two gateways, each with a state folder of its own, on one PostgreSQL."""

import psutil
import pytest

from support.people import Signed
from support.services import POSTGRES_PASSWORD, running_postgres
from support.wire import eventually

SLEEPS = "while not (FOLDER / 'go').exists(): time.sleep(0.02)"


@pytest.fixture
def database():
    return "postgresql"


def replicas(world):
    world.policy(
        rules=[{"tools": ["p/run", "p/echo"], "verdict": "allow"}], roles={"approve": ["bob"]}, serve={"drain": "1s"}
    )
    return [world.serve(HOLDGATE_HOME=str(world.folder / name)) for name in ("one", "two")]


@pytest.mark.guarantee(32)
@pytest.mark.http_only
def test_a_call_held_on_one_and_approved_on_the_other_runs_once(world, save):
    world.approvals(wait="30s")
    one, two = replicas(world)
    token = world.token("alice")
    waiting = [
        (client, client.start_call("save", **save))
        for client in (one.connect(token=token), two.connect(token=token, era="stateless"))
    ]
    eventually(lambda: len(world.sql("SELECT 1 FROM waiters")) == 2)
    assert Signed(world, two, "bob").approve(world.held())[0] == 200
    assert len({client.result(each).id for client, each in waiting}) == len(world.received()) == 1


@pytest.mark.guarantee(32)
@pytest.mark.http_only
def test_limits_and_the_ledger_stay_exact(world, save):
    world.settings["limits"] = [{"id": "few", "tools": ["p/echo"], "calls": 25, "per": "1h"}]
    both, token = replicas(world), world.token("alice")
    clients = [each.connect(token=token) for each in both * 2]
    started = [(client, client.start_call("echo", n=n, by=by)) for n in range(20) for by, client in enumerate(clients)]
    assert [client.result(each).state for client, each in started].count("succeeded") == len(world.received()) == 25
    assert len(world.json("log")) == 80 and "are intact" in world.cli("audit", "verify")
    counted = 'holdgate_calls_total{server="p",state="succeeded",tool="echo",verdict="allow"} 25.0'
    assert all(counted in each.get("/metrics").text for each in both)


@pytest.mark.guarantee(32)
@pytest.mark.http_only
def test_killing_one_loses_nothing(world, save):
    one, two = replicas(world)
    token = world.token("alice")
    first, second = one.connect(token=token), two.connect(token=token)
    held = first.call("save", **save).id
    first.start_call("run", code=SLEEPS)
    eventually(world.received)
    assert "already running" in second.call("run", code=SLEEPS).text
    first.kill()
    eventually(lambda: world.sql("SELECT 1 FROM calls WHERE state = 'unresolved'"))
    assert "may or may not" in second.call("run", code=SLEEPS).text
    world.approve(held)
    assert second.call("holdgate_continue", id=held).state == "succeeded" and len(world.received()) == 2
    assert "are intact" in world.cli("audit", "verify")


@pytest.mark.guarantee(32)
@pytest.mark.http_only
def test_an_outage_denies_calls_and_what_finished_meanwhile_is_recorded_afterwards(world, save):
    with running_postgres() as own:
        world.settings["store"] = own.new_database()
        one, two = replicas(world)
        client, on_stdio = one.connect(token=world.token("alice")), world.connect()
        under_way = client.start_call("run", code=SLEEPS)
        eventually(world.received)
        own.stop()
        try:
            assert "nothing was run" in client.request("tools/call", {"name": "echo"})["error"]["message"]
            assert on_stdio.call("echo").state == "denied" and len(world.received()) == 1
            assert one.get("/healthz").status_code == 503
            assert "cannot be used" in (said := world.cli("pending", status=1)) and "decoy" not in said
            (world.stage / "go").touch()
            finished = client.result(under_way)
        finally:
            own.start()
        eventually(lambda: all(each.get("/healthz").status_code == 200 for each in (one, two)))
        eventually(lambda: world.state_of(finished.id) == "succeeded")
        assert client.call("echo").state == "succeeded" and "are intact" in world.cli("audit", "verify")
        world.close()


def test_a_broken_policy_never_sends_a_command_to_the_wrong_store(world, postgres):
    world.env["DECOY"] = POSTGRES_PASSWORD
    name = world.settings["store"].rpartition("/")[2]
    world.puppet().policy(
        store=f"postgresql://app:${{secret:db}}@127.0.0.1:{postgres.port}/{name}", secrets={"db": {"env": "DECOY"}}
    )
    assert world.json("pending") == []
    world.config.write_text("servers: [")
    assert "not valid YAML" in world.cli("pending", status=2) and not (world.state / "holdgate.db").exists()
    assert "other machines go on" in world.cli("stop", status=1) and not (world.state / "holdgate.db").exists()


def test_a_connection_that_freezes_does_not_freeze_the_gateway(world, save):
    world.policy(rules=[{"tools": ["p/echo"], "verdict": "allow"}])
    client = world.connect()
    query = "SELECT pid FROM pg_stat_activity WHERE application_name = 'holdgate' AND datname = current_database()"
    backends = [psutil.Process(pid) for (pid,) in world.sql(query)]
    for backend in backends:
        backend.suspend()
    try:
        client.start_call("echo", n=1)
        assert client.request("ping")["result"] == {} and world.received() == []
        assert eventually(lambda: client.call("echo").state == "succeeded")  # on a new connection
    finally:
        for backend in backends:
            backend.resume()


@pytest.mark.guarantee(16)
def test_a_request_keeps_waiting_at_its_hold_while_the_database_restarts(world, save):
    with running_postgres() as own:
        world.settings["store"] = own.new_database()
        world.approvals(wait="60s")
        client = world.connect()
        call, held = client.start_call("save", **save), world.held()
        own.stop()
        eventually(lambda: "cannot be used" in world.stderr.read_text())
        own.start()
        world.approve(held)
        assert client.result(call).state == "succeeded" and len(world.received()) == 1
        world.close()
