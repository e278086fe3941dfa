import pytest

from support.detection import detect, findings, lines, settings


@pytest.fixture
def flagged(write):
    def call(text, **how):
        root = write({"CMakeLists.txt": f"project(Demo CXX)\nadd_library(demo a.cpp)\n{text}\n"})
        return detect(root, **how)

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
def test_a_flag_is_reported_and_if_native_removed_where_it_is_written(flagged, text):
    found, is_native = flagged(text), "native" in text
    [finding] = findings(found, "cpu-instructions")
    assert (finding.severity, finding.line) == ("note" if is_native else "warning", 3)
    assert ("wrap_for_cmake" in lines(found, "setup")) == is_native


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
    assert findings(flagged(text), "cpu-instructions") == []


def test_the_option_that_turns_the_flag_off_is_set(flagged):
    text = 'option(DOCS "" ON)\noption(TUNED "" ON)\nif(TUNED)\nadd_compile_options(-march=native)\nendif()'
    found = flagged(text)
    assert (settings(found), findings(found, "cpu-instructions"), lines(found, "setup")) == (
        {"TUNED": "OFF"},
        [],
        [],
    )
