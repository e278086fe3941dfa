"""The output formats.

To add one, write a module here with `render(report) -> str`, and list it in `FORMATS`.
"""

import importlib

from forgeline.report.model import Case, Cell, Paragraph, Report, Table

__all__ = ["FORMATS", "Case", "Cell", "Paragraph", "Report", "Table", "render"]

FORMATS = ("text", "json", "github", "markdown", "junit", "html")


def render(report: Report, format_name: str) -> str:
    """Render a report. Formats are imported late: rich, lxml and Jinja2 would slow every start."""
    text: str = importlib.import_module(f"{__name__}.{format_name}").render(report)
    return text
