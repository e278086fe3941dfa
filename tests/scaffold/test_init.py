import pytest

from support.folders import contents


def test_init_writes_a_whole_feedstock(project, forgeline):
    project("saxpy")
    outcome = forgeline(
        "init", "--no-configure", "--cuda", "12.8, 13.0", "--builder", "conda-build", "--format", "json"
    )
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
        ".forgeline-init.json",
    ]
    assert (outcome.json["build_system"], outcome.json["configured"]) == ("CMake", False)
    assert outcome.json["libraries"]["cudart"] == ["cuda-cudart-dev"]


def test_nothing_is_overwritten_without_force(project, forgeline):
    root = project("squeeze")
    (root / "environment.yml").write_text("mine")
    assert "file-kept" in forgeline("init", "--no-configure", "--format", "json").rules
    (root / "recipe/build.sh").write_text("edited")
    before = contents(root)
    assert before[root / "environment.yml"] == b"mine"
    assert forgeline("init", "--no-configure").status == 2
    assert contents(root) == before
    assert forgeline("init", "--no-configure", "--force").status == 0
    assert "cmake" in (root / "recipe/build.sh").read_text()


def test_recipes_that_an_earlier_run_left_are_named(project, forgeline):
    project("saxpy")
    forgeline("init", "--no-configure")
    again = forgeline(
        "init", "--no-configure", "--force", "--builder", "conda-build", "--cuda", "none", "--format", "json"
    )
    left = [finding["file"] for finding in again.json["findings"] if finding["rule"] == "file-kept"]
    assert left == ["recipe/recipe.yaml", "recipe/cpuonly/recipe.yaml"]


def test_a_workflow_that_github_would_not_see_is_reported(project, forgeline, tmp_path):
    project("squeeze")
    assert "workflow-misplaced" not in forgeline("init", "--no-configure", "--format", "json").rules
    (tmp_path / ".git").mkdir()
    assert "workflow-misplaced" in forgeline("init", "--no-configure", "--force", "--format", "json").rules


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_read(write, forgeline, encoding):
    root = write({"CMakeLists.txt": 'project(a\r\n  DESCRIPTION "Café")\r\n'.encode(encoding)})
    assert forgeline("init", "--no-configure", root).status == 0
    assert "summary: Café\n" in (root / "recipe/recipe.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["src"], "has no CMakeLists.txt, meson.build"),
        (["src"], "There is one in /"),
        (["scr"], "is not a folder"),
        (["--blas", "atlas"], "not a known BLAS"),
        (["-D", "X"], "NAME=VALUE"),
        (["--python", "3"], "not a Python version"),
        (["--name", "My Lib"], "not a conda package name"),
        (["--version", "1-2"], "not a conda version"),
        (["--cuda-archs", "fast"], "not a GPU architecture"),
        (["--platform", "osx-64"], "no recipe can be written for osx-64"),
        (["--update"], "no recipe/ to update"),
        (["--update", "--force"], "neither --force"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(project, forgeline, arguments, cause):
    root = project("saxpy")
    before = contents(root)
    outcome = forgeline("init", "--no-configure", *arguments)
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert contents(root) == before
