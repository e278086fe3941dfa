"""Times `forgeline audit` of an installed environment against `ldd -r` on each of its binaries.

Usage: audit_environment.py PREFIX...
`ldd` runs code from the environment, so give only one that you trust. The sides take turns, and the medians
count. Finding the binaries is not counted against `ldd`.
"""

import os
import sys
import tempfile
from pathlib import Path

from timing import compare

ROUNDS = 3

LDD = """while IFS= read -r file; do ldd -r "$file" || true; done <"$1" """
# Exit status 1 means findings.
AUDIT = """"$0" -m forgeline audit "$1" --format json || [ $? = 1 ]"""


def is_loadable(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as stream:
        head = stream.read(18)
    return head.startswith(b"\x7fELF") and head[16:] in (b"\2\0", b"\3\0")


def race(prefix: Path, scratch: Path) -> None:
    binaries = list(filter(is_loadable, prefix.rglob("*")))
    print(f"{prefix.name}: {len(binaries)} binaries, {sum(b.stat().st_size for b in binaries) / 1e6:.0f} MB")
    (scratch / "binaries").write_text("".join(f"{binary}\n" for binary in binaries))
    os.environ["FORGELINE_CACHE"] = str(scratch / "cache")
    sides = {
        "ldd -r": ["bash", "-c", LDD, "bash", str(scratch / "binaries")],
        "first audit": ["bash", "-c", f'rm -rf "$FORGELINE_CACHE"; {AUDIT}', sys.executable, str(prefix)],
        "next audit": ["bash", "-c", AUDIT, sys.executable, str(prefix)],
    }
    compare(sides, ROUNDS)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            race(Path(name), Path(folder))
