"""A feedstock for `forgeline env`, and the small channel that it takes its packages from."""

import shutil
import subprocess
import sys

import pytest

from forgeline.conda import indexer
from support.channels import add_package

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
def context(tmp_path_factory):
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
def project(rattler_build, home, context, write, monkeypatch):
    """A feedstock as the working directory, whose channel `shop` is a copy that the test may change."""
    folder = write({
        "project/recipe/recipe.yaml": RECIPE,
        "project/recipe/conda_build_config.yaml": PINS + "channel_sources:\n  - shop\n",
    })  # fmt: skip
    shutil.copytree(context, folder / "site")
    (home / ".condarc").write_text(f"channel_alias: {(folder / 'site').as_uri()}")
    monkeypatch.setenv("FORGELINE_RATTLER_BUILD", str(rattler_build))
    monkeypatch.chdir(folder / "project")
    return folder / "project"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def in_shell(script):
    script = f'forgeline() {{ "{sys.executable}" -m forgeline "$@"; }}\n{script}'
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True)
