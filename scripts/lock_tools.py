"""Write the locks of the tools that forgeline installs: .venv/bin/python scripts/lock_tools.py [--update]"""

import argparse
import sys
from dataclasses import replace

from forgeline.builders.tools import LOCKS
from forgeline.conda.solver import Solver
from forgeline.model import locks
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.platforms import BUILD_IMAGE_GLIBC, LOCK_GLIBC, virtual_packages

PINNING = "conda-forge-pinning 2026.03.23.*"
TOOLS = {
    "rattler-build": ("rattler-build 0.63.*", "patchelf"),
    "conda-build": ("conda-build 26.3.*", "python 3.13.*"),
    "conda-smithy": ("conda-smithy 3.57.*", "conda-build 26.3.*", "python 3.13.*", PINNING),
    "conda-forge-pinning": (PINNING,),
    # From 0.26 on it writes `repodata_revisions` into every index, in a form that pixi 0.69 cannot read.
    "rattler-index": ("py-rattler 0.25.*", "botocore >=1.36", "python 3.13.*"),
    "uv": ("uv >=0.12",),
    "ccache": ("ccache >=4.11",),
    "bubblewrap": ("bubblewrap >=0.11",),
    "qemu-aarch64": ("qemu-execve-aarch64 10.*", f"sysroot_linux-aarch64 {BUILD_IMAGE_GLIBC}.*"),
}


def lock_tool(solver: Solver, name: str, *, update: bool) -> None:
    path = LOCKS / f"{name}.lock"
    glibc = BUILD_IMAGE_GLIBC if name.startswith("qemu") else LOCK_GLIBC  # a sysroot asks for its own
    request = SolveRequest(specs=TOOLS[name], virtual_packages=virtual_packages("linux-64", glibc=glibc))
    if path.exists() and not update:
        request = replace(request, preferred=locks.read(path).packages)
    [answer] = solver.solve([request])
    if isinstance(answer, Unsolvable):
        sys.exit(f"{name}: {answer.explanation}")
    portable = all(record.subdir == "noarch" for record in answer.records)
    lock = locks.Lock(
        platform="noarch" if portable else request.platform,
        channels=request.channels,
        specs=request.specs,
        virtual_packages=() if portable else request.virtual_packages,
        packages=answer.records,
    )
    locks.write(path, lock)
    print(f"{name}: {len(lock.packages)} packages, {sum(r.size for r in lock.packages) / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="update every package to its newest version")
    update = parser.parse_args().update
    with Solver() as solver:
        for name in TOOLS:
            lock_tool(solver, name, update=update)


if __name__ == "__main__":
    main()
