"""A server that does as little as it can, so that what is measured is whatever stands in front of it."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "text": {"type": "string"}}}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "trivial", "version": "1"},
    },
    "tools/list": {"tools": [{"name": name, "inputSchema": SCHEMA} for name in ("read", "write")]},
    "tools/call": {"content": [{"type": "text", "text": "A short result."}]},
    "ping": {},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        outcome = {"result": RESULTS[request["method"]]} if request["method"] in RESULTS else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
