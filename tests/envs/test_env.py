import json
import os
import shutil
import subprocess
import sys

import pytest
import yaml

from forgeline import locks
from forgeline.engines import indexer
from support.channels import add_package
from support.mirror import serving

pytestmark = pytest.mark.real

RECIPE = """\
package: {name: thing, version: "1"}
requirements:
  build:
    - cc
    - if: cuda_compiler_version != "None"
      then: cuda-version ${{ cuda_compiler_version }}.*
  host: [lib, math]
  run:
    - if: cuda_compiler_version != "None"
      then: [__cuda, helper]
"""
PINS = 'cuda_compiler_version:\n  - None\n  - "12.8"\nlib:\n  - "1"\n'
ACTIVATE = """\
echo chatter
export CMAKE_ARGS="${CMAKE_ARGS:-}-DROOT=$PREFIX"
if [[ ${CONDA_BUILD:-0} == 1 && $cuda_compiler_version != None ]]; then export CUDAARCHS="75;80"; fi
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    channel = tmp_path_factory.mktemp("site") / "shop"
    files = {"etc/conda/activate.d/cc.sh": ACTIVATE, "bin/cc-demo": "#!/bin/sh\nexit 7\n"}
    add_package(channel, "cc", files=files, run_exports={"strong": ["runtime <2"], "weak": ["unwanted"]})
    for name, version in [
        ("runtime", "1"),
        ("runtime", "2"),
        ("lib", "1.0"),
        ("lib", "2.0"),
        ("helper", "1"),
    ]:
        add_package(channel, name, version)
    add_package(channel, "cuda-version", "12.8")
    add_package(channel, "math", build="cpu", depends=["runtime"])
    add_package(channel, "math", build="gpu", build_number=9, depends=["cuda-version"])
    indexer.index(channel)
    return channel.parent


@pytest.fixture
def project(rattler_build, home, site, write, monkeypatch):
    """A feedstock as the working directory, whose channel `shop` is a copy that the test may change."""
    folder = write({
        "project/recipe/recipe.yaml": RECIPE,
        "project/recipe/conda_build_config.yaml": PINS + "channel_sources:\n  - shop\n",
    })  # fmt: skip
    shutil.copytree(site, folder / "site")
    (home / ".condarc").write_text(f"channel_alias: {(folder / 'site').as_uri()}")
    monkeypatch.setenv("FORGELINE_RATTLER_BUILD", str(rattler_build))
    monkeypatch.chdir(folder / "project")
    return folder / "project"


def pinned(project, id_):
    return {record.name: str(record) for record in locks.read(project / f"locks/{id_}.lock").packages}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def installed(prefix):
    listings = (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json"))
    return {listing["fn"]: listing["sha256"] for listing in listings}


def in_shell(script):
    script = f'forgeline() {{ "{sys.executable}" -m forgeline "$@"; }}\n{script}'
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True)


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
    assert forgeline("env", "create").status == 2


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


def test_an_environment_file_beside_the_recipe_and_alone(project, forgeline):
    text = "channels: [shop, defaults]\ndependencies:\n- lib=1\n- pip: [x]\nvariables: {LEVEL: 1.10}\n"
    (project / "environment.yml").write_text(text, encoding="utf-16", newline="\r\n")
    outcome = forgeline("env", "lock", "--format", "json")
    assert [lock["id"] for lock in outcome.json["locks"]] == ["cpu", "cuda12.8", "environment"]
    assert (outcome.rules, outcome.json["findings"][0]["line"]) == (["pip-not-locked"], 4)
    assert forgeline("env", "create", "--only", "environment", "--locked").status == 0
    shutil.rmtree(project / "recipe")
    assert in_shell("forgeline env run --locked -- printenv LEVEL").stdout == "1.10\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("dependencies:\n\t- lib", 2, "not valid YAML"),
        ("name: a\ndependancies: [lib]", 2, "unknown key"),
        ("dependencies: [lib]\ndependencies: [cc]", 2, "twice"),
        ("dependencies:\n- lib\n- cc: 1", 3, "where one value belongs"),
        ("dependencies: [lib]\nvariables:\n  URL: https://me:pw@a.test", 3, "holds credentials"),
        ("name: a", None, "lists no conda packages"),
        ("", None, "is not a mapping"),
    ],
)
def test_a_bad_environment_file(write, forgeline, text, line, message):
    outcome = forgeline("env", "lock", write({"dev.yml": text}) / "dev.yml", "--format", "json")
    [finding] = outcome.json["findings"]
    assert (outcome.status, finding["line"]) == (2, line)
    assert message in finding["message"]
