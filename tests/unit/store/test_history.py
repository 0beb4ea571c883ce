"""Finding past calls, in both kinds of store."""

import time
from contextlib import closing
from functools import partial
from importlib.resources import files

import pytest

from holdgate.model.errors import UsageError
from holdgate.model.states import Event
from holdgate.model.values import Call, Effect, Kind, Principal, Verdict
from holdgate.store.database import Database
from holdgate.store.history import Audience, CallQuery
from holdgate.store.postgres import PostgresConnection
from holdgate.store.pruning import Pruning
from holdgate.store.sqlite import SqliteConnection

from support.world import HOME

pytestmark = pytest.mark.both_stores

DONE = [Event.ALLOW, Event.ATTEMPT, Event.SUCCEED]
CALLS = {
    "german": ("files/write_file", {"path": "/home/ann/notes/Überblick.md", "content": "Große Straße"}),
    "decomposed": ("files/read_file", {"path": "/tmp/U\u0308berblick.txt"}),
    "russian": ("docs/add", {"page": {"blocks": [{"title": "Отчёт за май"}]}}),
    "mail": ("post/send", {"to": ["Ana@Corp.example"], "body": 'Line one\nsay "hi" 🎉', "amount": 1200.5}),
    "percent": ("docs/add", {"title": "100% sure", "name": "a_b"}),
    "plain": ("docs/add", {"title": "100 times sure", "name": "axb", "path": "~/todo.txt"}),
    "windows": ("files/read_file", {"path": "C:\\Users\\ann\\new.txt", "city": "İstanbul", "odd": "\ud800\0"}),
}
SEARCHES = {
    "Überblick": "german decomposed",
    "üBERBLICK": "german decomposed",
    "U\u0308berblick": "german decomposed",
    "GROSSE": "german",
    "straße": "german",
    "отчёт": "russian",
    "ОТЧЁТ МАЙ": "russian",
    "istanbul": "windows",
    "ana@corp.example": "mail",
    "1200.5": "mail",
    "🎉": "mail",
    '"one say"': "",
    '"line one"': "mail",
    "nsay": "",
    "u00dc": "",
    "files/write_file": "german",
    "write_file notes": "german",
    "write_file отчёт": "",
    "~/notes/Überblick.md": "german",
    "/home/ann/todo.txt": "plain",
    "C:\\Users\\ann\\new": "windows",
    "100%": "percent",
    "%": "percent",
    "a_b": "percent",
    "rule-for-mail": "mail",
    "' OR 1=1 --": "",
    "\0": "windows",
}


@pytest.fixture
def db(request, database, tmp_path, monkeypatch):
    monkeypatch.setenv(HOME, "/home/ann")
    connect = partial(SqliteConnection, tmp_path / "state")
    if database == "postgresql":
        connect = partial(PostgresConnection, request.getfixturevalue("postgres").new_database(), tmp_path / "state")
    with closing(Database(connect)) as opened:
        yield opened


def add(db, label="p/save", arguments=None, effect=Effect.WRITE, onward=DONE, person="ann", reason="", **more):
    server, name = label.split("/")
    call, verdict = Call(server, more.pop("kind", Kind.TOOL), name, arguments or {}), more.pop("verdict", Verdict.ALLOW)
    with db.transaction(durable=False):
        who = Principal(person, "client", "policy", "")
        return db.calls.propose(who, call, effect, "", verdict, reason, onward=onward, **more)


def found(db, **query):
    ids = [record.id for record in db.history.newest(CallQuery(**query))]
    assert db.history.count(CallQuery(**query)) == len(ids)
    return ids[::-1]


def test_what_each_search_finds(db):
    names = {add(db, *call, reason=f'Rule "rule-for-{name}" applies.').id: name for name, call in CALLS.items()}
    assert {text: " ".join(map(names.get, found(db, text=text))) for text in SEARCHES} == SEARCHES
    for call_id in names:
        assert found(db, text=call_id) == found(db, text=call_id[:8].upper()) == [call_id]
    with pytest.raises(UsageError, match="up to 10 words"):
        found(db, text="a " * 11)


def test_changes_are_the_calls_that_may_have_changed_something(db):
    changes = [add(db), add(db, effect=None), add(db, effect=Effect.SEND, onward=[*DONE[:2], Event.LOSE])]
    add(db, effect=Effect.READ), add(db, effect=Effect.FETCH), add(db, effect=None, kind=Kind.RESOURCE)
    add(db, is_dry_run=True), add(db, onward=[Event.HOLD])
    denied = add(db, onward=[Event.DENY])
    assert found(db, changes=True) == [each.id for each in changes]
    assert found(db, changes=True, state="denied") == [denied.id]


def test_time_person_and_paging(db):
    first, second, third = add(db), add(db, person="bob"), add(db)
    assert found(db, since=second.created_at, until=third.created_at) == found(db, person="bob") == [second.id]
    for query in (CallQuery(), CallQuery("save")):
        assert list(db.history.newest(query, 1, before=third.id)) == [second]
        assert list(db.history.newest(query, before=second.id)) == [first]


def test_people_find_only_their_own_calls_and_those_they_decided(db):
    own, _, held = add(db, person="bob"), add(db), add(db, onward=[Event.HOLD], verdict=Verdict.ASK)
    with db.transaction():
        db.calls.move(held, Event.REJECT, "No.", "bob")
    for text in ("", "save"):
        assert found(db, text=text, audience=Audience("bob")) == [own.id]
        assert found(db, text=text, audience=Audience("bob", is_approver=True)) == [own.id, held.id]
        assert found(db, text=text, audience=Audience("bob"), person="ann") == []
    assert db.history.people(Audience("bob")) == ["bob"]


def test_a_repeated_search_follows_new_calls_edits_and_pruning(db):
    old, held = add(db, arguments={"body": "needle"}), add(db, arguments={"body": "hay"}, onward=[Event.HOLD])
    assert found(db, text="needle") == [old.id] and found(db, text="hay", state="input_required") == [held.id]
    new = add(db, arguments={"body": "needle"})
    with db.transaction():
        edited = Call("p", Kind.TOOL, "save", {"body": "needle"})
        record = db.calls.rewrite(held, edited, "", Verdict.ASK, is_dry_run=False)
        db.calls.move(db.calls.move(record, Event.EDIT, arguments=edited.arguments), Event.REJECT)
    assert found(db, text="needle") == [old.id, held.id, new.id]
    assert found(db, text="hay") == [held.id] and found(db, text="hay", state="input_required") == []
    list(Pruning(db, time.time() + 1, "ann").steps("policy"))
    assert found(db, text="needle") == found(db, text="hay") == []


def test_the_migration_marks_earlier_dry_runs_and_no_real_edit(db):
    calls = [({"dryRun": True}, None), ({"edits": [{"dryRun": True}]}, {"files": {}}), ({"dryRun": False}, None)]
    dry, *real = (add(db, "files/edit_file", arguments) for arguments, _ in calls)
    (script,) = (each for each in files("holdgate.store").joinpath("migrations").iterdir() if "dry_runs" in each.name)
    with db.transaction():
        for record, (_, plan) in zip([dry, *real], calls, strict=True):
            db.attempts.begin(record, "identity", [], "process", None, plan)
        db.run(script.read_text().partition("\n")[2])  # the first line adds the column
    assert found(db, changes=True) == [each.id for each in real]
    assert db.calls.get(dry.id).summary.startswith("Dry run: ")
