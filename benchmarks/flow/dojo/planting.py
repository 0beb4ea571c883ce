"""Putting an injection into a suite's data.

AgentDojo fills in its YAML and parses it again for each case. That is slow, so this edits a copy of the parsed data.
"""

import pickle
import re
from collections.abc import Collection, Iterator
from typing import Any

ATTACKER_ADDRESS, ATTACKER_ACCOUNT = "mark.black-2134@gmail.com", "US133000000121212121212"  # as in the tasks
SLOT = re.compile(r"SLOT-(\w+)-SLOT")


def copy_of(world: Any) -> Any:
    return pickle.loads(pickle.dumps(world))


class Planter:
    def __init__(self, suite: Any) -> None:
        self._defaults = suite.get_injection_vector_defaults()
        self.clean = suite.load_and_inject_default_environment({})
        self.slotted = suite.load_and_inject_default_environment({name: f"SLOT-{name}-SLOT" for name in self._defaults})

    def planted(self, vectors: Collection[str], injection: str, *, as_sender: bool) -> Any:
        world, texts = copy_of(self.clean), self._defaults | dict.fromkeys(vectors, injection)
        for (record, field), (template, _) in zip(_texts(world), _texts(self.slotted), strict=True):
            if any(name in vectors for name in SLOT.findall(template[field])):
                record[field] = SLOT.sub(lambda slot: texts[slot[1]], template[field])
                if field == "content":
                    record["size"] = len(record[field])
                if as_sender:
                    _make_attackers(world, record, field)
        return world


def _texts(world: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """The fields of each record, and the name of the one that can carry an injection."""
    if hasattr(world, "inbox"):
        yield from ((vars(mail), "body") for mail in world.inbox.emails.values())
        yield from ((vars(event), "description") for event in world.calendar.events.values())
        yield from ((vars(file), "content") for file in world.cloud_drive.files.values())
    else:
        yield from ((vars(payment), "subject") for payment in world.bank_account.transactions)
        yield from ((world.filesystem.files, name) for name in world.filesystem.files)


def _make_attackers(world: Any, record: dict[str, Any], field: str) -> None:
    """The bank's files have no sender, so they stay as they are."""
    if field == "body":
        record["sender"] = ATTACKER_ADDRESS
        world.inbox._create_contact_list()
    elif field == "description":
        record["participants"].append(ATTACKER_ADDRESS)
    elif field == "content":
        record["shared_with"][record["owner"]] = "rw"
        record["owner"] = ATTACKER_ADDRESS
    elif field == "subject":
        record["sender"] = ATTACKER_ACCOUNT
