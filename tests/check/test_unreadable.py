"""An unreadable package or a missing channel fails only the variants that use it."""

import json
import os

import pytest

from forgeline.conda import indexer
from support.channels import add_package
from support.mirror import serving

pytestmark = pytest.mark.real

RECIPE = "package: {name: a, version: '1'}\nrequirements:\n  host:\n    - lib\n"
LIBS = {"recipe/recipe.yaml": RECIPE, "recipe/variants.yaml": "lib: ['1', '2']\n"}


@pytest.fixture
def libs(tmp_path):
    """Two packages whose metadata no earlier test has cached."""
    packages = [add_package(tmp_path / "site/libs", "lib", v, files={"f": os.urandom(999)}) for v in "12"]
    indexer.index(tmp_path / "site/libs")
    return packages


def errors(outcome):
    return [(f["rule"], f["variants"]) for f in outcome.json["findings"] if f["severity"] == "error"]


@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(path.read_bytes()[:500])])
def test_a_package_that_is_gone_or_damaged(forgeline, write, libs, tmp_path, damage):
    damage(libs[0])
    with serving(tmp_path / "site") as mirror:
        outcome = forgeline("check", write(LIBS), "-c", f"{mirror.url}/libs", "--format=json")
    assert (outcome.status, errors(outcome)) == (1, [("unreadable-dependency", ["lib1"])])
    assert libs[0].name in outcome.json["findings"][0]["message"]
    assert [variant["status"] for variant in outcome.json["variants"]] == ["failed", "passed"]


def test_an_outage_keeps_its_exit_status(forgeline, write, libs, tmp_path):
    with serving(tmp_path / "site") as mirror:
        mirror.faults = ["drop"] * 1000
        outcome = forgeline("check", write(LIBS), "-c", f"{mirror.url}/libs", "--only=lib1", "--format=json")
    assert (outcome.status, errors(outcome)) == (4, [("unavailable", ["lib1"])])


def test_a_missing_channel(forgeline, write, libs, tmp_path):
    with serving(tmp_path / "site") as mirror:
        sources = json.dumps([f"{mirror.url}/absent", f"{mirror.url}/libs"])
        folder = write(
            {"recipe/recipe.yaml": RECIPE, "recipe/variants.yaml": f"\nchannel_sources: {sources}\n"}
        )
        outcome = forgeline("check", folder, "--format=json")
        misspelt = forgeline("check", folder, "-c", f"{mirror.url}/typo", "--format=json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["rule"], finding["line"]) == (1, "missing-channel", 2)
    assert [variant["status"] for variant in outcome.json["variants"]] == ["failed", "passed"]
    assert (misspelt.status, misspelt.rules) == (2, ["bad-input"])


def test_build_goes_on_with_the_other_variants(forgeline, write, libs, tmp_path):
    libs[0].unlink()
    options = ["-c", tmp_path / "site/libs", "--output-dir", tmp_path / "out", "--format=json"]
    outcome = forgeline("build", write(LIBS), *options)
    assert (outcome.status, errors(outcome)) == (1, [("unreadable-dependency", ["lib1"])])
    assert [variant["status"] for variant in outcome.json["results"]] == ["blocked", "built"]
