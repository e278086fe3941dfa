"""Times `forgeline audit` against unpacking a package and running cuobjdump and readelf on its binaries.

Usage: audit.py SPEC..., where each match spec names a package of conda-forge.
The programs of tools.yml must be on PATH. The two sides take turns, and the medians count.
"""

import subprocess
import sys

from timing import compare, measure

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
    compare(sides, ROUNDS)


if __name__ == "__main__":
    subprocess.run(["cuobjdump", "--version"], check=True, stdout=subprocess.DEVNULL)
    for spec in sys.argv[1:]:
        race(fetch(spec))
