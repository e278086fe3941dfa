"""Migrations and `ci rerender --in-place`, with the real conda-smithy."""

import os
import signal
import subprocess
import sys
import time

import pytest

from forgeline.builders import tools
from forgeline.conda import indexer
from support.channels import add_package
from support.folders import contents
from support.recipes import COMPILERS, feedstock, pins, recipe

pytestmark = pytest.mark.real

SETTINGS = {"conda-forge.yml": "conda_build_tool: rattler-build\n"}
USES_ZLIB = feedstock(recipe("build:\n  script: make\nrequirements:\n  host:\n    - zlib")) | SETTINGS
CUDA = feedstock(recipe(COMPILERS), build_sh='export CUDAARCHS="60;80"') | SETTINGS


def migration(timestamp=1700000000, migrator="kind: version, use_local: true", **keys):
    return f"__migrator: {{{migrator}, migration_number: 1}}\nmigrator_ts: {timestamp}\n{pins(**keys)}"


def matrix(forgeline, root, *options):
    return forgeline("matrix", root, "--format=json", *options).json


@pytest.mark.parametrize(
    ("text", "is_applied"),
    [
        (migration(zlib="99"), True),
        (migration(4e9, "kind: version", zlib="99"), True),
        (migration(1, "kind: version", zlib="99"), False),
    ],
    ids=["local", "newer than the pins", "finished"],
)
def test_the_feedstocks_migrations_apply_to_the_global_pins(forgeline, write, text, is_applied):
    root = write(USES_ZLIB | {".ci_support/migrations/zlib99.yaml": text})
    [variant] = matrix(forgeline, root, "--pinning")["variants"]
    assert (variant["config"]["zlib"] == "99") == is_applied


def test_a_preview_by_name_shows_new_variants_and_dropped_architectures(forgeline, write):
    report = forgeline("check", write(CUDA), "--no-solve", "--migration=cuda130", "--format=json").json
    assert (report["migration"]["gained"], report["migration"]["lost"]) == (["cuda13.0"], [])
    assert "P100 (6.0)" in report["migration"]["gpus"][0]["lost"]
    errors = [(f["rule"], f["variants"]) for f in report["findings"] if f["severity"] == "error"]
    assert errors == [("unsupported-arch", ["cuda13.0"])]


def test_a_preview_tells_what_stops_solving_from_what_was_broken(forgeline, write, tmp_path, monkeypatch):
    add_package(tmp_path / "channel", "zlib", "1")
    add_package(tmp_path / "channel", "good")
    indexer.index(tmp_path / "channel")
    text = recipe("requirements:\n  host:\n    - zlib\n    - ${{ extra }}")
    root = write(
        feedstock(text, pins(extra=["good", "absent"]))
        | {"pins.yaml": pins(zlib="1"), "two.yaml": migration(zlib="2")}
    )
    monkeypatch.setenv("FORGELINE_CONDA_FORGE_PINNING", str(root / "pins.yaml"))
    outcome = forgeline(
        "check", root, "-c", tmp_path / "channel", "--migration", root / "two.yaml", "--format=json"
    )
    assert (outcome.status, outcome.json["migration"]["stop_solving"]) == (1, ["good"])
    assert str(root / "two.yaml") in [finding["file"] for finding in outcome.json["findings"]]


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "Did you mean cuda130?"), ("- a\n", "is not a migration")]
)
def test_a_wrong_migration_is_bad_input(forgeline, write, monkeypatch, text, cause):
    monkeypatch.chdir(write(USES_ZLIB | ({"cuda13": text} if text else {})))
    outcome = forgeline("matrix", "--migration=cuda13")
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.fixture
def stale(write):
    """A feedstock with two migrations that its .ci_support does not have yet."""
    cuda = (tools.global_pins().parent / "share/conda-forge/migrations/cuda130.yaml").read_text()
    files = CUDA | {
        "recipe/recipe.yaml": recipe(COMPILERS + "  host:\n    - zlib\n    - bzip2"),
        "recipe/conda_build_config.yaml": pins(bzip2="7"),
        ".ci_support/linux_64_old.yaml": pins(zlib="1"),
        ".ci_support/migrations/cuda130.yaml": cuda,
        ".ci_support/migrations/zlib99.yaml": migration(zlib="99"),
        "notes.txt": "mine",
    }
    return write({f"demo-feedstock/{name}": text for name, text in files.items()}) / "demo-feedstock"


def test_pinning_gives_what_a_rerender_in_place_then_writes(forgeline, stale):
    def packages(*options):
        found = matrix(forgeline, stale, "--platform=all", *options)["variants"]
        return {
            (v["id"], v["config"]["zlib"], v["outputs"][0]["build"]) for v in found if "win" not in v["id"]
        }

    own = contents(stale / "recipe")
    assert forgeline("ci", "rerender", "--in-place", stale).status == 0
    assert packages() == packages("--pinning")
    assert ("linux-64:cuda13.0", "99") in {package[:2] for package in packages()}
    assert (contents(stale / "recipe"), (stale / "notes.txt").read_text()) == (own, "mine")
    assert "ignored-variant-file" not in forgeline("check", stale, "--no-solve", "--format=json").rules


@pytest.mark.parametrize(
    "seconds", [3, *(pytest.param(n / 2, marks=pytest.mark.full) for n in range(1, 30, 2))]
)
def test_a_killed_rerender_changes_all_or_nothing(stale, seconds):
    command = [sys.executable, "-m", "forgeline", "ci", "rerender", "--in-place", stale]
    before = contents(stale)
    with subprocess.Popen(command, start_new_session=True) as child:
        time.sleep(seconds)
        os.killpg(child.pid, signal.SIGKILL)
    time.sleep(1)
    if (after := contents(stale)) != before:
        subprocess.run(command, check=True)
        assert contents(stale) == after


def test_a_project_is_not_rerendered_in_place(forgeline, write):
    before = contents(root := write(USES_ZLIB | {"README.md": "mine"}))
    assert (forgeline("ci", "rerender", "--in-place", root).status, contents(root)) == (2, before)
