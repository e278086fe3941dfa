"""The output formats.

To add one, write a module here with `render(report) -> str`, and list it in `FORMATS`.
"""

import importlib
import re
from dataclasses import replace
from pathlib import PurePath

from forgeline.findings import Finding
from forgeline.report.model import Case, Cell, Paragraph, Report, Table

__all__ = ["FORMATS", "Case", "Cell", "Paragraph", "Report", "Table", "render"]

FORMATS = ("text", "json", "github", "markdown", "junit", "html")

_ABOUT_ITS_FILE = re.compile(r"(is|has|holds|does|exists|lacks|lists|must) ")


def render(report: Report, format_name: str) -> str:
    """Render a report. Formats are imported late: rich, lxml and Jinja2 would slow every start."""
    if format_name != "json":
        report = replace(report, findings=list(map(_with_subject, report.findings)))
    text: str = importlib.import_module(f"{__name__}.{format_name}").render(report)
    return text


def _with_subject(finding: Finding) -> Finding:
    """A message such as "is not valid YAML" becomes a sentence about its file."""
    if not (finding.file and _ABOUT_ITS_FILE.match(finding.message)):
        return finding
    return replace(finding, message=f"{PurePath(finding.file).name or 'this folder'} {finding.message}")
