"""Each way of running PostgreSQL either works, or is refused with what to change."""

import secrets
import signal
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import psycopg
import pytest

from holdgate.model.errors import StoreError
from holdgate.store import postgres as store
from holdgate.store.database import Database

from support.databases import running_pgbouncer, running_standby
from support.services import running_postgres
from support.wire import eventually

TEXT = "Zoë 日本 🙂"
SLEEPS = "while not (FOLDER / 'go').exists(): time.sleep(0.02)"
LEASES = """
    SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
DEAD = "0" * 24  # a lease that nobody holds


def use(world, url):
    world.puppet().policy(store=url)


def works(world):
    wire = world.connect(name=TEXT)
    assert [wire.call("echo", text=TEXT, n=n).state for n in range(8)] == ["succeeded"] * 8
    newest = world.json("log")[0]
    assert newest["client"] == newest["arguments"]["text"] == TEXT and "are intact" in world.cli("audit", "verify")
    world.close()


def is_refused(world, fix):
    for command in (["doctor"], ["status"], ["run", "p"]):
        assert fix in (said := world.cli(*command, status=1)) and "decoy" not in said


def encoded(postgres, encoding):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        name = f"test_{secrets.token_hex(6)}"
        connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    return postgres.url(name)


def test_a_database_with_no_encoding_works(world, postgres):
    use(world, encoded(postgres, "SQL_ASCII"))
    works(world)


def test_an_encoding_that_cannot_hold_all_text_is_refused(world, postgres):
    use(world, encoded(postgres, "LATIN1"))
    is_refused(world, "createdb -E UTF8")


def test_a_pooler_in_session_mode_works(world, postgres):
    with running_pgbouncer(postgres, "pool_mode = session") as port:
        use(world, postgres.new_database().replace(f":{postgres.port}/", f":{port}/"))
        works(world)


@pytest.mark.parametrize("mode", ["transaction", "statement", "transaction\nserver_round_robin = 1"])
@pytest.mark.guarantee(32)
def test_a_pooler_that_shares_sessions_is_refused(world, postgres, mode):
    with running_pgbouncer(postgres, f"pool_mode = {mode}") as port:
        use(world, url := postgres.new_database().replace(f":{postgres.port}/", f":{port}/"))
        if "round_robin" in mode:
            with psycopg.connect(url) as one, psycopg.connect(url) as two:  # so that the pool has two to take turns
                one.execute("SELECT 1"), two.execute("SELECT 1")
        is_refused(world, "pool_mode = session")


def test_a_standby_is_refused_unless_the_primary_is_named_too(world, postgres):
    use(world, url := postgres.new_database())
    world.cli("log")
    with running_standby(postgres) as standby:
        use(world, url.replace(f":{postgres.port}/", f":{standby.port}/"))
        is_refused(world, "Name the primary")
        use(world, url.replace(f":{postgres.port}/", f":{standby.port},127.0.0.1:{postgres.port}/"))
        works(world)


@contextmanager
def suspended(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def other_machine(world, url):
    return closing(Database(partial(store.PostgresConnection, url, world.folder / "other")))


@pytest.mark.guarantee(32)
def test_a_living_replica_outlasts_a_failover_and_a_dead_one_is_found(world, monkeypatch):
    monkeypatch.setattr(store, "MISSING_SECONDS", 0)
    with ExitStack() as old:
        url = (primary := old.enter_context(running_postgres())).new_database()
        with running_standby(primary) as standby:
            use(world, url.replace(f":{primary.port}/", f":{primary.port},127.0.0.1:{standby.port}/"))
            under_way = (wire := world.connect()).start_call("run", code=SLEEPS)
            eventually(world.received)
            world.settings["store"] = on_standby = url.replace(f":{primary.port}/", f":{standby.port}/")
            ((lease,),) = eventually(lambda: world.sql("SELECT run FROM calls"))
            monkeypatch.setattr(store, "COME_BACK_SECONDS", 4)
            time.sleep(4)  # so the standby's start is no longer recent

            with suspended(world.gateway_of(wire)):  # the replica is slow to notice
                old.close(), standby.promote()
                with other_machine(world, on_standby) as other:
                    assert other.is_held(lease)
            eventually(lambda: world.sql(LEASES))  # although it has nothing to write
            with other_machine(world, on_standby) as other:
                eventually(lambda: not other.is_held(DEAD))
                assert other.is_held(lease)
            (world.stage / "go").touch()
            assert wire.result(under_way).state == "succeeded"
            assert not world.sql("SELECT 1 FROM ledger WHERE state = 'unresolved'")
            world.close()


@pytest.mark.guarantee(32)
def test_a_replica_that_only_lost_its_connection_is_not_dead(world, postgres, monkeypatch):
    monkeypatch.setattr(store, "MISSING_SECONDS", 2)
    use(world, url := postgres.new_database())
    under_way = (wire := world.connect()).start_call("run", code=SLEEPS)
    eventually(world.received)
    ((lease,),) = world.sql("SELECT run FROM calls")
    with other_machine(world, url) as other:
        for _ in range(2):  # the first loss must not count towards the second
            with suspended(world.gateway_of(wire)):
                world.sql(f"SELECT pg_terminate_backend(pid) FROM ({LEASES}) AS holders")
                eventually(lambda: not world.sql(LEASES))
                assert other.is_held(lease)
                eventually(lambda: not other.is_held(lease))
            eventually(lambda: world.sql(LEASES) and not world.sql("SELECT 1 FROM first_seen WHERE name = ?", lease))
    (world.stage / "go").touch()
    assert wire.result(under_way).state == "succeeded"


def test_a_connection_that_has_become_read_only_is_replaced(world, postgres):
    with other_machine(world, postgres.new_database()) as db:
        db.run("SET default_transaction_read_only = on")
        with pytest.raises(StoreError, match="read-only"), db.transaction():
            db.ledger.append("pause", "ann", {})
        with db.transaction():
            db.ledger.append("pause", "ann", {})
        assert db.ledger.head() == 1
