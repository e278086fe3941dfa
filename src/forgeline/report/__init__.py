"""Output formats. Each module here has `render(report) -> str`."""

import importlib

from forgeline.report.model import Case, Cell, Paragraph, Report, Table

__all__ = ["FORMATS", "Case", "Cell", "Paragraph", "Report", "Table", "render"]

FORMATS = ("text", "json", "github", "junit", "html")


def render(report: Report, format_name: str) -> str:
    """Formats are imported late: rich, lxml and Jinja2 would each slow every start."""
    text: str = importlib.import_module(f"{__name__}.{format_name}").render(report)
    return text
