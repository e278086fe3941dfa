import codecs

import pytest

from forgeline.errors import InputError
from forgeline.feedstock.selectors import Selectors
from forgeline.feedstock.variant_file import read_variant_file


@pytest.fixture
def read(write):
    def call(content, name="conda_build_config.yaml", platform="linux-64", **environ):
        return read_variant_file(write({name: content}) / name, Selectors(platform, "linux-64", environ))

    return call


def values(file):
    return {key.name: key.texts for key in file.keys}


CLEAN = "cuda:\n  - None\n  - 12.10\nlz4_c:\n  - 0.10\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", " \t\r\n"),
        CLEAN.replace("\n", "  # café [see (this)]\n").encode("cp1252"),
        "---\n# [win]\n\ncuda:\n- 'None'\n- \"12.10\"\nlz4-c: 0.10",
        "cuda: [None, 12.10]\nlz4.c: [0.10]\nempty:\n",
        "cuda: &versions\n  - None\n  - 12.10\nlz4_c: '0.10'\n",
    ],
)
def test_values_stay_as_they_were_typed(read, content):
    assert values(read(content)) == {"cuda": ["None", "12.10"], "lz4_c": ["0.10"]}


def test_keys_and_values_know_their_lines(read):
    [key] = read("# pins\nother: 1  # [win]\ncuda:\n  - 11.8  # [osx]\n  - 12.8\n").keys
    assert (key.line, [value.line for value in key.values]) == (3, [5])


@pytest.mark.parametrize(
    ("selector", "platforms"),
    [
        ("linux", {"linux-64", "linux-aarch64"}),
        ("linux64", {"linux-64"}),
        ("unix and x86_64", {"linux-64"}),
        ("x86", {"linux-64", "win-64"}),
        ("aarch64 or arm64", {"linux-aarch64", "osx-arm64"}),
        ("not (win64 or osx)", {"linux-64", "linux-aarch64"}),
        ("build_platform != target_platform and linux", {"linux-aarch64"}),
        ('target_platform.startswith("osx")', {"osx-arm64"}),
        ('win and os.environ.get("CF_CUDA_ENABLED", "False") == "True"', {"win-64"}),
        ('win and os.environ.get("UNSET", "a") in ("a", "b")', {"win-64"}),
        ("no_such_name", set()),
    ],
)
def test_selectors(read, selector, platforms):
    for text in (f"a:\n  - 1  # [{selector}]\n", f"a:\n  - if: {selector}\n    then: 1\n"):
        tried = ("linux-64", "linux-aarch64", "osx-arm64", "win-64")
        assert {p for p in tried if read(text, platform=p, CF_CUDA_ENABLED="True").keys} == platforms


@pytest.mark.parametrize("written", ["  # [{}] why", "#[{}]", " [{}]", "\t# [{}]  "])
def test_selectors_as_conda_build_takes_them(read, written):
    assert values(read(f"a:\n  - 1{written.format('linux')}\n  - 2{written.format('win')}\n")) == {"a": ["1"]}


def test_branches_and_the_environment(read):
    text = "a:\n  - if: win\n    then: 1\n    else: [2, 3]\n  - ${{ env.get('A', default='4') }}\n"
    assert values(read(text, "variants.yaml")) == {"a": ["2", "3", "4"]}
    assert values(read(text, "variants.yaml", A="5")) == {"a": ["2", "3", "5"]}


@pytest.mark.parametrize(
    "groups", ["  - a\n  - b-c\n", "  -\n    - a\n    - b_c\n    - d  # [win]\n", "  - [a, b_c]\n"]
)
def test_zip_groups(read, groups):
    assert read(f"zip_keys:\n{groups}").zip_groups == (("a", "b_c"),)


def test_conda_builds_options_are_no_keys(read):
    file = read("pin_run_as_build:\n  python:\n    max_pin: x.x\nignore_version:\n  - numpy\n")
    assert (file.keys, file.options) == (
        (),
        {"pin_run_as_build": {"python": {"max_pin": "x.x"}}, "ignore_version": ["numpy"]},
    )


@pytest.mark.parametrize("content", ["", "\n# nothing\n", "a:  # [win]\n  - 1  # [win]\n"])
def test_a_file_may_be_empty(read, content):
    assert read(content).keys == ()


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a:\n\t- 1\n", 2, "tab"),
        ("a:\n  - 1\n - 2\n", 3, "not valid YAML"),
        ("a:\n  -\t1\n", 2, "tab"),
        ("a:\n  -\u00a01\n", 2, "no-break space"),
        ("a:\n  - \u201c1\u201d\n", 2, "curly quotes"),
        ("a:\n  -mkl\n  -openblas\n", 2, "lacks the space"),
        ("a:\n  - mkl\n    - openblas\n", 2, "indented unevenly"),
        ("a:\n - mkl\n  - openblas\n", 2, "indented unevenly"),
        ("- a\n- b\n", 1, "must map keys"),
        ("a:\n  - 1\n  - b: c\n", 3, "a list or a mapping"),
        ("a:\n  - 1  # [linux and]\n", 2, "linux and"),
        ("a:\n  - 1\n<<<<<<< HEAD\nb:\n", 4, "not valid YAML"),
        ("a:\n  - ${{ 1 + }}\n", 2, "cannot be evaluated"),
    ],
)
def test_mistakes_get_their_line_and_cause(read, content, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read(content)
    assert raised.value.file.endswith("conda_build_config.yaml")
    assert raised.value.line == line
    assert raised.value.fix


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("py >= 310", True),
        ("py < 38", False),
        ("np > 100", True),
        ('match("12.9", ">=12,<13")', True),
        ('match("13.0", "<13")', False),
        ('len(os.environ.get("FLAVOR", "")) > 2', True),
        ('FLAVOR == "gpu"', True),
        ('environ["FLAVOR"] == "cpu"', False),
        ("NOT_SET", False),
    ],
)
def test_conditions_beyond_the_platform(condition, holds):
    assert Selectors("linux-64", "linux-64", {"FLAVOR": "gpu"}, as_conda_build=True).holds(condition) == holds
