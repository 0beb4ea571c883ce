"""Telling the client when a policy edit, or an accepted definition, changes what it may see."""

from collections.abc import Callable

from holdgate.adapters.frames import notification
from holdgate.config.live import LiveConfig
from holdgate.core.values import Json, Kind
from holdgate.pipeline.exchange import SUBSCRIPTION
from holdgate.pipeline.offerings import Offerings
from holdgate.relay.from_server import FromServer


class Changes:
    def __init__(
        self, live: LiveConfig, offerings: Offerings, from_server: FromServer, send: Callable[[Json], None]
    ) -> None:
        self.handshaken = False
        self._live = live
        self._offerings = offerings
        self._from_server = from_server
        self._send = send
        self._told: dict[Kind, tuple[object, list[Json]]] = {}

    def listed(self, kind: Kind) -> None:
        self._told[kind] = (self._version(), self._offerings.as_presented(kind))

    def announce(self) -> None:
        for kind, (version, told) in self._told.items():
            if version != self._version():
                self.listed(kind)
                if self._told[kind][1] != told:
                    self._notify(kind)

    def _version(self) -> object:
        return self._live.last_valid, self._offerings.pins.last_acceptance()

    def _notify(self, kind: Kind) -> None:
        method = f"notifications/{kind.plural}/list_changed"
        if self.handshaken:
            self._send(notification(method))
        for subscription, wanted in self._from_server.subscriptions.items():
            if wanted.get(f"{kind.plural}ListChanged"):
                self._send(notification(method, {"_meta": {SUBSCRIPTION: subscription}}))
