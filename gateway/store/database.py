"""The store with all of its tables."""

import secrets
from collections.abc import Callable

from holdgate.credentials.redaction import Redactor
from holdgate.model.errors import StoreError
from holdgate.store.accepted_tools import AcceptedTools
from holdgate.store.answers import Answers
from holdgate.store.attempts import Attempts
from holdgate.store.calls import Calls
from holdgate.store.charges import Charges
from holdgate.store.connection import SqlConnection
from holdgate.store.continuations import Continuations
from holdgate.store.conversations import Conversations
from holdgate.store.counters import Counters
from holdgate.store.failures import Failures
from holdgate.store.file_versions import FileVersions
from holdgate.store.grants import Grants
from holdgate.store.history import History
from holdgate.store.holds import Holds, Waiters
from holdgate.store.ledger import Ledger
from holdgate.store.logins import Logins
from holdgate.store.outbox import Outbox
from holdgate.store.pauses import Pauses
from holdgate.store.phones import PhoneMessages, PhoneWorkers
from holdgate.store.pins import Pins
from holdgate.store.taint import TaintStore
from holdgate.store.threads import Store
from holdgate.store.tokens import Tokens
from holdgate.store.undos import Undos

_KEYS = ("redaction", "markers", "flow")


class Database(Store):
    def __init__(self, connect: Callable[[], SqlConnection]) -> None:
        super().__init__(connect)
        self.keys = self._random_keys()
        self.redactor = Redactor(tag=self.keys["redaction"].hex()[:8])
        self.ledger = Ledger(self, self.redactor)
        self.calls = Calls(self, self.ledger, self.redactor)
        self.history = History(self, self.ledger, self.calls)
        self.holds = Holds(self, self.calls)
        self.waiters = Waiters(self, self.holds)
        self.grants = Grants(self, self.ledger, self.calls)
        self.pauses = Pauses(self, self.ledger, self.calls, self.holds)
        self.answers = Answers(self)
        self.attempts = Attempts(self)
        self.charges = Charges(self)
        self.failures = Failures(self)
        self.file_versions = FileVersions(self)
        self.undos = Undos(self)
        self.taint = TaintStore(self)
        self.continuations = Continuations(self)
        self.conversations = Conversations(self)
        self.outbox = Outbox(self)
        self.phone_messages = PhoneMessages(self)
        self.phone_workers = PhoneWorkers(self)
        self.counters = Counters(self)
        self.tokens = Tokens(self, self.ledger)
        self.accepted_tools = AcceptedTools(self, self.ledger)
        self.logins = Logins(self)
        self.unwritten: list[Callable[[], object]] = []  # writes that failed, and are tried again by `catch_up`

    def pins(self, server: str, scope: str, mode: str) -> Pins:
        return Pins(self, self.ledger, self.grants, server, scope, mode)

    def catch_up(self) -> None:
        """Retry the writes that failed. Raises, and keeps them, for as long as the store cannot be written."""
        if self.unwritten:
            self.leave_loop()
            with self.transaction(durable=False):
                pass
        for _ in range(len(self.unwritten)):
            try:
                (write := self.unwritten.pop(0))()
            except StoreError:
                self.unwritten.append(write)
                raise

    def _random_keys(self) -> dict[str, bytes]:
        """Each is made on first use, and shared by every process."""
        query = "SELECT name, value FROM keys"
        if not dict(self.run(query)).keys() >= set(_KEYS):
            with self.transaction():
                for name in _KEYS:
                    self.run("INSERT INTO keys VALUES (?, ?) ON CONFLICT DO NOTHING", name, secrets.token_hex())
        return {name: bytes.fromhex(value) for name, value in self.run(query)}
