"""The expression and condition languages."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgeline.vsimport.msbuild.command_lines import split_command
from forgeline.vsimport.msbuild.conditions import evaluate_condition
from forgeline.vsimport.msbuild.escaping import escape, split_list, unescape
from forgeline.vsimport.msbuild.expressions import ExpressionScope, expand
from support.msbuild_cases import CONDITIONS, EXPRESSIONS, KNOWN


def expanded(text, **more):
    values = KNOWN | more
    scope = ExpressionScope(
        project_folder=Path("/p"), file_folder=Path("/p"), property=lambda n: values.get(n.lower(), "")
    )
    return expand(text, scope)


def truth(condition, **more):
    return evaluate_condition(
        condition, expand=lambda text: expanded(text, **more), exists=lambda path: path == "here"
    )


def seeded(test):
    return settings(derandomize=True, max_examples=150, deadline=None, database=None)(test)


@pytest.mark.parametrize(("text", "value"), EXPRESSIONS)
def test_expression(text, value):
    assert unescape(expanded(text)) == value


@pytest.mark.parametrize(("condition", "value"), CONDITIONS)
def test_condition(condition, value):
    assert truth(condition) is value


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("'a' = 'b'", "unexpected"),
        ("'a' == 'b", "quote is not closed"),
        ("(true", "where \\) belongs"),
        ("true And", "where a value belongs"),
        ("$(Unset)", "needs true or false"),
        ("'a' < 3", "needs numbers"),
        ("$(Config.Substring(99))", "outside"),
        ("(" * 500 + "true" + ")" * 500, "nested more than"),
        ("$(Config.PadLeft(2000000000)) == ''", "grows beyond"),
    ],
)
def test_bad_condition_says_why(condition, cause):
    with pytest.raises(ValueError, match=cause):
        truth(condition)


def test_an_escaped_semicolon_does_not_split_a_list():
    assert [unescape(entry) for entry in split_list(expanded("$(List)"))] == ["x;y", "z"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r'copy "a b.h" "out dir\"', ["copy", "a b.h", "out dir\\"]),
        (r'xcopy "in\" "out\" /y', ["xcopy", "in\\", "out\\", "/y"]),
        (r'-DNAME=\"x\" -I"a b"', ['-DNAME="x"', "-Ia b"]),
        (r'/D "NAME=\"a b\"" /W3', ["/D", 'NAME="a b"', "/W3"]),
        ("protoc /my work/p/a.proto", ["protoc", "/my work/p/a.proto"]),
    ],
)
def test_command_line(line, words):
    assert split_command(line, Path("/my work/p")) == words


def _joined(parts):
    (left, left_truth), word, (right, right_truth) = parts
    value = (left_truth and right_truth) if word.lower() == "and" else (left_truth or right_truth)
    return f"({left} {word} {right})", value


ATOMS = st.sampled_from([(f"({text})", value) for text, value in CONDITIONS])
FORMULAS = st.recursive(
    ATOMS,
    lambda inner: (
        inner.map(lambda pair: (f"!{pair[0]}", not pair[1]))
        | st.tuples(inner, st.sampled_from(["And", "and", "OR", "Or"]), inner).map(_joined)
    ),
    max_leaves=12,
)
PIECES = "$( %( @( ) ( ' \" ` , . ! == < And Or Config Exists Substring Split [ ] :: MSBuild 0 9 %41 -> \\ é"
NOISE = st.lists(
    st.sampled_from([*PIECES.split(), " ", "$(Config.", "$([MSBuild]::Divide("]), max_size=14
).map("".join)


@seeded
@given(FORMULAS)
def test_formulas_follow_boolean_algebra(formula):
    assert truth(formula[0]) is formula[1]


@seeded
@given(st.text())
def test_a_value_is_never_read_as_syntax(text):
    value = escape(text)
    assert unescape(expanded("$(V)", v=value)) == text
    assert unescape(expanded("$([System.String]::Copy('$(V)'))", v=value)) == text
    assert truth("'$(V)' == $(V)", v=value)
    assert not truth("'<$(V)' == '>$(V)'", v=value)


@seeded
@given(st.integers(-(10**6), 10**6), st.integers(-(10**6), 10**6))
def test_numbers_compare_as_numbers(left, right):
    assert truth(f"'{left}.0' == {right}") is (left == right)
    assert truth(f"{left} < '{right}'") is (left < right)
    assert truth(f"$([MSBuild]::Subtract({left}, {right})) >= 0") is (left >= right)


@seeded
@given(NOISE)
def test_noise_gives_a_result_or_a_value_error(text):
    with suppress(ValueError):
        assert isinstance(expanded(text), str)
    with suppress(ValueError):
        assert isinstance(truth(text), bool)
