"""A gateway prunes old calls when its policy says so."""

import pytest

from support.wire import eventually
from support.world import save_yaml


@pytest.mark.both_stores
@pytest.mark.guarantee(27)
def test_a_gateway_prunes_its_own_policys_calls_and_the_chain_still_verifies(world):
    save_yaml(other := world.config.with_name("other.yaml"), world.puppet().settings)
    theirs = world.connect(f"p --config {other}").call("echo", word="theirs").id
    wire = world.connect()
    ours = wire.call("echo", word="private-word").id
    world.policy(retention="100ms")
    eventually(lambda: world.sql("SELECT 1 FROM ledger WHERE event = 'prune'"))
    assert [world.json("show", each)["arguments"] for each in (ours, theirs)] == [{}, {"word": "theirs"}]
    eventually(lambda: "private-word" not in world.everything_stored())
    (export := world.folder / "export.jsonl").write_text(world.cli("audit", "export"))
    assert "are intact" in world.cli("audit", "verify") and "are intact" in world.cli("audit", "verify", export)
    assert wire.call("echo").state == "succeeded"
