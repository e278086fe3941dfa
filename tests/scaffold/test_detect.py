"""What `init --no-configure` reads from CMake files. test_configure.py has what real CMake adds."""

import pytest

from forgeline.errors import InputError
from forgeline.scaffold.axes import Axes
from support import detection
from support.detection import findings, libraries, reported, settings

HEAD = 'project(Demo VERSION 2.1 DESCRIPTION "A CUDA demo" HOMEPAGE_URL https://example.org LANGUAGES CXX)\n'
TAIL = "\nadd_library(demo SHARED a.cpp)\ninstall(TARGETS demo)\n"
MIT = "MIT License\n\nCopyright (c) the authors\n"


@pytest.fixture
def detect(write):
    return lambda text, **how: detection.detect(
        write({"CMakeLists.txt": HEAD + text + TAIL, "LICENSE": MIT}), **how
    )


def test_a_plain_project_gives_its_metadata_and_no_axis(detect):
    found = detect("find_package(ZLIB REQUIRED)")
    project = found.project
    assert (project.name, project.version, project.summary) == ("demo", "2.1", "A CUDA demo")
    assert (project.license, project.license_files) == ("MIT", ("LICENSE",))
    assert Axes.of(project) == Axes(cuda=(), blas=(), mpi=())
    assert libraries(found, "always") == {"zlib"}
    assert reported(found) == []


@pytest.mark.parametrize(
    ("text", "on_cpu", "on_cuda"),
    [
        ('option(FAST "" OFF)\nif(FAST)\nenable_language(CUDA)\nendif()', {"FAST": "OFF"}, {"FAST": "ON"}),
        ('option(GPU "" ON)\nif(GPU)\nfind_package(CUDA REQUIRED)\nendif()', {"GPU": "OFF"}, {"GPU": "ON"}),
        (
            'set(CPU_ONLY OFF CACHE BOOL "")\nif(NOT CPU_ONLY)\nenable_language(CUDA)\nendif()',
            {"CPU_ONLY": "ON"},
            {"CPU_ONLY": "OFF"},
        ),
        (
            "check_language(CUDA)\nif(CMAKE_CUDA_COMPILER)\nenable_language(CUDA)\nendif()",
            {"CMAKE_CUDA_COMPILER": "NOTFOUND"},
            {},
        ),
        (
            "find_package(CUDAToolkit)\nif(CUDAToolkit_FOUND)\nlink_libraries(CUDA::cublas)\nendif()",
            {"CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit": "ON"},
            {},
        ),
    ],
)
def test_the_switch_between_cpu_and_cuda_is_found_by_what_it_does(detect, text, on_cpu, on_cuda):
    found = detect(text)
    project = found.project
    assert project.cuda == ("None", "12.8", "13.0")
    assert (settings(found, "cpu"), settings(found, "cuda")) == (on_cpu, on_cuda)


def test_cpu_only_and_cuda_only_libraries_are_kept_apart(detect):
    found = detect("""
        option(GPU "" OFF)
        find_package(OpenMP)
        if(GPU)
          find_package(CUDAToolkit REQUIRED)
          link_libraries($<$<CONFIG:Release>:CUDA::cufft> $<$<BOOL:OFF>:CUDA::npps> ${CUDA_curand_LIBRARY})
        else()
          find_package(TBB REQUIRED)
        endif()
    """)
    assert libraries(found, "always") == {"openmp"}
    assert libraries(found, "cuda") == {"cuda", "cufft", "curand"}
    assert libraries(found, "cpu") == {"tbb"}


def test_the_cuda_axis_is_as_asked_where_the_project_allows(detect):
    required, optional = "enable_language(CUDA)", 'option(GPU "" ON)\nif(GPU)\nenable_language(CUDA)\nendif()'
    assert detect(required, cuda=["13", "12.4"]).project.cuda == ("12.4", "13.0")
    assert detect(optional, cuda=["12.8"]).project.cuda == ("None", "12.8")
    assert detect(optional, definitions={"GPU": "ON"}).project.cuda == ("12.8", "13.0")
    without = detect(optional, cuda=["none"])
    assert (without.project.cuda, settings(without)) == ((), {"GPU": "OFF"})
    assert reported(detect(required, cuda=["14.2"])) == [("unknown-toolkit", None)]
    assert reported(detect("", cuda=["12.8"])) == [("axis-not-found", None)]
    for versions, cause in ((["none"], "without CUDA"), (["11.8"], "no nvcc"), (["new"], "not a version")):
        with pytest.raises(InputError, match=cause):
            detect(required, cuda=versions)


@pytest.mark.parametrize(
    ("text", "axis", "always"),
    [
        ("find_package(LAPACK REQUIRED)", ("openblas", "mkl"), {"blas", "lapack"}),
        (
            "find_package(MKL QUIET)\nif(NOT MKL_FOUND)\nfind_package(BLAS)\nendif()",
            ("openblas", "mkl"),
            {"blas"},
        ),
        (
            "if(NOT BLA_VENDOR)\nset(BLA_VENDOR OpenBLAS)\nendif()\nfind_package(BLAS)",
            ("openblas", "mkl"),
            {"blas"},
        ),
        ("set(BLA_VENDOR OpenBLAS)\nfind_package(BLAS)", ("openblas",), {"blas"}),
        ("find_package(MKL REQUIRED)", (), {"mkl"}),
    ],
)
def test_blas_is_an_axis_where_the_project_leaves_the_choice(detect, text, axis, always):
    found = detect(text)
    project = found.project
    assert (Axes.of(project).blas, libraries(found, "always")) == (axis, always)


def test_an_option_that_chooses_mkl_follows_the_blas_axis(detect):
    text = (
        'option(INTEL "" OFF)\nif(INTEL)\nfind_package(MKL REQUIRED)\nelse()\nfind_package(OpenBLAS)\nendif()'
    )
    found = detect(text)
    assert (settings(found, "mkl")["INTEL"], settings(found, "openblas")["INTEL"]) == ("ON", "OFF")


def test_asking_for_blas_turns_on_the_option_that_brings_it(detect):
    text = 'option(FAST_MATH "" OFF)\nif(FAST_MATH)\nfind_package(BLAS REQUIRED)\nendif()'
    assert [finding.message for finding in findings(detect(text), "optional-feature")] == [
        "FAST_MATH is off, which leaves out blas"
    ]
    found = detect(text, blas=["openblas"])
    assert (Axes.of(found.project).blas, settings(found)["FAST_MATH"]) == (("openblas",), "ON")
    assert reported(found) == []


def test_an_option_that_only_adds_a_second_blas_is_not_taken_for_the_choice(detect):
    text = 'option(APPLE_TOO "" OFF)\nfind_package(MKL REQUIRED)\nif(APPLE_TOO)\nfind_package(BLAS)\nendif()'
    assert Axes.of(detect(text).project).blas == ()


def test_the_projects_architectures_are_adapted_to_each_toolkit(detect):
    guarded = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 60-real 86)\nendif()\n"
    found = detect(guarded + "enable_language(CUDA)")
    assert found.project.architectures == {"12.8": "60-real;86", "13.0": "75-real;86"}
    assert reported(found) == []
    assert detect("enable_language(CUDA)").project.architectures["13.0"].startswith("75-real;80-real")


@pytest.mark.parametrize(
    "line",
    [
        "set(CMAKE_CUDA_ARCHITECTURES 52 80)",
        "set(CMAKE_CUDA_ARCHITECTURES native)",
        'set_target_properties(demo PROPERTIES CUDA_ARCHITECTURES "70;80")',
        "set_property(TARGET demo PROPERTY CUDA_ARCHITECTURES 80 61)",
    ],
)
def test_a_list_that_overrides_the_recipe_is_overridden_in_turn(detect, line):
    found = detect(f"enable_language(CUDA)\n{line}")
    assert reported(found) == [("fixed-architectures", 3)]
    assert any("CUDACXX" in line for line in detection.lines(found, "setup"))


def test_what_cannot_be_mapped_is_reported_once_with_its_line(detect):
    found = detect(
        "find_package(Frob REQUIRED)\n"
        "target_link_libraries(demo PRIVATE Frob::core m -Wl,--as-needed demo quux)\n"
        "pkg_check_modules(X REQUIRED IMPORTED_TARGET libzstd>=1 glib-2.0)\n"
        "FetchContent_Declare(json URL https://example.org/json.zip)\n"
        "if(WIN32)\nfind_package(DirectX)\nendif()"
    )
    unmapped = findings(found, "unmapped-dependency")
    assert [(f.message.split()[-1], f.line) for f in unmapped] == [("Frob", 2), ("quux", 3), ("glib-2.0", 4)]
    assert [finding.line for finding in findings(found, "downloads-during-build")] == [5]
    assert "zstd" in libraries(found, "always")


def test_options_keep_their_defaults_except_test_options(detect):
    text = """
        option(IMAGES "" OFF)
        option(DEMO_BUILD_TESTS "" ON)
        if(IMAGES)
          find_package(OpenCV REQUIRED)
        endif()
        if(DEMO_BUILD_TESTS)
          find_package(GTest REQUIRED)
        endif()
    """
    found = detect(text)
    assert (libraries(found, "always"), settings(found, "always")) == (
        set(),
        {"DEMO_BUILD_TESTS": "OFF"},
    )
    assert [finding.message for finding in findings(found, "optional-feature")] == [
        "IMAGES is off, which leaves out opencv"
    ]
    assert libraries(detect(text, definitions={"IMAGES": "ON"}), "always") == {"opencv"}


def test_a_misspelt_setting_is_reported(detect):
    text = 'option(DEMO_FAST "" OFF)\nif(DEMO_FASTER)\nendif()'
    given = {"DEMO_FAST": "ON", "DEMO_FASTER": "ON", "DEMO_FSAT": "ON", "ZLIB_ROOT": "/z"}
    [finding] = findings(detect(text, definitions=given), "unknown-setting")
    assert finding.message == "the project has no setting DEMO_FSAT"
    assert finding.fix.startswith("Did you mean DEMO_FAST?")


def test_a_bare_project_is_told_what_it_lacks(write):
    found = detection.detect(write({"CMakeLists.txt": 'project("Café Tools++")'}))
    assert found.project.name == "cafe-toolspp"
    [finding] = findings(found, "incomplete-metadata")
    assert (finding.severity, "unknown" in finding.message) == ("warning", True)
    assert "set version, about.summary, about.homepage, about.license." in finding.fix


@pytest.mark.parametrize(
    "text",
    [
        'file(READ v.txt text)\nstring(REGEX REPLACE "v" "" number "${text}")\nproject(a VERSION ${number})',
        "include(Elsewhere)\nread_version(number)\nproject(a VERSION ${number} LANGUAGES C)",
        "project(${SKBUILD_PROJECT_NAME} VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES C)",
    ],
)
def test_what_cmake_would_compute_is_unknown(write, text):
    found = detection.detect(write({"a/CMakeLists.txt": text}) / "a")
    assert (found.project.name, found.is_configured) == ("a", False)
    assert "version is unknown" in findings(found, "incomplete-metadata")[0].message
    assert findings(found, "not-configured")


@pytest.mark.parametrize(
    ("declaration", "condition", "off", "on"),
    [
        (
            'set(B OFF CACHE STRING "")\nset_property(CACHE B PROPERTY STRINGS OFF CUDA)',
            'B STREQUAL "CUDA"',
            "OFF",
            "CUDA",
        ),
        (
            'set(B cuda CACHE STRING "")\nset_property(CACHE B PROPERTY STRINGS cuda hip cpu)',
            'B STREQUAL "cuda"',
            "cpu",
            "cuda",
        ),
        ('set(B "none" CACHE STRING "")', 'B STREQUAL "nvidia"', "none", "nvidia"),
        ("", "USE_CUDA", "OFF", "ON"),
    ],
)
def test_string_options_and_undeclared_ones_can_be_the_switch(detect, declaration, condition, off, on):
    found = detect(f"{declaration}\nif({condition})\nenable_language(CUDA)\nendif()")
    assert (list(settings(found, "cpu").values()), list(settings(found, "cuda").values())) == ([off], [on])


@pytest.mark.parametrize(("default", "axis"), [("OFF", "mpich openmpi nompi"), ("ON", "nompi mpich openmpi")])
def test_an_mpi_option_adds_builds_without_mpi_and_its_default_ranks_highest(detect, default, axis):
    found = detect(
        f'option(WITH_MPI "" {default})\nif(WITH_MPI)\n'
        "find_package(MPI REQUIRED)\nfind_package(HDF5)\nendif()"
    )
    assert Axes.of(found.project).mpi == tuple(axis.split())
    assert (settings(found, "nompi"), settings(found, "mpi")) == ({"WITH_MPI": "OFF"}, {"WITH_MPI": "ON"})
    assert (libraries(found), libraries(found, "mpi"), settings(found)) == (set(), {"mpi", "hdf5"}, {})


def test_a_string_option_can_choose_the_blas(detect):
    found = detect("""
        set(BACKEND MKL CACHE STRING "")
        if(BACKEND STREQUAL "MKL")
          find_package(MKL REQUIRED)
        elseif(BACKEND STREQUAL "OpenBLAS")
          find_package(OpenBLAS REQUIRED)
        endif()
    """)
    assert (settings(found, "mkl")["BACKEND"], settings(found, "openblas")["BACKEND"]) == ("MKL", "OpenBLAS")


def test_headers_and_tools_that_are_looked_for_directly_are_required(detect):
    found = detect(
        "find_path(EIGEN3_INCLUDE_DIR Eigen/Core)\nfind_program(P perl REQUIRED)\nfind_program(G git)",
        python=["3.13"],
    )
    assert (libraries(found), reported(found)) == ({"eigen", "perl"}, [("axis-not-found", None)])
