import re
import sys

import pytest

from forgeline.findings import Finding
from forgeline.report import Report, Table, render
from forgeline.report.terminal import draw_table

PACKAGE = "forgecore-1.0.0-cuda100_openblas_h7439c29_0.conda"
COMMAND = "forgeline build --only cuda10.0-openblas --output-dir elsewhere"
INSTALL = f"  conda install {' '.join([PACKAGE] * 2)}"
REPORT = Report(
    title="",
    sections=[
        Table(
            columns=("Variant", "Status", "Tests", "Packages"),
            rows=[("cuda10.0-openblas", "built", "passed, emulated by qemu, 1 skipped", PACKAGE)],
        )
    ],
    findings=[
        Finding(
            rule="a", severity="error", message="word " * 30, fix=f"Add what is missing, then run: {COMMAND}"
        ),
        Finding(
            rule="b",
            severity="note",
            message="is not valid YAML",
            file="recipe/a.yaml",
            fix=f"Run:\n{INSTALL}",
        ),
    ],
)


@pytest.mark.parametrize("width", [72, 80, 100, 120])
def test_a_terminal_gets_lines_that_fit_with_names_and_commands_whole(monkeypatch, width):
    piped = render(REPORT, "text")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "xterm")
    text = re.sub("\x1b.*?m", "", render(REPORT, "text"))
    assert {line for line in text.splitlines() if len(line) > width} <= {f"  {INSTALL}"}
    assert all(whole in text for whole in (PACKAGE, COMMAND, INSTALL))
    assert {word.rstrip(":") for word in text.split()} == {word.rstrip(":") for word in piped.split()}


def test_a_pipe_gets_one_line_for_each_row_and_message():
    assert len(render(REPORT, "text").splitlines()) == 10


def test_a_message_about_a_file_names_it_except_in_json():
    assert "note[b]: a.yaml is not valid YAML" in render(REPORT, "text")
    assert '"is not valid YAML"' in render(REPORT, "json")


def test_a_wide_grid_continues_underneath_with_its_row_names():
    table = Table(
        columns=["Build", *"ABCDEFGHIJKL"], rows=[[name, *["native"] * 12] for name in ("one", "two")]
    )
    lines = draw_table(table, 60).plain.splitlines()
    assert [line.split()[:2] for line in lines if line] == [
        *(["Build", "A"], ["one", "native"], ["two", "native"]),
        *(["Build", "G"], ["one", "native"], ["two", "native"]),
    ]


def test_a_terminal_narrower_than_a_label_loses_no_word():
    table = Table(columns=("Id", "A long heading"), rows=[("one", "unbreakable-name and more")])
    for width in range(1, 25):
        assert {"one", "unbreakable-name", "and", "more"} <= set(draw_table(table, width).plain.split())
