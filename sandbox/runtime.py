"""The macOS back end: Anthropic's sandbox-runtime, pointed at the gateway's egress.

It allows reads by default, so the places where people keep files are denied and the grants allowed back.
`enforcement` lists where that falls short of bubblewrap.
It has run only on Linux, so a self-test with decoys has to pass before any server is trusted to it.
"""

import asyncio
import json
import os
import re
import shutil
import socket
import tempfile
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock

from holdgate.sandbox import programs, selftest
from holdgate.sandbox.enforcement import Enforcement
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import Launch, home
from holdgate.sandbox.paths import deepest, is_under
from holdgate.sandbox.private import PrivateFolder
from holdgate.sandbox.process import Process
from holdgate.sandbox.view import Access, View
from holdgate.system.commands import basic_variables

PACKAGE, VERSION = "@anthropic-ai/sandbox-runtime", "0.0.78"

_PERSONAL = (
    *("/Users", "/Volumes", "/home", "/root", "/media", "/mnt", "/srv"),
    *("/run", "/tmp", "/var/tmp", "/var/folders"),
)
_ALWAYS_WRITABLE = ("/tmp/claude", "/private/tmp/claude")  # by the runtime's own default
# The runtime exempts loopback from its proxy, and offers SOCKS, which the gateway does not speak.
_FIX_ENVIRONMENT = ("/usr/bin/env", *(f"-u{name}" for name in ("NO_PROXY", "no_proxy", "ALL_PROXY", "all_proxy")))
# The runtime itself starts in a scratch folder, since it puts placeholders for its own protections into its folder.
_IN_FOLDER = ("/bin/sh", "-c", 'cd "$0" 2>/dev/null; exec "$@"')
_NODE_PROXY = Path(__file__).with_name("static") / "node_proxy.cjs"


class SandboxRuntime:
    name = "sandbox-runtime"

    def __init__(self, state: Path, enforces: Enforcement) -> None:
        self._enforces = enforces
        self._state = state.resolve()
        self._folder = (state / "packages").resolve() / f"sandbox-runtime-{VERSION}"
        self._script = self._folder / "node_modules" / PACKAGE / "dist" / "cli.js"

    async def start(self, launch: Launch) -> Process:
        await self._prepare()
        return await self._start(launch)

    def diagnose(self, stderr: str) -> str | None:
        if re.search(r"Sandbox dependencies|^sandbox-exec:|^bwrap:", stderr, re.MULTILINE):
            return "The sandbox could not start. It needs Node and ripgrep; on Linux, also bubblewrap and socat."
        return None

    def caution(self) -> str | None:
        return "Holdgate's use of sandbox-runtime has been tested only on Linux, and never on macOS."

    async def _prepare(self) -> None:
        """Install the runtime, and prove it once for each version of the system."""
        proof, system = self._state / "sandbox-runtime.proven", f"{VERSION} {os.uname().release}"
        self._folder.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(self._folder / "lock"):
            if not (receipt := self._folder / "receipt").exists():  # no sandbox exists yet, so no scripts run
                npm = programs.locate(["npm"])
                options = ["--ignore-scripts", "--no-audit", "--prefix", str(self._folder), f"{PACKAGE}@{VERSION}"]
                await asyncio.to_thread(programs.ask, [*npm.argv, "install", *options], npm.path)
                receipt.touch()
            if proof.exists() and proof.read_text() == system:
                return
            claims = await selftest.run(self._start, self.diagnose)
            if failed := [claim for claim, held in claims.items() if not held]:
                raise SandboxError(
                    f"The sandbox failed its self-test, so it is not used. These tests failed: {'; '.join(failed)}."
                )
            proof.write_text(system)

    async def _start(self, launch: Launch) -> Process:
        scratch = Path(tempfile.mkdtemp(prefix="holdgate-")).resolve()
        try:
            listener = socket.create_server(("127.0.0.1", 0))
            launch.egress.proxy = True
            launch.egress.listen(listener)
            env = self._write_files(launch, scratch)
            settings = self.settings(launch, scratch, listener.getsockname()[1])
            (scratch / "settings.json").write_text(json.dumps(settings))
            runtime = [programs.find("node"), str(self._script), "--settings", str(scratch / "settings.json")]
            preload = f"--require {json.dumps(str(scratch / 'files' / _NODE_PROXY.name), ensure_ascii=False)}"
            inside: tuple[str, ...] = (f"PATH={env['PATH']}", f"TMPDIR={scratch / 'tmp'}", "NODE_USE_ENV_PROXY=1")
            inside += (f"NODE_OPTIONS={preload} {env.pop('NODE_OPTIONS', '')}",)  # not for the runtime's own Node
            env["PATH"] = os.pathsep.join(programs.search_path())  # the runtime must find no helper in a package
            argv = (in_private_home(word, env["HOME"], launch.view) for word in launch.program.argv)
            command = [*_IN_FOLDER, _working_folder(launch, scratch), *_FIX_ENVIRONMENT, *inside, *argv]
            process = await Process.start([*runtime, "--", *command], env, str(scratch / "tmp"))
        except BaseException:
            launch.egress.close()
            shutil.rmtree(scratch)
            raise
        process.tie_to_gateway()
        process.home = PrivateFolder(env["HOME"], "", os.path.realpath(home()), (), is_own_disk=False)
        process.cleanup.callback(process.home.close)
        process.cleanup.callback(launch.egress.close)
        process.cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
        return process

    def _write_files(self, launch: Launch, scratch: Path) -> dict[str, str]:
        """Write the generated files, and return the environment that points at them."""
        env = basic_variables((*launch.program.path, *programs.search_path()))
        env |= {"HOME": launch.kept_home or str(scratch / "home"), "TMPDIR": str(scratch / "tmp")}
        for name in ("tmp", "home", "files"):
            (scratch / name).mkdir()
        shutil.copy(_NODE_PROXY, scratch / "files")
        for file in launch.all_files():
            (path := scratch / "files" / os.path.basename(file.path)).write_bytes(file.data)
            env |= dict.fromkeys(file.variables, str(path))
        return env | {name: in_private_home(value, env["HOME"], launch.view) for name, value in launch.env.items()}

    def settings(self, launch: Launch, scratch: Path, port: int) -> dict[str, Any]:
        mounts = launch.view.mounts
        hidden, read, write = ([path for path in mounts if mounts[path] is access] for access in Access)
        if odd := next((path for path in mounts if re.search(r"[*?\[\]]", path)), None):
            raise SandboxError(f"sandbox-runtime would read {odd} as a pattern. Rename it.")
        own = [str(scratch / "tmp"), launch.kept_home or str(scratch / "home")]
        personal = {os.path.realpath(path) for path in (*_PERSONAL, home(), tempfile.gettempdir(), self._state)}
        # A rule for files does not close a socket, so a grant that holds something hidden gets no rule for sockets.
        plain = [path for path in (*read, *write) if not any(is_under(each, path) for each in hidden)]
        return {
            "network": {
                "allowedDomains": [],
                "deniedDomains": [],
                "httpProxyPort": port,
                "socksProxyPort": port,
                "allowUnixSockets": [*plain, *own] if launch.unix_sockets else [],
                "allowAllUnixSockets": launch.unix_sockets and not self._enforces.sockets_only_in_grants,
            },
            "filesystem": {
                "denyRead": sorted({*hidden, *(path for path in personal if os.path.exists(path))}),
                "allowRead": [*read, *write, *own, str(scratch / "files"), str(self._folder)],
                "allowWrite": [*write, *own],
                "denyWrite": [*(path for path in (*read, *hidden) if deepest(path, write)), *_ALWAYS_WRITABLE],
            },
        }


def in_private_home(text: str, private: str, view: View) -> str:
    """A path in the home folder that no grant covers means the server's own home folder, which lies elsewhere here.

    So `/Users/ann/memory.jsonl` becomes `PRIVATE/memory.jsonl`, also after `--file=`. Any other text stays as it is.
    """
    option, equals, path = text.partition("=") if text.startswith("--") else ("", "", text)
    if not (os.path.isabs(path) and is_under(path, home())):
        return text
    real = os.path.realpath(path)
    if deepest(real, view.mounts) or any(is_under(mount, real) for mount in view.mounts):
        return text
    return f"{option}{equals}{private}{path[len(home()) :]}"


def _working_folder(launch: Launch, scratch: Path) -> str:
    """Its own, if it can see that."""
    holder = deepest(cwd := os.path.realpath(launch.cwd), launch.view.mounts)
    return cwd if holder and launch.view.mounts[holder] is not Access.HIDDEN else str(scratch / "tmp")
