"""How `init` writes a path in the home folder, in the policy and on the screen."""

from holdgate.system.paths import NATIVE
from holdgate.system.paths.disk import DISK


def with_tilde(path: str) -> str:
    home = DISK.home()
    return f"~{NATIVE.slashed(path[len(home) :])}" if home != "/" and NATIVE.is_under(path, home) else path
