"""A wall is something that a server's sandbox keeps from it. An opening is the one setting that would remove it."""

import shlex
from typing import NamedTuple

from holdgate.model.text import escape_controls
from holdgate.model.values import Json

# For each key under `sandbox`: its option of `holdgate allow`, and what it lets a server do.
KEYS = {
    "network": ("--host {}", "connect to {}"),
    "read": ("--read {}", "read {}"),
    "write": ("--write {}", "read and change {}"),
    "listen": ("--listen {}", "take connections from this machine on port {}"),
    "unix_sockets": ("--unix-sockets", "make unix sockets, and connect to any socket in its folders"),
    "home": ("--keep-home", "keep its private home folder from run to run"),
    "install_scripts": ("--install-scripts", "run its packages' install scripts, in the install's own sandbox"),
    "install_network": ("--install-host {}", "connect to {} while it is installed"),
}


class Opening(NamedTuple):
    key: str
    value: str | int  # an item of a list, or the new value of a key that is no list

    @property
    def is_item(self) -> bool:
        return "{}" in KEYS[self.key][0]

    @property
    def in_words(self) -> str:
        return escape_controls(KEYS[self.key][1].format(self.value))

    def command(self, server: str) -> str:
        return escape_controls(f"holdgate allow {server} {KEYS[self.key][0].format(shlex.quote(str(self.value)))}")


class Wall(NamedTuple):
    said: str  # what is blocked, in whole sentences
    opening: Opening | None = None
    obstacle: str = ""  # why there is no opening
    is_sure: bool = True  # false if a call only names the place, and the server may never go there

    def note(self, server: str) -> str:
        mend = f"The user can allow it with `{self.opening.command(server)}`." if self.opening else self.obstacle
        return f"{self.said} {mend}".strip()

    def as_detail(self, server: str, policy: str) -> Json:
        """For the ledger, from which `status` reads it."""
        said = f"{self.said} {self.obstacle}".strip()
        return {"server": server, "policy": policy, "said": said, "opening": self.opening and list(self.opening)}
