"""Renders templates. They use `<% %>` and `<< >>` as delimiters, because their output contains Jinja too."""

from collections.abc import Mapping
from functools import cache

import jinja2


def render_template(template: str, values: Mapping[str, object], *, package: str = __package__) -> str:
    """Render `templates/TEMPLATE.in` of a Python package."""
    return _jinja_environment(package).get_template(f"{template}.in").render(values)


@cache
def _jinja_environment(package: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
