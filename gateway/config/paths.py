"""What the paths in a policy stand for, on this machine and in this launch folder."""

import re
from pathlib import Path

from holdgate.config.environment import Environment
from holdgate.policy import patterns

WORKSPACE = re.compile(r"\$workspace\b|\$\{workspace\}")
WORKSPACE_OR_HOME = "${workspace:-~}"
_WORKSPACE_OR_ELSE = re.compile(r"\$\{workspace:-([^}]+)\}")
# No wildcard stands for it. It has no dot, but is as private as ~/.config, and Windows clients are installed in it.
_APP_DATA = "/appdata"


class PathResolver:
    def __init__(self, policy: Path, workspaces: list[str], environment: Environment) -> None:
        self.base = str(policy.parent)
        self.environment = environment
        self.disk = environment.disk
        self.anchor = patterns.Anchor(self.disk.rules, self.real)
        self.launch_folder = launch_folder = self.disk.respelled(environment.launch_folder)
        self.workspace = ""
        globs = [glob for pattern in workspaces for glob in patterns.anchored(pattern, self.anchor)]
        globs = [glob for glob in globs if glob.lower().count(_APP_DATA) >= launch_folder.lower().count(_APP_DATA)]
        if any(patterns.glob(glob, paths=True).found_in(launch_folder) for glob in globs):
            self.workspace = launch_folder

    def fill(self, text: str) -> str:
        return WORKSPACE.sub(lambda _: self.workspace, text)

    def folder(self, written: str) -> str:
        """A server's working folder. `${workspace:-FOLDER}` is the workspace if there is one, and otherwise FOLDER."""
        if found := _WORKSPACE_OR_ELSE.fullmatch(written):
            written = "$workspace" if self.workspace else found[1]
        return next(iter(self.paths([written])), self.base)

    def paths(self, written: list[str]) -> list[str]:
        """Absolute paths. Outside a listed workspace, one that starts at `$workspace` stands for nothing."""
        usable = (path for path in written if self.workspace or not WORKSPACE.search(path))
        return [self.disk.full(self.fill(path), self.base) for path in usable]

    def real(self, written: str) -> list[str]:
        return [self.disk.real(path) for path in self.paths([written])]
