"""The store together with the tables that every feature writes through."""

from holdgate.credentials.redaction import Redactor
from holdgate.ledger.calls import Calls
from holdgate.ledger.chain import Ledger
from holdgate.ledger.unfinished import Unfinished
from holdgate.store import Store


class Books:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.redactor = Redactor(tag=store.key("redaction").hex()[:8])
        self.ledger = Ledger(store, self.redactor)
        self.calls = Calls(store, self.ledger, self.redactor)
        self.unfinished = Unfinished(store)
