import os
import subprocess

import pytest
from hypothesis import settings

from support.wire import ERAS
from support.world import HOLDGATE, PACKAGES, ROOT, World, save_yaml

settings.register_profile("seeded", derandomize=True, max_examples=200, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=ERAS)
def era(request):
    return request.param


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()
    assert "Traceback" not in (world.stderr.read_text() if world.stderr.exists() else "")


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
