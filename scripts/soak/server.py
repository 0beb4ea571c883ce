"""The MCP server, which runs in the sandbox. Its journal is the truth that everything else is checked against.

A call is journalled before anything else happens to it. Its argument `ending` says how the server then behaves.
"""

import json
import os
import resource
import sys
import threading
import time
from pathlib import Path

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("read", "write", "send", "pay", "wipe")]
DELAYS = {"slow": 0.4, "late": 2.5}  # the gateway waits for 2 s
GREETING = {"capabilities": {"tools": {}}}
RESULTS = {
    "initialize": GREETING | {"protocolVersion": "2025-11-25", "serverInfo": {"name": "soak", "version": "1"}},
    "server/discover": GREETING | {"supportedVersions": ["2026-07-28"]},
    "tools/list": {"tools": TOOLS},
}


def is_stateless(request):
    return "io.modelcontextprotocol/protocolVersion" in request.get("params", {}).get("_meta", {})


def reply(request, result):
    if is_stateless(request):
        result = result | {"resultType": "complete"}
    os.write(1, json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode() + b"\n")


def run(request, journal):
    tool, arguments = request["params"]["name"], request["params"]["arguments"]
    os.write(journal, json.dumps([time.time(), tool, arguments]).encode() + b"\n")
    if tool == "write":
        Path(arguments["path"]).write_text(arguments["ref"])
    if (ending := arguments["ending"]) != "silence":
        result = {"content": [{"type": "text", "text": arguments["ref"]}], "isError": ending == "error"}
        threading.Timer(DELAYS.get(ending, 0), reply, (request, result)).start()


def main():
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)  # the gateway's full disk is not its own
    journal = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND)
    time.sleep(DELAYS["late"] * Path(sys.argv[1]).with_name("start-slowly").exists())
    has_shaken_hands = False
    for frame in map(json.loads, sys.stdin.buffer):
        has_shaken_hands |= frame["method"] == "notifications/initialized"
        if frame["method"] == "tools/call":
            assert has_shaken_hands or is_stateless(frame), "A call came before the handshake had ended."
            run(frame, journal)
        elif "id" in frame:
            reply(frame, RESULTS.get(frame["method"], {}))
    os._exit(0)


main()
