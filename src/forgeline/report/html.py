"""One self-contained page: no script, and nothing fetched from anywhere."""

from importlib import resources

import jinja2

from forgeline import __version__
from forgeline.report.model import Report, Table, printable


def render(report: Report) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.tests["table"] = lambda section: isinstance(section, Table)
    template = resources.files(__package__).joinpath("page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(report=report, version=__version__)


def _as_text(value: object) -> object:
    """Applied to every value before it is escaped. A macro's result is already safe."""
    return value if hasattr(value, "__html__") else printable(str(value))
