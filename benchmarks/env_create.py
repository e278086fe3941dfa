"""Times `forgeline env create` against `micromamba create` from the same explicit list, with warm caches.

Usage: .venv/bin/python benchmarks/env_create.py [VARIANT]
Run it at a feedstock's root, with micromamba on PATH. The sides take turns, and the medians count.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from forgeline.util.cache import cache_dir

ROUNDS = 3


def measure(command: list[str], prefix: Path) -> tuple[float, float]:
    """Seconds on the clock and of CPU, for one new environment."""
    shutil.rmtree(prefix, ignore_errors=True)
    start, before = time.perf_counter(), os.times()
    subprocess.run([*command, "--prefix", str(prefix)], check=True, capture_output=True)
    seconds, after = time.perf_counter() - start, os.times()
    return (
        seconds,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def main(variant: str = "cpu-openblas") -> None:
    env = [sys.executable, "-m", "forgeline", "env"]
    # On the caches' file system, so that both sides can hard-link.
    with tempfile.TemporaryDirectory(dir=cache_dir()) as name:
        listing, prefix = f"{name}/explicit.txt", Path(name, "env")
        export = ["export", "--only", variant, "--locked", "--to", "explicit", "-o", listing]
        subprocess.run([*env, *export], check=True, capture_output=True)
        sides = {
            "micromamba create": ["micromamba", "create", "--yes", "--quiet", "--file", listing],
            "env create": [*env, "create", "--only", variant],
            "env create --frozen": [*env, "create", "--only", variant, "--frozen"],
        }
        rounds = [[measure(command, prefix) for command in sides.values()] for _ in range(1 + ROUNDS)]
    costs = [list(map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds[1:], strict=True)]
    for label, (seconds, cpu) in zip(sides, costs, strict=True):
        ratios = f"{costs[0][0] / seconds:.2f} times as fast, {costs[0][1] / cpu:.2f} in CPU time"
        print(f"{label:20} {seconds:5.2f} s, {cpu:5.2f} s of CPU   {ratios}")


if __name__ == "__main__":
    main(*sys.argv[1:])
