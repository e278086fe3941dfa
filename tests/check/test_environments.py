"""The rules that solve, on a small channel of real packages."""

import os

import pytest

from forgeline.build.channel import LocalChannel
from forgeline.build.plan import make_plan
from forgeline.check import check_matrix
from forgeline.check.context import CheckContext
from forgeline.conda import indexer
from forgeline.conda.solver import Solver
from forgeline.feedstock import MatrixOptions, Selection, load_matrix
from forgeline.feedstock.environments import solve_environments
from support.channels import add_package
from support.mirror import serving
from support.recipes import feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("solving") / "small"
    for version in ("1", "2"):
        add_package(folder, "proto", version, run_exports={"weak": [f"proto {version}.*"]})
        add_package(
            folder,
            "vision",
            version,
            depends=[f"proto {version}.*"],
            run_exports={"weak": [f"vision {version}.*"]},
        )
    for version in ("12.8", "13.0"):
        add_package(folder, "cuda-version", version)
        add_package(folder, "libcublas-dev", version, depends=[f"cuda-version {version}.*"])
    add_package(folder, "viewer", depends=["vision 1.*"])
    add_package(folder, "needs-driver", depends=["__cuda >=12"])
    indexer.index(folder)
    return folder


@pytest.fixture(scope="module")
def solver():
    with Solver() as solver:
        yield solver


@pytest.fixture
def load(write, channel):
    return lambda files: load_matrix(
        write(files), options=MatrixOptions(channels=(str(channel),), platform="linux-64")
    )


@pytest.fixture
def errors(load, solver):
    return lambda files: [f for f in check_matrix(load(files), solver=solver) if f.severity == "error"]


def needing(name="demo", **sections):
    return recipe(
        "requirements:\n" + "".join(f"  {key}:\n    - {spec}\n" for key, spec in sections.items()), name=name
    )


def test_every_failing_variant_is_reported_and_equal_causes_merge(errors):
    text = needing(host="proto\n    - vision") + "build:\n  script: make ${{ blas }}\n"
    absent, conflict = sorted(
        errors(feedstock(text, pins(proto=["1", "2", "9"], vision="2", blas=["a", "b"]))),
        key=lambda f: f.line,
    )
    assert {absent.rule, conflict.rule} == {"unsolvable"}
    assert (absent.variants, line_of(absent)) == (("a-proto9", "b-proto9"), "- 9")
    assert absent.message.endswith("provides proto 9.*")
    assert (conflict.variants, line_of(conflict)) == (("a-proto1", "b-proto1"), "- 2")
    assert conflict.message.splitlines() == [
        "the host environment of demo cannot be solved",
        "vision 2.* needs proto 2.*, which conflicts with proto 1.*",
    ]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("build", needing(build="absent")),
        ("run", needing(run="absent")),
        ("test", recipe("tests:\n  - script: [x]\n    requirements:\n      run:\n        - absent")),
    ],
    ids=["build", "run", "test"],
)
def test_each_environment_is_solved(errors, kind, text):
    [finding] = errors(feedstock(text))
    assert finding.message.startswith(f"the {kind} environment")
    assert line_of(finding) == "- absent"
    assert not errors(feedstock(text.replace("absent", "proto")))


def test_run_exports_can_break_the_run_environment(errors):
    [finding] = errors(feedstock(needing(host="proto", run="viewer"), pins(proto=["1", "2"])))
    assert finding.variants == ("proto2",)
    _, cause = finding.message.splitlines()
    assert all(part in cause for part in ("proto 2.*", "viewer -> vision 1.*", "proto 1.*"))


def test_a_driver_is_assumed_only_for_a_cuda_variant(errors):
    text = needing(run="needs-driver") + "build:\n  script: make ${{ cuda_compiler_version }}\n"
    [finding] = errors(feedstock(text, pins(cuda_compiler_version=["None", "12.8"])))
    assert finding.variants == ("cpu",)
    assert finding.message.endswith("needs-driver needs __cuda >=12, and the build machine has no __cuda")


def test_a_variant_may_ask_for_a_newer_driver_than_its_toolkit(errors):
    text = needing(run="__cuda >=12.4") + "build:\n  script: make ${{ cuda_compiler_version }}\n"
    assert not errors(feedstock(text, pins(cuda_compiler_version=["12.0", "12.8"])))


def test_an_unpinned_cuda_library_brings_another_toolkit(errors):
    text = needing(host="libcublas-dev") + "build:\n  script: make ${{ cuda_compiler_version }}\n"
    rows = pins(cuda_compiler_version=["12.8", "13.0"])
    [finding] = errors(feedstock(text, rows))
    assert (finding.rule, finding.variants) == ("cuda-major-mismatch", ("cuda12.8",))
    assert not errors(
        feedstock(text.replace("- lib", "- cuda-version ${{ cuda_compiler_version }}.*\n    - lib"), rows)
    )


def core_and_add_on(vision, run="core"):
    return feedstock(needing("core", host="proto"), pins(proto=["1", "2"], vision=vision)) | {
        "recipe/image/recipe.yaml": needing("image", host="vision", run=run)
    }


def test_an_add_on_that_fits_only_one_variant_of_the_core(errors):
    [finding] = errors(core_and_add_on("1"))
    assert (finding.rule, finding.variants) == ("outputs-conflict", ("proto2", "image"))
    assert "proto 1.*" in finding.message
    assert "proto 2.*" in finding.message


def test_an_add_on_that_names_its_core_is_only_warned_of(load, solver):
    files = core_and_add_on("1", run="core * p1")
    files["recipe/recipe.yaml"] += "build:\n  string: p${{ proto }}\n"
    assert [(f.rule, f.severity) for f in check_matrix(load(files), solver=solver)] == [
        ("outputs-conflict", "warning")
    ]


def test_a_selection_cannot_make_a_conflict(load, solver):
    files = core_and_add_on(["1", "2"])
    files["recipe/recipe.yaml"] += "build:\n  string: p${{ proto }}\n"
    files["recipe/image/recipe.yaml"] = files["recipe/image/recipe.yaml"].replace(
        "- core", "- core * p${{ vision }}"
    )
    matrix = load(files)
    assert not check_matrix(matrix, solver=solver)
    assert not check_matrix(matrix, matrix.variants[:3], solver=solver)


def test_check_and_build_pick_the_same_of_two_tied_siblings(load, solver):
    files = feedstock(recipe("build:\n  string: p${{ flavor }}\n", name="core"), pins(flavor=["1", "2"]))
    tests = "tests:\n  - script: [x]\n    requirements: {run: [core * p1]}\n"
    files["recipe/image/recipe.yaml"] = needing("image", build="core * p2", host="core") + tests
    matrix = load(files)
    planned = make_plan(matrix, Selection(), None, LocalChannel(matrix.feedstock.root / "output")).solved
    checked = CheckContext(matrix=matrix, variants=matrix.variants, solver=solver).solved[-1]
    assert [env.records for env in checked.environments] == [
        env.records for env in planned["image"].environments
    ]


def test_environments_that_are_given_are_not_solved_again(load, solver, monkeypatch):
    matrix = load(feedstock(needing(host="proto"), pins(proto=["1", "9"])))
    solved = solve_environments(matrix.variants, solver)
    monkeypatch.setattr(solver.worker, "call", lambda *asked: pytest.fail(f"asked the solver: {asked}"))
    assert [f.variants for f in check_matrix(matrix, solver=solver, solved=solved)] == [("proto9",)]
    assert not check_matrix(matrix, matrix.variants[:1], solver=solver, solved=solved)


def test_no_package_is_downloaded(forgeline, write, tmp_path):
    folder = tmp_path / "site" / "heavy"
    add_package(folder, "big", files={"blob": os.urandom(3_000_000)}, run_exports={"weak": ["absent"]})
    indexer.index(folder)
    with serving(folder.parent) as mirror:
        outcome = forgeline(
            "check", write(feedstock(needing(host="big"))), "-c", f"{mirror.url}/heavy", "--format=json"
        )
    assert (outcome.status, outcome.rules) == (1, ["unsolvable"])
    assert outcome.json["variants"] == [{"id": "default", "status": "failed"}]
    assert 0 < mirror.package_bytes < 300_000
