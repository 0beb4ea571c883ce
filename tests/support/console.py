"""The real console, in the system's Chromium."""

import re
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.wire import PATIENCE
from support.world import HOLDGATE, save_yaml

expect.set_options(timeout=PATIENCE * 1000)

MAIL = {"to": "a@corp.example", "body": "Dear all,\nSee you."}

# While the flag is set, the timers that end a control's moment of waiting do not fire. So no test races with them.
STOPPABLE = """{
    const later = setTimeout, stopped = new Map(), cancel = clearTimeout;
    window.setTimeout = (run, delay, ...more) => {
        if (delay < 500 || delay > 1000 || !sessionStorage.stopped) return later(run, delay, ...more);
        const id = later(() => {}, 0);
        stopped.set(id, run);
        return id;
    };
    window.clearTimeout = (id) => stopped.delete(id) || cancel(id);
    window.goOn = () => { delete sessionStorage.stopped; stopped.forEach((run) => run()); stopped.clear(); };
}"""


@contextmanager
def launched_browser():
    no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[no_lookups])


class Console:
    def __init__(self, world, browser, **context):
        self.world = world
        self.context = browser.new_context(**context)
        self.context.add_init_script(STOPPABLE)
        self.page = self.context.new_page()
        self.errors, self.posted = [], []
        self.page.on("request", lambda request: request.method == "POST" and self.posted.append(request.url))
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

    def card(self, call_id):
        return self.page.locator(f"#call-{call_id}")

    def press(self, name, within=None, twice=False):
        """Playwright waits until the button has no `aria-disabled`, which is until it is steady."""
        if name.lower().endswith(("always allow", "allow for an hour")):
            (within or self.page).locator("[data-panel=allow]").click()
        (within or self.page).get_by_role("button", name=name, exact=True).click(click_count=1 + twice)

    def allow_for_an_hour(self):
        self.press("Approve, and allow for an hour")

    @contextmanager
    def stopped_moment(self):
        """Within this, whatever has just appeared, moved or changed stays that way."""
        self.page.evaluate("sessionStorage.stopped = true")
        yield
        self.page.evaluate("goOn()")

    def expect_refused(self, button):
        """By pointer and by keyboard."""
        expect(button).to_be_visible()
        expect(button).to_be_disabled()
        for press in (lambda: button.click(force=True), lambda: button.press("Enter")):
            self.page.evaluate("document.getElementById('said').replaceChildren()")
            press()
            self.said("only just appeared, moved or changed")
        assert self.posted == []

    def said(self, text):
        expect(self.page.locator("#said")).to_contain_text(text)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.context.close()
        self.stop()
        assert not self.errors, self.errors
