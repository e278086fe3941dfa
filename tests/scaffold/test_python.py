import os
import subprocess

import pytest
from packaging.requirements import Requirement

from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.scaffold.feedstock import feedstock_files
from forgeline.scaffold.python import setup_with_cmake
from forgeline.scaffold.python.requirements import PackageNames
from support.detection import detect, findings, libraries, lines, settings

pytestmark = pytest.mark.real

SCIKIT_BUILD = '[build-system]\nrequires = ["scikit-build-core", "cmake>=3.20"]\n'
SCIKIT_BUILD += 'build-backend = "scikit_build_core.build"\n'
CMAKE = {"CMakeLists.txt": "project(${SKBUILD_PROJECT_NAME} LANGUAGES CXX)"}


def test_pypis_names_and_ranges_become_conda_forges():
    expected = {
        "torch==2.5.1+cu121": "pytorch ==2.5.1",
        "Typing.Extensions>=4,!=4.1.*": "typing_extensions >=4,!=4.1.*",
        "matplotlib[dev]~=3.8": "matplotlib-base ~=3.8",
        "build==1.*": "python-build 1.*",
        "nvidia-cublas-cu12": "libcublas",
        "no-such-package-anywhere": None,
    }
    with Solver() as solver:
        names = PackageNames(solver)
        assert {text: names.to_spec(Requirement(text)) for text in expected} == expected


def test_pyproject_gives_metadata_requirements_and_the_axis(write):
    text = """
        [project]
        name = "My.Tool"
        version = "1.0"
        license = "Zlib"
        requires-python = ">=3.10"
        dependencies = ["tomli; python_version < '3.11'", "colorama; os_name == 'nt'",
            "PyYAML", "absent-everywhere"]
        scripts = {tool = "my_tool:main"}
    """
    root = write({"pyproject.toml": SCIKIT_BUILD + text, "src/My_Tool/__init__.py": "", **CMAKE})
    found = detect(root, python=["3.13", "3.10"])
    project, package = found.project, found.project.python_package
    assert (project.name, project.license, project.python) == ("my.tool", "Zlib", ("3.10", "3.13"))
    assert (lines(found, "run"), lines(found, "run", "py3.10")) == (["pyyaml"], ["tomli"])
    assert (package.imports, package.entry_points, package.abi3) == (
        ("My_Tool",),
        ("tool = my_tool:main",),
        False,
    )
    assert [finding.line for finding in findings(found, "unmapped-dependency")] == [11]
    with pytest.raises(InputError, match=r"needs Python >=3\.10, so not 3\.9"):
        detect(root, python=["3.9"])


@pytest.mark.parametrize(
    ("files", "cause", "line"),
    [
        (
            {"pyproject.toml": SCIKIT_BUILD + '[project]\ndependencies = ["a >>1"]', **CMAKE},
            "not a requirement",
            5,
        ),
        ({"pyproject.toml": SCIKIT_BUILD + "[project]\nname = 1", **CMAKE}, "must be a string", 5),
        ({"pyproject.toml": SCIKIT_BUILD + "[project\n", **CMAKE}, "not valid TOML", 4),
        (
            {"pyproject.toml": '[build-system]\nbuild-backend = "maturin"'},
            "does not know the build back end",
            2,
        ),
        ({"setup.py": "\nsetup(name='a'"}, "not valid Python", 2),
    ],
)
def test_bad_files_are_refused_with_their_line(write, files, cause, line):
    with pytest.raises(InputError, match=cause) as raised:
        detect(write(files))
    assert raised.value.line == line


def test_setup_py_is_run_with_what_it_imports_and_the_variables_that_switch_cuda(write):
    text = """
import os
import packaging.version
from setuptools import Extension, setup

sources = ["a.c"] + ["k.cu"] * (os.environ.get("DEMO_WITH_CUDA", "0") == "1")
extension = Extension("demo._core", sources, libraries=["z"], extra_compile_args=["-march=native"])
setup(name="demo", version="1.2" + ".3", packages=["demo"],
      ext_modules=[extension], python_requires=">=3.13")
"""
    root = write({"setup.py": text, "demo/__init__.py": "", "a.c": "", "k.cu": ""})
    found = detect(root, configure=True, cuda=["12.8"])
    project = found.project
    assert (project.version, project.python, project.cuda) == ("1.2.3", ("3.13",), ("None", "12.8"))
    assert (settings(found, "cpu"), settings(found, "cuda")) == (
        {"DEMO_WITH_CUDA": "0"},
        {"DEMO_WITH_CUDA": "1"},
    )
    assert project.python_package.imports == ("demo", "demo._core")
    assert ("zlib" in libraries(found), "wrap_cc_and_cxx" in lines(found, "setup")) == (True, True)


def test_a_pytorch_extension_follows_conda_forges_conventions(write):
    text = 'import torch\nsetup(name="ops", version="1", install_requires=["torch"])'
    found = detect(write({"setup.py": text, "ops.cpp": "", "k.cu": ""}), architectures="8.0 9.0+PTX")
    files = feedstock_files(found.project)
    assert 'export TORCH_CUDA_ARCH_LIST="8.0;9.0+PTX"' in files["recipe/build.sh"]
    assert (libraries(found, "cpu"), "pytorch-cuda" in libraries(found, "cuda")) == ({"pytorch-cpu"}, True)
    assert all(f"\n{key}:\n" in files["recipe/conda_build_config.yaml"] for key in ("pytorch", "libtorch"))


def test_a_setup_py_beside_a_cmake_project_counts_only_when_asked_for(write):
    root = write({"setup.py": "setup(name='a')", "CMakeLists.txt": "project(a C)"})
    assert (detect(root).build_system, detect(root, python=["3.13"]).build_system) == ("CMake", "setuptools")


def test_where_setup_py_calls_cmake_the_last_of_two_options_counts(conda_prefix, tmp_path):
    """CUDA's activation repeats CMAKE_FIND_ROOT_PATH, with its own folders added."""
    script = f'options=(-DROOTS=first "-DROOTS=first;second")\n{setup_with_cmake._PASS_OPTIONS}'
    script += "echo 'message(${ROOTS} .)' >> settings.cmake; cmake -P settings.cmake 2>&1"
    variables = {"SRC_DIR": str(tmp_path), "PATH": f"{conda_prefix('cmake')}/bin:{os.defpath}"}
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=variables) == b"firstsecond.\n"


@pytest.mark.parametrize(
    "files",
    [
        {
            "pyproject.toml": SCIKIT_BUILD
            + '[tool.scikit-build]\nmetadata.version.provider = "scikit_build_core.metadata.setuptools_scm"',
            **CMAKE,
        },
        {
            "pyproject.toml": SCIKIT_BUILD + '[tool.scikit-build]\nbuild.requires = ["setuptools_scm"]',
            **CMAKE,
        },
        {"setup.py": "setup(name='a', use_scm_version=True, setup_requires=['setuptools_scm'])"},
    ],
    ids=["provider", "build.requires", "setup_requires"],
)
def test_build_requirements_outside_the_build_system_table_count(write, files):
    found = detect(write(files))
    assert any(name.startswith("setuptools") and name.endswith("scm") for name in libraries(found))
    assert any("SETUPTOOLS_SCM_PRETEND_VERSION" in line for line in lines(found, "setup"))


def test_a_setup_py_that_is_only_read_still_gives_its_metadata(write):
    found = detect(
        write({"setup.py": "setup(name='a', version='1', description='Adds', url='https://a.example')"})
    )
    assert (found.project.summary, found.project.homepage) == ("Adds", "https://a.example")
    [finding] = findings(found, "incomplete-metadata")
    assert (finding.message, finding.file.endswith("setup.py")) == ("init found no licence", True)
