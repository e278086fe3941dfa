import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline.scaffold.init_record import FILE_NAME, read_record
from forgeline.scaffold.merge import merge
from support.folders import contents

SAMPLE = Path(__file__).with_name("samples") / "version-1.forgeline-init.json"


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


@pytest.fixture
def update(project, forgeline):
    project("saxpy")
    assert forgeline("init", "--no-configure", "--cuda", "12.8").status == 0
    return lambda *arguments: forgeline("init", "--update", "--no-configure", *arguments, "--format", "json")


def test_with_nothing_new_nothing_changes(update):
    edit("recipe/build.sh", "cmake --install", "cmake --install --strip")
    before = contents(Path.cwd())
    assert (update().json["files"], contents(Path.cwd())) == ([], before)


def test_a_toolkit_a_platform_and_the_projects_changes_are_merged_with_the_users_edits(update):
    edit("recipe/recipe.yaml", "build_number: 0", "build_number: 3")
    edit("recipe/build.sh", "cmake --install", "cmake --install --strip")
    Path("environment.yml").unlink()
    edit("CMakeLists.txt", "VERSION 1.2.0", "VERSION 2.0.0")
    edit("CMakeLists.txt", "find_package(BLAS", "find_package(ZLIB REQUIRED)\nfind_package(BLAS")
    assert update("--cuda", "13.0", "--platform", "linux-aarch64").status == 0
    recipe, script = Path("recipe/recipe.yaml").read_text(), Path("recipe/build.sh").read_text()
    assert all(text in recipe for text in ('version: "2.0.0"\n  build_number: 3', "- zlib"))
    assert all(text in script for text in ("--strip", "12.8) export", "13.0) export"))
    assert ("linux_aarch64" in Path("conda-forge.yml").read_text(), Path("environment.yml").exists()) == (
        True,
        False,
    )
    assert update().json["files"] == []


def test_a_conflict_shows_the_difference_and_writes_nothing(update):
    edit("recipe/recipe.yaml", '"1.2.0"', '"1.2.0.post1"')
    edit("CMakeLists.txt", "VERSION 1.2.0", "VERSION 2.0.0")
    before = contents(Path.cwd())
    outcome = update("--cuda", "13.0")
    [finding] = (finding for finding in outcome.json["findings"] if finding["rule"] == "update-conflict")
    assert (outcome.status, finding["file"], finding["line"]) == (1, "recipe/recipe.yaml", 4)
    assert all(version in finding["message"] for version in ('"1.2.0"', '"1.2.0.post1"', '"2.0.0"'))
    assert contents(Path.cwd()) == before
    edit("recipe/recipe.yaml", '"1.2.0.post1"', '"2.0.0"')
    assert update("--cuda", "13.0").status == 0


def test_files_that_are_no_longer_needed_go_unless_edited(update):
    assert update("-D", "SAXPY_CUDA=ON").json["removed"] == ["recipe/cpuonly/recipe.yaml"]


@pytest.mark.real
def test_a_feedstock_without_a_record_still_gains_a_toolkit(update):
    Path(FILE_NAME).unlink()
    edit("recipe/build.sh", "cmake --install", "cmake --install --strip")
    assert update("--cuda", "13.0").status == 0
    assert all(
        text in Path("recipe/build.sh").read_text() for text in ("--strip", "12.8) export", "13.0) export")
    )


def test_the_sample_of_version_1_opens_whole(tmp_path):
    shutil.copy(SAMPLE, tmp_path / FILE_NAME)
    record = read_record(tmp_path)
    assert (record.options.cuda, record.options.definitions) == (("12.8",), {"FAST": "ON"})
    assert json.loads(record.to_text()) == json.loads(SAMPLE.read_text())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "Update forgeline"),
        ('"options"', '<<<<<<< HEAD\n"options"', "not valid JSON"),
        ('"name": ""', '"name": 3', "wrong type"),
        ('"recipe/build.sh"', '"../build.sh"', "outside the feedstock"),
    ],
)
def test_a_damaged_record_is_refused(update, old, new, cause):
    edit(FILE_NAME, old, new)
    outcome = update()
    assert (outcome.status, cause in outcome.out + outcome.err) == (2, True)


EDITS = st.dictionaries(st.integers(0, 11), st.sampled_from(["", "{0}\n{1}\n", "{1}\n"]), max_size=3)


@settings(deadline=None)
@given(EDITS, EDITS)
def test_where_git_merges_cleanly_the_result_is_the_same(tmp_path_factory, users, ours):
    def text(edits, word):
        return "".join(edits.get(n, "{0}\n").format(f"line {n}", f"{word} {n}") for n in range(12))

    folder, texts = (
        tmp_path_factory.mktemp("merge"),
        {"a": text(users, "a"), "o": text({}, ""), "b": text(ours, "b")},
    )
    for name, content in texts.items():
        (folder / name).write_text(content)
    done = subprocess.run(["git", "merge-file", "-p", *texts], cwd=folder, capture_output=True, text=True)
    merged, conflicts = merge(texts["o"], texts["a"], texts["b"])
    if done.returncode == 0:
        assert (merged, conflicts) == (done.stdout, [])
    elif not conflicts:
        assert all(
            line in merged for name in "ab" for line in texts[name].splitlines() if line.startswith(name)
        )


def test_naming_a_blas_adds_to_those_that_were_detected(update):
    assert (
        update("--blas", "openblas").status,
        "- mkl" in Path("recipe/conda_build_config.yaml").read_text(),
    ) == (0, True)
