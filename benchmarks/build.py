"""Times `forgeline build` against plain `rattler-build build`, tests included.

Usage: .venv/bin/python benchmarks/build.py [FEEDSTOCK FILE]
By default it builds the eight core variants. FILE is the C or C++ source to edit, from the feedstock's root.
Build once before, so that downloads are warm for both. It works on copies, with compiler caches of their own.
Plain rattler-build keeps nothing between runs, so it is timed once for all cases.
"""

import compileall
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import forgeline
from forgeline.builders import tools
from forgeline.conda import package_cache
from forgeline.util import process

ROOT = Path(__file__).parents[1]
CORE = ("--select", "*-mkl", "--select", "*-openblas")
NOT_COPIED = shutil.ignore_patterns(".venv*", ".*cache", ".hypothesis", "__pycache__", "output")


def plain(feedstock: Path, *, spare_downloads: bool) -> float:
    """rattler-build tests with an empty package cache. That can be filled for it, as forgeline does."""
    lines: list[str] = []

    def on_line(line: str) -> None:
        lines.append(line)
        if spare_downloads and (found := re.search(r"Collecting tests from '(.+)'", line)):
            package_cache.link_into(Path(found[1]).parent)

    # Without a driver, it could not install the GPU builds to test them.
    variables = tools.environment("rattler-build") | {"CONDA_OVERRIDE_CUDA": "13.0"}
    with tempfile.TemporaryDirectory() as output:
        options = ("--recipe=recipe", f"--output-dir={output}", "--log-style=plain", "--wrap-log-lines=false")
        start = time.perf_counter()
        argv: process.Argv = [tools.executable("rattler-build"), "build", *options]
        if process.stream(argv, on_line, cwd=feedstock, env=variables):
            sys.exit("\n".join(lines[-50:]))
        return time.perf_counter() - start


def ours(feedstock: Path, options: Sequence[str]) -> tuple[float, str]:
    argv = [sys.executable, "-m", "forgeline", "build", *options, "--format=json"]
    variables = tools.environment("rattler-build") | {"CCACHE_DIR": f"{feedstock}-ccache"}
    start = time.perf_counter()
    done = subprocess.run(argv, cwd=feedstock, env=variables, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stdout[-3000:] + done.stderr[-3000:])
    results = json.loads(done.stdout)["results"]
    counts = Counter(result["status"] for result in results)
    for result in results:
        counts += Counter(result["compiler_cache"])
    return seconds, ", ".join(f"{count} {what}" for what, count in counts.items())


def main(scratch: Path, original: Path, edited: str, options: Sequence[str]) -> None:
    first, second = scratch / "first", scratch / "second"
    shutil.copytree(original, first, symlinks=True, ignore=NOT_COPIED)
    peers = [plain(first, spare_downloads=spare) for spare in (False, True)]
    print(f"plain rattler-build {peers[0]:.1f} s, and {peers[1]:.1f} s with its test downloads spared")

    def report(case: str, feedstock: Path, *more: str) -> None:
        seconds, detail = ours(feedstock, [*options, *more])
        ratios = " and ".join(f"{seconds / peer:.4f}" for peer in peers)
        print(f"{case:22} {seconds:6.1f} s, {ratios} of those   {detail}", flush=True)

    report("empty compiler cache", first)
    with (first / edited).open("a") as source:
        source.write("int edited_for_the_benchmark;\n")
    report("one line changed", first)
    report("nothing changed", first)
    shutil.copytree(first, second, symlinks=True, ignore=NOT_COPIED)
    report("elsewhere, --reuse", second, f"--reuse={first / 'output'}")


if __name__ == "__main__":
    compileall.compile_dir(forgeline.__path__[0], quiet=1)  # as an installer does
    with tempfile.TemporaryDirectory() as name:
        if sys.argv[1:]:
            main(Path(name), Path(sys.argv[1]), sys.argv[2], ())
        else:
            main(Path(name), ROOT, "src/forgecore/lib/cpu/backend.cpp", CORE)
