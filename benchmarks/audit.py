"""Times `forgeline audit` against unpacking a package and running cuobjdump and readelf on its binaries.

Usage: audit.py SPEC..., where each match spec names a package of conda-forge.
The programs of tools.yml must be on PATH. The two sides take turns, and the medians count.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from typing import NamedTuple

from forgeline.conda import downloads
from forgeline.conda.solver import Solver
from forgeline.model.solutions import DEFAULT_CHANNELS
from forgeline.platforms import current_platform

ROUNDS = 5

BY_HAND = r"""
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
unzip -p "$1" 'pkg-*' | zstd -dc | tar -x -C "$folder"
find "$folder" -type f \( -name '*.so*' -o -name '*.a' -o -path '*/bin/*' \) | while read -r file; do
    readelf --dynamic --version-info "$file" && cuobjdump --list-elf --list-ptx "$file" || true
done
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process."""


def measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != 0:
        sys.exit(f"failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def summary(costs: Iterable[Cost]) -> Cost:
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes))


def fetch(spec: str) -> str:
    with Solver() as solver:
        if not (found := solver.search([spec], DEFAULT_CHANNELS, current_platform())):
            sys.exit(f"conda-forge has no {spec}")
        print(f"{found[0].file_name}, {found[0].size / 1e6:.0f} MB")
        return str(downloads.download(found[0], worker=solver.worker))


def race(package: str) -> None:
    sides = {
        "by hand": ["bash", "-c", BY_HAND, "bash", package],
        "audit": [sys.executable, "-m", "forgeline", "audit", package],
    }
    measure(sides["audit"])  # fills the cache of the dependencies' file lists
    rounds = [[measure(command) for command in sides.values()] for _ in range(ROUNDS)]
    by_hand, audit = costs = [summary(side) for side in zip(*rounds, strict=True)]
    for name, cost in zip(sides, costs, strict=True):
        print(f"{name:8} {cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} CPU s {cost.megabytes:6.0f} MB")
    wall, cpu = by_hand.seconds / audit.seconds, by_hand.cpu_seconds / audit.cpu_seconds
    print(f"audit is {wall:.2f} times as fast, {cpu:.2f} in CPU time")


if __name__ == "__main__":
    subprocess.run(["cuobjdump", "--version"], check=True, stdout=subprocess.DEVNULL)
    for spec in sys.argv[1:]:
        race(fetch(spec))
