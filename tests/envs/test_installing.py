import json
import os
import subprocess

import pytest
import yaml

from forgeline import (
    InputError,
    Selection,
    activated,
    create_environment,
    lock_environments,
)
from support.mirror import serving
from support.shop import PINS, edit, in_shell

pytestmark = pytest.mark.real


def installed(prefix):
    listings = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    return {listing["fn"]: listing["sha256"] for listing in listings}


def test_locked_frozen_and_neither(project, forgeline):
    create, prefix = ("env", "create", "--only", "cpu"), project / ".forgeline/envs/cpu"
    assert [forgeline(*create, flag).status for flag in ("--locked", "--frozen")] == [1, 1]
    assert forgeline(*create).status == 0
    edit(project / "recipe/conda_build_config.yaml", '"1"', '"2"')
    assert forgeline(*create, "--locked", "--format", "json").rules == ["stale-lock"]
    assert forgeline(*create, "--frozen").status == 0
    assert "lib-1.0-0.conda" in installed(prefix)
    assert forgeline(*create).status == 0
    assert "lib-2.0-0.conda" in installed(prefix)
    unnamed = forgeline("env", "create")
    assert (unnamed.status, "Name one with --only: cpu, cuda12.8." in unnamed.err) == (2, True)


def test_one_lock_gives_the_same_packages_through_a_mirror(project, forgeline, home, monkeypatch):
    assert forgeline("env", "create", "--only", "cpu", "--prefix", "direct").status == 0
    monkeypatch.setenv("FORGELINE_CACHE", str(home / "another cache"))
    with serving(project.parent / "site", token="s3cret") as mirror:
        (home / ".condarc").write_text(f"channel_alias: {mirror.url}/t/s3cret")
        assert forgeline("env", "create", "--only", "cpu", "--locked", "--prefix", "mirrored").status == 0
    assert len(mirror.requests) == 4, "four packages and no index: nothing was solved"
    assert forgeline("env", "create", "--only", "cpu", "--prefix", "offline").status == 0
    assert installed(project / "direct") == installed(project / "mirrored") == installed(project / "offline")
    assert "s3cret" not in forgeline("env", "export", "--only", "cpu", "--to", "conda-lock").out


def test_a_channel_given_by_url_is_locked_by_name(project, forgeline, home):
    (home / ".condarc").write_text("channel_alias: file:///nowhere")
    (project / "recipe/conda_build_config.yaml").write_text(PINS)
    with serving(project.parent / "site", token="s3cret") as mirror:
        outcome = forgeline("env", "create", "--only", "cpu", "-v", "-c", f"{mirror.url}/t/s3cret/shop")
    assert outcome.status == 0
    text = (project / "locks/cpu.lock").read_text()
    assert '"channels": ["shop"]' in text
    assert "127.0.0.1" not in text
    assert "s3cret" not in text + outcome.out + outcome.err


def test_run_activates_as_in_a_package_build(project):
    done = in_shell("""
        show='echo "$cuda_compiler_version|$CUDAARCHS|$CMAKE_ARGS|$CONDA_BUILD"'
        forgeline env run --only cuda12.8 -- sh -c "$show"
        forgeline env run --only cuda12.8 --frozen -- cc-demo --help; echo $?
        forgeline env run --only cuda12.8 --frozen -- absent; echo $?
    """)
    assert done.stdout == f"12.8|75;80|-DROOT={project}/.forgeline/envs/cuda12.8|\n7\n2\n"
    assert "add its package to the recipe's build requirements" in done.stderr


def test_a_shell_line_given_as_one_word(project):
    assert "-- bash -c" in in_shell("forgeline env run --only cpu -- 'make | tee log'").stderr


def test_a_second_shell_hook_replaces_the_first(project):
    done = in_shell("""
        eval "$(forgeline env shell-hook --only cuda12.8)"
        eval "$(forgeline env shell-hook --only cpu --prefix "it's here")"
        echo "${CUDAARCHS-unset}|$CMAKE_ARGS|$PATH"
    """)
    prefix = project / "it's here"
    assert done.stdout == f"unset|-DROOT={prefix}|{prefix}/bin:{os.environ['PATH']}\n"


@pytest.fixture(scope="module")
def fish(conda_prefix):
    return conda_prefix("fish") / "bin/fish"


@pytest.mark.full
def test_the_hook_for_fish(fish, project, forgeline):
    prefix = project / "it's $here"
    hook = forgeline("env", "shell-hook", "--only", "cpu", "--shell", "fish", "--prefix", prefix).out
    shown = subprocess.check_output([fish, "--no-config", "-c", f"{hook}echo $PATH[1]"], text=True)
    assert shown == f"{prefix}/bin\n"


def test_a_recipe_that_needs_nothing(project, forgeline):
    (project / "recipe/recipe.yaml").write_text("package: {name: empty, version: '1'}")
    outcome = forgeline("env", "create", "--format", "json")
    assert (outcome.status, outcome.json["packages"]) == (0, [])


def test_exports_stay_plain_in_github_actions(project, forgeline, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    lines = forgeline("env", "export", "--only", "cpu", "--to", "explicit").out.splitlines()
    assert lines[1] == "@EXPLICIT"
    assert [line.split("/")[-1].split("-")[0] for line in lines[2:]] == ["cc", "lib", "runtime", "math"]
    forgeline("env", "export", "--only", "cpu", "--to", "environment.yml", "-o", "out.yml")
    assert "math=1.0=cpu" in yaml.safe_load((project / "out.yml").read_text())["dependencies"]


@pytest.mark.parametrize("words", [("create", "--prefix"), ("export", "--to", "explicit", "-o")])
def test_a_destination_below_a_plain_file(project, forgeline, words):
    outcome = forgeline("env", *words, "recipe/recipe.yaml/x", "--only", "cpu", "--format", "json")
    assert (outcome.status, outcome.rules) == (2, ["bad-input"])
    assert outcome.json["findings"][0]["fix"]


def test_a_program_can_lock_create_and_activate(project):
    [locked] = lock_environments(str(project), selection=Selection(only="cpu")).locks
    assert (locked.id, locked.file, locked.status) == ("cpu", project / "locks/cpu.lock", "written")
    made = create_environment(selection=Selection(only="cpu"), prefix="env", policy="locked")
    assert (made.id, made.prefix) == ("cpu", project / "env")
    assert activated(made)["CONDA_PREFIX"] == str(made.prefix)
    with pytest.raises(InputError, match="'lock' is not a policy"):
        create_environment(policy="lock")
