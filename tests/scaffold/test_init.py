import json
import shutil
from pathlib import Path

import pytest

from forgeline.feedstock import load_matrix
from forgeline.feedstock.inputs import input_files
from support.folders import contents

PROJECTS = {
    "saxpy": Path(__file__).parents[2] / "examples" / "saxpy",
    "squeeze": Path(__file__).with_name("projects") / "squeeze",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    def enter(name):
        monkeypatch.chdir(shutil.copytree(PROJECTS[name], tmp_path / name))
        return Path.cwd()

    return enter


def test_init_writes_a_whole_feedstock(project, forgeline):
    project("saxpy")
    outcome = forgeline("init", "--cuda", "12.8, 13.0", "--builder", "conda-build", "--format", "json")
    assert outcome.status == 0
    assert outcome.json["files"] == [
        "recipe/meta.yaml",
        "recipe/conda_build_config.yaml",
        "recipe/build.sh",
        "recipe/check_loading.sh",
        "recipe/cpuonly/meta.yaml",
        "conda-forge.yml",
        "environment.yml",
        ".github/workflows/forgeline.yml",
    ]
    assert outcome.json["libraries"]["cudart"] == ["cuda-cudart-dev"]


def test_nothing_is_overwritten_without_force(project, forgeline):
    root = project("squeeze")
    (root / "environment.yml").write_text("mine")
    assert "file-kept" in forgeline("init", "--format", "json").rules
    (root / "recipe/build.sh").write_text("edited")
    before = contents(root)
    assert before[root / "environment.yml"] == b"mine"
    assert forgeline("init").status == 2
    assert contents(root) == before
    assert forgeline("init", "--force").status == 0
    assert "cmake" in (root / "recipe/build.sh").read_text()


def test_recipes_that_an_earlier_run_left_are_named(project, forgeline):
    project("saxpy")
    forgeline("init")
    again = forgeline("init", "--force", "--builder", "conda-build", "--cuda", "none", "--format", "json")
    left = [finding["file"] for finding in again.json["findings"] if finding["rule"] == "file-kept"]
    assert left == ["recipe/recipe.yaml", "recipe/cpuonly/recipe.yaml"]


def test_a_workflow_that_github_would_not_see_is_reported(project, forgeline, tmp_path):
    project("squeeze")
    assert "workflow-misplaced" not in forgeline("init", "--format", "json").rules
    (tmp_path / ".git").mkdir()
    assert "workflow-misplaced" in forgeline("init", "--force", "--format", "json").rules


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_read(write, forgeline, encoding):
    root = write({"CMakeLists.txt": 'project(a\r\n  DESCRIPTION "Café")\r\n'.encode(encoding)})
    assert forgeline("init", root).status == 0
    assert "summary: Café\n" in (root / "recipe/recipe.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["src"], "has no CMakeLists.txt"),
        (["src"], "There is one in /"),
        (["scr"], "is not a folder"),
        (["--blas", "atlas"], "not a known BLAS"),
        (["-D", "X"], "NAME=VALUE"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(project, forgeline, arguments, cause):
    root = project("saxpy")
    before = contents(root)
    outcome = forgeline("init", *arguments)
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert contents(root) == before


def build(forgeline, *arguments):
    outcome = forgeline("build", *arguments, "--format", "json")
    assert outcome.status == 0, outcome.out
    return {result["id"]: result["packages"][0] for result in outcome.json["results"]}


@pytest.mark.real
def test_a_new_feedstock_passes_check(project, forgeline):
    project("saxpy")
    forgeline("init")
    outcome = forgeline("check", "--format", "json")
    assert (outcome.status, outcome.rules) == (0, [])


@pytest.mark.real
@pytest.mark.parametrize("builder", ["rattler-build", pytest.param("conda-build", marks=pytest.mark.full)])
def test_a_project_without_cuda_builds_unedited(project, forgeline, builder):
    root = project("squeeze")
    forgeline("init", "--builder", builder)
    package = Path(build(forgeline)["default"])
    index = json.loads((root / "output/linux-64/repodata.json").read_text())
    assert any(spec.startswith("libzlib") for spec in index["packages.conda"][package.name]["depends"])
    assert "lib/libsqueeze.so loads" in (root / "output/logs/default.log").read_text()


@pytest.mark.real
def test_only_locks_settings_and_the_workflow_are_excluded_from_the_source(project, forgeline, write):
    root = project("squeeze")
    forgeline("init")
    write({f"squeeze/{name}": "version = 1\n" for name in ("locks/a.lock", "forgeline.toml", "locks/spin.h")})
    (root / "recipe/build.sh").write_text('find . -type f > "$PREFIX/seen"; cat "$PREFIX/seen"; exit 1\n')
    forgeline("build")
    seen = (root / "output/logs/default.log").read_text().splitlines()
    matrix = load_matrix(root)
    counted = [f"./{path.relative_to(root)}" for path in input_files(*matrix.variants, matrix.feedstock)]
    names = ["./locks/spin.h", "./locks/a.lock", "./forgeline.toml", "./.github/workflows/forgeline.yml"]
    assert (
        [name for name in names if name in seen] == [name for name in names if name in counted] == names[:1]
    )


@pytest.mark.real
@pytest.mark.full
def test_a_project_with_device_linking_and_blas_builds_unedited(project, forgeline):
    project("saxpy")
    forgeline("init")
    packages = build(forgeline, "--only", "cpu-openblas", "--only", "cuda13.0-mkl", "--only", "cpuonly")
    [audited] = forgeline("audit", packages["cuda13.0-mkl"], "--format", "json").json["packages"]
    [library] = (binary for binary in audited["binaries"] if binary["path"] == "lib/libsaxpy.so")
    assert library["sass"] == ["sm_75", "sm_90"]
    assert any(soname.startswith("libmkl_rt") for soname in library["needed"])
