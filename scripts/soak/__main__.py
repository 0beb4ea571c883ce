"""Mixed calls from seven clients while things break, then checks against the server's own record.

docs/measurements/soak.md has the method.

`soak.py` runs it. `traffic.py`, `person.py` and `faults.py` act, and `checks.py` and `leaks.py` judge.
"""

import argparse
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from report import report
from soak import Soak
from stage import Stage
from stores import STORES

parser = argparse.ArgumentParser("soak", description=__doc__.splitlines()[0])
parser.add_argument("--seconds", type=int, default=600, help="default: 600; it goes on until every kind has occurred")
parser.add_argument("--seed", type=int, default=1, help="default: 1")
parser.add_argument("--store", choices=STORES, default="sqlite", help="default: sqlite")
parser.add_argument("--daemon", choices=("on", "off"), default="on", help="whether `run` uses it; default: on")
options = parser.parse_args()

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its gateways are ended too
folder = Path(tempfile.mkdtemp(prefix="holdgate-soak-")).resolve()
how = f"on {options.store}, with the daemon {options.daemon} and seed {options.seed}"
print(f"Soaking for {options.seconds} s {how}, in {folder}", flush=True)
with ExitStack() as resources:
    store = STORES[options.store](folder, resources)
    soak = Soak(Stage(folder, store, resources, options.daemon == "on"), options.seed)
    is_well = report(soak, soak.run(options.seconds))
if not is_well:
    sys.exit(f"The store, the server's journal and the log are kept in {folder}.")
shutil.rmtree(folder)
