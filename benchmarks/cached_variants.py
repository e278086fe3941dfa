"""Times `forgeline build` with nothing to do, for a small matrix and for one ten times as large.

Usage: cached_variants.py [SMALL]. Only one variant is really built. The others get links to its package,
with the records that their own builds would write.
"""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from timing import measure

from forgeline.build.channel import LocalChannel
from forgeline.build.fingerprints import Fingerprinter
from forgeline.build.record import read_record, write_record
from forgeline.feedstock import load_matrix

RECIPE = """\
package: {name: many, version: "1.0"}
build: {string: "${{ flavor }}", script: "mkdir -p $PREFIX/share; echo > $PREFIX/share/out.txt"}
"""


def cached_seconds(root: Path, count: int) -> float:
    for folder in ("recipe", "empty/noarch"):
        (root / folder).mkdir(parents=True)
    (root / "empty/noarch/repodata.json").write_text("{}")
    (root / "recipe/recipe.yaml").write_text(RECIPE)
    (root / "recipe/conda_build_config.yaml").write_text(
        "flavor:\n" + "".join(f"  - f{n}\n" for n in range(count))
    )
    build = [
        sys.executable,
        "-m",
        "forgeline",
        "build",
        str(root),
        f"--output-dir={root}/output",
        f"-c{root}/empty",
    ]
    subprocess.run([*build, "--only", "f0"], check=True, capture_output=True)

    first = root / "output/linux-64/many-1.0-f0.conda"
    record, matrix = read_record(first), load_matrix(root)
    fingerprints = Fingerprinter(matrix.feedstock, ())
    for variant in (variant for variant in matrix.variants if variant.id != "f0"):
        [output] = variant.outputs
        (package := first.with_name(f"{output.stem}.conda")).hardlink_to(first)
        inputs = replace(fingerprints.inputs(variant, output), builder=record.inputs.builder)
        write_record(
            replace(record, package=package.name, output=output.stem, variant=variant.id, inputs=inputs),
            package,
        )
    LocalChannel(root / "output").publish()

    results = json.loads(subprocess.run([*build, "--format", "json"], capture_output=True).stdout)["results"]
    if [result["status"] for result in results] != ["cached"] * count:
        sys.exit("not every variant is cached")
    cost = measure(build)
    print(
        f"{count:5} variants: {cost.seconds:6.2f} s, {cost.cpu_seconds:6.2f} CPU s, {cost.megabytes:4.0f} MB"
    )
    return cost.cpu_seconds


if __name__ == "__main__":
    small = int(sys.argv[1]) if sys.argv[1:] else 100
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (cached_seconds(Path(scratch, str(count)), count) for count in (small, 10 * small))
    print(f"ten times the variants take {many / few:.1f} times the CPU time")
