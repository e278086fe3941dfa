"""Fills in the templates. Their own marks are `<% %>` and `<< >>`, since what they give holds Jinja too."""

from collections.abc import Mapping
from functools import cache

import jinja2


def rendered(template: str, values: Mapping[str, object], *, package: str = __package__) -> str:
    """The text of `templates/TEMPLATE.in` in a package."""
    return _environment(package).get_template(f"{template}.in").render(values)


@cache
def _environment(package: str) -> jinja2.Environment:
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
