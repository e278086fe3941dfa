"""`forgeline env configure`, with conda-forge's CMake, Meson and scikit-build-core."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from forgeline import activated, create_environment
from support.recipes import feedstock, pins, recipe

pytestmark = pytest.mark.real

TOOLS = "requirements:\n  build: ['${{ compiler(\"c\") }}', ninja, %s]"
PINS = pins(c_compiler="gcc", c_compiler_version=14)
CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(demo C)
add_executable(demo demo.c)
target_compile_definitions(demo PRIVATE "WORD=\\"${WORD}\\"")
install(TARGETS demo)
"""
SOURCES = {"src/demo.c": "#include <stdio.h>\n#include <made.h>\nint main(void) { puts(WORD MADE); }\n"}
PREPARE = """\
cmake -E make_directory headers build
echo '#define MADE "!"' > headers/made.h
export CPATH=$PWD/headers
"""


@pytest.fixture
def project(write, monkeypatch):
    def call(files, tools, script, more=""):
        text = recipe("source: {path: ../src}", TOOLS % tools + more)
        monkeypatch.chdir(root := write(files | feedstock(text, PINS, build_sh=script)))
        return root

    return call


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def cache_of(folder):
    entries = re.findall(r"(?m)^(\w+):(?!INTERNAL)\w+=(.*)", (folder / "CMakeCache.txt").read_text())
    return {name: value.replace(str(folder), "") for name, value in entries}


def test_cmake_gets_the_scripts_options_and_a_preset_repeats_them(project, forgeline, tmp_path):
    script = (
        PREPARE + "cd build\ncmake -G Ninja $CMAKE_ARGS -D 'WORD:STRING=a b' -DOTHER='$x' ..\nninja install"
    )
    mine = {"version": 2, "configurePresets": [{"name": "mine", "generator": "Ninja", "binaryDir": "x"}]}
    root = project(
        SOURCES | {"src/CMakeLists.txt": CMAKE, "src/CMakeUserPresets.json": json.dumps(mine)},
        "cmake",
        script,
    )
    done = forgeline("env", "configure", "--format=json").json
    build = Path(done["build"])
    assert (done["findings"], {path.name for path in (root / "src").iterdir()}) == (
        [],
        {"demo.c", "CMakeLists.txt", "CMakeUserPresets.json"},
    )
    assert json.loads((build / "compile_commands.json").read_text())[0]["file"] == str(root / "src/demo.c")

    cmake, plain = root / ".forgeline/envs/default/bin/cmake", {"cwd": root / "src", "env": {}}
    assert '"mine"' in output_of(cmake, "--list-presets", **plain)
    output_of(cmake, "--preset", "default", "-B", tmp_path / "by-preset", **plain)
    assert cache_of(tmp_path / "by-preset") == cache_of(build)
    output_of(cmake, "--build", "--preset", "default", **plain)
    assert output_of(build / "demo") == "a b!\n"


def test_an_edit_by_the_script_is_named_and_not_made(project, forgeline):
    root = project(
        SOURCES | {"src/CMakeLists.txt": CMAKE}, "cmake", "sed -i s/puts/printf/ demo.c\ncmake -GNinja ."
    )
    assert forgeline("env", "configure", "--format=json").rules == ["source-differs"]
    assert (root / "src/demo.c").read_text() == SOURCES["src/demo.c"]


@pytest.mark.parametrize(
    ("script", "status", "cause"), [("true", 2, "calls none of cmake"), ("nothing", 1, "not found")]
)
def test_a_script_that_never_configures(project, forgeline, script, status, cause):
    project(SOURCES, "cmake", script)
    outcome = forgeline("env", "configure")
    assert (outcome.status, cause in outcome.err) == (status, True)


@pytest.mark.full
def test_meson(project, forgeline):
    files = {"src/meson.build": "project('demo', 'c')\nexecutable('demo', 'a.c')", "src/a.c": "int main;"}
    project(files, "meson", "meson setup build --buildtype minsize -Dwarning_level=3\nninja -C build")
    for _ in range(2):
        build = Path(forgeline("env", "configure", "--format=json").json["build"])
    assert {"-Os", "-Wpedantic"} <= set((build / "compile_commands.json").read_text().split())


def test_a_python_extension_is_installed_editable(project, forgeline):
    files = {
        "src/pyproject.toml": '[project]\nname = "demo"\nversion = "1"\n'
        '[build-system]\nrequires = []\nbuild-backend = "scikit_build_core.build"\n',
        "src/CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\n"
        "add_library(word MODULE word.c)\ntarget_compile_definitions(word PRIVATE N=${N})\n"
        "install(TARGETS word DESTINATION .)\n",
        "src/word.c": "int word(void) { return N; }",
        "src/demo/__init__.py": "",
    }
    host = "\n  host: [python 3.12.*, pip, scikit-build-core]"
    root = project(files, "cmake", "$PYTHON -m pip install . -vv --no-deps -Ccmake.define.N=7", host)
    assert forgeline("env", "configure").status == 0
    (root / "src/demo/__init__.py").write_text(
        "import ctypes, site; N = ctypes.CDLL(site.getsitepackages()[0] + '/libword.so').word()"
    )
    assert (
        output_of("python", "-c", "import demo; print(demo.N)", env=activated(create_environment())) == "7\n"
    )
