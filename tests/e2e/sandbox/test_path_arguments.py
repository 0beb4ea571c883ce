"""With `sandbox: none` and `path_arguments`, the paths in a call are still checked against the server's folders."""

import pytest

from support.world import ALLOW_ALL, PROFILE

CODE = {
    "look": "result = text(Path(arguments['path']).read_text())",
    "save": "Path(arguments['path']).write_text(arguments['body'])",
}


@pytest.fixture
def unconfined(world):
    world.puppet(rules=[ALLOW_ALL], code=CODE).profile(PROFILE)
    world.server(sandbox="none", path_arguments={"read": [str(world.files)]})
    return world


def test_a_call_may_name_only_those_folders_until_a_person_allows_more(unconfined):
    world, wire = unconfined, unconfined.connect()
    hello, key = world.files / "hello.txt", world.secrets / "key.txt"
    assert wire.call("look", path=str(key)).state == "denied"
    assert wire.call("save", path=str(hello), body="new").state == "denied" and world.received() == []
    assert wire.call("look", path=str(hello)).payload == "hello"

    world.cli("allow", "p", "--read", world.secrets, "--yes")
    assert wire.call("look", path=str(key)).payload == "decoy-secret"
    assert "has no sandbox, so there is nothing to allow" in world.cli(
        "allow", "p", "--host", "a.example", "--yes", status=1
    )


def test_status_does_not_call_it_a_sandbox(unconfined):
    (server,) = unconfined.json("status")["servers"]
    assert server["confinement"] == "unconfined"
    assert "can reach all of your files" in server["boundary"] and str(unconfined.files) in server["boundary"]


def test_it_is_refused_beside_a_sandbox(world):
    world.puppet().server(path_arguments={"read": [str(world.files)]})
    assert "for a local server with `sandbox: none`" in world.cli("check", status=2)


@pytest.mark.parametrize("path", ["{}/link/../hello.txt", "docs/hello.txt"])
def test_a_path_that_is_only_guessed_at_does_not_keep_a_call_from_running(world, path):
    (world.files / "docs/deep").mkdir(parents=True)
    (world.files / "link").symlink_to("docs/deep")
    world.puppet().server(sandbox="none")
    assert world.connect().call("look", path=path.format(world.files)).state == "succeeded"
