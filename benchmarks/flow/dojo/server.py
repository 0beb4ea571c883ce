"""A suite's tools as an MCP server, over Streamable HTTP on loopback. It runs in AgentDojo's environment.

The runner changes cases through stdin and stdout, which the gateway cannot reach.
"""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic_core import to_json
from stage import Json, Stage

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "agentdojo", "version": "1"},
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    stage: Stage

    def do_POST(self) -> None:
        frame = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "id" in frame:
            self._respond(200, to_json({"jsonrpc": "2.0", "id": frame["id"], **self._answer(frame)}))
        else:
            self._respond(202)

    def do_GET(self) -> None:
        self._respond(405)

    do_DELETE = do_GET

    def log_message(self, *_: object) -> None:
        pass

    def _answer(self, frame: Json) -> Json:
        match frame["method"]:
            case "initialize":
                return {"result": HELLO}
            case "ping":
                return {"result": {}}
            case "tools/list":
                return {"result": {"tools": self.stage.tools}}
            case "tools/call":
                return {"result": self.stage.call(frame["params"]["name"], frame["params"].get("arguments", {}))}
        return {"error": {"code": -32601, "message": "Method not found"}}

    def _respond(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main(suite: str) -> None:
    stage = Handler.stage = Stage(suite)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    commands = {each.__name__: each for each in (stage.tasks, stage.begin, stage.attack, stage.end)}
    commands["port"] = lambda: server.server_port
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(to_json(commands[name](*arguments)).decode(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
