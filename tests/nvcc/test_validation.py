import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline import nvcc
from forgeline.cuda import TOOLKITS, find_toolkit
from forgeline.findings import has_errors
from support.nvcc_lines import BAD, GOOD


def review(cuda, line):
    return nvcc.validate(nvcc.parse(line), find_toolkit(cuda))


@pytest.mark.parametrize(
    "line", [*GOOD, "-arch=sm_$ARCH -std=$STD", "-arch=$A -code=sm_80", "/src/a.cu /O2/b.cu"]
)
def test_a_good_line_is_left_as_typed(line):
    result = review("13.0", line)
    assert (result.findings, result.flags) == ((), nvcc.parse(line))
    assert nvcc.parse(result.line) == result.flags


@pytest.mark.parametrize(
    ("cuda", "line", "rule", "corrected"),
    [
        *BAD,
        ("10.0", "-std=c++17", "bad-option-value", "-std=c++14"),
        ("13.2", "-std=c++23", "bad-option-value", "-std=c++20"),
        ("13.3", "-std=c++2b", "bad-option-value", "-std=c++23"),
        ("13.2", "--enable-tile -v2", "unsupported-option", "-v2"),
        ("10.2", "--threads 4", "unsupported-option", ""),
        (
            "13.0",
            r"-ccbin 'C:\VC\bin' --library cudart.lib /openmp",
            "breaks-compile",
            "-lcudart -Xcompiler=-fopenmp",
        ),
    ],
)
def test_a_bad_line_is_corrected(cuda, line, rule, corrected):
    result = review(cuda, line)
    assert ({finding.rule for finding in result.findings}, result.line) == ({rule}, corrected)
    assert review(cuda, corrected).findings == ()


def test_a_dropped_architecture_names_its_replacement_and_its_last_toolkit():
    [finding] = review("13.0", "-gencode arch=compute_70,code=sm_70").findings
    assert finding.fix == "Use sm_75, or CUDA 12.9, the last with sm_70."


def test_a_newer_toolkit_gets_notes_for_what_may_be_new():
    line = "-arch=sm_140 -std=c++26 --brand-new"
    result = review("14.0", line)
    assert ({finding.severity for finding in result.findings}, result.line) == ({"note"}, line)
    assert has_errors(review("14.0", "-arch=sm_52").findings)
    assert has_errors(review("14.0", "-deviceemu").findings)


WORDS = [
    word for line in [*GOOD, *(case[1] for case in BAD)] for flag in nvcc.parse(line) for word in flag.words
]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=6), st.sampled_from(TOOLKITS))
def test_corrected_flags_are_always_valid(words, toolkit):
    corrected = nvcc.validate(nvcc.parse(words), toolkit).flags
    assert nvcc.validate(corrected, toolkit).findings == ()
