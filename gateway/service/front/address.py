"""Which daemon a process belongs to. Two processes share one only if that changes nothing about their work."""

import _blake2
import os
import sys

from holdgate.system import confinement, folders, linux, session_bus

FOLDER = "daemons"  # in the state folder, which no sandboxed server can see
STARTER_VARIABLE = "HOLDGATE_STARTER"  # tells a daemon the `fingerprint` of the variables that its starter had

# Holdgate, its libraries and the package managers read these from the process, so they choose the daemon.
_SETTINGS = frozenset(
    (
        *("HOME", "TZ", "NETRC", "HOLDGATE_MANAGED", "HOLDGATE_SESSION_BUS", "DBUS_SESSION_BUS_ADDRESS"),
        *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"),
        *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
        *("LD_PRELOAD", "LD_LIBRARY_PATH"),
    )
)
_SETTING_STARTS = ("NPM_CONFIG_", "UV_", "PIP_", "GIT_CONFIG_", "OTEL_", "PG", "PYENV_", "ASDF_", "MISE_")
_SETTING_ENDS = ("_CA_BUNDLE", "_CA_CERTS", "_CAINFO", "_ROOTS_FILE_PATH", "_CERT")
# A daemon has these from its starter, and they do not choose it. `daemon/suitability.py` checks PATH for each client.
_HANDED_DOWN = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "BROWSER"),
)


class Address:
    """Raises `OSError` if this process cannot use a daemon."""

    def __init__(self, policy: str) -> None:
        self.policy = policy
        self.state = state_folder()
        self.folder = os.path.join(self.state, FOLDER)
        self.confinement = confinement.own()
        self.variables = b"\0".join(sorted(name + b"=" + value for name, value in os.environb.items()))
        self._settings = settings_among(dict(os.environ))

    def socket_name(self, *, exact: bool) -> str:
        """With `exact`, that of a daemon for only those clients that have all the same variables."""
        installation = (sys.prefix, __file__)  # a daemon notices by itself when that is upgraded, and retires
        parts = (self.policy, self.state, installation, self.confinement, linux.inherited_limits())
        key = repr((parts, sorted(self._settings.items()), self.variables if exact else None))
        return f"{fingerprint(os.fsencode(key))}.sock"

    def daemons_variables(self, *, alone: bool) -> dict[str, str]:
        """A daemon that others share gets no other variable of its starter's, such as a token."""
        handed_down = {name: value for name, value in os.environ.items() if alone or name in _HANDED_DOWN}
        own = {"HOLDGATE_HOME": self.state, STARTER_VARIABLE: fingerprint(self.variables)}
        return handed_down | self._settings | own | {"PYDANTIC_DISABLE_PLUGINS": "__all__"}


def settings_among(variables: dict[str, str]) -> dict[str, str]:
    for_npm = _named_by_npm(variables)
    found = {
        name: value
        for name, value in variables.items()
        if (upper := name.upper()) in _SETTINGS
        or upper.startswith(_SETTING_STARTS)
        or upper.endswith(_SETTING_ENDS)
        or name in for_npm
    }
    if found.get("DBUS_SESSION_BUS_ADDRESS") == f"unix:path={session_bus.USUAL}":
        del found["DBUS_SESSION_BUS_ADDRESS"]  # it is found there anyway, and only some clients pass it on
    return found


def policy_file(given: str | None) -> str:
    return _absolute(given or os.environ.get("HOLDGATE_CONFIG") or os.path.join(folders.config(), "holdgate.yaml"))


def state_folder() -> str:
    return _absolute(os.environ.get("HOLDGATE_HOME") or folders.state())


def fingerprint(data: bytes) -> str:
    return _blake2.blake2b(data, digest_size=12).hexdigest()


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _named_by_npm(variables: dict[str, str]) -> set[str]:
    """A user's `.npmrc` can take a registry's token from a variable, as in `${NPM_TOKEN}`."""
    path = variables.get("NPM_CONFIG_USERCONFIG") or variables.get("npm_config_userconfig") or "~/.npmrc"
    try:
        with open(os.path.expanduser(path), "rb") as file:
            text = os.fsdecode(file.read(1 << 20))
    except OSError:
        return set()
    return {part.partition("}")[0].rstrip("?") for part in text.split("${")[1:]}
