"""Installing: servers' packages, and Holdgate itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.world import FILESYSTEM, ROOT

UV = str(Path(sys.executable).with_name("uv"))


def test_a_package_is_installed_on_first_use_and_only_once(world):
    world.env = os.environ | world.env | {"NPM_CONFIG_USERCONFIG": os.path.expanduser("~/.npmrc")}
    world.server("files", command=[*FILESYSTEM, "~/files"], profile="filesystem", sandbox={"read": ["~/files"]})
    for wire in [world.spawn("files"), world.spawn("files")]:
        assert "result" in wire.open()
        assert wire.call("read_text_file", path="~/files/hello.txt").payload == "hello"
    assert "installing" not in world.cli("install")


def test_a_failed_install_says_why(world):
    world.env = os.environ | world.env
    world.server("git", command=["uvx", "mcp-server-git@0.0.0.1"])
    output = world.cli("install", status=1)
    assert "Installing mcp-server-git@0.0.0.1 failed" in output and "No solution found" in output


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_holdgate_runs_outside_the_checkout(world, monkeypatch, source):
    def run(*argv, cwd=world.folder):
        subprocess.run(argv, cwd=cwd, check=True, capture_output=True)

    copy, venv = world.folder / "copy", world.folder / "venv"
    for folder in ("gateway", "adapters", "credentials", "sandbox", "system"):
        shutil.copytree(ROOT / folder, copy / folder)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    if source == "wheel":
        run(UV, "build", cwd=copy)
        requirement = next(copy.glob("dist/*.whl"))
    else:
        for step in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.test", "commit", "-mx"]):
            run("git", *step, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    run(UV, "venv", "--python", sys.executable, venv)
    run(UV, "pip", "install", "--python", venv, "--constraint", ROOT / "constraints.txt", requirement)

    monkeypatch.setattr("support.world.HOLDGATE", str(venv / "bin" / "holdgate"))
    world.puppet().server("files", command=["sh"], profile="filesystem")
    assert world.connect().call("echo").state == "succeeded" and len(world.json("log")) == 1


def test_an_install_reaches_only_its_registry(world, host):
    registry, other = host(tls=False), host(tls=False)
    world.env["NPM_CONFIG_REGISTRY"] = registry.url()
    world.server(command=["npx", "-p", other.url("/a.tgz"), "-p", "b", "a"])
    assert "sandbox.install_network" in world.cli("install", status=1) and other.requests == []
    world.server(command=["npx", "b"])
    world.cli("install", status=1)  # it is no real registry, but it is reached
    assert "/b" in [request["path"] for request in registry.requests]
