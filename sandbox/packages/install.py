"""One server's installed package."""

import asyncio
import hashlib
import json
import os
import shutil
import ssl
from pathlib import Path

from holdgate.sandbox import bubblewrap
from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import Launch
from holdgate.sandbox.packages import npm, uv
from holdgate.sandbox.packages.command import Package
from holdgate.sandbox.programs import Program
from holdgate.sandbox.view import plan

_STEP_SECONDS = 600
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
_ROOTS = "/etc/holdgate/roots.pem"


class Installation:
    """The installer can write only to `files`. The receipt beside it says that the install was completed."""

    def __init__(self, package: Package, packages: Path, server: str, scripts: bool) -> None:
        identity = json.dumps([package.manager, package.requirements, package.python, scripts])
        self.package = package
        self.folder = packages.resolve() / f"{server}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        self._files = self.folder / "files"
        self._receipt = self.folder / "receipt"
        self._scripts = scripts
        self._manager = npm if package.manager == "npm" else uv

    @property
    def is_complete(self) -> bool:
        return self._receipt.is_file()

    def program(self) -> Program:
        found: Program = self._manager.program(self.package, self._files, self._receipt.read_text())
        return found

    async def install(self, *, again: bool = False) -> None:
        """Install, unless another process has done so in the meantime."""
        from filelock import AsyncFileLock

        bubblewrap.executable()
        self.folder.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(self.folder / "lock"):
            if self.is_complete and not again:
                return
            previous = self.folder / "previous"
            if self.is_complete:
                shutil.rmtree(previous, ignore_errors=True)
                self._files.rename(previous)
                self._receipt.rename(previous / ".receipt")
            try:
                shutil.rmtree(self._files, ignore_errors=True)
                self._receipt.write_text(await self._run_recipe())
            finally:
                if previous.exists() and not self.is_complete:  # a failed upgrade keeps what worked
                    shutil.rmtree(self._files, ignore_errors=True)
                    previous.rename(self._files)
                    (self._files / ".receipt").rename(self._receipt)
                shutil.rmtree(previous, ignore_errors=True)

    async def _run_recipe(self) -> str:
        recipe = await asyncio.to_thread(self._manager.recipe, self.package, self._files, self._scripts)
        env = {name: os.environ[name] for name in _PROXY_VARIABLES if name in os.environ} | recipe.env
        files = {}
        if roots := ssl.get_default_verify_paths().cafile:
            files[_ROOTS] = Path(roots).read_bytes()
            env |= {"SSL_CERT_FILE": _ROOTS, "NODE_EXTRA_CA_CERTS": _ROOTS}
        for step in recipe.steps:
            view = plan(Boundary([], [str(self._files)], []), step.code)
            process = await bubblewrap.start(Launch(step, view, env=env, files=files, host_network=True))
            status, output = await process.finish(_STEP_SECONDS)
            if status:
                failed = f"Installing {' '.join(self.package.requirements)} failed."
                raise SandboxError(bubblewrap.diagnose(output) or failed, output[-2000:])
        return str(recipe.runtime)
