import shlex
import shutil

import pytest

from forgeline.conda import indexer
from forgeline.model import locks
from support.channels import add_package
from support.shop import edit

pytestmark = pytest.mark.real


def pinned(project, id_):
    return {record.name: str(record) for record in locks.read(project / f"locks/{id_}.lock").packages}


def test_locks_follow_the_recipe_and_a_cpu_lock_holds_no_cuda(project, forgeline):
    assert forgeline("env", "lock").status == 0
    assert list(pinned(project, "cpu").values()) == ["cc-1.0-0", "lib-1.0-0", "math-1.0-cpu", "runtime-1-0"]
    assert {"cuda-version", "helper"} < pinned(project, "cuda12.8").keys()
    assert "__cuda=12.8" in locks.read(project / "locks/cuda12.8.lock").virtual_packages
    text = (project / "locks/cpu.lock").read_text()
    assert str(project.parent) not in text
    assert forgeline("env", "lock", "--update").status == 0
    assert (project / "locks/cpu.lock").read_text() == text


def test_cuda_that_cannot_be_avoided_is_told(project, forgeline):
    edit(project / "recipe/recipe.yaml", "math]", "math * gpu]")
    outcome = forgeline("env", "lock", "--only", "cpu", "--format", "json")
    assert (outcome.status, outcome.rules) == (0, ["cuda-in-cpu-lock"])


def test_pins_stay_until_they_must_move_or_are_updated(project, forgeline):
    forgeline("env", "lock", "--only", "cpu")
    add_package(project.parent / "site/shop", "runtime", "1.5")
    indexer.index(project.parent / "site/shop")
    assert forgeline("env", "lock", "--only", "cpu", "--check").status == 0
    edit(project / "recipe/conda_build_config.yaml", '"1"', '"2"')
    before = (project / "locks/cpu.lock").read_text()
    checked = forgeline("env", "lock", "--only", "cpu", "--check")
    assert checked.status == 1
    assert "the requirement `lib 1.*` became `lib 2.*`" in checked.out
    assert (project / "locks/cpu.lock").read_text() == before
    for flags, change in [([], "~ lib-1.0-0 -> 2.0-0"), (["--update"], "~ runtime-1-0 -> 1.5-0")]:
        outcome = forgeline("env", "lock", "--only", "cpu", "--format", "json", *flags)
        assert outcome.json["locks"][0]["changes"] == [change]


def test_check_sees_missing_edited_and_orphaned_locks(project, forgeline):
    forgeline("env", "lock")
    (project / "locks/cuda12.8.lock").rename(project / "locks/cuda11.8.lock")
    edit(project / "locks/cpu.lock", "lib-1.0-0", "lib-2.0-0")
    edit(project / "locks/cpu.lock", "runtime-1-0", "other-1-0")
    outcome = forgeline("env", "lock", "--check", "--format", "json")
    assert (outcome.status, outcome.rules) == (1, ["stale-lock", "stale-lock", "orphan-lock"])
    assert outcome.json["findings"][0]["message"].splitlines()[1:] == [
        "`runtime` is needed by math, and is missing",
        "`lib 1.*` is required, but it holds lib-2.0-0",
    ]


def test_an_unsolvable_variant_keeps_its_lock_and_stops_no_other(project, forgeline):
    forgeline("env", "lock")
    before = pinned(project, "cuda12.8")
    edit(project / "recipe/recipe.yaml", "helper", "absent")
    edit(project / "recipe/conda_build_config.yaml", '"1"', '"2"')
    outcome = forgeline("env", "lock", "--format", "json")
    assert (outcome.status, outcome.rules) == (1, ["unsolvable"])
    assert "absent" in outcome.json["findings"][0]["message"]
    assert outcome.json["findings"][0]["fix"].startswith("Add `-c conda-forge`")
    assert (pinned(project, "cuda12.8"), pinned(project, "cpu")["lib"]) == (before, "lib-2.0-0")


@pytest.mark.parametrize(
    ("selection", "ids"),
    [
        (["--skip", "env*"], ["cpu", "cuda12.8"]),
        (["--select", "env*", "--only", "cpu"], ["cpu", "environment"]),
        (["--skip", "c*"], ["environment"]),
    ],
)
def test_the_environment_file_is_selected_like_a_variant(project, forgeline, selection, ids):
    (project / "environment.yml").write_text("dependencies: [lib]")
    outcome = forgeline("env", "lock", "--check", "--format", "json", *selection)
    assert [lock["id"] for lock in outcome.json["locks"]] == ids
    assert {finding["message"] for finding in outcome.json["findings"]} == {"there is no such lock"}
    assert "Did you mean environment?" in forgeline("env", "create", "--only", "enviroment").err


@pytest.mark.parametrize("flag", ["--locked", "--frozen"])
@pytest.mark.parametrize(
    "words", [["--only", "cpu", "-m", "my pins.yaml"], ["--only", "environment"], ["dev.yml", "-c", "shop"]]
)
def test_the_fix_is_the_command_that_writes_the_lock(project, forgeline, words, flag):
    (project / "my pins.yaml").write_text("lib: '2'")
    for name in ("environment.yml", "dev.yml"):
        (project / name).write_text("channels: [shop]\ndependencies: [lib]")
    export = ("env", "export", *words, flag, "--to", "explicit", "--format", "json")
    [finding] = forgeline(*export).json["findings"]
    assert forgeline(*shlex.split(finding["fix"].split("`")[1])[1:]).status == 0
    assert forgeline(*export).status == 0


def test_a_lock_for_another_platform_is_no_orphan(project, forgeline):
    forgeline("env", "lock")
    shutil.copy(project / "locks/cpu.lock", project / "locks/cuda12.8.linux-aarch64.lock")
    assert forgeline("env", "lock", "--check", "--format", "json").rules == []


def test_a_forgotten_channel_is_told(project, forgeline):
    add_package(project / "output", "lib", "1.0")
    add_package(project / "output", "own")
    indexer.index(project / "output")
    lock = ("env", "lock", "--only", "cpu")
    edit(project / "recipe/recipe.yaml", "math]", "math, own]")
    assert forgeline(*lock, "-c", "./output").status == 0
    for flags, rule in ((["--check"], "stale-lock"), ([], "unsolvable")):
        [finding] = forgeline(*lock, "--format", "json", *flags).json["findings"]
        assert finding["rule"] == rule
        assert "made with output: if that came from `-c`, give the same `-c` each time" in finding["fix"]
    edit(project / "recipe/recipe.yaml", "math, own]", "math]")
    assert "locks/cpu.lock no longer has output" in forgeline(*lock).err
