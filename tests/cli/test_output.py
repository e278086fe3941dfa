import subprocess
import sys
from xml.etree import ElementTree

import pytest

from forgeline.cli import COMMANDS
from forgeline.findings import Finding, merge_findings
from forgeline.report import Case, Report, Table, render
from forgeline.report.github import step_summary

HOSTILE = "\x1b[2J[bold]<b>&|\n::error::x"
REPORT = Report(
    title="forgeline test",
    sections=[Table(columns=("Name",), rows=[(HOSTILE,)])],
    findings=[
        Finding(rule="bad-rpath", severity="error", message=HOSTILE, file="a,b:c", line=3, variants=("x",))
    ],
    cases=[Case(name="x"), Case(name="y", skipped="no GPU"), Case(name="z")],
)


def test_text_from_files_cannot_steer_the_terminal():
    text = render(REPORT, "text")
    assert "\x1b" not in text
    assert text.count("\\x1b[2J[bold]<b>&|") == 2


def test_text_from_files_is_no_command_to_github_and_no_markup():
    first, *quoted, resume, annotation = render(REPORT, "github").splitlines()
    assert resume == f"::{first.removeprefix('::stop-commands::')}::"
    assert "::error::x" in quoted
    assert annotation.startswith(
        "::error file=a%2Cb%3Ac,line=3,title=bad-rpath::\\x1b[2J[bold]<b>&|%0A::error::x"
    )
    assert "\\[bold\\]\\<b\\>\\&\\|<br>" in step_summary(REPORT)


def test_junit_fails_the_case_that_a_finding_names():
    suite = ElementTree.fromstring(render(REPORT, "junit"))[0]
    assert [[child.tag for child in case] for case in suite] == [["failure"], ["skipped"], []]
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("3", "1", "1")
    assert "<b>&|" in suite[0][0].text


def test_equal_findings_merge_across_variants_and_errors_come_first():
    def finding(severity, *variants):
        return Finding(rule="r", severity=severity, message="m", variants=variants)

    found = merge_findings([finding("note", "a"), finding("error", "a"), finding("error", "b", "a")])
    assert found == (finding("error", "a", "b"), finding("note", "a"))


@pytest.mark.parametrize(
    ("raised", "status", "rule"),
    [
        (KeyError("x"), 70, "internal-error"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (OSError(5, "I/O"), 4, "unavailable"),
    ],
)
def test_every_failure_is_one_json_object_and_no_traceback(forgeline, monkeypatch, raised, status, rule):
    def fail(*arguments, **named):
        raise raised

    monkeypatch.setattr("forgeline.feedstock.platforms.load_matrices", fail)
    outcome = forgeline("matrix", "--format=json")
    assert (outcome.status, outcome.json["schema"], outcome.rules) == (status, 1, [rule])
    assert "Traceback" not in outcome.err
    assert "Traceback" in forgeline("matrix", "--verbose").err


def test_bad_usage_is_status_2_in_text_and_in_json(forgeline):
    assert "Usage:" in forgeline("matrix", "--nonsense").err
    outcome = forgeline("matrix", "--nonsense", "--format", "json")
    assert (outcome.status, outcome.rules) == (2, ["bad-input"])


def test_in_github_actions_annotations_and_a_summary_appear_by_themselves(forgeline, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    assert "::error file=" in forgeline("matrix", tmp_path).err
    assert "holds no recipe.yaml" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(forgeline, command):
    outcome = forgeline(command, "--help")
    assert outcome.status == 0
    assert outcome.out.startswith(f"Usage: forgeline {command} ")


def test_help_loads_no_heavy_library():
    script = "import sys, forgeline.cli; forgeline.cli.run(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"rattler", "rich", "jinja2", "lxml", "elftools"} & set(loaded.split())


@pytest.mark.parametrize("group", [(), ("env",), ("ci",)])
def test_no_summary_of_a_command_is_cut_short(forgeline, group):
    assert "..." not in forgeline(*group, "--help").out.partition("Commands:")[2]


def test_a_misspelt_command_is_answered_with_the_nearest(forgeline):
    outcome = forgeline("biuld")
    assert outcome.status == 2
    assert "Did you mean build?" in outcome.err


def test_a_file_in_the_way_of_a_folder_is_bad_input(forgeline, write, monkeypatch):
    folder = write({"plain": ""})
    monkeypatch.setattr(
        "forgeline.feedstock.platforms.load_matrices", lambda *_, **__: (folder / "plain/below").mkdir()
    )
    outcome = forgeline("matrix", "--format", "json")
    assert (outcome.status, outcome.json["findings"][0]["file"]) == (2, str(folder / "plain/below"))
