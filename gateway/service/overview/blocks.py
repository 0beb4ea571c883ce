"""What sandboxes have blocked lately, and still would."""

import time
from collections import Counter
from dataclasses import dataclass

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.widening import is_open
from holdgate.model.walls import Opening
from holdgate.store import reports
from holdgate.store.database import Database

HOURS = 24
_PER_SERVER = 5


@dataclass(frozen=True)
class Block:
    server: str
    what: str
    fix: str | None  # the command that allows it, if one does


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
            blocks[key] = Block(server.name, detail["said"], opening.command(server.name) if opening else None)
    return sorted(blocks.values(), key=lambda each: each.server)
