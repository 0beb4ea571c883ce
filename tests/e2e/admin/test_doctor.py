"""`holdgate doctor`, the other back end, and other kinds of machine."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.services import folder_for_unprivileged, stand_in_for_bubblewrap, unprivileged
from support.world import ROOT

pytestmark = pytest.mark.cold


def checks(world, status):
    return {
        (each["subject"], each["status"]): each["message"] for each in world.json("doctor", status=status)["checks"]
    }


def test_a_sound_machine_passes_with_warnings_and_names_what_is_unconfined(world):
    world.puppet().server("loose", **world.settings["servers"]["p"] | {"sandbox": "none"})
    output = world.cli("doctor")
    assert output.count("Proved: ") == 7 and "server loose: It runs UNCONFINED" in output
    assert "warning keyring" in output and "server p: It starts and answers" in output
    assert world.received("tools/list") == []  # which would pin what no client has seen


def test_each_failure_comes_with_its_fix(world):
    world.puppet().settings["secrets"] = {"api": {"hosts": ["a.example"]}}
    world.server("gone", command=["no-such-program"])
    world.server("boxed", command=["docker", "run", "-i", "image"])
    found = checks(world, status=1)
    assert "holdgate secret set api" in found["secret api", "failed"]
    assert "full path" in found["server gone", "failed"]
    assert "cannot confine" in found["server boxed", "failed"] and "--network none" in found["server boxed", "failed"]
    assert ("server p", "ok") in found


def test_a_blocked_sandbox_gets_the_apparmor_fix(world):
    stand_in_for_bubblewrap(world.puppet(), "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    assert "apparmor_parser -r" in checks(world, status=1)["bubblewrap", "failed"]


def test_a_sandbox_that_leaks_is_caught(world):
    stand_in_for_bubblewrap(
        world, f'exec {shutil.which("bwrap")} "$1" "$2" --ro-bind /tmp /tmp "$3" "$4" "$5" "$6" "$7" "$8" "$9"'
    )
    assert "This test failed: other files are out of reach" in world.cli("doctor", status=1)


@pytest.mark.guarantee(13)
def test_everything_holds_for_an_ordinary_user():
    """As root, this runs a copy that `nobody` can read, on the system's Python or failing that on a copy of ours."""
    with folder_for_unprivileged() as folder:
        for source in ("gateway", "adapters", "credentials", "sandbox", "system"):
            shutil.copytree(ROOT / source, folder / "holdgate" / ("" if source == "gateway" else source))
        name = f"python3.{sys.version_info.minor}"
        shutil.copytree(
            f"{sys.prefix}/lib/{name}/site-packages", folder / "libraries", ignore=shutil.ignore_patterns("*mypy*")
        )
        if not os.path.exists(python := f"/usr/bin/{name}"):
            python = f"{shutil.copytree(sys.base_prefix, folder / 'python')}/bin/{name}"
        env = {
            "HOME": str(folder / "home"),
            "PYTHONPATH": f"{folder}:{folder}/libraries",
            "DBUS_SESSION_BUS_ADDRESS": "unix:path=/none",
        }
        done = subprocess.run(
            [python, "-m", "holdgate", "doctor", "--json"], env=env, cwd=folder, capture_output=True, **unprivileged()
        )
        assert done.returncode == 0, done
        assert [each["status"] for each in json.loads(done.stdout)["checks"] if each["subject"] == "bubblewrap"] == [
            "ok"
        ] * 7
        assert (folder / "home/.local/state/holdgate").stat().st_uid != 0


def test_status_reports_what_each_servers_own_back_end_enforces(world):
    grants = {"network": ["a.example"], "listen": [8080], "unix_sockets": True}
    world.puppet().server("other", command=["other"], sandbox=grants | {"backend": "sandbox-runtime"})
    world.grant(**grants)
    other, usual = sorted(world.json("status")["servers"], key=lambda each: each["name"])
    assert usual["boundary"].startswith("Its sandbox only lets it") and usual["boundary"].endswith(
        "listen on port 8080."
    )
    assert "HTTPS_PROXY" not in str(usual)
    assert "only lets it" not in other["boundary"] and "8080" not in other["boundary"]
    assert "outside home folders" in other["boundary"] and "any unix socket" in other["boundary"]
    assert "HTTPS_PROXY" in str(other["gaps"]) and "`listen` ports cannot be reached" in str(other["gaps"])
