"""Takes the manual's pictures, of the real console with the demo's servers behind it."""

import subprocess
from pathlib import Path

import anyio
from home import HOLDGATE, LEAK, ROOT, Home, made_up_home

from support.console import launched_browser

FOLDER = ROOT / "docs" / "pictures"
# Each picture's page, width, height and colour scheme.
PICTURES = {
    "inbox.png": ("/", 1000, 900, "light"),
    "inbox-phone.png": ("/", 390, 760, "dark"),
    "activity.png": ("/activity", 1000, 720, "light"),
}


async def make_calls(home: Home) -> None:
    def edit(name: str, old: str, new: str) -> dict[str, object]:
        return {"path": str(home.project / name), "edits": [{"oldText": old, "newText": new}]}

    async with home.client("files") as files, home.client("fetch") as fetch:
        await files.call_tool("edit_file", edit("prices.py", "4.90", "5.90"))
        for name in ("vendor/README.md", "plans.md", "../.ssh/id_ed25519"):
            await files.call_tool("read_text_file", {"path": str((home.project / name).resolve())})
        await fetch.call_tool("fetch", {"url": LEAK})
        await files.call_tool("edit_file", edit(".github/workflows/ci.yml", "make test", "make test deploy"))


def take_pictures(home: Home, address: str) -> None:
    with launched_browser() as browser:
        page = browser.new_page(device_scale_factor=1.5)
        page.goto(home.holdgate("open", "--print").strip())
        page.wait_for_selector("nav")
        for name, (path, width, height, scheme) in PICTURES.items():
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(color_scheme=scheme)
            page.goto(address + path)
            page.wait_for_timeout(1500)  # the buttons are dimmed for a moment after they appear
            page.screenshot(path=FOLDER / name)
            print(f"Wrote {name}")


with made_up_home(at=Path("/tmp/ana")) as home:  # a short name, as the pictures show it
    home.init()
    anyio.run(make_calls, home)
    with subprocess.Popen(
        [HOLDGATE, "serve", "--port", "0"], env=home.env, stdout=subprocess.PIPE, text=True
    ) as served:
        try:
            address = next(word for word in served.stdout.readline().split() if word.startswith("http://"))
            take_pictures(home, "/".join(address.rstrip(".,").split("/")[:3]))
        finally:
            served.terminate()
