"""The store together with the tables that every feature writes through."""

from holdgate.ledger.calls import Calls
from holdgate.ledger.chain import Ledger
from holdgate.ledger.unfinished import Unfinished
from holdgate.store import Store


class Books:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.ledger = Ledger(store)
        self.calls = Calls(store, self.ledger)
        self.unfinished = Unfinished(store)
