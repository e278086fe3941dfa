"""ccache serves build systems that know nothing of it."""

import pytest

from support.recipes import pins
from support.tiny import member

pytestmark = pytest.mark.real

GCC = {"c_compiler": "gcc", "c_compiler_version": "14", "c_stdlib": "sysroot", "c_stdlib_version": "2.28"}
CUDA = {"cxx_compiler": "gxx", "cxx_compiler_version": "14", "cuda_compiler": "cuda-nvcc"}
SOURCES = {
    "src/a.c": "int answer(void) { return 42; }\n",
    "src/a.cu": "__global__ void fill(int *x) { *x = 42; }\n",
    "src/Makefile": "all: a.o\n",
    "src/meson.build": "project('a', 'c')\nstatic_library('a', 'a.c')\n",
    "src/setup.py": "from setuptools import *\nsetup(name='a', ext_modules=[Extension('a', ['a.c'])])\n",
    "src/CMakeLists.txt": (
        "cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\nenable_language(CXX)\n"
        "unset(CMAKE_CXX_COMPILER_LAUNCHER)\nfind_package(CUDA REQUIRED)\ncuda_add_library(a STATIC a.cu)\n"
    ),
}
FIND_CUDA = "cmake -G Ninja -B b -DCUDA_TOOLKIT_ROOT_DIR=$BUILD_PREFIX/targets/x86_64-linux"
NVCC = "CUDA_NVCC_EXECUTABLE=$BUILD_PREFIX/bin/nvcc"


def recipe(script, tools):
    compilers = "\"${{ compiler('c') }}\", \"${{ stdlib('c') }}\""
    return (
        "package: {name: cached, version: '1'}\nsource: {path: ../src}\n"
        f"build: {{script: '{script}'}}\nrequirements: {{build: [{compilers}, {tools}]}}\n"
    )


@pytest.fixture
def build(write, forgeline, monkeypatch, tmp_path):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "objects"))

    def call(files, **more_pins):
        root = write(SOURCES | files | {"recipe/conda_build_config.yaml": pins(**GCC, **more_pins)})
        outcome = forgeline("build", root, "--output-dir", root / "output", "--format", "json")
        [result] = outcome.json["results"]
        assert result["status"] == "built", outcome.json["findings"]
        return result

    return call


@pytest.mark.parametrize(
    ("script", "tools", "source"),
    [
        ("make", "make", "src/a.c"),
        pytest.param("meson setup b && ninja -C b", "meson, ninja", "src/a.c", marks=pytest.mark.full),
        pytest.param("python setup.py build", "python 3.12.*, setuptools", "src/a.c", marks=pytest.mark.full),
        pytest.param(
            f"{NVCC} {FIND_CUDA} && ninja -C b",
            "cmake, ninja, \"${{ compiler('cxx') }}\", \"${{ compiler('cuda') }}\"",
            "src/a.cu",
            marks=pytest.mark.full,
        ),
    ],
)
def test_only_an_edited_file_is_compiled_again(build, script, tools, source):
    more = {**CUDA, "cuda_compiler_version": "'12.8'"} if source.endswith(".cu") else {}
    files = {"recipe/recipe.yaml": recipe(script, tools)}
    assert build(files, **more)["compiler_cache"]["misses"] > 0
    again = build(files | {"src/notes": ""}, **more)["compiler_cache"]
    edited = build(files | {source: SOURCES[source].replace("42", "43")}, **more)["compiler_cache"]
    assert (again["hits"] > 0, edited["misses"] - again["misses"]) == (True, 1)


@pytest.mark.full
def test_each_output_of_a_meta_yaml_is_served(build):
    needs = "requirements: {build: [\"{{ compiler('c') }}\", \"{{ stdlib('c') }}\"], host: [zlib]}"
    outputs = "".join(f"  - name: {name}\n    script: make.sh\n    {needs}\n" for name in ("one", "two"))
    meta = f"package: {{name: both, version: '1'}}\nsource: {{path: ../src}}\noutputs:\n{outputs}"
    files = {"recipe/meta.yaml": meta, "recipe/make.sh": "$CC $CFLAGS -c a.c\n"}
    build(files)
    assert build(files | {"src/notes": ""})["compiler_cache"] == {"hits": 2, "misses": 0}


def test_a_recipe_that_packages_its_compiler_gets_the_real_one(build):
    script = "cp -L $(command -v $CC) $PREFIX/cc && head -c 4 $PREFIX/cc > $PREFIX/x"
    [package] = build({"recipe/recipe.yaml": recipe(script, "make")})["packages"]
    assert member(package, "x") == "\x7fELF"


def test_a_header_that_is_linked_elsewhere_meanwhile_does_not_stop_the_caching(build):
    """As happens when another variant installs the same package."""
    script = "(for n in $(seq 60); do ln -f a.h link; rm link; sleep .01; done) & $CC -c a.c; wait"
    slow = '#include "a.h"\n' + "".join(f"int f{n}(void) {{ return {n}; }}\n" for n in range(1000))
    files = {"recipe/recipe.yaml": recipe(script, "make"), "src/a.c": slow, "src/a.h": "int a;\n"}
    build(files)
    assert build(files | {"src/notes": ""})["compiler_cache"] == {"hits": 1, "misses": 0}
