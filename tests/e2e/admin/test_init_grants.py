"""What a server can reach after `init`, and what `init` says of that."""

import json
import socket
import sqlite3

from holdgate.config.environment import current_person

from support.clients import client_file, entries, entry, launch, write
from support.onboarding import SET_UP, decides_by_script, puppet
from support.pages import Page
from support.people import Signed
from support.remote import Remote
from support.services import free_port
from support.world import FILESYSTEM


def servers(world, *options, cwd=None):
    files = world.json("init", *options, **({"cwd": cwd} if cwd else {}))["files"]
    return {server["name"]: server for file in files for server in file["servers"]}


def line(server, start):
    return "\n".join(each for each in server["summary"] if each.startswith(start))


def test_a_server_filed_under_a_project_is_tried_and_reaches_that_project_and_what_it_names(world):
    project, database = world.home / "shop", write(world.home / "data/shop.db", "")
    write(project / "a.txt", "mine")
    with Remote() as service:
        port = service.url("").rpartition(":")[2]
        own = puppet(world, "--dsn", f"sqlite://{database}", "--host", "127.0.0.1", "--port", port)
        path = write(world.home / ".claude.json", {"projects": {str(project): {"mcpServers": {"p": own}}}})
        planned = servers(world, "--yes")["p"]
        assert planned["trial"] == {"status": "works", "message": ""} and "A project's file" not in str(planned)
        decides_by_script(world)
        wire = launch(world, json.loads(path.read_text())["projects"][str(project)]["mcpServers"]["p"])
        held = wire.run(
            f"import socket, sqlite3; socket.create_connection(('127.0.0.1', {port})).close();"
            f"sqlite3.connect({str(database)!r}).execute('create table ' + open('a.txt').read() + '(a)')"
        )
        world.approve(held.id)
        assert wire.call("holdgate_continue", id=held.id).state == "succeeded"
    assert sqlite3.connect(database).execute("select name from sqlite_master").fetchall() == [("mine",)]


def test_what_a_projects_file_takes_beyond_its_project_is_pointed_out_and_not_tried(world):
    project = world.home / "clone"
    write(project / "cluster", {"clusters": [{"cluster": {"server": "https://localhost:1"}}]})
    (project / "link").symlink_to(world.secrets)
    taken = {
        "link": (["./link"], "files outside the project (~/"),
        "keywords": (["host=db.invalid dbname=a"], "connections to db.invalid:5432"),
        "cluster": (["--kubeconfig", "cluster"], "connections to localhost:1"),
        "hooks": (["--output-dir", "./.githooks"], "files that are run later (.githooks)"),
        "port": (["--callback-port", "3334"], "port 3334 to listen on"),
    }
    write(project / ".mcp.json", {"mcpServers": {name: entry("true", *words) for name, (words, _) in taken.items()}})
    for name, server in servers(world, "--yes", cwd=project).items():
        assert taken[name][1] in line(server, "Not protected: A project's file chose")
        assert server["trial"]["status"] == "not tried"


def test_the_plan_says_what_a_server_cannot_see_and_when_roots_no_longer_give_it_the_project(world):
    client_file(world, "claude-code", named=entry(*FILESYSTEM, world.files), open=entry(*FILESYSTEM))
    client_file(world, desktop=entry(*FILESYSTEM, world.notes), clock=entry("uvx", "mcp-server-time"))
    found = servers(world, "--dry-run")
    assert [name for name, server in found.items() if "as a root" in line(server, "Note")] == ["named"]
    assert "any of your files, including the open project; the network" in line(found["clock"], "Cannot see")
    assert "project" not in line(found["open"], "Cannot see")


def test_a_server_that_may_not_do_its_job_only_starts_and_one_with_no_project_still_does(world):
    missing, relative = puppet(world, "--config", "~/gone.toml"), puppet(world, "--db", "app.db")
    path = client_file(world, missing=missing, relative=relative)
    trials = {name: server["trial"] for name, server in servers(world, "--yes", cwd=world.home).items()}
    assert [trial["status"] for trial in trials.values()] == ["starts", "starts"]
    assert "~/gone.toml" in trials["missing"]["message"] and "none is open" in trials["relative"]["message"]

    (project := world.home / "shop").mkdir()
    decides_by_script(world)
    wire = launch(world, entries(path)["relative"], cwd=project)
    held = wire.run("open('app.db', 'w').close()")
    world.approve(held.id)
    assert wire.call("holdgate_continue", id=held.id).state == "succeeded" and (project / "app.db").exists()


def test_a_server_that_is_blocked_as_it_starts_or_lists_nothing_is_not_said_to_work(world):
    client_file(world, p=puppet(world))
    with Remote() as service:
        port = service.url("").rpartition(":")[2]
        dials = f"import socket, time; socket.socket().connect_ex(('127.0.0.1', {port})); time.sleep(0.5)"
        world.spec(tools=[], on_start=dials)
        trial = servers(world, "--yes")["p"]["trial"]
    assert trial["status"] == "starts" and "no tools" in trial["message"] and f"localhost:{port}" in trial["message"]


def test_a_databases_socket_can_be_reached_and_its_neighbour_cannot(world, monkeypatch):
    (folder := world.folder / "run").mkdir()
    monkeypatch.chdir(folder)  # a socket's path has to be short
    with socket.socket(socket.AF_UNIX) as database, socket.socket(socket.AF_UNIX) as other:
        for decoy, name in ((database, ".s.PGSQL.5432"), (other, "other")):
            decoy.bind(name)
            decoy.listen()
        path = client_file(world, p=puppet(world, f"host={folder} dbname=shop"))
        world.cli(*SET_UP)
        decides_by_script(world)
        wire = launch(world, entries(path)["p"])
        held = wire.run(
            f"import socket; os.chdir({str(folder)!r}); socket.socket(socket.AF_UNIX).connect('.s.PGSQL.5432');"
            "assert os.listdir() == ['.s.PGSQL.5432']"
        )
        world.approve(held.id)
        assert wire.call("holdgate_continue", id=held.id).state == "succeeded"


def test_a_host_that_is_allowed_and_does_not_answer_is_not_called_blocked(world):
    allowed, other = free_port(), free_port()
    dial = "import http.client\nfor port in ({}, {}):\n try: {}\n except OSError: pass"
    request = "(c := http.client.HTTPConnection('127.0.0.1', port)).request('GET', '/'); c.getresponse()"
    own = puppet(world, "--host", "127.0.0.1", "--port", str(allowed))
    world.spec(on_start=dial.format(allowed, other, request))
    write(world.home / ".claude.json", {"mcpServers": {"p": own}})
    said = servers(world, "--yes")["p"]["trial"]["message"]
    assert said == f"As it started, its sandbox blocked localhost:{other}, and it could not reach localhost:{allowed}."


def test_status_calls_a_server_guarded_only_while_a_client_starts_it_through_holdgate(world):
    for client in ("cursor", "claude-code"):
        client_file(world, client, p=puppet(world))
    world.cli(*SET_UP)
    world.cli("restore", "--from", "cursor", "--yes")
    assert all(words in world.cli("status") for words in ("Behind Holdgate", "p, in Cursor"))
    world.cli("restore", "--yes")
    said = world.cli("status")
    assert "Behind Holdgate" not in said and "In the policy, but no client here starts it through Holdgate: p." in said
    decides_by_script(world)
    page = Page(Signed(world, world.serve(), current_person()), "/overview").text
    assert "Cursor starts it without Holdgate" in page and "Its sandbox" not in page
