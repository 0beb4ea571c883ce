"""How soon a hold shows in a real browser, how soon an approved call proceeds, and pages with 100,000 calls stored."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import HERE, fill_ledger, print_table

sys.path.append(str(HERE.parent / "tests"))
from support.console import Console, launched_browser
from support.world import World

STORED, ROUNDS = 100_000, 15
FILTERS = ("state=unresolved", "changes=1&since=today", "text=nothing-has-this{n}", "text=folder&until={n}ms")
PAGES = ("/", "/activity", *(f"/activity?{each}" for each in FILTERS), "/servers", "/grants")


def main(world: World) -> None:
    world.profiled_puppet().approvals(wait="45s")
    fill_ledger(world.state, STORED)
    samples = {"A hold shows in the console": [], "An approved call has its result": []}
    shown, proceeded = samples.values()
    with launched_browser() as browser, Console(world, browser) as console:
        page, wire = console.sign_in(), world.connect()
        page.evaluate("""() => {
            new MutationObserver(() => document.querySelector(".card") && (window.shown ??= Date.now()))
                .observe(document.body, {subtree: true, childList: true});
            addEventListener("submit", () => (window.pressed = Date.now()), true);
        }""")
        for n in range(ROUNDS):
            page.wait_for_selector(".card", state="detached")
            page.evaluate("window.shown = null")
            began, call = time.time(), wire.start_call("save", path=str(world.notes / "a"), body=str(n))
            console.press("Approve")
            wire.result(call)
            ended, times = time.time(), page.evaluate("[window.shown / 1000, window.pressed / 1000]")
            shown.append(times[0] - began), proceeded.append(ended - times[1])
        for address in PAGES:
            seconds = samples[f"The page {address}"] = []
            for n in range(ROUNDS):  # a search is remembered, so each one differs
                began = time.perf_counter()
                assert page.request.get(console.address + address.format(n=n)).ok
                seconds.append(time.perf_counter() - began)
    world.close()
    rows = [[title, f"{median(each) * 1000:.0f} ms", f"{max(each) * 1000:.0f} ms"] for title, each in samples.items()]
    print_table(["With 100,000 calls stored", "Median", "Slowest"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(World(Path(folder).resolve()))
