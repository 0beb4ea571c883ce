"""Whether a call costs more as the ledger grows, and what verifying a million entries takes."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from harness import HOLDGATE, Connection, fill_ledger, holdgate_settings, print_table
from relay import policy

SIZES, ROUNDS, CALLS = (1000, 1_000_000), 10, 30


def main(root: Path) -> None:
    settings = {}
    for size in SIZES:
        (folder := root / str(size)).mkdir()
        settings[size] = holdgate_settings(folder, policy(folder)) | {"DECOY": "decoy-token-value"}
        fill_ledger(folder / "state", calls=size // 4)
    began = time.perf_counter()
    verifying = subprocess.Popen(
        [HOLDGATE, "audit", "verify"], env=os.environ | settings[SIZES[-1]], stdout=subprocess.DEVNULL
    )
    verifying_process, peak = psutil.Process(verifying.pid), 0
    while verifying.poll() is None:
        peak = max(peak, verifying_process.memory_info().rss)
        time.sleep(0.05)
    assert verifying.returncode == 0
    verified = f"{time.perf_counter() - began:.1f} s, in {peak / 1e6:.0f} MB"

    connections = {size: Connection([HOLDGATE, "run", "s"], env) for size, env in settings.items()}
    samples = {(tool, size): [] for tool in ("read", "write") for size in SIZES}
    for _ in range(ROUNDS):
        for (tool, size), seconds in samples.items():
            arguments = {"path": str(root / str(size) / "data" / "a.txt")}
            seconds += (connections[size].time_call(tool, arguments) for _ in range(CALLS))
    for connection in connections.values():
        connection.close()
    rows = [
        [f"A {tool}", *(f"{median(samples[tool, size]) * 1000:.2f} ms" for size in SIZES)] for tool in ("read", "write")
    ]
    print_table(["Median", *(f"{size:,} entries" for size in SIZES)], [*rows, ["`audit verify`", "", verified]])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary).resolve())
