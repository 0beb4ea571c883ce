import os
import subprocess
from collections import Counter
from contextlib import ExitStack
from itertools import groupby

import pytest
from hypothesis import settings

from holdgate.credentials.vault import Vault
from holdgate.system import IS_LINUX, IS_WINDOWS, NAME

from support import warm
from support.console import Console, launched_browser
from support.hosts import NAMES, Authority, Host
from support.office import DESTINATIONS, OFFICE_PROFILE
from support.remote import Provider, Remote
from support.services import dunst, running_postgres, session_bus
from support.wire import ERAS
from support.world import ALLOW_ALL, HOLDGATE, PACKAGES, ROOT, World, save_yaml, tool

REAL_FOLDER = ROOT / "tests" / "real"
REAL_FIXTURES = {"browser", "bus", "packages", "postgres"}  # each one needs third-party software
LEFT_OUT = pytest.StashKey()  # each test that cannot run on this system, with the reason

settings.register_profile("seeded", derandomize=True, max_examples=200, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--all-over-http", action="store_true", help="run every guarantee's tests over HTTP too")
    parser.addoption("--all-through-daemon", action="store_true", help="run every test through the background process")
    parser.addoption("--all-cold", action="store_true", help="start no command from a process with its imports done")
    parser.addoption("--all-on-postgres", action="store_true", help="run every test's store on PostgreSQL")
    parser.addoption("--cases", type=int, help="run only this many cases of each table, and few examples of a property")
    parser.addoption("--quick-exit", action="store_true", help="let forked commands skip the interpreter's teardown")


def pytest_configure(config):
    warm.Popen.quick_exit = config.getoption("quick_exit")
    if config.getoption("cases"):
        settings.register_profile("sample", settings.get_profile("seeded"), max_examples=10)
        settings.load_profile("sample")


def pytest_generate_tests(metafunc):
    """Repeat a test for each store or transport that its markers ask for."""
    marked = {marker.name for marker in metafunc.definition.iter_markers()}
    if "both_stores" in marked:
        metafunc.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.real)])
    can_use_http = "world" in metafunc.fixturenames and not marked & {"one_transport", "http_only"}
    is_asked_for = metafunc.config.getoption("all_over_http") and "guarantee" in marked and can_use_http
    if "both_transports" in marked or is_asked_for:
        metafunc.parametrize("transport", ["stdio", "http"])
    is_repeated = "guarantee" in marked and not marked & {"daemon", "no_daemon", "http_only"}
    is_repeated &= IS_LINUX  # which alone has a daemon
    if is_repeated and "world" in metafunc.fixturenames and not metafunc.config.getoption("all_through_daemon"):
        metafunc.parametrize("daemon", [False, True], ids=["alone", "daemon"])


def pytest_itemcollected(item):
    """Mark every test in `tests/real/`, and refuse a test elsewhere that needs third-party software."""
    if item.path.is_relative_to(REAL_FOLDER):
        item.add_marker(pytest.mark.real)
    elif needed := REAL_FIXTURES.intersection(item.fixturenames):
        pytest.exit(f"{item.nodeid} uses the fixture {min(needed)}, so it belongs in tests/real/.", returncode=4)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A `both_transports` test with several cases repeats only the first over HTTP, in each era and on each store.

    A guarantee's test repeats its first case through the daemon.
    """

    def is_repeat(item):
        spec = getattr(item, "callspec", None)
        if spec and spec.params.get("daemon"):
            is_over_http = spec.params.get("transport") == "http"
            return is_over_http or first.setdefault((item.path, item.originalname), item) is not item
        if not (spec and spec.params.get("transport") == "http" and not config.getoption("all_over_http")):
            return False
        key = (item.path, item.originalname, spec.params.get("era"), spec.params.get("database"))
        return first.setdefault(key, item) is not item

    first = {}
    repeats = [item for item in items if is_repeat(item)]
    config.hook.pytest_deselected(items=repeats)
    items[:] = [item for item in items if item not in repeats]
    leave_out_and_count(config, items)


def leave_out_and_count(config, items):
    left_out = config.stash[LEFT_OUT] = {item: why for item in items if (why := why_not_here(item))}
    if most := config.getoption("cases"):
        for _, cases in groupby((item for item in items if item not in left_out), lambda item: item.function):
            left_out |= dict.fromkeys(beyond_sample([*cases], most), f"are more cases of a table (--cases={most})")
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def beyond_sample(cases, most):
    """The sample is spread evenly over the table."""
    kept = {len(cases) * number // most for number in range(most)}
    return [case for place, case in enumerate(cases) if place not in kept]


def why_not_here(item):
    unmet = [marker for marker in item.iter_markers("only_on") if NAME not in marker.args]
    if IS_WINDOWS and "WINEPREFIX" in os.environ:
        unmet += item.iter_markers("not_under_wine")
    return unmet[0].kwargs["why"] if unmet else None


def pytest_terminal_summary(terminalreporter, config):
    for why, count in Counter(config.stash.get(LEFT_OUT, {}).values()).most_common():
        terminalreporter.line(f"Not run here: {count} that {why}")


def is_cold(request):
    """Whether the test's commands start as new processes. Commands at a terminal always do."""
    return bool(request.config.getoption("all_cold") or request.node.get_closest_marker("cold"))


@pytest.fixture
def transport():
    return "stdio"


@pytest.fixture
def daemon(request):
    """Whether `holdgate run` goes through the background process."""
    is_marked = request.node.get_closest_marker
    return bool(is_marked("daemon") or (request.config.getoption("all_through_daemon") and not is_marked("no_daemon")))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


@pytest.fixture
def world(tmp_path, transport, database, daemon, request):
    world = World(tmp_path, transport, subprocess.Popen if is_cold(request) or not IS_LINUX else warm.Popen, daemon)
    if database == "postgresql":
        world.settings["store"] = request.getfixturevalue("postgres").new_database()
    yield world
    world.close()
    assert "Traceback" not in (world.stderr.read_text("utf-8") if world.stderr.exists() else "")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The real servers, installed once by `holdgate install` and kept between runs."""
    policy, state = tmp_path_factory.mktemp("packages") / "holdgate.yaml", ROOT / ".cache" / "servers"
    save_yaml(policy, {"servers": {name: {"command": command} for name, command in PACKAGES.items()}})
    subprocess.run(
        [HOLDGATE, "install", "--config", policy], env=os.environ | {"HOLDGATE_HOME": str(state)}, check=True
    )
    return state / "packages"


@pytest.fixture
def real(world, packages):
    """A world in which the real servers are already installed."""
    world.state.mkdir()
    (world.state / "packages").symlink_to(packages)
    return world


@pytest.fixture
def host(world):
    """Makes loopback web servers, with TLS from an authority that the gateway trusts."""
    authority = Authority(world.folder)
    world.env["SSL_CERT_FILE"] = str(authority.file)
    with ExitStack() as running:
        yield lambda tls=True, names=NAMES: running.enter_context(Host(authority.context(names) if tls else None))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def database(request):
    return "postgresql" if request.config.getoption("all_on_postgres") else "sqlite"


@pytest.fixture
def remote(world):
    """The policy's server `p`, with every call allowed."""
    with Remote() as running:
        world.settings["rules"] = [ALLOW_ALL]
        world.server(url=running.url("/mcp"))
        yield running
        world.close()


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture
def bus(world):
    with session_bus(world) as address:
        world.env["DBUS_SESSION_BUS_ADDRESS"] = address
        yield
        world.close()  # while its bus is still there


@pytest.fixture
def vault(world):
    """A passphrase for `init`, whose unlocked vault must not outlast the test."""
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "decoy-passphrase"
    yield
    Vault(world.state / "vault.json", str).lock()


@pytest.fixture
def save(world):
    """The arguments of a call that is held."""
    world.profiled_puppet()
    return {"path": str(world.notes / "a.txt"), "body": "text"}


@pytest.fixture
def desktop(world, bus):
    world.settings["notifications"] = {}
    with dunst(world) as running:
        yield running
        world.close()  # while its bus is still there


@pytest.fixture(scope="module")
def browser():
    with launched_browser() as launched:
        yield launched


@pytest.fixture
def console(world, browser):
    with Console(world, browser) as running:
        yield running


@pytest.fixture
def federated(world, provider):
    """A served gateway that takes tokens from an identity provider."""
    world.env["DECOY"] = "decoy-client-secret"
    oidc = {"issuer": provider.url(""), "scopes": ["mcp"], "client_id": "console", "client_secret": "${secret:oidc}"}
    world.profiled_puppet([ALLOW_ALL | {"tools": ["p/echo"], "for": ["group:staff"]}])
    world.policy(serve={"auth": {"oidc": oidc}}, secrets={"oidc": {"env": "DECOY"}}, roles={"approve": ["group:leads"]})
    provider.person = {"sub": "Alice", "groups": ["Staff"], "scope": "openid mcp"}
    return world.serve()


@pytest.fixture
def guarded(world, remote, provider):
    """A remote server that needs an OAuth sign-in."""
    remote.provider = provider
    world.env["HOLDGATE_VAULT_PASSPHRASE"] = "decoy passphrase"
    world.server(auth="oauth", sandbox={"network": [provider.entry()]})
    return remote


@pytest.fixture
def office(world):
    """Two servers with the same tools, `p` and `web`. What a call to `echo` is given comes back as JSON."""
    hinted = {"annotations": {"readOnlyHint": True}}
    world.puppet(rules=(), tools=[tool(name) | hinted for name in OFFICE_PROFILE["tools"]]).profile(OFFICE_PROFILE)
    world.server("web", **world.settings["servers"]["p"])
    world.policy(preset="balanced", destinations=DESTINATIONS)
    return world
