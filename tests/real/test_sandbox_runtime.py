"""The second sandbox back end, sandbox-runtime."""

import json
import os
import re
import shutil
import subprocess

import pytest

from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.enforcement import SEATBELT
from holdgate.sandbox.launch import Launch
from holdgate.sandbox.programs import Program
from holdgate.sandbox.runtime import PACKAGE, VERSION, SandboxRuntime
from holdgate.sandbox.view import plan

from support.services import stand_in_for_bubblewrap
from support.world import PACKAGES

pytestmark = pytest.mark.cold


@pytest.fixture
def runtime(real):
    """The macOS back end, which runs on Linux too."""
    real.env |= {name: value for name, value in os.environ.items() if name.lower().startswith(("npm_", "node_"))}
    return real.puppet()


def test_sandbox_runtime_confines_files_and_brokers_through_the_gateway(runtime, host):
    api, other = host(), host()
    runtime.env["DECOY"] = "decoy-value"
    runtime.settings["secrets"] = {"api": {"env": "DECOY", "hosts": [api.entry()]}}
    runtime.server(env={"TOKEN": "${secret:api}"})
    runtime.grant(read=[runtime.files], network=[api.entry()], backend="sandbox-runtime")
    wire = runtime.connect()
    assert wire.shell("cat", runtime.files / "hello.txt").payload == "hello"
    for path in (runtime.secrets / "key.txt", runtime.state / "holdgate.db", runtime.config):
        assert wire.run(f"open({str(path)!r})").state == "failed"
    assert wire.shell("sh", "-c", f'curl -s -H "X-Key: $TOKEN" {api.url()}').payload == "hello"
    assert "was blocked" in wire.shell("curl", other.url()).text
    assert api.requests[0]["X-Key"] == "decoy-value" and other.requests == []


def test_sandbox_runtime_is_not_used_if_it_fails_its_self_test(runtime):
    stand_in_for_bubblewrap(
        runtime,
        'while [ "$1" != -- ]; do shift; done; shift; eval "last=\\${$#}"; exec sh -c "$(echo "$last" | tail -n 1)"',
    )
    runtime.grant(backend="sandbox-runtime")
    assert "self-test" in runtime.spawn().open()["error"]["message"] and runtime.starts() == 0


def test_a_file_in_the_servers_own_home_outlasts_a_restart(runtime):
    runtime.server(env={"MEMORY": "~/memory.jsonl", "GRANTED": "~/notes/a.txt"})
    runtime.grant(write=["~/notes"], home="keep", backend="sandbox-runtime")
    first = runtime.connect()
    first.shell("sh", "-c", 'printf kept > "$MEMORY"; printf mine > "$GRANTED"')
    first.close()
    assert runtime.connect().shell("sh", "-c", 'cat "$MEMORY"').payload == "kept"
    assert (runtime.home / "notes/a.txt").read_text() == "mine" and not (runtime.home / "memory.jsonl").exists()


def test_a_server_starts_in_its_working_folder(runtime):
    runtime.server(cwd=str(runtime.files))
    runtime.grant(read=[runtime.files], backend="sandbox-runtime")
    assert runtime.connect().shell("cat", "hello.txt").payload == "hello"


@pytest.mark.parametrize(
    "request_",
    [
        "fetch(url).then(reply => reply.text()).then(print, () => print('failed'))",
        "require('https').get(url, reply => reply.on('data', print)).on('error', () => print('failed'))",
    ],
    ids=["fetch", "https"],
)
def test_node_reaches_its_hosts_whether_or_not_it_knows_proxy_variables(runtime, host, request_):
    api, other, node = host(), host(), os.path.realpath(shutil.which("node"))
    runtime.grant(code=[os.path.dirname(os.path.dirname(node))], network=[api.entry()], backend="sandbox-runtime")
    script = f"const url = process.argv[1], print = text => process.stdout.write(text); {request_}"
    wire = runtime.connect()
    assert wire.shell(node, "--no-warnings", "-e", script, api.url()).payload == "hello"
    assert "failed" in wire.shell(node, "--no-warnings", "-e", script, other.url()).text and other.requests == []


def test_the_seatbelt_profile_opens_only_the_sockets_in_plain_grants(runtime, packages):
    """The runtime's own generator writes the macOS profile here. Nothing enforces it."""
    runtime.grant(backend="sandbox-runtime")
    runtime.connect().shell("true")  # which installs the runtime
    plain, mixed, scratch = (runtime.folder / name for name in ("plain", "mixed", "scratch"))
    plain.mkdir()
    (mixed / ".gnupg").mkdir(parents=True)
    view = plan(Boundary([str(plain), str(mixed)], [], []), ())
    launch = Launch(Program((), (), ()), view, None, unix_sockets=True)
    network = SandboxRuntime(runtime.state, SEATBELT).settings(launch, scratch, 1)["network"]
    module = packages / f"sandbox-runtime-{VERSION}/node_modules/{PACKAGE}/dist/sandbox/macos-sandbox-utils.js"
    options = json.dumps(network | {"command": "true", "needsNetworkRestriction": True})
    script = f"import({str(module)!r}).then(mac => console.log(mac.wrapCommandWithSandboxMacOS({options})))"
    profile = subprocess.run(["node", "-e", script], capture_output=True, text=True, check=True).stdout
    opened = re.findall(r"network-outbound \(remote unix-socket \((.*?)\)", profile)
    assert opened == [f'subpath "{path}"' for path in (plain, scratch / "tmp", scratch / "home")]
    assert "mach-register" not in profile and "trustd" not in profile  # as SEATBELT declares


def test_the_memory_server_remembers_after_a_restart(runtime):
    sandbox = {"home": "keep", "backend": "sandbox-runtime"}  # with `env`, as `init` writes it
    runtime.server(command=PACKAGES["memory"], env={"MEMORY_FILE_PATH": "~/memory.jsonl"}, sandbox=sandbox)
    first, ann = runtime.connect(), {"name": "Ann", "entityType": "person", "observations": []}
    assert first.call("create_entities", entities=[ann]).state == "succeeded"
    first.close()
    assert "Ann" in runtime.connect().call("read_graph").text
