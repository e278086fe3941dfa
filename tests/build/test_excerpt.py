from forgeline.build.excerpt import excerpt, plain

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
    assert excerpt(log).splitlines()[:2] == ["a.cpp:3:1: error: expected ';'", "note 0"]


def test_a_script_that_names_no_error_shows_its_last_lines():
    lines = excerpt([*map(str, range(100)), *SCRIPT_FAILED]).splitlines()
    assert (lines[0], lines[-1]) == ("86", "99")


def test_the_builders_own_failure_is_shown_in_its_words():
    log = ["checking for error: no", "Error:   \u00d7 Overlinking against libz.so.1", "  │ in lib/libx.so"]
    assert excerpt(log) == "Overlinking against libz.so.1\nin lib/libx.so"


def test_colours_frames_and_padding_are_dropped():
    assert plain(" │ │ \x1b[1m/w/host_env_placehold_placehold_pl/include\x1b[0m ") == "/w/host_env/include"
