"""The committed locks, and the real tools that our exports are for."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from forgeline.builders import tools
from forgeline.model import locks

ROOT = Path(__file__).parent.parent.parent

pytestmark = pytest.mark.real


@pytest.mark.parametrize("source", [".", "scripts/linters.yml"])
def test_the_committed_locks_are_current(source, forgeline):
    outcome = forgeline("env", "lock", ROOT / source, "--check", "--format", "json")
    assert (outcome.status, outcome.json["findings"]) == (0, [])


@pytest.mark.full
@pytest.mark.parametrize("variant", ["cpu-openblas", "cuda12.8-mkl"])
def test_the_core_compiles_and_passes_ctest(variant, tmp_path):
    shutil.copytree(ROOT / "src/forgecore", tmp_path / "src/forgecore")
    command = [sys.executable, "-m", "forgeline", "env", "run", ROOT, "--only", variant, "--locked"]
    command += ["--prefix", tmp_path / "env", "--", "cmake", "--workflow", "--preset", "release"]
    done = subprocess.run(command, cwd=tmp_path / "src/forgecore", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "100% tests passed" in done.stdout


@pytest.mark.full
@pytest.mark.parametrize("to", ["explicit", "environment.yml", "conda-lock"])
def test_conda_and_conda_lock_install_the_export(to, forgeline, write, conda_prefix):
    folder = write({"dev.yml": "dependencies: [python 3.13.*, six, zlib]"})
    name = {"explicit": "explicit.txt", "environment.yml": "environment.yml", "conda-lock": "conda-lock.yml"}[
        to
    ]
    assert forgeline("env", "export", folder / "dev.yml", "--to", to, "-o", folder / name).status == 0
    conda, prefix = tools.executable("conda-build", "conda"), folder / "env"
    if to == "conda-lock":
        command = [conda_prefix("conda-lock") / "bin/conda-lock", "install", "--conda", conda, name]
    else:
        command = [conda, *(["create"] if to == "explicit" else ["env", "create"]), "--yes", "--file", name]
    settings = {"CONDA_PKGS_DIRS": str(folder / "pkgs"), "CONDA_REGISTER_ENVS": "false"}
    settings |= {"CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY": "false"}
    subprocess.run([*command, "--prefix", prefix], cwd=folder, env=os.environ | settings, check=True)
    found = {json.loads(path.read_text())["fn"] for path in prefix.glob("conda-meta/*.json")}
    assert found == {record.file_name for record in locks.read(folder / "locks/dev.lock").packages}
    subprocess.run([prefix / "bin/python", "-c", "import six"], check=True)
