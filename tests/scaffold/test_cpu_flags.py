import pytest

from forgeline.scaffold.detect.project import detect_project


@pytest.fixture
def flagged(write):
    def call(text, **how):
        root = write({"CMakeLists.txt": f"project(Demo CXX)\nadd_library(demo a.cpp)\n{text}\n"})
        return [f for f in detect_project(root, **how).findings if f.rule == "cpu-instructions"]

    return call


@pytest.mark.parametrize(
    "text",
    [
        "add_compile_options(-O3 -march=native)",
        'set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -mavx2")\nset(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -g")',
        'string(APPEND CMAKE_CXX_FLAGS_RELEASE " -march=haswell")',
        "list(APPEND FAST -march=native)\ntarget_compile_options(demo PRIVATE ${FAST})",
        "target_compile_options(demo PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-march=native>)",
        "set_source_files_properties(a.cpp PROPERTIES COMPILE_FLAGS -march=native)",
    ],
)
def test_a_flag_is_reported_where_it_is_written(flagged, text):
    assert [(finding.severity, finding.line) for finding in flagged(text)] == [("warning", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "add_compile_options(-mtune=native)",
        "check_cxx_compiler_flag(-march=native WORKS)\nset(UNUSED -mavx2)",
        "set_source_files_properties(fast.cpp PROPERTIES COMPILE_FLAGS -mavx2)",
        "add_library(demo_avx2 a.cpp)\ntarget_compile_options(demo_avx2 PRIVATE -mavx2)",
        'set(CMAKE_CXX_FLAGS_PROFILE "-march=native")',
    ],
)
def test_probes_and_files_for_run_time_dispatch_are_fine(flagged, text):
    assert flagged(text) == []


def test_the_option_that_turns_the_flag_off_is_named(flagged):
    text = 'option(DOCS "" ON)\noption(TUNED "" ON)\nif(TUNED)\nadd_compile_options(-march=native)\nendif()'
    assert [finding.fix for finding in flagged(text)] == ["Run init with -D TUNED=OFF."]
    assert flagged(text, definitions={"TUNED": "OFF"}) == []
