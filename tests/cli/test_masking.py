import json
from xml.etree import ElementTree

import click
import pytest

from forgeline.cli._output import reporting, run_guarded
from forgeline.report import FORMATS, Case, Paragraph, Report, Table
from forgeline.rules.build import BUILD_FAILED

VALUE = 'Zq81"<b5&f0\\c2'
TEXT = f'"https://a.test/x?token=Zq1" <https://me:Zq2@a.test/t/Zq3> {VALUE}\nhttps://a.test/?sig=Zq4\nend'


@click.command()
@reporting
def command():
    return Report(
        title=TEXT,
        data={"nested": [{TEXT: (TEXT,)}], "number": 1},
        sections=[Table(columns=["a"], rows=[[TEXT]]), Paragraph(text=TEXT)],
        findings=[BUILD_FAILED.finding(TEXT, fix="the fix", file=TEXT)],
        cases=[Case(name=TEXT)],
    )


@pytest.mark.parametrize("format_name", FORMATS)
def test_masking_keeps_each_format_whole(format_name, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("API_TOKEN", VALUE)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary"))
    argv = ["--format", format_name]
    assert run_guarded(argv, lambda: command.main(argv, standalone_mode=False)) == 1
    out = capsys.readouterr().out
    assert "Zq" not in out
    if format_name == "json":
        assert json.loads(out)["findings"][0]["message"].endswith("?sig=***\nend")
    elif format_name == "junit":
        assert "?sig=***\nend" in ElementTree.fromstring(out).find(".//failure").text
    elif format_name == "github":
        assert out.endswith("?sig=***%0Aend%0Athe fix\n")
        assert "Zq" not in summary.read_text()
    elif format_name == "html":
        assert "?token=***&#34;" in out


def test_a_usage_error_shows_no_token(forgeline):
    outcome = forgeline("explain", "one", "https://a.test/t/Zq1/main")
    assert outcome.status == 2
    assert "a.test/t/***/main" in outcome.err
