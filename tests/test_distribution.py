"""forgeline itself, installed in each of the ways that the docs offer."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from forgeline import __version__
from forgeline.feedstock import load_matrix
from forgeline.feedstock.inputs import input_files

ROOT = Path(__file__).parent.parent
RECIPE = "package: {name: a, version: '1'}\nrequirements: {host: [zlib]}\n"


def run(*argv, cwd, **variables):
    done = subprocess.run(argv, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_all(folder):
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm.", cwd=folder)


@pytest.fixture
def repository(tmp_path):
    """The files of this working tree that make up the package, as a git repository."""
    folder = tmp_path / "repository"
    shutil.copytree(ROOT / "src/forgeline", folder / "src/forgeline")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    commit_all(folder)
    return folder


def build_wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    paths = (path for path in (ROOT / "src/forgeline").rglob("*") if path.is_file() and path.suffix != ".pyc")
    with zipfile.ZipFile(build_wheel(tmp_path)) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert packed == {str(path.relative_to(ROOT / "src")) for path in paths}


@pytest.mark.real
def test_the_recipe_agrees_with_pyproject_and_leaves_out_docs_and_core():
    matrix = load_matrix(ROOT / "recipe/forgeline")
    [variant] = matrix.variants
    [output] = variant.outputs
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert output.version == __version__
    assert {spec.replace(" ", "") for spec in output.requirements.run} == {
        f"python{project['requires-python']}",
        *project["dependencies"],
    }
    inputs = {"/".join(path.relative_to(ROOT).parts[:2]) for path in input_files(variant, matrix.feedstock)}
    assert inputs == {"LICENSE", "pyproject.toml", "recipe/forgeline", "src/forgeline"}


@pytest.mark.real
@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_by_pip_it_works_outside_the_checkout(source, repository, write):
    folder = write({"project/recipe.yaml": RECIPE})
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    wanted = build_wheel(folder) if source == "wheel" else f"git+{repository.as_uri()}"
    run(folder / "venv/bin/pip", "install", "--no-compile", wanted, cwd=folder)
    run(folder / "venv/bin/forgeline", "env", "create", cwd=folder / "project")
    assert (folder / "project/.forgeline/envs/default/include/zlib.h").exists()


@pytest.mark.real
@pytest.mark.full
def test_the_pre_commit_hook(repository, write, conda_prefix):
    folder = write({"project/recipe/recipe.yaml": RECIPE})
    project = folder / "project"
    commit_all(project)
    command = [conda_prefix("pre-commit >=4") / "bin/pre-commit", "try-repo", repository, "--all-files"]
    assert "Passed" in run(*command, cwd=project, PRE_COMMIT_HOME=str(folder / "home"))
    (project / "recipe/variants.yaml").write_text("a: [1, 2]\nb: [1]\nzip_keys: [[a, b]]\n")
    with pytest.raises(AssertionError, match="zip-length"):
        run(*command, cwd=project, PRE_COMMIT_HOME=str(folder / "home"))
