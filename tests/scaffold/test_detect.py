import pytest

from forgeline.errors import InputError
from forgeline.scaffold.axes import Axes
from forgeline.scaffold.detect.project import detect_project

HEAD = 'project(Demo VERSION 2.1 DESCRIPTION "A CUDA demo" HOMEPAGE_URL https://example.org LANGUAGES CXX)\n'
TAIL = "\nadd_library(demo SHARED a.cpp)\ninstall(TARGETS demo)\n"
MIT = "MIT License\n\nCopyright (c) the authors\n"


@pytest.fixture
def detect(write):
    return lambda text, **how: detect_project(
        write({"CMakeLists.txt": HEAD + text + TAIL, "LICENSE": MIT}), **how
    )


def settings(project, when):
    return {
        name: value for part in project.parts if part.when == when for name, value in part.definitions.items()
    }


def libraries(project, when):
    return {library.name for part in project.parts if part.when == when for library in part.libraries}


def reported(detected):
    return [(finding.rule, finding.line) for finding in detected.findings]


def test_a_plain_project_gives_its_metadata_and_no_axis(detect):
    found = detect("find_package(ZLIB REQUIRED)")
    project = found.project
    assert (project.name, project.version, project.summary) == ("demo", "2.1", "A CUDA demo")
    assert (project.license, project.license_file) == ("MIT", "LICENSE")
    assert Axes.of(project) == Axes(cuda=(), blas=(), mpi=())
    assert libraries(project, "always") == {"zlib"}
    assert found.findings == ()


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
    project = detect(text).project
    assert project.cuda == ("None", "12.8", "13.0")
    assert (settings(project, "cpu"), settings(project, "cuda")) == (on_cpu, on_cuda)


def test_cpu_only_and_cuda_only_libraries_are_kept_apart(detect):
    project = detect("""
        option(GPU "" OFF)
        find_package(OpenMP)
        if(GPU)
          find_package(CUDAToolkit REQUIRED)
          link_libraries($<$<CONFIG:Release>:CUDA::cufft> $<$<BOOL:OFF>:CUDA::npps> ${CUDA_curand_LIBRARY})
        else()
          find_package(TBB REQUIRED)
        endif()
    """).project
    assert libraries(project, "always") == {"openmp"}
    assert libraries(project, "cuda") == {"openmp", "cuda", "cufft", "curand"}
    assert libraries(project, "cpu") == {"openmp", "tbb"}


def test_the_cuda_axis_is_as_asked_where_the_project_allows(detect):
    required, optional = "enable_language(CUDA)", 'option(GPU "" ON)\nif(GPU)\nenable_language(CUDA)\nendif()'
    assert detect(required, cuda=["13", "12.4"]).project.cuda == ("12.4", "13.0")
    assert detect(optional, cuda=["12.8"]).project.cuda == ("None", "12.8")
    assert detect(optional, definitions={"GPU": "ON"}).project.cuda == ("12.8", "13.0")
    without = detect(optional, cuda=["none"]).project
    assert (without.cuda, settings(without, "cpu")) == ((), {"GPU": "OFF"})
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
    project = detect(text).project
    assert (Axes.of(project).blas, libraries(project, "always")) == (axis, always)


def test_an_option_that_chooses_mkl_follows_the_blas_axis(detect):
    text = (
        'option(INTEL "" OFF)\nif(INTEL)\nfind_package(MKL REQUIRED)\nelse()\nfind_package(OpenBLAS)\nendif()'
    )
    project = detect(text).project
    assert (settings(project, "mkl"), settings(project, "openblas")) == ({"INTEL": "ON"}, {"INTEL": "OFF"})


def test_asking_for_blas_turns_on_the_option_that_brings_it(detect):
    text = 'option(FAST_MATH "" OFF)\nif(FAST_MATH)\nfind_package(BLAS REQUIRED)\nendif()'
    assert [finding.message for finding in detect(text).findings] == [
        "FAST_MATH is off, which leaves out blas"
    ]
    found = detect(text, blas=["openblas"])
    assert (Axes.of(found.project).blas, settings(found.project, "always")) == (
        ("openblas",),
        {"FAST_MATH": "ON"},
    )
    assert found.findings == ()


def test_an_option_that_only_adds_a_second_blas_is_not_taken_for_the_choice(detect):
    text = 'option(APPLE_TOO "" OFF)\nfind_package(MKL REQUIRED)\nif(APPLE_TOO)\nfind_package(BLAS)\nendif()'
    assert Axes.of(detect(text).project).blas == ()


def test_the_projects_architectures_are_adapted_to_each_toolkit(detect):
    guarded = "if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)\nset(CMAKE_CUDA_ARCHITECTURES 60-real 86)\nendif()\n"
    found = detect(guarded + "enable_language(CUDA)")
    assert found.project.architectures == {"12.8": "60-real;86", "13.0": "75-real;86"}
    assert found.findings == ()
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
def test_a_list_that_overrides_the_recipe_and_fails_is_reported(detect, line):
    assert reported(detect(f"enable_language(CUDA)\n{line}")) == [("fixed-architectures", 3)]


def test_what_cannot_be_mapped_is_reported_once_with_its_line(detect):
    found = detect(
        "find_package(Frob REQUIRED)\n"
        "target_link_libraries(demo PRIVATE Frob::core m -Wl,--as-needed demo quux)\n"
        "pkg_check_modules(X REQUIRED IMPORTED_TARGET libzstd>=1 glib-2.0)\n"
        "FetchContent_Declare(json URL x)\n"
        "if(WIN32)\nfind_package(DirectX)\nendif()"
    )
    assert [finding.message.split()[-1] for finding in found.findings[:3]] == ["Frob", "quux", "glib-2.0"]
    assert [line for _, line in reported(found)] == [2, 3, 4, 5]
    assert found.findings[3].rule == "downloads-during-build"
    assert "zstd" in libraries(found.project, "always")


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
    assert (libraries(found.project, "always"), settings(found.project, "always")) == (
        set(),
        {"DEMO_BUILD_TESTS": "OFF"},
    )
    assert [finding.message for finding in found.findings] == ["IMAGES is off, which leaves out opencv"]
    assert libraries(detect(text, definitions={"IMAGES": "ON"}).project, "always") == {"opencv"}


@pytest.mark.parametrize(
    ("text", "given", "switch", "file"),
    [
        ("add_library(a a.c)", {}, "ON", "lib/liba.so"),
        ('option(BUILD_SHARED_LIBS "" OFF)\nadd_library(a a.c)', {}, "ON", "lib/liba.so"),
        ("add_library(a a.c)\nadd_library(helper STATIC b.c)", {}, "ON", "lib/liba.so"),
        ("add_library(a a.c)", {"BUILD_SHARED_LIBS": "OFF"}, "OFF", "lib/liba.a"),
        ("add_library(a STATIC a.c)", {}, None, "lib/liba.a"),
        ("add_library(a a.c)\nadd_library(helper b.c)", {}, None, "lib/liba.a"),
    ],
)
def test_libraries_are_shared_where_the_project_allows_and_installs_them(detect, text, given, switch, file):
    project = detect(f"{text}\ninstall(TARGETS a)", definitions=given).project
    assert settings(project, "always").get("BUILD_SHARED_LIBS") == switch
    assert file in {file for part in project.parts for file in part.files}


def test_a_misspelt_setting_is_reported(detect):
    text = 'option(DEMO_FAST "" OFF)\nif(DEMO_FASTER)\nendif()'
    given = {"DEMO_FAST": "ON", "DEMO_FASTER": "ON", "DEMO_FSAT": "ON", "ZLIB_ROOT": "/z"}
    [finding] = detect(text, definitions=given).findings
    assert finding.message == "the project has no setting DEMO_FSAT"
    assert finding.fix.startswith("Did you mean DEMO_FAST?")


def test_a_bare_project_is_told_what_it_lacks(write):
    found = detect_project(write({"CMakeLists.txt": 'project("Café Tools++")'}))
    assert found.project.name == "cafe-toolspp"
    assert reported(found) == [("no-install-rules", 1), ("incomplete-metadata", 1)]
    keys = "version, about.summary, about.homepage, about.license"
    assert found.findings[1].fix == f"In recipe/recipe.yaml, set {keys}."


def test_a_version_kept_in_a_file_is_read(write):
    text = "file(STRINGS VERSION number)\nproject(a VERSION ${number})"
    assert detect_project(write({"CMakeLists.txt": text, "VERSION": "3.10\n"})).project.version == "3.10"
