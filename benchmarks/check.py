"""Times `forgeline check` against the builders' own ways to solve a matrix, on this repository's core recipe.

Usage: .venv/bin/python benchmarks/check.py [six] [warm] [bytes] [scale] [meta]
`check` is given the eight variants of the core, which is the recipe that the builders solve. `six` takes the
feedstock that `init` writes for examples/saxpy instead.
Run it at the repository's root. On their first run the builders download several GB.
"""

import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

import forgeline
from forgeline.builders import tools
from forgeline.conda.solver import Solver
from forgeline.platforms import current_platform
from forgeline.util.cache import cache_dir


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **(env or {})})
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def measure(job: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    job()
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def race(sides: Mapping[str, Callable[[], object]], rounds: int = 5) -> None:
    """Time the sides in turn, after a warm-up round, and compare their medians with the first side's."""
    timed = [[measure(job) for job in sides.values()] for _ in range(1 + rounds)][1:]
    costs = [list(map(statistics.median, zip(*side, strict=True))) for side in zip(*timed, strict=True)]
    for label, (seconds, cpu) in zip(sides, costs, strict=True):
        ratios = f"{seconds / costs[0][0]:.2f} of the first, {cpu / costs[0][1]:.2f} in CPU time"
        print(f"{label:44} {seconds:6.2f} s, {cpu:6.2f} s of CPU   {ratios}", flush=True)


def with_solve(scratch: Path) -> str:
    with tools.rattler_build_invocation() as invocation:
        command = (tools.executable("rattler-build"), "build", *invocation.arguments, "--render-only")
        recipe = ("--with-solve", "--recipe", "recipe/recipe.yaml", "--output-dir", scratch)
        return run(*map(str, (*command, *recipe)), env=invocation.environment)


def check(scratch: Path, *options: str | Path, afresh: bool = False) -> None:
    """With a cache of its own, but for the tools. `afresh` forgets the renders and solutions in it."""
    cache = scratch / "cache"
    if not cache.exists():
        cache.mkdir()
        (cache / "tools").symlink_to(cache_dir("tools"))
    for name in ("renders", "solves") if afresh else ():
        shutil.rmtree(cache / name, ignore_errors=True)
    command = (sys.executable, "-m", "forgeline", "check", "--select", "cpu-*", "--select", "cuda*")
    run(*command, *options, env={"FORGELINE_CACHE": str(cache)})


def warm(scratch: Path) -> None:
    race(
        {
            "rattler-build --render-only --with-solve": lambda: with_solve(scratch),
            "check, rendering and solving all afresh": lambda: check(scratch, afresh=True),
            "check, warm": lambda: check(scratch),
        }
    )


def six(scratch: Path) -> None:
    with chdir(shutil.copytree("examples/saxpy", scratch / "saxpy")):
        run(sys.executable, "-m", "forgeline", "init")
        warm(scratch)


def meta(scratch: Path) -> None:
    render = (
        tools.executable("conda-build", "conda"),
        "render",
        "recipe",
        "--override-channels",
        "-c",
        "conda-forge",
    )
    options = ("--builder", "conda-build")
    folders = {"CONDA_BLD_PATH": str(scratch), "CONDA_PKGS_DIRS": str(cache_dir("conda-packages"))}
    race(
        {
            "conda render": lambda: run(*render, env=tools.environment("conda-build") | folders),
            "check, rendering and solving all afresh": lambda: check(scratch, *options, afresh=True),
            "check, warm": lambda: check(scratch, *options),
        },
        rounds=1,
    )


def scale(scratch: Path) -> None:
    """Each added variant has a zlib pin of its own, so that no host environment is solved only once."""
    (tenfold := scratch / "tenfold.yaml").write_text(
        "zlib:\n" + "".join(f"  - '>=1.2.{n}'\n" for n in range(10))
    )
    race(
        {
            "check, 8 variants": lambda: check(scratch, afresh=True),
            "check, 80 variants": lambda: check(scratch, "-m", tenfold, afresh=True),
        },
        rounds=1,
    )


class Counter(BaseHTTPRequestHandler):
    """Stands in front of conda-forge, and notes the size of each answer that is part of a package."""

    channel = ""
    sizes: list[int] = []  # noqa: RUF012

    def do_GET(self) -> None:
        asked = {"Range": self.headers["Range"], "Accept-Encoding": "identity"}
        answer = requests.request(self.command, self.channel + self.path, headers=asked, timeout=300)
        self.send_response(answer.status_code)
        for name in ("Content-Length", "Content-Range", "Accept-Ranges"):
            if name in answer.headers:
                self.send_header(name, answer.headers[name])
        self.end_headers()
        self.wfile.write(answer.content)
        if self.path.endswith((".conda", ".tar.bz2")):
            self.sizes.append(len(answer.content))

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_: object) -> None:
        """Be quiet."""


def cold_bytes(scratch: Path) -> None:
    """rattler-build downloads each package of its environments once, so their sizes are its bytes."""
    solved = (entry["finalized_dependencies"] for entry in json.loads(with_solve(scratch)))
    environments = (each[kind] for each in solved for kind in ("build", "host") if each[kind])
    theirs = sum(
        {record["fn"]: record["size"] for env in environments for record in env["resolved"]}.values()
    )
    with Solver() as solver:
        Counter.channel = solver.search(["zlib"], ["conda-forge"], current_platform())[0].url.rsplit("/", 2)[
            0
        ]
    with ThreadingHTTPServer(("127.0.0.1", 0), Counter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        check(scratch, "-c", f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    ours = sum(Counter.sizes)
    sizes = f"rattler-build {theirs / 1e6:.0f} MB, check {ours / 1e6:.1f} MB"
    print(f"package bytes, cold: {sizes}, ratio {ours / theirs:.4f}")


def main(names: Sequence[str]) -> None:
    parts = {"six": six, "warm": warm, "bytes": cold_bytes, "scale": scale, "meta": meta}
    for name in names or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    compileall.compile_dir(forgeline.__path__[0], quiet=1)  # as an installer does
    main(sys.argv[1:])
