"""What sandboxes have blocked lately, and still would."""

import time
from collections import Counter
from dataclasses import dataclass

from holdgate.approvals.openings import described
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.widening import is_open, obstacle_to
from holdgate.model.values import Json, digest
from holdgate.model.walls import Opening
from holdgate.store import reports
from holdgate.store.database import Database

HOURS = 24
_PER_SERVER = 5


@dataclass(frozen=True)
class OpeningOffer:
    opening: Opening
    described: str  # as `holdgate allow` would, before it asks

    @property
    def fingerprint(self) -> str:
        """Of all that a person is shown, and agrees to."""
        return digest([list(self.opening), self.described])


@dataclass(frozen=True)
class Block:
    server: str
    what: str
    offer: OpeningOffer | None  # if a person may open it

    @property
    def fix(self) -> str | None:
        return self.offer.opening.command(self.server) if self.offer else None

    def as_json(self) -> Json:
        return {"server": self.server, "what": self.what, "fix": self.fix}


def recent_blocks(config: ConfigSnapshot, db: Database) -> list[Block]:
    """The newest few for each server. Hosts come last, since one page can ask for many."""
    blocks: dict[object, Block] = {}
    counts = Counter[str]()
    for detail in sorted(reports.walls(db, time.time() - HOURS * 3600), key=lambda each: "host" in each):
        server = config.servers.get(detail["server"]) if detail.get("policy") == str(config.path) else None
        opening = Opening(*detail["opening"]) if detail.get("opening") else None
        if detail.get("background"):
            continue
        if not (server and server.has_grants) or (key := (server.name, opening or detail["said"])) in blocks:
            continue
        if counts[server.name] < _PER_SERVER and not (opening and is_open(server, opening)):
            counts[server.name] += 1
            blocks[key] = _block(server, detail["said"], opening)
    return sorted(blocks.values(), key=lambda each: each.server)


def _block(server: Server, said: str, opening: Opening | None) -> Block:
    """A managed policy, or a link on the disk, may have changed since the opening was first offered."""
    if not opening:
        return Block(server.name, said, None)
    if obstacle := obstacle_to(server, opening):
        return Block(server.name, f"{said} {obstacle}", None)
    return Block(server.name, said, OpeningOffer(opening, described(server.name, opening)))
