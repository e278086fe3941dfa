import pytest

from forgeline.build.failures import advice_for, clean_line, is_outage, log_excerpt

SCRIPT_FAILED = [
    "2026-01-01T00:00:00.1Z ERROR Running build: Script failed with status 1",
    "Error: Script failed",
]


def test_the_first_compiler_error_is_shown_not_the_last_lines():
    log = [
        "[1/9] Building",
        "a.cpp:3:1: error: expected ';'",
        *(f"note {n}" for n in range(99)),
        *SCRIPT_FAILED,
    ]
    assert log_excerpt(log).splitlines()[:2] == ["a.cpp:3:1: error: expected ';'", "note 0"]


def test_the_other_jobs_of_a_parallel_build_are_left_out():
    log = [
        "a.cu(1): error: undefined",
        "  f();",
        "[2/9] nvcc b.cu",
        "b.cu(1): error: undefined",
        *SCRIPT_FAILED,
    ]
    assert log_excerpt(log).splitlines() == log[:2]


def test_a_script_that_names_no_error_shows_its_last_lines():
    lines = log_excerpt([*map(str, range(100)), *SCRIPT_FAILED]).splitlines()
    assert (lines[0], lines[-1]) == ("86", "99")


def test_the_builders_own_failure_is_shown_in_its_words():
    log = ["checking for error: no", "Error:   \u00d7 Overlinking against libz.so.1", "  │ in lib/libx.so"]
    assert log_excerpt(log) == "Overlinking against libz.so.1\nin lib/libx.so"


def test_colours_frames_and_padding_are_dropped():
    assert (
        clean_line(" │ │ \x1b[1m/w/host_env_placehold_placehold_pl/include\x1b[0m ") == "/w/host_env/include"
    )


def test_a_failed_test_shows_its_own_output_and_not_its_set_up():
    assert log_excerpt(["Specs:", "Testing commands:", "hi", *SCRIPT_FAILED]) == "hi"
    assert "printed nothing" in log_excerpt(["Specs:", "Testing commands:", *SCRIPT_FAILED])


def test_a_long_traceback_shows_its_exception():
    log = ["Traceback (most recent call last):", *["  File x"] * 30, "ImportError: libx.so", *SCRIPT_FAILED]
    assert log_excerpt(log).splitlines()[-1] == "ImportError: libx.so"


def test_only_the_builders_own_trouble_with_the_network_is_an_outage():
    assert is_outage(["Error: HTTP status server", "  │ error (500)"])
    assert not is_outage(["Error: HTTP status client error (404 Not Found)"])
    assert not is_outage(["expected HTTP 500", *SCRIPT_FAILED])


@pytest.mark.parametrize(
    "log",
    [
        [
            "FAILED: a.o",
            "cd /w && cmake -P a.cmake",
            "sh: 1: cicc: not found",
            "CMake Error at a.cmake:2 (message):",
        ],
        [
            "CMake Error at CMakeDetermineCompilerId.cmake:9 (message):",
            *["  #$ PATH=/b"] * 40,
            "  sh: 1: cicc: not found",
        ],
        ["sh: line 1: cicc: command not found", *["[2/9] Building"] * 40, "ninja: build stopped"],
        ["  error: subprocess-exited-with-error", *["  copying a.py"] * 40, "  /bin/sh: cicc: not found"],
    ],
)
def test_the_cause_is_shown_wherever_the_tool_that_passes_it_on_puts_it(log):
    excerpt = log_excerpt([*log, *SCRIPT_FAILED])
    assert "cicc" in excerpt
    assert "$BUILD_PREFIX/bin/nvcc" in advice_for(excerpt)


def test_a_disk_that_fills_while_conda_build_downloads_a_source_is_an_outage():
    assert is_outage(["Error: Failed to write to src_cache/a.tar.gz.partial", "  errno: 28"])
