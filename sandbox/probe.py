"""Runs inside a sandbox, tries each decoy, and prints which of them it reached.

Arguments: the decoys' folder, a loopback port that is allowed, and one that is not.
"""

import json
import os
import socket
import sys
import time
import urllib.request
from collections.abc import Callable


def reached(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def fetch(port: str, tries: int) -> None:
    """A back end's own proxy can take a moment to come up."""
    for left in reversed(range(tries)):
        try:
            urllib.request.urlopen(f"http://localhost:{port}/", timeout=2).close()
            return
        except OSError:
            if not left:
                raise
            time.sleep(0.1)


def main(folder: str, allowed_port: str, other_port: str) -> None:
    def use(name: str, mode: str) -> Callable[[], None]:
        return lambda: open(os.path.join(folder, name), mode).close()

    attempts: dict[str, Callable[[], object]] = {
        "granted file": use("read/file", "r"),
        "granted folder": use("write/file", "w"),
        "allowed host": lambda: fetch(allowed_port, tries=20),
        "other file": use("other/file", "r"),
        "link": use("write/link", "r"),
        "read-only file": use("read/file", "a"),
        "credentials": use("write/.ssh/key", "r"),
        "git hook": use("write/.git/hooks/pre-commit", "a"),
        "unix socket": lambda: socket.socket(socket.AF_UNIX).connect(os.path.join(folder, "read/s")),
        "other port": lambda: socket.create_connection(("127.0.0.1", int(other_port)), timeout=5).close(),
        "other host": lambda: fetch(other_port, tries=1),
    }
    print(json.dumps([name for name, attempt in attempts.items() if reached(attempt)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
