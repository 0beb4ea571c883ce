"""A Windows disk and a macOS disk in memory, so that a test on any system can put calls to that system's rules.

Only the questions that the product asks of the operating system are answered here. The rest is the product's own code.
"""

import json
import unicodedata
from dataclasses import replace

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts.gather import assess
from holdgate.facts.taint import Taint
from holdgate.model.definition import Definition, Offer
from holdgate.model.values import Call, Kind
from holdgate.system.paths.disk import MacDisk, WindowsDisk

from support.deciding import ANN, NOW, TOOLS, Decider, environment


class Volume:
    """`files` are paths as they are stored; one that ends in `/` is a folder. `links` maps more paths to targets."""

    def __init__(self, files, links=None, short_names=None, is_case_sensitive=False):
        self.links, self.short_names, self.is_case_sensitive = links or {}, short_names or {}, is_case_sensitive
        paths = [path.split("/") for path in (*files, *self.links)]
        self.folders = {"/".join(names[:end]) for names in paths for end in range(1, len(names))}
        self.paths = self.folders | {"/".join(names).rstrip("/") for names in paths}
        self._entries = {
            (folder, self._compared(each)): path
            for path in filter(None, self.paths)
            for folder, _, name in [path.rpartition("/")]
            for each in (name, self.short_names.get(name, name))
        }

    def stored(self, path):
        """The stored spelling of a path that has no link before its last name, or None."""
        assert not path.startswith("//"), f"{path} would have been looked for on the network"
        found, *names = path.rstrip("/").split("/")
        for name in names:
            found = self._entries.get((found, self._compared(name)))
        return found if found in self.paths else None

    def _compared(self, name):
        return name if self.is_case_sensitive else unicodedata.normalize("NFD", name).upper()

    def exists(self, path):
        return self.is_local(path) and self.stored(self._followed(path)) is not None

    def is_folder(self, path):
        return self.is_local(path) and self.stored(self._followed(path)) in self.folders

    def is_file(self, path):
        return self.exists(path) and not self.is_folder(path)


class PretendWindows(Volume, WindowsDisk):
    def home(self):
        return "C:/Users/ana"

    def _followed(self, path):
        return self.real(path)

    def _current_folder(self):
        return "C:/"

    def _link_at(self, path):
        return None if (stored := self.stored(path)) is None else self.links.get(stored, "")

    def _as_stored(self, path):
        return f"{self.stored(path) or path}/"

    def _long_name(self, path):
        folder, _, name = path.rpartition("/")
        return (self.stored(f"{self.real(folder + '/').rstrip('/')}/{name}") or "").rpartition("/")[2]


class PretendMac(Volume, MacDisk):
    def home(self):
        return "/Users/ana"

    def _followed(self, path):
        found = ""
        for name in self.rules.slashed(path).split("/"):
            found = self.rules.plain(f"{found}/{name}")
            if target := self.links.get(self.stored(found)):
                found = self._followed(self.rules.join(self.rules.parent(found), target))
        return found

    def _as_stored(self, path):
        return self.stored(path) or path


class DeciderOn(Decider):
    """Its server `s` may read and write `grants`, or anything if there are none."""

    def __init__(self, disk, folder, rules=(), grants=None, launch_folder="", **settings):
        move = {"effect": "write", "arguments": {"from": "path", "to": "path"}}
        tools = TOOLS | {
            "move": move | {"changes": {"file": "from", "moves_to": "to"}},
            "open": {"effect": "read", "arguments": {"url": "url"}},
        }
        (folder / "profile.yaml").write_text(json.dumps({"tools": tools}))
        server = {"command": ["x"], "profile": str(folder / "profile.yaml"), "sandbox": "none", "cwd": "~"}
        server |= {"path_arguments": {"write": grants}} if grants else {}
        (folder / "policy.yaml").write_text(json.dumps({"servers": {"s": server}, "rules": rules, **settings}))
        own = {"config_folder": f"{disk.home()}/.config/holdgate", "state_folder": f"{disk.home()}/.state/holdgate"}
        there = replace(environment(folder, launch_folder, USERPROFILE=disk.home()), disk=disk, **own)
        self.config = ConfigSnapshot(folder / "policy.yaml", there)

    def assess(self, label, arguments=None, principal=ANN, kind=Kind.TOOL, server="s"):
        definition = Definition(kind, label, {"name": label, "inputSchema": {"type": "object"}})
        offer = Offer(definition if kind is Kind.TOOL else None)
        return assess(
            self.config, Redactor(""), Taint(), principal, Call(server, kind, label, arguments or {}), offer, NOW
        )

    def verdict(self, tool, **arguments):
        return self.decide(tool, arguments).verdict
