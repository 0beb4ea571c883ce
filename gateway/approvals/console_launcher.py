"""Getting a person into the console, whether or not it is running."""

import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

from holdgate.config.environment import Environment
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import operator
from holdgate.model.errors import HoldgateError
from holdgate.store import daemons
from holdgate.store.database import Database
from holdgate.system import IS_LINUX, locks
from holdgate.system.processes import start_detached

DEFAULT_PORT = 7337

_START_SECONDS, _DAEMON_SECONDS = 20, 10
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_CURRENT_DESKTOP", "BROWSER")


def address(config: ConfigSnapshot) -> str:
    running = running_address(config.environment.state_folder)
    return config.settings.serve.url or running or f"http://127.0.0.1:{DEFAULT_PORT}"


@contextmanager
def announce(state: Path, port: int, address: str) -> Iterator[None]:
    """Say where the console is, in a file that counts while it is locked. A lock, unlike a port, cannot be another's.

    No name is used twice, and the address is written only under the lock. So whoever finds an address in a file that
    is not locked may remove the file.
    """
    path = state / f"console-{port}-{secrets.token_hex(4)}.lock"
    with ExitStack() as stack:
        stack.callback(_remove, path)
        try:
            stack.enter_context(locks.create(path)).write(address.encode())
        except OSError as error:
            raise HoldgateError(f"The console cannot start, as {state} cannot be written: {error.strerror}.") from None
        running_address(state)  # clears away what killed consoles have left
        yield


def running_address(state: Path) -> str | None:
    addresses = [_address_in(path) for path in sorted(state.glob("console-*.lock"))]
    return next(filter(None, addresses), None)


def _address_in(path: Path) -> str | None:
    """None if its console has ended, and then the file is removed."""
    with suppress(FileNotFoundError):
        with locks.opened(path) as file:
            address = file.readall().decode().strip()
            if locks.is_locked(file):
                return address
        if address:
            _remove(path)
    return None


def _remove(path: Path) -> None:
    with suppress(OSError):  # the state folder may be read-only, or gone
        path.unlink()


def ensure_running(policy: Path, environment: Environment) -> str:
    """The console's address. One that is started here ends by itself when nobody has used it for a while. Blocks."""
    if found := running_address(environment.state_folder) or _in_daemon(policy, environment.state_folder):
        return found
    argv = [sys.executable, "-P", "-m", "holdgate", "serve", "--on-demand", "--config", str(policy)]
    console = start_detached(argv, environment.variables)
    deadline = time.monotonic() + _START_SECONDS
    while not (found := running_address(environment.state_folder)):
        if console.poll() is not None or time.monotonic() > deadline:
            raise HoldgateError("The console did not start. Run `holdgate serve` to see why.")
        time.sleep(0.05)
    return found


def _in_daemon(policy: Path, state: Path) -> str | None:
    """Have the background process serve it, if there is one for this policy."""
    reachable = (each for each in daemons.running(state) if each.network == daemons.namespace("net"))
    for daemon in (each for each in reachable if each.policy == str(policy) and not each.is_retired):
        deadline = time.monotonic() + _DAEMON_SECONDS
        while time.monotonic() < deadline and daemon.signal(daemons.CONSOLE_SIGNAL):
            for _ in range(20):
                time.sleep(0.05)
                if found := running_address(state):
                    return found
    return None


def login_link(db: Database, console: str, page: str, *, attended: bool) -> str:
    code = db.logins.new_code(operator(), attended)
    return f"{console}/login?{urlencode({'code': code, 'next': page})}"


def open_in_browser(link: str, environment: Environment) -> bool:
    """Desktop clients strip the display from the environment, so the user's session is asked for it. Blocks."""
    env = dict(environment.variables)
    if IS_LINUX and not env.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        with suppress(OSError, subprocess.TimeoutExpired):
            argv = ["systemctl", "--user", "show-environment"]
            session = subprocess.run(argv, capture_output=True, text=True, timeout=5)
            pairs = (line.partition("=") for line in session.stdout.splitlines())
            env |= {name: value for name, _, value in pairs if name in _DISPLAY_VARIABLES}
        if not env.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
            return False
    opener = [sys.executable, "-P", "-c", "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"]
    browser = start_detached(opener, env, stdin=subprocess.PIPE)
    try:
        browser.communicate(link.encode(), timeout=5)
    except subprocess.TimeoutExpired:
        return True  # some browsers stay in the foreground
    return browser.returncode == 0
