"""A feedstock for several platforms, the names of its CI jobs, and folded lists of its variants."""

import itertools
import random

import pytest

from forgeline.feedstock import MatrixOptions, load_matrix
from forgeline.feedstock.labels import fold, label
from support.recipes import feedstock, pins, recipe

pytestmark = pytest.mark.real

JOBS = {"linux_64_zlib1.2": "1.2", "linux_64_zlib1.3": "1.3", "osx_arm64_": "1.3", "win_64_": "1.3"}
FILES = feedstock(recipe("requirements:\n  host:\n    - zlib")) | {
    f".ci_support/{name}.yaml": pins(zlib=version) for name, version in JOBS.items()
}
EVERY = ["linux-64:zlib1.2", "linux-64:zlib1.3", "osx-arm64:default", "win-64:default"]


@pytest.mark.parametrize("command", [["matrix"], ["check", "--no-solve"]])
@pytest.mark.parametrize(
    ("options", "ids", "left_out"),
    [
        (["--platform=linux-64"], ["zlib1.2", "zlib1.3"], 2),
        (["--platform=all"], EVERY, 0),
        (["--platform=all", "--select=win-64:*"], ["win-64:default"], 0),
        (["--only=linux_64_zlib1.3"], ["zlib1.3"], 2),
        (["--only=.ci_support/win_64_.yaml"], ["default"], 3),
        (["--only=win_64_", "--only=linux_64_zlib1.2"], ["linux-64:zlib1.2", "win-64:default"], 1),
    ],
)
def test_platforms_and_job_names(forgeline, write, command, options, ids, left_out):
    report = forgeline(*command, write(FILES), *options, "--format=json").json
    assert (sorted(variant["id"] for variant in report["variants"]), report["left_out"]) == (ids, left_out)


def test_a_plain_run_says_what_it_left_out(forgeline, write):
    assert (
        "2 configurations for other platforms" in forgeline("matrix", write(FILES), "--platform=linux-64").out
    )


def test_a_build_is_for_one_platform(forgeline, write):
    assert forgeline("build", write(FILES), "--platform=all").status == 2


@pytest.fixture
def variants(write):
    text = recipe("build:\n  script: make ${{ cuda_compiler_version }} ${{ python }} ${{ mpi }}")
    keys = pins(
        cuda_compiler_version=["None", "12.9", "13.0"],
        python=["3.12", "3.13", "3.14", "3.15"],
        mpi=["a", "b"],
    )
    return load_matrix(write(feedstock(text, keys)), options=MatrixOptions(platform="linux-64")).variants


@pytest.mark.parametrize(
    ("start", "folded"),
    [
        ("", "all 24"),
        ("cuda", "cuda* (all 16)"),
        ("cuda13.0-a", "cuda13.0 a (all Pythons)"),
        ("cpu-b-python3.12", "cpu-b-python3.12"),
    ],
)
def test_folding(variants, start, folded):
    assert fold([variant.id for variant in variants if variant.id.startswith(start)], variants) == folded


def test_a_folded_list_names_just_its_variants(variants):
    def members(group):
        words = group.partition(" (")[0].replace("-", " ").split()
        parts = {
            variant.id: {*variant.id.split("-"), "cuda*" if variant.cuda else ""} for variant in variants
        }
        return {id_ for id_ in parts if parts[id_] >= set(words)}

    for seed, size in itertools.product(range(10), (2, 6, 12, 20)):
        ids = random.Random(seed).sample([variant.id for variant in variants], size)
        assert set().union(*map(members, fold(ids, variants).split(", "))) == set(ids)


def test_an_id_that_runs_together_has_a_label(write):
    text = recipe("build:\n  script: make ${{ hdf5 }} ${{ qt_version }}")
    variants = load_matrix(
        write(feedstock(text, pins(hdf5=["1.14", "2"], qt_version=["6", "none"])))
    ).variants
    assert (variants[-1].id, label(variants[-1])) == ("hdf52-no_qt_version", "hdf5=2 qt=none")
