"""What each back end enforces, on each system. Whatever tells a person about a sandbox reads it from here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from holdgate import system
from holdgate.sandbox.settings import BackendName, SandboxSettings
from holdgate.system import wsl

_OTHER_READS = "It can read what lies outside home folders, mounted volumes and temporary folders, such as /etc."
_PROXY_ONLY = "It reaches its hosts only if it honours HTTPS_PROXY, which database clients do not."
_GO = "A program written in Go cannot verify certificates in this sandbox, so its HTTPS requests fail."
_NO_LISTENING = "Its `listen` ports cannot be reached in this sandbox."
_OTHER_SOCKETS = "It can connect to any unix socket that it can see, and not only to those in its grants."
_OTHER_SPELLINGS = (  # a mount covers one spelling of a name, and WSL passes any other on to Windows
    "It has a folder on a Windows drive. There its own code may reach what is protected, such as"
    " .git/hooks, by spelling the name with other capitals."
)
NO_CHROMIUM = "Chromium cannot start in the macOS sandbox"


@dataclass(frozen=True)
class Enforcement:
    """The defaults are everything that the manual promises of a sandbox."""

    backend: BackendName
    reads_only_grants: bool = True
    sockets_only_in_grants: bool = True  # under `unix_sockets: true`
    needs_proxy_variables: bool = False  # a program that ignores them has no network
    can_listen: bool = True
    runs_chromium: bool = True
    verifies_go_tls: bool = True
    other_limits: tuple[str, ...] = ()

    def gaps(self, settings: SandboxSettings, grants: list[str]) -> Iterator[str]:
        """What a server can reach beyond its `sandbox` block."""
        if not self.reads_only_grants:
            yield _OTHER_READS
        if settings.unix_sockets and not self.sockets_only_in_grants:
            yield _OTHER_SOCKETS
        if _has_windows_files(grants):
            yield _OTHER_SPELLINGS

    def hindrances(self, settings: SandboxSettings, *, starts_browser: bool) -> Iterator[str]:
        """What its `sandbox` block allows, and may not work all the same."""
        if settings.network and self.needs_proxy_variables:
            yield _PROXY_ONLY
        if settings.network and not self.verifies_go_tls:
            yield _GO
        if settings.listen and not self.can_listen:
            yield _NO_LISTENING
        if starts_browser and not self.runs_chromium:
            yield f"{NO_CHROMIUM}. Give it `sandbox: none`."


BUBBLEWRAP = Enforcement("bubblewrap")
_RUNTIME = Enforcement(
    "sandbox-runtime",
    reads_only_grants=False,
    needs_proxy_variables=True,
    can_listen=False,
    other_limits=(
        "Other programs on this machine can use a server's proxy port, though not its secrets.",
        "A symbolic link on the way to one of git's hooks or settings is not fixed in place.",
    ),
)
# Its seccomp filter cannot tell one socket from another.
RUNTIME_ON_LINUX = replace(_RUNTIME, sockets_only_in_grants=False)
# Its Seatbelt profile has no `mach-register`, which Chromium needs, and no setting adds that. Go needs the service
# com.apple.trustd.agent, which stays closed: it fetches addresses that a certificate names, from outside the sandbox.
SEATBELT = replace(
    _RUNTIME,
    runs_chromium=False,
    verifies_go_tls=False,
    other_limits=(
        *_RUNTIME.other_limits,
        "A server can list your processes, and can reach the service behind the Keychain.",
    ),
)

# The first is the default. On Windows, sandbox-runtime runs every server under one shared account and grants folders
# to that account. Each server could then use the others' grants, which a self-test of one server would not show.
_BY_SYSTEM: dict[str, tuple[Enforcement, ...]] = {
    "Linux": (BUBBLEWRAP, RUNTIME_ON_LINUX),
    "macOS": (SEATBELT,),
    "Windows": (),
}


def declared(backend: BackendName | None = None) -> Enforcement | None:
    """For that back end, or else the default one. None if it does not run on this system."""
    return next((each for each in _BY_SYSTEM[system.NAME] if backend in (None, each.backend)), None)


def not_confined() -> str:
    return f"It is not confined, as Holdgate has no sandbox on {system.NAME}."


def why_missing(backend: BackendName | None = None) -> str:
    if declared():
        return f"{backend} does not run on {system.NAME}. Remove `backend` from the server's `sandbox`."
    ways = "Give the server `sandbox: none` to run it unconfined, or run Holdgate in WSL2 for the Linux sandbox."
    return f"Holdgate has no sandbox on {system.NAME}. {ways}"


def _has_windows_files(grants: list[str]) -> bool:
    try:
        return bool(wsl.distribution()) and any(map(wsl.is_on_a_drive, grants))
    except OSError:  # `wslpath` gave no answer, so go by the usual place
        return any(grant.startswith("/mnt/") for grant in grants)
