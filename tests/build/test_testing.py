import shutil

import pytest

from support.channels import add_package

pytestmark = pytest.mark.real


def test_a_gpu_package_is_tested_without_a_driver_unless_a_gpu_is_required(
    tiny, forgeline, monkeypatch, tmp_path
):
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "")
    tiny.edit("recipe/recipe.yaml", "  host: [lib]", "  run: [lib, __cuda >=12.4]")
    tiny.edit("recipe/recipe.yaml", "      - grep", "      - echo SKIPPED the GPU test\n      - grep")
    tiny.write(
        "forgeline.toml", 'version = 1\n[[ignore]]\nrule = "no-gpu-code"\nreason = "It is only a test."\n'
    )
    tiny.build("--only", "a")
    package = shutil.copy(tiny.package("tiny-*"), tmp_path)

    outcome = forgeline("test", package, "-c", tiny.upstream, "--format", "json")
    assert (outcome.status, outcome.rules) == (0, ["test-skipped"])
    assert outcome.json["results"][0]["skipped_tests"] == ["SKIPPED the GPU test"]

    outcome = forgeline("test", package, "-c", tiny.upstream, "--require-gpu", "--format", "json")
    assert (outcome.status, outcome.rules) == (1, ["gpu-test-skipped"])
    assert outcome.json["results"][0]["status"] == "failed"


def test_a_test_that_fails_on_this_machine_shows_why(tiny, forgeline, tmp_path):
    (tmp_path / "needed").touch()
    tiny.edit("recipe/recipe.yaml", "      - grep", f"      - cat {tmp_path}/needed\n      - grep")
    tiny.build("--only", "a")
    (tmp_path / "needed").unlink()
    outcome = forgeline("test", tiny.output, "-c", tiny.upstream)
    assert outcome.status == 1
    assert "needed: No such file or directory" in outcome.out


def test_a_package_without_tests_has_not_passed(home, tmp_path, forgeline):
    outcome = forgeline("test", add_package(tmp_path / "channel", "bare"), "--format", "json")
    assert (outcome.status, outcome.json["results"][0]["status"]) == (0, "none")


@pytest.mark.parametrize("name", ["absent.conda", "cut.conda", "cut.tar.bz2", "notes.txt"])
def test_what_is_no_package_is_refused(home, write, forgeline, name):
    folder = write({"cut.conda": b"PK\3\4", "cut.tar.bz2": b"BZh9", "notes.txt": "text"})
    outcome = forgeline("test", folder / name)
    assert outcome.status == 2
    assert name in outcome.err
