"""Fuzz each target with atheris, one after another: `run.py [SECONDS] [TARGET...]`.

What it has learned, and any input that broke an invariant, is kept in `.cache/fuzz/TARGET/`.
"""

import re
import subprocess
import sys
from pathlib import Path
from random import Random

KEPT = Path(__file__).parent.parent / ".cache" / "fuzz"
BOUNDS = ("-max_len=8192", "-timeout=10", "-rss_limit_mb=2048")


def fuzz(name: str, seconds: str) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["holdgate", "h11"], enable_loader_override=False):
        from targets import TARGETS

    target, corpus = TARGETS[name], KEPT / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        return (target.mutate(data, Random(seed)) if seed % 2 else atheris.Mutate(data, most))[:most]

    options = [f"-max_total_time={seconds}", f"-artifact_prefix={corpus.parent}/", "-print_final_stats=1", *BOUNDS]
    atheris.Setup([name, *options, str(corpus)], target, custom_mutator=mutate)
    atheris.Fuzz()


def main(words: list[str]) -> int:
    from targets import TARGETS

    seconds = words.pop(0) if words and words[0].isdecimal() and int(words[0]) else "30"
    if unknown := [word for word in words if word not in TARGETS]:
        sys.exit(f'There is no target "{unknown[0]}". There are: {", ".join(TARGETS)}.')
    status = 0
    for name in words or TARGETS:
        argv = [sys.executable, __file__, "--only", name, seconds]
        done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        runs = re.search(r"number_of_executed_units: (\d+)", done.stdout)
        print(
            f"{name:14} {int(runs[1]) if runs else 0:>10,} inputs  {'FAILED' if done.returncode else 'ok'}", flush=True
        )
        if done.returncode:
            print(re.sub(r"(?m)^(#\d|INFO|WARNING|stat::|0x|\s+NEW_FUNC).*\n", "", done.stdout)[-3000:], flush=True)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(fuzz(*sys.argv[2:]) if sys.argv[1:2] == ["--only"] else main(sys.argv[1:]))
