"""The real console, in the system's Chromium."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.wire import PATIENCE
from support.world import HOLDGATE, save_yaml

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def launched_browser():
    no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[no_lookups])


class Console:
    def __init__(self, world, browser):
        self.world = world
        self.context = browser.new_context()
        self.page = self.context.new_page()
        self.errors = []
        self.page.on("pageerror", self.errors.append)
        self.page.on("console", lambda said: "Content Security Policy" in said.text and self.errors.append(said.text))

    def start(self, port=0):
        if not self.world.config.exists():
            save_yaml(self.world.config, self.world.settings | {"servers": {"none": {"command": ["true"]}}})
        self.process = subprocess.Popen(
            [HOLDGATE, "serve", "--port", str(port)], env=self.world.env, stdout=-1, text=True
        )
        self.address, self.port = re.search(r"(http://127.0.0.1:(\d+))", self.process.stdout.readline()).groups()

    def stop(self):
        self.process.kill()
        self.process.communicate()

    def sign_in(self, *call_id):
        self.page.goto(self.world.cli("open", "--print", *call_id).strip())
        self.page.wait_for_selector(".guarded nav")
        return self.page

    def press(self, name):
        """Playwright waits until the button has no `aria-disabled`, which is until it is steady."""
        self.page.get_by_role("button", name=name, exact=True).click()

    def said(self, text):
        expect(self.page.locator("#said")).to_contain_text(text)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.context.close()
        self.stop()
        assert self.errors == []
