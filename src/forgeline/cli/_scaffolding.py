"""The options that `init` and `import` share."""

import re
from collections.abc import Callable

import click

from forgeline.model.recipes import DEFAULT_BUILDER, RECIPE_FILES

Command = Callable[..., int]


def _listed(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [item for value in values for item in re.findall(r"[^,;\s]+", value)]


def list_option(*names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that may be repeated, or given several values with commas between."""
    return click.option(*names, multiple=True, callback=_listed, metavar=metavar, help=help)


cuda_option = list_option(
    "--cuda",
    metavar="X.Y,...",
    help="The CUDA versions, or `none`. A CPU build is added if the project has one.  [default: 12.8,13.0]",
)

blas_option = list_option(
    "--blas", metavar="NAME,...", help="The BLAS libraries, the preferred one first.  [default: mkl,openblas]"
)

builder_option = click.option(
    "--builder",
    "recipe_format",
    type=click.Choice(list(RECIPE_FILES)),
    callback=lambda ctx, param, builder: RECIPE_FILES[builder],
    default=DEFAULT_BUILDER,
    show_default=True,
    help="Write recipe.yaml for the first, meta.yaml for the second.",
)

force_option = click.option("--force", is_flag=True, help="Overwrite files that exist.")
platform_option = list_option(
    "--platform", "platforms", metavar="SUBDIR", help="A platform beside linux-64. May be repeated."
)
