"""`forgeline check` as a whole."""

import codecs
from pathlib import Path

import pytest

from support.recipes import COMPILERS, cuda_pins, feedstock, pins, recipe

pytestmark = pytest.mark.real

FAULTY = feedstock(
    recipe("build:\n  number: 1", COMPILERS),
    cuda_pins(["None", "12.10", "13.0"], glibc="2.17", zlb="1"),
    build_sh='if [[ "$cuda_compiler_version" == 13.0 ]]; then\n  export CUDAARCHS="52"\nfi\n',
)


def findings(forgeline, root, *options):
    outcome = forgeline("check", root, "--no-solve", "--format=json", *options)
    return [
        (f["rule"], Path(f["file"]).name, f["line"], f["message"], f["variants"])
        for f in outcome.json["findings"]
    ]


def test_errors_come_first_and_decide_the_status(forgeline, write):
    outcome = forgeline("check", write(FAULTY), "--no-solve")
    assert outcome.status == 1
    assert outcome.out.startswith("error[")
    assert outcome.out.endswith("3 variants linted, 1 failed: 2 errors, 3 warnings, 1 note\n")


def test_a_selection_hides_the_faults_of_other_variants(forgeline, write):
    outcome = forgeline("check", write(FAULTY), "--no-solve", "--only", "cpu", "--format=json")
    assert (outcome.status, sorted(outcome.rules)) == (0, ["unused-key", "variant-tie"])


def test_a_rule_can_be_ignored_with_a_reason(forgeline, write):
    ignores = (
        f'[[ignore]]\nrule = "{rule}"\nreason = "known"\n' for rule in ("glibc-too-old", "unsupported-arch")
    )
    root = write(FAULTY | {"forgeline.toml": "version = 1\n" + "".join(ignores)})
    assert forgeline("check", root, "--no-solve").status == 0


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n").rstrip(),
        lambda text: text.replace("\n", "  # café\n"),
        lambda text: text.replace("- 12.10", '- "12.10"').replace(":\n  - 2.17", ":\n    '2.17'"),
    ],
    ids=["BOM", "UTF-16", "CRLF", "blanks", "comments", "quotes and a scalar"],
)
def test_files_as_people_save_them(forgeline, write, saved):
    root = write({f"clean/{name}": text for name, text in FAULTY.items()})
    write({f"mes données/{name}": saved(text) for name, text in FAULTY.items()})
    clean = findings(forgeline, root / "clean")
    assert len(clean) == 6
    assert ["cuda12.10"] in [finding[-1] for finding in clean]
    assert findings(forgeline, root / "mes données") == clean


@pytest.mark.parametrize("name", ["recipe/recipe.yaml", "recipe/conda_build_config.yaml"])
def test_a_tab_is_named_with_its_line(forgeline, write, name):
    root = write(FAULTY | {name: FAULTY[name].replace("\n  ", "\n\t", 1)})
    [(rule, file, line, message, _)] = findings(forgeline, root)
    assert (rule, file, line) == ("bad-input", Path(name).name, 2)
    assert "tab" in message


def test_a_self_extracting_installer_is_not_read_as_text(forgeline, write):
    files = feedstock(recipe(), pins(docker_image="a"), build_sh='bash "$RECIPE_DIR/installer.sh"')
    root = write(files | {"recipe/installer.sh": b"#!/bin/sh\r\nexit\n\x1f\x8b\0\xff"})
    assert not findings(forgeline, root)
    (root / "recipe/installer.sh").replace(root / "recipe/build.sh")
    assert not findings(forgeline, root)


def test_a_cuda_version_without_its_dot_is_not_blamed_on_the_requirements(forgeline, write):
    root = write(feedstock(recipe(COMPILERS + "  host: [cuda-cudart-dev]"), cuda_pins("128")))
    assert [rule for rule, *_ in findings(forgeline, root)] == ["unknown-toolkit"]


def test_equal_findings_in_several_ci_support_files_are_one(forgeline, write):
    files = {f".ci_support/linux_64_{n}.yaml": cuda_pins("13.0", gcc=n, glibc="2.17") for n in ("13", "14")}
    [(rule, _, _, _, variants)] = findings(forgeline, write(feedstock(recipe(COMPILERS)) | files))
    assert (rule, len(variants)) == ("glibc-too-old", 2)


@pytest.mark.full
def test_conda_smithys_lints_are_passed_through(forgeline, write):
    root = write(feedstock(recipe()))
    assert not findings(forgeline, root)
    assert any(f[0] == "smithy-lint" and "license" in f[3] for f in findings(forgeline, root, "--smithy"))


@pytest.mark.parametrize(
    "options", [["--no-solve"], pytest.param([], marks=pytest.mark.full)], ids=["lint", "solve"]
)
def test_our_own_feedstock_is_clean(forgeline, options):
    outcome = forgeline("check", Path(__file__).parents[2], "--format=json", *options)
    assert (outcome.status, outcome.json["findings"]) == (0, [])
