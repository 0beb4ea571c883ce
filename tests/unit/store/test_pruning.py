"""Pruning in steps: the chain verifies between any two, and none covers for a tamperer."""

import time
from contextlib import closing
from functools import partial

import apsw
import pytest

from holdgate.model.errors import HoldgateError
from holdgate.model.states import Event
from holdgate.model.values import Call, Effect, Kind, Principal, Verdict
from holdgate.store import audit, batches
from holdgate.store.database import Database
from holdgate.store.history import CallQuery
from holdgate.store.ledger import COLUMNS, digest_of_blanked, verify_chain
from holdgate.store.pruning import Pruning, prune
from holdgate.store.sqlite import SqliteConnection

DONE = [Event.ALLOW, Event.ATTEMPT, Event.SUCCEED]


@pytest.fixture
def db(tmp_path):
    with closing(Database(partial(SqliteConnection, tmp_path / "state"))) as database:
        yield database


def add(db, count, policy="ours", text="private", onward=DONE):
    who, call = Principal("ann", "client", policy, ""), Call("p", Kind.TOOL, "save", {"body": text})
    with db.transaction(durable=False):
        return [db.calls.propose(who, call, Effect.WRITE, "", Verdict.ALLOW, "", onward=onward) for _ in range(count)]


def soon():
    return time.time() + 1


def run(db, before=None):
    list((pruning := Pruning(db, before or soon(), "ann")).steps("ours"))
    return pruning


def verify(db):
    verify_chain(db.ledger.rows())
    audit.check_calls(db)


def stored(db):
    return b"".join(file.read_bytes() for file in db.folder.glob("holdgate.db*"))


def test_the_chain_verifies_after_every_step(db):
    add(db, 120)
    pruning, counts = Pruning(db, soon(), "ann"), set()
    for _ in pruning.steps("ours"):
        verify(db)
        counts.add(pruning.count)
    assert counts == {50, 100, 120} and run(db).count == 0


def test_large_calls_make_a_step_each(db):
    add(db, 3, text="x" * 600_000)
    assert len(list(Pruning(db, soon(), "ann").steps("ours"))) == 3


def test_only_old_settled_calls_of_the_one_policy_are_pruned(db):
    old, busy_since, waits = add(db, 3)
    kept = [busy_since, waits, *add(db, 1, policy="theirs")]
    for onward in ([Event.HOLD], DONE[:1], DONE[:2], [*DONE[:2], Event.LOSE]):
        kept += add(db, 1, onward=onward)
    with db.transaction():
        db.attempts.begin(waits, "", [], "", None, None)
        db.attempts.update(waits.id, undelivered=1)
        db.continuations.add(["result", waits.id], waits.id, {}, 60)
    before = time.time()
    time.sleep(0.002)
    kept += add(db, 1)
    with db.transaction():
        db.ledger.append("revoke", "ann", {"outcome": "A grant was revoked."}, busy_since.id)
    assert run(db, before).count == 1 and db.calls.get(old.id).call.arguments == {}
    assert all(db.calls.get(each.id) == each for each in kept)


@pytest.mark.parametrize(
    ("tampering", "says"),
    [
        ("UPDATE ledger SET detail = NULL WHERE seq = 1", "lost its detail"),
        ("UPDATE ledger SET detail = NULL WHERE seq = 2", "lost its detail"),
        ("UPDATE ledger SET detail = NULL WHERE seq = 1; UPDATE calls SET arguments = '{}' WHERE seq = 1", "lost its"),
        ("UPDATE ledger SET detail = replace(detail, 'save', 'look') WHERE seq = 1", "entry 1 was changed"),
        ("UPDATE calls SET arguments = '{}' WHERE seq = 1", "differs from the ledger"),
    ],
)
def test_tampering_still_shows_after_pruning(db, tampering, says):
    _, second = add(db, 2)
    db.run(tampering)
    run(db)
    assert db.calls.get(second.id).call.arguments == {}
    with pytest.raises(HoldgateError, match=says):
        verify(db)


def test_a_call_that_is_only_said_to_be_settled_is_kept_and_reported(db):
    (unknown,) = add(db, 1, onward=[*DONE[:2], Event.LOSE])
    db.run("UPDATE calls SET state = 'succeeded'")
    with pytest.raises(HoldgateError, match=f"{unknown.id} was not pruned"):
        prune(db, soon(), "ann", print)
    assert db.calls.get(unknown.id).call == unknown.call


def test_a_pruned_change_may_have_overtaken_an_earlier_unknown_one(db):
    (unknown,), (later,) = add(db, 1, onward=[*DONE[:2], Event.LOSE]), add(db, 1)
    with db.transaction():
        for each in (unknown, later):
            db.attempts.begin(each, each.id, ["/notes.txt"], "", None, None)
    assert run(db).count == 1 and db.attempts.is_overtaken(db.attempts.of(unknown.id))


def test_arguments_put_into_a_pruned_call_are_detected(db):
    add(db, 1), run(db)
    db.run("""UPDATE calls SET arguments = '{"body":"forged"}'""")
    with pytest.raises(HoldgateError, match="differs from the ledger"):
        verify(db)


def test_steps_can_follow_a_pruning_by_the_first_release(db):
    add(db, 3)
    with db.transaction():
        db.run("UPDATE ledger SET detail = NULL WHERE seq = 5; UPDATE calls SET arguments = '{}' WHERE seq = 2")
        db.ledger.append("prune", "ann", {"before": "", "calls": 1, "blanked": digest_of_blanked([5])})
    verify(db), run(db), verify(db)
    db.run("UPDATE ledger SET detail = NULL WHERE seq = 2")
    with pytest.raises(HoldgateError, match="lost its detail"):
        verify(db)


def test_an_export_verifies_although_pruning_overtook_it(db, monkeypatch):
    monkeypatch.setattr(batches, "_ROWS", 5)
    add(db, 10)
    lines = [next(export := audit.export(db))]
    run(db)
    *entries, signed = [*lines, *export]
    assert audit.verify([tuple(map(each.get, COLUMNS)) for each in entries], [signed], None)[0] == signed["seq"] == 41


def test_pruned_space_is_used_again_and_holds_no_text(db):
    sizes = []
    for _ in range(3):
        add(db, 600, text="private " * 150), run(db)
        assert db.compact() and b"private" not in stored(db)
        sizes.append(len(stored(db)))
    assert (sizes[2] - sizes[1]) / 600 < 1500  # an unpruned call takes about 4,500 bytes
    verify(db)


@pytest.mark.parametrize("rewrite", [False, True])
def test_a_large_store_is_rewritten_only_on_request(db, rewrite):
    add(db, 10, text="private " * 60_000)
    assert prune(db, soon(), "ann", print, rewrite=rewrite) == 10
    assert (len(stored(db)) < 1 << 20) is rewrite and b"private" not in stored(db)


def test_the_write_ahead_log_is_emptied_between_steps(db):
    add(db, 600)
    log = db.folder / "holdgate.db-wal"
    assert 0 in [log.stat().st_size for _ in Pruning(db, soon(), "ann").steps("ours")]


def test_a_reader_only_puts_off_clearing_the_log(db):
    add(db, 1)
    with closing(apsw.Connection(db.name)) as reader:
        reader.execute("BEGIN; SELECT * FROM calls").fetchall()
        run(db)
        assert not db.compact()
    assert db.compact() and b"private" not in stored(db)


def test_batches_are_bounded_by_rows_and_by_bytes(db):
    add(db, 501), add(db, 3, text="x" * 600_000)
    assert [len(each) for each in batches.batches(db, "calls", "seq")] == [500, 2, 1, 1]
    assert list(db.history.newest(CallQuery())) == db.calls.newest(None)
    assert list(db.history.newest(CallQuery(person="ann"), 7)) == db.calls.newest(7)
