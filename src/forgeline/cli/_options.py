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


source_option = click.option(
    "--source",
    type=click.Path(path_type=Path),
    help="A checkout or archive to build from, in place of the recipe's first source.",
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


def starts_solver(function: Callable[..., T]) -> Callable[..., T]:
    """Start a solver's process first, so that it is ready when the command has imported its modules."""

    @functools.wraps(function)
    def command(**arguments: Any) -> T:
        from forgeline.conda.worker import reusing_workers

        with reusing_workers():
            return function(**arguments)

    return command


class TakesCommand(click.Command):
    """Passes `words`, those after `--`. It splits there itself, since click would take the first for DIR."""

    is_optional = False

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        if not (args[split + 1 :] or self.is_optional or set(args) & set(ctx.help_option_names)):
            raise click.UsageError(
                "Give the command after `--`, as in: env run --only ID -- cmake --version", ctx
            )
        rest = super().parse_args(ctx, args[:split])
        ctx.params["words"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [
            *super().collect_usage_pieces(ctx),
            "[-- COMMAND...]" if self.is_optional else "-- COMMAND...",
        ]
