"""`make demo` runs to its end."""

import os
import pty
import re
import subprocess
import sys

from support.manual import blocks_of
from support.world import ROOT


def test_the_demo_runs_to_its_end_and_prints_the_readme_s_example():
    demo = subprocess.run([sys.executable, ROOT / "scripts" / "demo"], input="", capture_output=True, text=True)
    assert demo.returncode == 0 and "are intact" in demo.stdout, demo.stdout + demo.stderr
    example = next(blocks_of(ROOT / "README.md")).text
    assert [part for part in re.split(r"\n|\.\.\.", example) if part.strip() not in demo.stdout] == []


def test_a_person_at_a_terminal_approves_the_demos_edit_from_the_console(browser):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {"BROWSER": "true"}
    argv = [sys.executable, ROOT / "scripts" / "demo"]
    with (
        subprocess.Popen(argv, env=env, stdin=theirs, stdout=subprocess.PIPE, text=True) as demo,
        browser.new_page() as page,
    ):
        page.goto(next(line for line in demo.stdout if "/login?" in line).strip())
        page.get_by_role("button", name="Approve", exact=True).click()
        rest = demo.stdout.read()
    os.close(ours), os.close(theirs)
    assert demo.returncode == 0 and "the workflow was changed" in rest
