"""What one person's runs of one server depend on."""

from dataclasses import dataclass

from holdgate.config.live import LiveConfig
from holdgate.keeper import Secrets
from holdgate.ledger.books import Books


@dataclass(frozen=True)
class Launcher:
    live: LiveConfig
    books: Books
    secrets: Secrets

    def settings(self) -> object:
        """When this changes, the server is restarted."""
        live = self.live
        return (
            live.server.launch_settings,
            self.secrets.version(live.last_valid, live.server, live.person),
            live.is_open,
        )
