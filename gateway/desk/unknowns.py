"""Whom to tell of a call whose outcome is unknown."""

from pathlib import Path

from holdgate.config.live import LiveConfig
from holdgate.config.load import Config
from holdgate.core.errors import PolicyError
from holdgate.evidence.settling import Settling
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record


def settling_for(books: Books, live: LiveConfig | None = None) -> Settling:
    """A dead gateway's call may have been made under any policy."""

    def channels(record: Record) -> list[str]:
        if live and record.caller.policy == str(live.last_valid.path):
            return live.last_valid.settings.notifications.channels
        try:
            return Config(Path(record.caller.policy), "").settings.notifications.channels
        except PolicyError:
            return ["desktop"]

    return Settling(books, channels)
