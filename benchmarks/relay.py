"""Holdgate with every guard on, beside FastMCP's proxy and a direct connection, interleaved in one run."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil
from harness import HERE, HOLDGATE, PYTHON, Connection, holdgate_settings, print_table

RULES, STARTS, ROUNDS, CALLS = 100, 9, 20, 50
SERVER = [PYTHON, str(HERE / "server.py")]
QUIET_FASTMCP = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}


def policy(folder: Path) -> dict:
    """Every tenth rule is about the tools being called, and has to be tested on each call."""
    arguments = {"path": "path", "text": "content"}
    tools = {name: {"effect": name, "arguments": arguments} for name in ("read", "write")}
    (folder / "profile.yaml").write_text(json.dumps({"tools": tools}))
    rules = [
        {
            "tools": ["s/*" if n % 10 == 0 else f"s/other{n}"],
            "when": {"$path": {"glob": f"**/*.x{n}"}},
            "verdict": "deny",
        }
        for n in range(RULES - 1)
    ]
    rules.append({"tools": ["s/write"], "when": {"path": {"under": "data"}}, "verdict": "allow"})
    server = {"command": SERVER, "profile": "profile.yaml", "sandbox": {"write": ["data"]}}
    secrets = {"token": {"env": "DECOY"}}
    return {"servers": {"s": server}, "secrets": secrets, "rules": rules}


def measure(folder: Path) -> dict[str, dict[str, float]]:
    commands = {
        "direct": (SERVER, {}),
        "fastmcp": ([sys.executable, str(HERE / "fastmcp_proxy.py"), *SERVER], QUIET_FASTMCP),
        "holdgate": (
            [HOLDGATE, "run", "s"],
            holdgate_settings(folder, policy(folder)) | {"DECOY": "decoy-token-value"},
        ),
    }
    samples = {name: {"start": [], "read": [], "write": [], "memory": []} for name in commands}
    for _ in range(STARTS):
        for name, command in commands.items():
            connection = Connection(*command)
            samples[name]["start"].append(connection.start_seconds * 1000)
            connection.close()
    connections = {name: Connection(*command) for name, command in commands.items()}
    arguments = {"path": str(folder / "data" / "a.txt"), "text": "A short argument."}
    for _ in range(ROUNDS):
        for name, connection in connections.items():
            for tool in ("read", "write"):
                samples[name][tool] += (connection.time_call(tool, arguments) * 1000 for _ in range(CALLS))
    for name, connection in connections.items():
        samples[name]["memory"].append(psutil.Process(connection.process.pid).memory_info().rss / 1e6)
        connection.close()
    return {name: {key: median(values) for key, values in each.items()} for name, each in samples.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = measure(Path(folder).resolve())
    rows = []
    for key, title, unit, added in (
        ("read", "Added latency of a read", "ms", True),
        ("write", "Added latency of a write, flushed first", "ms", True),
        ("start", "Spawn to first tool list", "ms", False),
        ("memory", "Resident memory", "MB", False),
    ):
        ours, theirs = (found[name][key] - added * found["direct"][key] for name in ("holdgate", "fastmcp"))
        digits = 2 if added else 0
        rows.append([title, f"{ours:.{digits}f} {unit}", f"{theirs:.{digits}f} {unit}", f"{ours / theirs:.2f}"])
    print_table(["Median", "Holdgate", "FastMCP proxy", "Ratio"], rows)


if __name__ == "__main__":
    main()
