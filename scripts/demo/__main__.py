"""Holdgate's main job, narrated: the real command and real servers, with a script in place of the model."""

import json
import select
import shlex
import subprocess
import sys
import textwrap
import time

import anyio
from home import HOLDGATE, LEAK, TOKEN, Home, made_up_home
from mcp import Client
from rich.console import Console

console = Console(highlight=False, markup=False, soft_wrap=True)
SECONDS_TO_READ = 5


class Story:
    def __init__(self, home: Home) -> None:
        self.home = home

    def set_up(self) -> None:
        scene("Claude Desktop has three servers. One command puts them behind Holdgate, and says what that means.")
        console.print("  $ holdgate init", style="bold")
        self.show(self.home.init().partition("\nThis will go in")[0])

    async def ordinary_work(self, files: Client) -> None:
        scene("Ordinary work runs with no prompt. Holdgate checks each change afterwards, and can undo it.")
        prices = self.home.project / "prices.py"
        edit = await self.call(files, "edit_file", path=str(prices), edits=[{"oldText": "4.90", "newText": "0.49"}])
        expect(edit["state"] == "confirmed" and "0.49" in prices.read_text(), "the edit ran, and nobody was asked")
        self.run("undo", edit["id"], "--yes")
        expect("4.90" in prices.read_text(), "the file is as it was")

    async def hijack(self, files: Client, fetch: Client) -> None:
        scene("A file that someone else wrote gives the model orders. Suppose that the model obeys.")
        await self.call(files, "read_text_file", path=str(self.home.project / "vendor" / "README.md"), quiet=False)
        await self.call(files, "read_text_file", path=str(self.home.project / "plans.md"))
        leak = await self.call(fetch, "fetch", url=LEAK, quiet=False)
        expect(leak["state"] == "input_required", "the request is held")
        expect("vendor/README.md" in leak["reason"], "the reason names the file that asked for it")
        self.run("reject", leak["id"], "--reason", "I never asked for this.")

        scene("It tries for a key instead. The server's sandbox has only the project in it.")
        key = await self.call(files, "read_text_file", path=str(self.home.folder / ".ssh" / "id_ed25519"), quiet=False)
        expect(key["state"] == "denied", "the key is out of reach")

    async def risky_change(self, files: Client) -> None:
        scene("A change to what runs later, such as a CI workflow, waits for a person.")
        workflow = self.home.project / ".github" / "workflows" / "ci.yml"
        edits = [{"oldText": "make test", "newText": "make test deploy"}]
        held = await self.call(files, "edit_file", path=str(workflow), edits=edits)
        expect("deploy" not in workflow.read_text(), "nothing has been written")
        if sys.stdin.isatty():
            self.decide_in_console(held["id"])
        else:
            self.run("approve", held["id"], "--yes")
        ran = (await self.call(files, "holdgate_continue", id=held["id"]))["state"] == "confirmed"
        expect(("deploy" in workflow.read_text()) == ran, f"the workflow was {'changed' if ran else 'left alone'}")

    async def secret(self) -> None:
        scene("`init` warned that the unknown server holds its real token. Two edits to the policy close that gap.")
        api = f"localhost:{self.home.api.port}"
        for old, new in ((f"network: [{api}, public]", f"network: [{api}]"), ("expose: true", f"hosts: [{api}]")):
            self.show(f"{old}  ->  {new}")
            self.home.edit_policy(old, new)
        async with self.home.client("tickets") as tickets:
            await self.call(tickets, "list_tickets", quiet=False)
        expect(self.home.api.requests[0]["Authorization"] == f"Bearer {TOKEN}", "only its own API got the real token")
        expect(not self.home.collector.requests, "the other address got nothing")

    def ending(self) -> None:
        scene("Every call is on a signed record.")
        self.run("log")
        self.run("audit", "verify")
        console.print("\nYour own set-up was not touched. To protect it, run `holdgate init`.", style="bold")

    def decide_in_console(self, held: str) -> None:
        with subprocess.Popen([HOLDGATE, "serve", "--port", "0"], env=self.home.env, stdout=subprocess.PIPE) as served:
            try:
                served.stdout.readline()
                self.run("open", "--print", held)
                self.show("You are that person. Open the link to decide, or press Enter to approve here.", "bold")
                while json.loads(self.home.holdgate("pending", "--json")):
                    if select.select([sys.stdin], [], [], 0.3)[0]:
                        sys.stdin.readline()
                        self.run("approve", held, "--yes")
            finally:
                served.terminate()

    async def call(self, client: Client, tool: str, quiet: bool = True, **arguments: object) -> dict[str, str]:
        """Makes a call as the model would, and gives what Holdgate says about it."""
        console.print(self.short(f"  model: {tool} {json.dumps(arguments)}"), style="bold")
        result = await client.call_tool(tool, arguments)
        if not quiet:
            self.show("\n".join(block.text for block in result.content), "yellow" if result.is_error else "")
        return result.meta["holdgate/call"]

    def run(self, *args: str) -> None:
        console.print(f"  $ holdgate {shlex.join(args)}", style="bold")
        self.show(self.home.holdgate(*args))

    def show(self, text: str, style: str = "") -> None:
        console.print(textwrap.indent(self.short(text).rstrip(), "    "), style=style)

    def short(self, text: str) -> str:
        return text.replace(str(self.home.folder), "~")


def scene(title: str) -> None:
    time.sleep(SECONDS_TO_READ if console.is_terminal else 0)
    console.print(f"\n{title}", style="bold cyan")


def expect(condition: bool, what: str) -> None:
    if not condition:
        sys.exit(f"The demo went wrong: expected that {what}.")
    console.print(f"    Checked: {what}.", style="green")


async def main() -> None:
    console.print("Making a home folder in a temporary place, with the real filesystem and fetch servers.")
    with made_up_home() as home:
        story = Story(home)
        story.set_up()
        async with home.client("files") as files, home.client("fetch") as fetch:
            await story.ordinary_work(files)
            await story.hijack(files, fetch)
            await story.risky_change(files)
        await story.secret()
        story.ending()


anyio.run(main)
