"""Several servers behind one endpoint."""

import json

import pytest
from mcp.types import ElicitResult

from holdgate.proxy.merged.names import merged_name

from support.world import PYTHON, SUPPORT, TOOLS, tool

ODD = "search.the/whole wiki, " + "and more " * 10
ALLOW = {"tools": ["*/*"], "resources": ["*/*"], "prompts": ["*/*"], "verdict": "allow"}


def add_second(world, **spec):
    (stage := world.folder / "second").mkdir()
    (stage / "spec.json").write_text(json.dumps({"tools": TOOLS} | spec))
    world.server("q", command=[PYTHON, SUPPORT / "puppet.py", stage], sandbox={"write": [stage]}, markers="meta")


@pytest.mark.anyio
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_servers_that_share_names_stay_usable_and_a_broken_one_is_named(world, era, transport):
    async def answer(context, params):
        return ElicitResult(action="accept", content={"said": params.message})

    def contents(text):
        return {"resources/read": {"contents": [{"uri": "a://shared", "text": text}]}}

    shared = [{"uri": "a://shared", "name": "shared"}]
    world.puppet([ALLOW], tools=[*TOOLS, tool(ODD)], resources=shared, replies=contents("of p"), page_size=2).server(
        markers="meta"
    )
    add_second(
        world, only_era="handshake", resources=[*shared, {"uri": "a://q", "name": "q"}], replies=contents("of q")
    )
    world.server("broken", command=["sh", "-c", "echo it is broken >&2; exit 3"])
    async with world.client("p q broken" if transport == "stdio" else "", era, elicitation_callback=answer) as client:
        names = [each.name for each in (await client.list_tools()).tools]
        assert {"p__echo", "q__echo", "holdgate_continue"} < set(names) and len(names) == 2 * len(TOOLS) + 2
        for name in (merged_name("p", ODD), "q__echo"):
            assert (await client.call_tool(name, {"n": 1})).content[0].text == '{"n": 1}'
        form = {"message": "Hi", "requestedSchema": {"type": "object", "properties": {}}}
        asks = f"result = text(ask('elicitation/create', {form}))"
        assert 'The tool server \\"q\\" asks' in (await client.call_tool("q__run", {"code": asks})).content[0].text
        uris = [str(each.uri) for each in (await client.list_resources()).resources]
        assert [(await client.read_resource(uri)).contents[0].text for uri in uris] == ["of p", "of q", "of q"]
        assert '"broken" is not available' in client.instructions and "it is broken" not in client.instructions
    assert [frame["params"]["name"] for frame in world.received()] == [ODD]
    wire = world.connect("p broken" if transport == "stdio" else "")
    assert "it is broken" in wire.request("tools/call", {"name": "broken__x"})["error"]["message"]


def test_a_merged_call_takes_the_same_pipeline(world, save):
    add_second(world)
    client = world.connect("q p")
    assert "p__run" not in client.tools() and client.call("p__run", code="").state == "denied"
    assert "has the form SERVER__NAME" in client.request("tools/call", {"name": "save"})["error"]["message"]
    held = client.call("p__save", **save)
    assert world.json("pending")[0]["tool"] == "save" and world.received() == []
    world.approve(held.id)
    assert client.call("holdgate_continue", id=held.id).state == "succeeded" and len(world.received()) == 1


def listen(client):
    """In the stateless era, a client hears of changes only through a subscription."""
    if client.era == "stateless":
        client.start("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        client.heard("notifications/subscriptions/acknowledged")


@pytest.mark.both_transports
def test_the_client_is_told_when_a_server_that_was_down_comes_back(world, era, transport):
    add_second(world.puppet([ALLOW]), on_start="(FOLDER / 'up').exists() or os._exit(1)")
    listen(client := world.connect("p q" if transport == "stdio" else "", era))
    assert "q__echo" not in client.tools()
    (world.folder / "second" / "up").touch()
    client.heard("notifications/tools/list_changed")
    assert "q__echo" in client.tools() and client.call("q__echo").state == "succeeded"


def test_the_client_is_told_when_a_server_that_missed_a_list_comes_back(world, remote, era):
    add_second(world)
    listen(client := world.connect("p q", era))
    remote.handle = lambda request: request.reply(b"", 503)
    assert "p__echo" not in client.tools()
    del remote.handle
    client.heard("notifications/tools/list_changed")
    assert "p__echo" in client.tools()


@pytest.mark.parametrize("transport", ["http"])
def test_the_client_is_told_when_the_policy_gains_a_server(world):
    (client := world.puppet([ALLOW]).connect("")).tools()
    add_second(world)
    client.heard("notifications/tools/list_changed")
    assert client.call("q__echo").state == "succeeded"
