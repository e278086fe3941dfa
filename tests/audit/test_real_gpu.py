"""The model of the driver agrees, kernel by kernel, with what a real GPU did.

`support/cuda_programs.py` made the records in `gpu_runs/`, and says how to add those of another GPU.
"""

import json
import os
from pathlib import Path

import pytest

from forgeline.audit.driver import binary_support
from forgeline.binary.unpacked import read_single
from forgeline.cuda import Version, worst
from support import cuda_programs

PROGRAMS = {program.name: program for program in cuda_programs.programs()}
RECORDS = {
    path.stem: [json.loads(line) for line in path.read_text().splitlines()]
    for path in sorted(Path(__file__).parent.glob("gpu_runs/*.jsonl"))
}
QUICK = (
    "half-ptx",
    "empty-link-image",
    "a-newer",
    "zstd",
    "archive-half",
    "rdc-function",
    "rdc-one-without-ptx",
    "rdc-variable-without-ptx",
    "lto-older-library",
    "lto-archive",
)


def test_the_records_are_of_these_programs():
    assert RECORDS
    for _, *runs in RECORDS.values():
        assert {run["name"]: run["program"] for run in runs} == {n: str(p) for n, p in PROGRAMS.items()}


@pytest.fixture(scope="module")
def variables(conda_prefix):
    return {"PATH": f"{conda_prefix('cuda-nvcc=13.0', 'gxx=14') / 'bin'}{os.pathsep}{os.defpath}"}


@pytest.mark.real
@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.full) for name in PROGRAMS]
)
def test_the_verdict_is_what_the_gpu_did(name, variables, tmp_path):
    [binary] = read_single(cuda_programs.build(PROGRAMS[name], tmp_path, variables)).binaries
    assert not binary.damage
    assert binary.images or binary.gpu.has_unlinked_lto
    for machine, *runs in RECORDS.values():
        [run] = [run for run in runs if run["name"] == name]
        failed = {kernel for kernel, error in run["jit"].items() if error}
        ran = [
            "jit" if error else "native" for kernel, error in run["no_jit"].items() if kernel not in failed
        ]

        support = binary_support(binary.gpu, Version.parse(machine["capability"]), Version(13, 0))
        named = {kernel for unit in (*support.failing, *support.unused) for kernel in unit.kernels}
        assert (support.verdict, named) == ((worst(ran), failed) if ran else ("none", set())), run
