"""The official conformance suite, run on its reference server directly and through Holdgate.

It fails unless every required scenario passes through the gateway, and unless each other scenario that passes
directly does too. The suite and the server are fetched into `.cache/`.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
REQUIRED = {"2025-11-25": 30, "2026-07-28": 37}
CACHE = Path(__file__).resolve().parent.parent / ".cache" / "conformance"
HOLDGATE = Path(sys.executable).with_name("holdgate")
ON_STDIO = "from mcp_everything_server.server import mcp; mcp.run()"


def node() -> str:
    """The suite needs Node 22."""
    for program in filter(None, (shutil.which("node"), shutil.which(CACHE / "node" / "bin" / "node"))):
        if int(subprocess.check_output([program, "--version"])[1:].split(b".")[0]) >= 22:
            return str(program)
    if not shutil.which("micromamba"):
        sys.exit("The conformance suite needs Node 22 or later on the PATH, or micromamba to install it with.")
    print("Installing Node 22 from conda-forge")
    subprocess.run(["micromamba", "create", "-qy", "-p", CACHE / "node", "-c", "conda-forge", "nodejs=22"], check=True)
    return node()


def suite() -> Path:
    if not (folder := CACHE / SUITE.rpartition("@")[2]).joinpath("node_modules", ".package-lock.json").exists():
        print(f"Installing {SUITE}")
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, SUITE], check=True)
    return folder / "node_modules" / SUITE.rpartition("@")[0] / "dist" / "index.js"


def reference_server() -> Path:
    name = f"mcp-{version('mcp')}"
    if not (folder := CACHE / name / "examples" / "servers" / "everything-server").exists():
        print(f"Fetching the source of {name}")
        wanted = ["--no-deps", "--no-binary", "mcp", name.replace("-", "==")]
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--dest", CACHE, *wanted], check=True)
        subprocess.run(["tar", "-xf", f"{name}.tar.gz", str(folder.relative_to(CACHE))], cwd=CACHE, check=True)
    return folder


@contextmanager
def listening(argv: list, env: dict[str, str], log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    with open(log, "w") as output:
        process = subprocess.Popen([*argv, "--port", str(port)], env=os.environ | env, stdout=output, stderr=output)
    try:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        process.terminate()
        process.wait()


def policy(url: str, code: Path) -> dict:
    """The scenarios compare exact text, so markers go in `_meta` only. Every other guard is on."""
    both = {"markers": "meta", "features": ["tools", "resources", "prompts", "elicitation", "roots", "sampling"]}
    local = {"command": [sys.executable, "-c", ON_STDIO], "env": {"PYTHONPATH": code}, "sandbox": {"code": [code]}}
    return {
        "servers": {"http": both | {"url": url}, "stdio": both | local},
        "rules": [{"tools": ["*/*"], "resources": ["*/*"], "prompts": ["*/*"], "verdict": "allow"}],
        "serve": {"auth": "none", "max_sessions": 8, "drain": "1s"},
        "notifications": {"desktop": False},
    }


def run(command: list, url: str, revision: str, log: Path) -> tuple[set[str], set[str]]:
    """The scenarios that passed, and those that are required."""
    argv = [*command, "server", "--url", url, "--requirements", revision, "--output-dir", log.with_suffix("")]
    shutil.rmtree(log.with_suffix(""), ignore_errors=True)
    log.write_text(said := subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout)
    results = re.findall(r"^([✓✗]) ([\w-]+): \d+ passed", said, re.M)
    unscored = set(re.findall(r"^  [✓✗] ([\w-]+) \(", said, re.M))
    return {name for mark, name in results if mark == "✓"}, {name for _, name in results} - unscored


def main() -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    command, code, failed = [node(), suite()], reference_server(), False
    server = [sys.executable, "-m", "mcp_everything_server"]
    with (
        tempfile.TemporaryDirectory() as folder,
        listening(server, {"PYTHONPATH": str(code)}, CACHE / "server.log") as url,
    ):
        Path(folder, "holdgate.yaml").write_text(json.dumps(policy(url, code), default=str))
        env = {"HOLDGATE_CONFIG": f"{folder}/holdgate.yaml", "HOLDGATE_HOME": f"{folder}/state"}
        with listening([HOLDGATE, "serve"], env, CACHE / "gateway.log") as gateway:
            for revision, count in REQUIRED.items():
                directly = None
                for way, address in {"direct": url, "http": f"{gateway}/http", "stdio": f"{gateway}/stdio"}.items():
                    passed, required = run(command, address, revision, CACHE / f"{revision}-{way}.log")
                    missing = sorted(((directly := directly or passed) | required) - passed)
                    failed |= bool(missing) or len(required) != count
                    print(f"{revision} {way:6} {len(passed & required)}/{count}", *missing)
    sys.exit(f"Not conformant. The details are in {CACHE}." if failed else None)


if __name__ == "__main__":
    main()
