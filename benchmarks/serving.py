"""`holdgate serve`: its added latency beside FastMCP's HTTP proxy, and 200 clients at once."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

import psutil
from harness import HERE, HOLDGATE, Connection, holdgate_settings, print_table
from relay import QUIET_FASTMCP, SERVER, policy

ROUNDS, CALLS, CLIENTS, SECONDS = 20, 50, 200, 60
INFO = {"name": "bench", "version": "1"}


class HttpClient:
    """As small as it can be, on one connection that is kept open."""

    def __init__(self, port: int, path: str, token: str, stateless: bool = False) -> None:
        self._port, self._stateless = port, stateless
        self._head = f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\nauthorization: Bearer {token}\r\n"
        self._head += "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"

    async def open(self) -> "HttpClient":
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)
        if not self._stateless:
            hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": INFO}
            headers, _ = await self._post({"id": 1, "method": "initialize", "params": hello})
            self._head += f"mcp-session-id: {headers['mcp-session-id']}\r\nmcp-protocol-version: 2025-11-25\r\n"
            await self._post({"method": "notifications/initialized"})
        return self

    async def time_call(self, tool: str, arguments: dict) -> float:
        params, more, began = {"name": tool, "arguments": arguments}, "", time.perf_counter()
        if self._stateless:
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}, "clientInfo": INFO}
            params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
            more = f"mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n"
        _, body = await self._post({"id": 2, "method": "tools/call", "params": params}, more)
        if b"A short result." not in body:
            sys.exit(f"A call failed: {body!r}")
        return (time.perf_counter() - began) * 1000

    async def _post(self, frame: dict, more: str = "") -> tuple[dict[str, str], bytes]:
        sent = json.dumps({"jsonrpc": "2.0", **frame})
        self._writer.write(f"{self._head}{more}content-length: {len(sent)}\r\n\r\n{sent}".encode())
        lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().strip().lower().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines[1:])
        if "content-length" in headers:
            return headers, await self._reader.readexactly(int(headers["content-length"]))
        return headers, await self._reader.readuntil(b"\r\n0\r\n\r\n")


@contextmanager
def listening(argv: list[str], env: dict[str, str]) -> Iterator[tuple[int, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
    argv = [word.replace("PORT", str(port)) for word in argv]
    with psutil.Popen(argv, env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(each.laddr.port == port for each in process.net_connections()):
            time.sleep(0.1)
        try:
            yield port, process
        finally:
            process.terminate()


async def latency(ours: HttpClient, theirs: HttpClient, arguments: dict) -> None:
    direct, clients = Connection(SERVER, {}), [await ours.open(), await theirs.open()]
    rows = []
    for tool in ("read", "write"):
        samples: list[list[float]] = [[], [], []]
        for _ in range(ROUNDS):
            samples[2] += (direct.time_call(tool, arguments) * 1000 for _ in range(CALLS))
            for client, kept in zip(clients, samples, strict=False):
                kept += [await client.time_call(tool, arguments) for _ in range(CALLS)]
        added = [median(each) - median(samples[2]) for each in samples[:2]]
        rows.append([f"Added latency of a {tool}", *(f"{each:.2f} ms" for each in added), f"{added[0] / added[1]:.2f}"])
    direct.close()
    print_table(["Median, over HTTP", "Holdgate", "FastMCP proxy", "Ratio"], rows)


async def load(port: int, tokens: list[str], gateway: psutil.Process, arguments: dict) -> None:
    """Half of the clients have a session and a server each, and the others are stateless."""
    clients = [
        await HttpClient(port, "/mcp/s", tokens[n % len(tokens)], n >= CLIENTS / 2).open() for n in range(CLIENTS)
    ]
    times, memory, end = [], [], time.monotonic() + SECONDS

    async def keep_calling(client: HttpClient) -> None:
        while time.monotonic() < end:
            times.append(await client.time_call("read", arguments))

    async def watch() -> None:
        for _ in range(6):
            await asyncio.sleep(SECONDS / 6)
            memory.append(f"{gateway.memory_info().rss / 1e6:.0f}")

    await asyncio.gather(watch(), *map(keep_calling, clients))
    rows = [
        ["Calls, none of which failed", f"{len(times):,}"],
        ["Round trip, median and 99th percentile", f"{median(times):.0f} ms, {quantiles(times, n=100)[-1]:.0f} ms"],
        [f"The gateway's memory, every {SECONDS // 6} s", f"{', '.join(memory)} MB"],
    ]
    print_table([f"{CLIENTS} clients for {SECONDS} s", ""], rows)


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        env = holdgate_settings(folder, policy(folder) | {"approvals": {"scripted": True}}) | {
            "DECOY": "decoy-token-value"
        }
        made = (
            subprocess.run([HOLDGATE, "token", "create", f"p{n}"], env=os.environ | env, capture_output=True)
            for n in range(10)
        )
        tokens, arguments = (
            [each.stdout.decode().strip() for each in made],
            {"path": str(folder / "data" / "a.txt"), "text": "Short."},
        )
        port, gateway = stack.enter_context(listening([HOLDGATE, "serve", "--port", "PORT"], env))
        proxy = [sys.executable, str(HERE / "fastmcp_proxy.py"), "--port", "PORT", *SERVER]
        with listening(proxy, QUIET_FASTMCP) as (their_port, _):
            asyncio.run(
                latency(HttpClient(port, "/mcp/s", tokens[0]), HttpClient(their_port, "/mcp", "none"), arguments)
            )
        asyncio.run(load(port, tokens, gateway, arguments))


if __name__ == "__main__":
    main()
