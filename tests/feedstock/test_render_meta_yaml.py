"""meta.yaml through the real conda-build."""

import os
import subprocess
from pathlib import Path

import pytest

from forgeline.builders import tools
from forgeline.conda import indexer
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, load_matrix
from forgeline.model.outputs import DynamicPin
from support.channels import add_package
from support.recipes import feedstock, line_of, pins, recipe

pytestmark = pytest.mark.real

SPLIT = """\
{% set kind = "cpu" if cuda_compiler_version == "None" else "cuda" %}
package:
  name: demo-split
  version: 1.2.3
build:
  number: 4
outputs:
  - name: demo-proc
    build:
      string: {{ kind }}
  - name: libdemo
    script: install.sh
    build:
      run_exports:
        - {{ pin_subpackage('libdemo', max_pin='x.x') }}
    requirements:
      build:
        - {{ stdlib('c') }}
      host:
        - zlib
      run:
        - {{ pin_compatible('zlib', max_pin='x.x') }}
        - __cuda  # [cuda_compiler_version != "None"]
  - name: demo
    requirements:
      run:
        - {{ pin_subpackage('libdemo', exact=True) }}
        - zlib 1.3  # [cuda_compiler_version != "None"]
"""
PINS = pins(cuda_compiler_version=["None", "12.10"], zlib="1.3", c_stdlib="sysroot", c_stdlib_version="2.28")
FILES = feedstock(SPLIT, PINS, file="meta.yaml", install_sh="true")


@pytest.fixture
def load(write):
    return lambda files, platform="linux-64": load_matrix(
        write(files), options=MatrixOptions(platform=platform)
    )


def test_outputs_pins_and_scripts(load):
    cpu, cuda = load(FILES).variants
    assert (cpu.id, cuda.id) == ("cpu", "cuda12.10")
    for variant, kind in ((cpu, "cpu"), (cuda, "cuda")):
        by_name = {output.name: output for output in variant.outputs}
        assert len(variant.outputs) == len(by_name) == 3
        library = by_name["libdemo"]
        assert by_name["demo-proc"].build == kind
        assert by_name["demo"].requirements.run[0] == f"libdemo ==1.2.3 {library.build}"
        assert (library.build_number, library.scripts[0].file) == (4, "install.sh")
        assert (library.requirements.build, library.requirements.host) == (
            ("sysroot_linux-64 2.28.*",),
            ("zlib 1.3.*",),
        )
        assert library.requirements.compatible == (DynamicPin(name="zlib", lower="x.x.x.x.x.x", upper="x.x"),)
        assert library.requirements.run_exports == {"weak": ("libdemo >=1.2.3,<1.3.0a0",)}
    assert by_name["demo"].requirements.run[1] == "zlib 1.3.*"


@pytest.mark.full
def test_file_names_equal_those_that_conda_build_arrives_at_by_solving(load, tmp_path):
    channel = tmp_path / "channel"
    add_package(channel, "zlib", "1.3")
    add_package(channel, "sysroot_linux-64", "2.28", run_exports={"strong": ["__glibc >=2.28,<3.0.a0"]})
    indexer.index(channel)
    ours = {output.stem for variant in load(FILES).variants for output in variant.outputs}
    plain = subprocess.run(
        [
            tools.executable("conda-build"),
            "recipe",
            "--output",
            "--override-channels",
            "-c",
            channel.as_uri(),
        ],
        cwd=tmp_path,
        env=os.environ | {"CONDA_BLD_PATH": str(tmp_path / "bld"), "CONDA_PKGS_DIRS": str(tmp_path / "pkgs")},
        capture_output=True,
        text=True,
        check=True,
    )
    assert ours == {Path(line).stem for line in plain.stdout.splitlines() if line.endswith(".conda")}


@pytest.mark.full
def test_a_script_that_begins_to_use_a_key_is_noticed(load):
    files = feedstock(recipe(), pins(flavour=["a", "b"]), file="meta.yaml", build_sh="make")
    assert len(load(files).variants) == 1
    assert len(load({"recipe/build.sh": "make ${flavour}\n"}).variants) == 2


@pytest.mark.full
def test_another_platform(load):
    text = recipe("requirements:\n  run:\n    - a  # [osx and arm64]\n    - b  # [linux]")
    [variant] = load(feedstock(text, file="meta.yaml"), "osx-arm64").variants
    assert [(output.subdir, output.requirements.run) for output in variant.outputs] == [("osx-arm64", ("a",))]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("number: {{ nope }}", "`nope` is undefined"),
        pytest.param("number: {{ 1 | }}", "expected token", marks=pytest.mark.full),
        pytest.param("number: 1: 2", "not valid YAML", marks=pytest.mark.full),
        pytest.param("skip: true  # [cuda == ]", "Invalid selector", marks=pytest.mark.full),
    ],
)
def test_a_mistake_gets_its_line(load, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        load(feedstock(recipe(f"# no\nbuild:\n  skip: true  # [win]\n  {line}"), file="meta.yaml"))
    assert line_of(raised.value) == line


def test_a_build_tool_is_not_pinned_to_an_arbitrary_value_of_an_unused_axis(load):
    text = recipe("requirements:\n  build:\n    - python\n    - zlib")
    [variant] = load(feedstock(text, pins(python=["3.11", "3.12"], zlib="1.3"), file="meta.yaml")).variants
    assert variant.outputs[0].requirements.build == ("python", "zlib 1.3.*")
