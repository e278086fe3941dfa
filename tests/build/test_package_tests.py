import shutil

import pytest

from forgeline.conda import package_cache
from support.channels import add_package
from support.mirror import serving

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
    assert forgeline("audit", *tiny.output.glob("*/tiny-*"), "-c", tiny.upstream).status == 0
    outcome = forgeline("test", *tiny.output.glob("*/tiny-*"), "-c", tiny.upstream)  # with its build record
    assert outcome.status == 1
    assert "needed: No such file or directory" in outcome.out


def test_a_lent_package_cache_has_the_packages_and_hashes_of_its_own(home, write):
    cache = write(
        {"cache/rattler/pkgs/a-1.0-0/file": "a", "cache/rattler/pkgs/a-1.0-0.lock": "hash", "other/.keep": ""}
    )
    package_cache.link_into(cache / "other")
    assert (cache / "other/a-1.0-0/file").read_text() == "a"
    (cache / "other/a-1.0-0.lock").write_text("another")
    assert (cache / "cache/rattler/pkgs/a-1.0-0.lock").read_text() == "hash"


def test_testing_leaves_the_package_cache_whole(tiny, tmp_path):
    tiny.edit("recipe/recipe.yaml", "  host: [lib]", "  run: [lib]")
    with serving(tiny.upstream.parent) as mirror:
        assert tiny.build("--only", "a", channel=f"{mirror.url}/upstream").status == 0
    assert (tmp_path / "cache/rattler/pkgs/lib-1.0-0/share/lib.txt").read_text() == "lib 1.0"


def test_a_package_without_tests_has_not_passed(home, tmp_path, forgeline):
    outcome = forgeline("test", add_package(tmp_path / "channel", "bare"), "--format", "json")
    assert (outcome.status, outcome.json["results"][0]["status"]) == (0, "none")


@pytest.mark.parametrize("name", ["absent.conda", "cut.conda", "cut.tar.bz2", "notes.txt"])
def test_what_is_no_package_is_refused(home, write, forgeline, name):
    folder = write({"cut.conda": b"PK\3\4", "cut.tar.bz2": b"BZh9", "notes.txt": "text"})
    outcome = forgeline("test", folder / name)
    assert outcome.status == 2
    assert name in outcome.err
    assert "fix: " in outcome.err


def test_a_download_that_fails_is_an_outage_and_no_failed_test(tiny, forgeline, tmp_path):
    tiny.edit("recipe/recipe.yaml", "  host: [lib]", "  run: [lib]")
    tiny.build("--only", "a")
    with serving(tiny.upstream.parent) as mirror:
        mirror.faults = ["500"] * 100
        outcome = forgeline("test", tiny.output, "-c", f"{mirror.url}/upstream", "--format", "json")
    assert (outcome.status, outcome.rules) == (4, ["unavailable"])


@pytest.mark.parametrize("chosen", ["", "2,3"])
def test_tests_keep_to_the_gpus_that_the_user_may_use(tiny, monkeypatch, chosen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    tiny.edit(
        "recipe/recipe.yaml", "      - grep", "      - echo GPUs=${CUDA_VISIBLE_DEVICES-all}.\n      - grep"
    )
    tiny.build("--only", "a")
    assert f"GPUs={chosen}." in (tiny.output / "logs/a.log").read_text().splitlines()


@pytest.mark.parametrize("spec", ["cudatoolkit", "cuda-version <13", "__cuda"])
def test_a_gpu_build_that_names_no_oldest_driver_needs_one_too(home, tmp_path, forgeline, monkeypatch, spec):
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "")
    package = add_package(tmp_path / "channel", "bare", depends=[spec])
    outcome = forgeline("test", package, "--require-gpu", "--format", "json")
    assert (outcome.status, outcome.rules) == (1, ["gpu-test-skipped"])
