"""Opening a policy, and the store that it names. Most commands need no more of the gateway than this."""

import atexit
from contextlib import suppress
from pathlib import Path

from holdgate.config.document import Document, InvalidFile, read
from holdgate.config.live import LivePolicy
from holdgate.config.load import Config
from holdgate.core.errors import PolicyError, StoreError
from holdgate.core.places import state_folder
from holdgate.credentials.errors import SecretError
from holdgate.credentials.redaction import Redactor
from holdgate.desk.unknowns import settling_for
from holdgate.keeper import Secrets
from holdgate.ledger.books import Books
from holdgate.store import Store
from holdgate.store.base import REPLICA_MARK
from holdgate.store.sqlite import SqliteStore


def live_policy(path: Path, launch_folder: str) -> LivePolicy:
    return LivePolicy(path, launch_folder, require_own_tests)


def require_own_tests(config: Config) -> None:
    if config.sources[config.tests] is not None:
        from holdgate.workbench.expectations import run_tests

        if failures := [each.problem for each in run_tests(config) if each.problem]:
            raise InvalidFile(*failures)


def open_books(policy: Path | Config) -> Books:
    """Whoever opens the store first takes over what a dead gateway left."""
    config = policy if isinstance(policy, Config) else _if_it_names_a_store(policy)
    books = Books(_postgres(config, url) if config and (url := config.settings.store) else SqliteStore(state_folder()))
    atexit.register(books.calls.close)
    with suppress(StoreError):  # a store that cannot be written can still be read
        settling_for(books).sweep()
    return books


def _if_it_names_a_store(path: Path) -> Config | None:
    """A broken policy must not stand in the way of a stop, unless it is all that says where the store is."""
    is_replica = (state_folder() / REPLICA_MARK).exists()
    try:
        data = Document(path, read(path)).data
        return Config(path, "") if is_replica or (isinstance(data, dict) and "store" in data) else None
    except PolicyError:
        if is_replica:
            raise
        return None


def _postgres(config: Config, url: str) -> Store:
    try:
        from holdgate.store.postgres import PostgresStore

        return PostgresStore(Secrets(state_folder(), Redactor("")).fill(config, url), state_folder())
    except ImportError:
        raise StoreError('The policy names PostgreSQL, but Holdgate was installed without "[postgres]".') from None
    except SecretError as error:
        raise StoreError(f"The store cannot be opened. {error}") from None
