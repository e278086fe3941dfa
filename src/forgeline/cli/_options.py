"""The options that the commands on a feedstock share, spelt as in cibuildwheel and rattler-build."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from forgeline.model.recipes import RECIPE_FILES

T = TypeVar("T")

directory_argument = click.argument(
    "directory", metavar="[DIR]", default=".", type=click.Path(path_type=Path)
)

output_dir_option = click.option(
    "--output-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="output",
    show_default=True,
    help="The channel that holds the built packages.",
)


builder_option = click.option(
    "--builder",
    type=click.Choice(list(RECIPE_FILES)),
    help="Which recipe to use where there are both.  [default: rattler-build]",
)


def channel_option(help_text: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    return click.option("-c", "--channel", "channels", multiple=True, metavar="CHANNEL", help=help_text)


def matrix_options(function: Callable[..., T]) -> Callable[..., T]:
    """Pass the command `options`, a `MatrixOptions`."""

    @click.option(
        "-m",
        "--variant-config",
        "variant_files",
        multiple=True,
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A variant file that overrides the feedstock's own; repeatable.",
    )
    @channel_option(
        "A channel to search in place of conda-forge, or before the pins' channel_sources; repeatable."
    )
    @click.option(
        "--platform",
        metavar="SUBDIR",
        help="The platform to build for. matrix, check and diff take `all`.  [default: this machine's]",
    )
    @builder_option
    @click.option(
        "--pinning", is_flag=True, help="Start from conda-forge's global pins and the feedstock's migrations."
    )
    @click.option(
        "--migration",
        "migrations",
        multiple=True,
        metavar="FILE",
        help="Also apply this migration: a path, or its name in the global pins. Implies --pinning.",
    )
    @functools.wraps(function)
    def command(**arguments: Any) -> T:
        from forgeline.feedstock import MatrixOptions

        given = {
            key: arguments.pop(key)
            for key in ("variant_files", "channels", "platform", "builder", "pinning", "migrations")
        }
        return function(options=MatrixOptions(**{k: v for k, v in given.items() if v}), **arguments)

    return command


def selection_options(function: Callable[..., T]) -> Callable[..., T]:
    """Pass the command `selection`, a `Selection`."""

    @click.option(
        "--only",
        multiple=True,
        metavar="ID",
        help="Select this variant, this recipe, or this file of .ci_support.",
    )
    @click.option("--select", multiple=True, metavar="GLOB", help="Select the variants whose ids match.")
    @click.option("--skip", multiple=True, metavar="GLOB", help="Skip the variants whose ids match.")
    @functools.wraps(function)
    def command(only: tuple[str, ...], select: tuple[str, ...], skip: tuple[str, ...], **arguments: Any) -> T:
        from forgeline.feedstock import Selection

        return function(selection=Selection(only=only, select=select, skip=skip), **arguments)

    return command
