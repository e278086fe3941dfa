"""What `init` learns from real CMake."""

import os
import subprocess

import pytest

from forgeline.errors import UnavailableError
from support.detection import detect, findings, libraries, lines, reported, settings
from support.folders import contents

pytestmark = pytest.mark.real

HEAD = "cmake_minimum_required(VERSION 3.25)\nproject(demo VERSION 2.1.3 LANGUAGES C)\n"
LIBRARY = "\nadd_library(demo SHARED a.c)\ninstall(TARGETS demo)\n"


@pytest.fixture
def configure(write):
    def call(text, more=None, head=HEAD, **how):
        root = write({"CMakeLists.txt": head + text, "a.c": "int a(void) { return 1; }\n", **(more or {})})
        return detect(root, configure=True, **how)

    return call


def test_computed_values_are_followed_and_the_users_tree_is_out_of_reach(configure, tmp_path):
    head = f"""
        cmake_minimum_required(VERSION 3.1)
        file(READ version.txt text)
        string(REGEX REPLACE "v([0-9.]+).*" "\\\\1" number "${{text}}")
        project(computed VERSION ${{number}} LANGUAGES C)
        file(WRITE ${{CMAKE_SOURCE_DIR}}/generated.h "")
        execute_process(COMMAND touch {tmp_path}/escaped)
        function(need)
          cmake_parse_arguments(A "" NAME "" ${{ARGN}})
          find_package(${{A_NAME}} REQUIRED)
        endfunction()
        need(NAME ZLIB)
    """
    found = configure(LIBRARY, {"version.txt": "v2.7.1 beta"}, head=head)
    assert (found.project.name, found.project.version, libraries(found)) == ("computed", "2.7.1", {"zlib"})
    assert settings(found) == {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}
    assert (reported(found), lines(found, "files")) == ([], ["lib/libdemo.so"])
    assert {path.name for path in contents(tmp_path)} == {"CMakeLists.txt", "a.c", "version.txt"}


def test_a_package_that_the_table_lacks_is_found_by_its_name_and_an_optional_one_is_not_guessed(configure):
    found = configure("find_package(EXPAT REQUIRED)\nfind_package(Frobnicate)" + LIBRARY)
    assert libraries(found) == {"expat"}
    assert [(f.severity, f.line) for f in findings(found, "unmapped-dependency")] == [("note", 4)]


def test_a_project_that_does_not_configure_is_read_instead_and_told_why(configure):
    found = configure("find_package(Frobnicate REQUIRED)\nfind_package(ZLIB)" + LIBRARY)
    [finding] = findings(found, "not-configured")
    assert (finding.severity, found.is_configured, libraries(found)) == ("warning", False, {"zlib"})
    assert "CMake Error at CMakeLists.txt:3 (find_package)" in finding.message


def test_without_a_sandbox_nothing_of_the_project_is_run(configure, monkeypatch):
    def refuse():
        raise UnavailableError("a sandbox cannot start here: no namespaces", fix="Fix that.")

    monkeypatch.setattr("forgeline.builders.sandbox.require", refuse)
    [finding] = findings(configure(LIBRARY), "not-configured")
    assert (finding.severity, "no namespaces" in finding.message) == ("note", True)


@pytest.mark.parametrize(
    ("text", "chosen", "file"),
    [
        ("add_library(a a.c)\nadd_library(helper STATIC a.c)", {"BUILD_SHARED_LIBS": "ON"}, "lib/liba.so"),
        ("add_library(a a.c)\nadd_library(helper a.c)", {}, "lib/liba.a"),
        (
            'option(A_STATIC "" ON)\nif(A_STATIC)\nadd_library(a STATIC a.c)\n'
            "else()\nadd_library(a SHARED a.c)\nendif()",
            {"A_STATIC": "OFF"},
            "lib/liba.so",
        ),
    ],
)
def test_libraries_are_shared_where_the_project_allows_and_installs_them(configure, text, chosen, file):
    found = configure(f"{text}\ninstall(TARGETS a)")
    assert {k: v for k, v in settings(found).items() if "POSITION" not in k} == chosen
    assert lines(found, "files") == [file]


@pytest.mark.parametrize(("soversion", "bound"), [("2", "x"), ("2.1.3", "x.x.x"), ("7", "x.x")])
def test_the_run_export_fits_the_soname(configure, soversion, bound):
    found = configure(f"{LIBRARY}set_target_properties(demo PROPERTIES VERSION 2.1.3 SOVERSION {soversion})")
    assert found.project.run_export == bound


def test_public_dependencies_reach_users_and_a_consumer_tries_the_main_header(configure):
    found = configure(
        """
        find_package(ZLIB REQUIRED)
        find_package(BZip2 REQUIRED)
        add_library(demo SHARED a.c)
        target_link_libraries(demo PUBLIC ZLIB::ZLIB PRIVATE BZip2::BZip2)
        install(TARGETS demo EXPORT demo)
        install(EXPORT demo NAMESPACE demo:: FILE demoConfig.cmake DESTINATION lib/cmake/demo)
        install(DIRECTORY include/ DESTINATION include)
        """,
        {"include/demo.h": "#error not on its own\n", "include/demo/api.h": "#include <zlib.h>\n"},
    )
    assert lines(found, "run") == ["zlib"]
    assert "#include <demo/api.h>" in found.project.recipe_files["consumer/main.cpp"]
    assert "foreach(target demo::demo)" in found.project.recipe_files["consumer/CMakeLists.txt"]


def test_installed_files_that_name_the_build_environment_are_mended(configure, write):
    found = configure(
        LIBRARY + "file(WRITE ${CMAKE_BINARY_DIR}/a.pc $ENV{BUILD_PREFIX})\n"
        "install(FILES ${CMAKE_BINARY_DIR}/a.pc DESTINATION lib/pkgconfig)"
    )
    prefix = (
        write({"p/lib/pkgconfig/a.pc": 'Libs: "/b/h/sysroot/usr/lib/librt.so;/b/targets/libcudadevrt.a"'})
        / "p"
    )
    variables = {"BUILD_PREFIX": "/b", "PREFIX": str(prefix), "PATH": os.defpath}
    subprocess.run(["bash", "-ec", "\n".join(lines(found, "install"))], env=variables, check=True)
    assert (prefix / "lib/pkgconfig/a.pc").read_text() == f'Libs: "-lrt;{prefix}/targets/libcudadevrt.a"'


def test_a_demand_for_static_libraries_is_overruled(configure):
    check = 'if(ZLIB_LIBRARIES MATCHES "[.]a$")\nmessage(FATAL_ERROR static)\nendif()'
    found = configure(f"set(ZLIB_USE_STATIC_LIBS ON)\nfind_package(ZLIB REQUIRED)\n{check}{LIBRARY}")
    assert (found.is_configured, "no_static_libraries.cmake" in found.project.recipe_files) == (True, True)


def test_a_package_that_only_another_packages_files_ask_for_is_kept(configure):
    write_config = (
        'file(WRITE ${CMAKE_BINARY_DIR}/CMakeFiles/OtherConfig.cmake "find_package(ZLIB REQUIRED)")\n'
    )
    found = configure(
        write_config + "find_package(Other REQUIRED PATHS ${CMAKE_BINARY_DIR}/CMakeFiles)" + LIBRARY
    )
    assert (found.is_configured, libraries(found)) == (True, {"zlib"})


def test_only_variants_that_configure_are_kept(configure):
    found = configure(
        'option(WITH_MPI "" ON)\nif(WITH_MPI)\nfind_package(MPI REQUIRED)\n'
        'if(EXISTS $ENV{PREFIX}/bin/ompi_info)\nmessage(FATAL_ERROR "needs MPICH")\nendif()\nendif()'
        + LIBRARY
    )
    assert found.project.mpi == ("nompi", "mpich")
    [finding] = findings(found, "variant-dropped")
    assert ("openmpi" in finding.message, "needs MPICH" in finding.message) == (True, True)


def test_a_cuda_project_gets_the_headers_that_it_includes_and_not_its_own_gpu(configure):
    found = configure(
        """
        set(BACKEND OFF CACHE STRING "")
        set_property(CACHE BACKEND PROPERTY STRINGS OFF CUDA)
        add_library(demo SHARED a.c)
        if(BACKEND STREQUAL CUDA)
          enable_language(CUDA)
          target_sources(demo PRIVATE k.cu)
          set_target_properties(demo PROPERTIES CUDA_ARCHITECTURES native)
        endif()
        install(TARGETS demo)
        """,
        {
            "k.cu": '#include "k.h"\n',
            "k.h": "#include <cuda_profiler_api.h>\n#if USE_NVTX\n#include <nvToolsExt.h>\n#endif\n",
        },
        cuda=["12.8"],
    )
    assert (found.project.cuda, settings(found, "cuda")) == (("None", "12.8"), {"BACKEND": "CUDA"})
    assert (libraries(found, "cuda"), reported(found)) == ({"cuda-profiler"}, [("fixed-architectures", 10)])
    assert {"override_flags.sh", "no_native_gpu.cmake"} <= found.project.recipe_files.keys()
