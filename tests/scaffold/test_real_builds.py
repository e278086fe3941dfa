"""Projects go through `init` and `build` with no edit."""

import json
from pathlib import Path

import pytest

from forgeline.feedstock import load_matrix
from forgeline.feedstock.inputs import input_files


def build(forgeline, *arguments):
    outcome = forgeline("build", *arguments, "--format", "json")
    assert outcome.status == 0, outcome.out
    return {result["id"]: result["packages"][0] for result in outcome.json["results"]}


@pytest.mark.real
def test_a_new_feedstock_passes_check(project, forgeline):
    project("saxpy")
    forgeline("init", "--no-configure")
    outcome = forgeline("check", "--format", "json")
    assert (outcome.status, outcome.rules) == (0, [])


@pytest.mark.real
@pytest.mark.parametrize("builder", ["rattler-build", pytest.param("conda-build", marks=pytest.mark.full)])
def test_a_project_without_cuda_builds_unedited(project, forgeline, builder):
    root = project("squeeze")
    forgeline("init", "--builder", builder, "--project-tests")
    package = Path(build(forgeline)["default"])
    index = json.loads((root / "output/linux-64/repodata.json").read_text())
    assert any(spec.startswith("libzlib") for spec in index["packages.conda"][package.name]["depends"])
    log = (root / "output/logs/default.log").read_text()
    assert all(text in log for text in ("lib/libsqueeze.so loads", "100% tests passed"))
    assert "#include <squeeze.h>" in (root / "recipe/consumer/main.cpp").read_text()


@pytest.mark.real
def test_only_locks_settings_and_the_workflow_are_excluded_from_the_source(project, forgeline, write):
    root = project("squeeze")
    forgeline("init", "--no-configure")
    write({f"squeeze/{name}": "version = 1\n" for name in ("locks/a.lock", "forgeline.toml", "locks/spin.h")})
    (root / "recipe/build.sh").write_text('find . -type f > "$PREFIX/seen"; cat "$PREFIX/seen"; exit 1\n')
    forgeline("build")
    seen = (root / "output/logs/default.log").read_text().splitlines()
    matrix = load_matrix(root)
    counted = [f"./{path.relative_to(root)}" for path in input_files(*matrix.variants, matrix.feedstock)]
    names = ["./locks/spin.h", "./locks/a.lock", "./forgeline.toml", "./.github/workflows/forgeline.yml"]
    names.append("./.forgeline-init.json")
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


def audited_binaries(forgeline, package):
    [audited] = forgeline("audit", package, "--format", "json").json["packages"]
    return {binary["path"]: binary for binary in audited["binaries"]}


@pytest.mark.real
def test_a_findcuda_project_with_fixed_flags_builds_for_the_recipes_gpus(project, forgeline):
    project("doubler")
    outcome = forgeline("init", "--cuda", "12.8", "--cuda-archs", "80-real;90-real", "--format", "json")
    lines = {finding["rule"]: finding["line"] for finding in outcome.json["findings"]}
    assert (lines["cpu-instructions"], lines["fixed-architectures"], outcome.json["version"]) == (8, 9, "1.4")
    built = forgeline("build", "--isolate", "--format", "json")
    assert (built.status, set(built.rules)) == (0, {"gpu-gap", "no-forward-ptx"}), built.out
    [package] = built.json["results"][0]["packages"]
    assert audited_binaries(forgeline, package)["lib/libdoubler.so"]["sass"] == ["sm_80", "sm_90"]


@pytest.mark.real
@pytest.mark.parametrize(
    ("builder", "cuda"),
    [
        ("rattler-build", "none"),
        pytest.param("rattler-build", "12.8", marks=pytest.mark.full),
        pytest.param("conda-build", "none", marks=pytest.mark.full),
    ],
)
def test_a_meson_project_builds_and_brings_its_public_dependency(project, forgeline, builder, cuda):
    root = project("tally")
    forgeline("init", "--builder", builder, "--cuda", cuda, "--cuda-archs", "90")
    packages = build(forgeline)
    index = json.loads((root / "output/linux-64/repodata.json").read_text())
    assert all(
        "zlib" in entry["depends"] or "zlib 1.*" in entry["depends"]
        for entry in index["packages.conda"].values()
    )
    if cuda != "none":
        assert audited_binaries(forgeline, packages["cuda12.8"])["lib/libtally.so.2.5.1"]["sass"] == ["sm_90"]


@pytest.mark.real
@pytest.mark.parametrize(
    ("builder", "cuda"),
    [
        ("rattler-build", "none"),
        pytest.param("rattler-build", "13.0", marks=pytest.mark.full),
        pytest.param("conda-build", "none", marks=pytest.mark.full),
    ],
)
def test_a_python_extension_builds_once_for_all_pythons_and_passes_its_own_tests(
    project, forgeline, builder, cuda
):
    root = project("vecmath")
    forgeline("init", "--builder", builder, "--cuda", cuda, "--cuda-archs", "90", "--project-tests")
    packages = build(forgeline)
    assert set(packages) == ({"default"} if cuda == "none" else {"cpu", "cuda13.0", "cpuonly"})
    assert "4 passed" in (root / f"output/logs/{'default' if cuda == 'none' else 'cpu'}.log").read_text()


MODULE = '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(sum, module) { module.attr("one") = 1; }\n'
OTHER_PROJECTS = {
    "make": {
        "Makefile": "VERSION = 1.1\nCFLAGS = -march=native\nsum: sum.c\n\tgcc $(CFLAGS) -o $@ $< -lz\n",
        "sum.c": "#include <zlib.h>\nint main(void) { return !zlibVersion(); }\n",
    },
    "autotools": {
        "configure.ac": (
            "AC_INIT([sum], [1.1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nAC_CHECK_LIB([z], [crc32])\n"
            "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
        ),
        "Makefile.am": "bin_PROGRAMS = sum\nsum_SOURCES = sum.c\n",
        "sum.c": "#include <zlib.h>\nint main(void) { return !zlibVersion(); }\n",
    },
    "cython": {
        "setup.py": (
            "import numpy\nfrom Cython.Build import cythonize\nfrom setuptools import Extension, setup\n"
            'extension = Extension("sum", ["sum.pyx"], include_dirs=[numpy.get_include()])\n'
            'setup(name="sum", version="1.1", ext_modules=cythonize([extension]), '
            'install_requires=["numpy"])\n'
        ),
        "sum.pyx": "cimport numpy\n\ndef size(numpy.ndarray array):\n    return array.ndim\n",
    },
    "meson-python": {
        "pyproject.toml": (
            '[build-system]\nrequires = ["meson-python", "pybind11"]\nbuild-backend = "mesonpy"\n'
            '[project]\nname = "sum"\ndynamic = ["version"]\n'
        ),
        "meson.build": (
            "project('sum', 'cpp', version: '1.1')\npy = import('python').find_installation(pure: false)\n"
            "py.extension_module('sum', 'sum.cpp', dependencies: dependency('pybind11'), install: true)\n"
        ),
        "sum.cpp": MODULE,
    },
    "setup-with-cmake": {
        "setup.py": """
import os, subprocess
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Build(build_ext):
    def build_extension(self, extension):
        folder = os.path.dirname(os.path.abspath(self.get_ext_fullpath("sum")))
        subprocess.check_call(["cmake", "-B", "b", f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={folder}"])
        subprocess.check_call(["cmake", "--build", "b"])

setup(name="sum", version="1.1", ext_modules=[Extension("sum", [])], cmdclass={"build_ext": Build})
""",
        "CMakeLists.txt": (
            "cmake_minimum_required(VERSION 3.4)\nproject(sum)\nfind_package(pybind11 REQUIRED)\n"
            "pybind11_add_module(sum sum.cpp)\n"
        ),
        "sum.cpp": MODULE,
    },
}


@pytest.mark.real
@pytest.mark.full
@pytest.mark.parametrize("kind", OTHER_PROJECTS)
def test_projects_of_the_other_build_systems_build_unedited(write, forgeline, monkeypatch, kind):
    monkeypatch.chdir(write({f"sum/{name}": text for name, text in OTHER_PROJECTS[kind].items()}) / "sum")
    forgeline("init", *["--python", "3.13"] * (kind not in ("make", "autotools")))
    outcome = forgeline("build", "--isolate", "--format", "json")
    assert (outcome.status, outcome.rules) == (0, []), outcome.out
    assert Path(outcome.json["results"][0]["packages"][0]).name.startswith("sum-1.1-")
