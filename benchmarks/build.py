"""Times `forgeline build` against plain `rattler-build build` on the eight core variants, tests included.

Usage: .venv/bin/python benchmarks/build.py
Run `scripts/forgeline build` first, so that downloads are warm for both. It works on a copy of the feedstock,
with a compiler cache of its own. Plain rattler-build keeps nothing between runs, so it is timed once.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from forgeline.builders import tools

ROOT = Path(__file__).parents[1]
EDITED = "src/forgecore/lib/cpu/backend.cpp"


def timed(argv: Sequence[str | Path], folder: Path, environment: Mapping[str, str]) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(argv, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout[-3000:] + done.stderr[-3000:])
    return time.perf_counter() - start, done.stdout


def copy_feedstock(folder: Path) -> None:
    for name in ("recipe", "src"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    for name in ("conda_build_config.yaml", "LICENSE"):
        shutil.copy(ROOT / name, folder)


def main(folder: Path) -> None:
    copy_feedstock(folder)
    environment = tools.environment("rattler-build") | {"CCACHE_DIR": str(folder / "ccache")}
    # Without a driver, plain rattler-build could not install the GPU builds to test them.
    argv: list[str | Path] = [
        tools.executable("rattler-build"),
        "build",
        "-r",
        "recipe",
        "--output-dir",
        "plain",
    ]
    plain, _ = timed(argv, folder, environment | {"CONDA_OVERRIDE_CUDA": "13.0"})
    print(f"{'plain rattler-build':22} {plain:6.1f} s", flush=True)

    argv = [sys.executable, "-m", "forgeline", "build", "--select", "*-mkl", "--select", "*-openblas"]
    for case, edit in {
        "empty compiler cache": "",
        "one line changed": "int edited;\n",
        "nothing changed": "",
    }.items():
        if edit:
            (folder / EDITED).write_text((folder / EDITED).read_text() + edit)
        seconds, output = timed([*argv, "--format", "json"], folder, environment)
        results = json.loads(output)["results"]
        uses = [result["compiler_cache"] for result in results if result["status"] == "built"]
        hits, misses = (sum(use[outcome] for use in uses) for outcome in ("hits", "misses"))
        detail = f"{len(uses)} of {len(results)} built, {hits} cache hits, {misses} misses"
        print(f"{case:22} {seconds:6.1f} s  {plain / seconds:.1f} times as fast  {detail}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
