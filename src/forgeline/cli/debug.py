"""`forgeline debug`."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from forgeline.cli._options import (
    TakesCommand,
    directory_argument,
    matrix_options,
    output_dir_option,
    selection_options,
    source_option,
)
from forgeline.cli._output import verbose_option

if TYPE_CHECKING:
    from forgeline.develop.debug import StoppedBuild

_log = logging.getLogger(__name__)


class _MayTakeCommand(TakesCommand):
    is_optional = True


@click.command("debug", cls=_MayTakeCommand)
@directory_argument
@selection_options
@matrix_options
@output_dir_option
@source_option
@click.option("--test", is_flag=True, help="Enter the environment of a package's test.")
@click.option(
    "--package", metavar="NAME", help="Stop at this package's script, after building what it needs."
)
@click.option(
    "--fresh", is_flag=True, help="Discard the kept work folder, and set one up from today's files."
)
@verbose_option
def command(directory: Path, words: list[str], **how: Any) -> int:
    """Open a shell in a variant's build, failed or not yet run.

    It has the patched source, both prefixes and the script's variables. Nothing reaches the channel.
    """
    from forgeline.develop import DebugRequest, run_in, stopped_build

    with stopped_build(DebugRequest(path=directory, **how)) as build:
        _log.info("%s", _welcome(build))
        return run_in(build, words)


def _welcome(build: StoppedBuild) -> str:
    from forgeline.develop.shell import RERUN

    kind = "test" if build.script.is_test else "build"
    state = "as it was left; --fresh starts from today's files" if build.is_kept else "before its script"
    lines = [
        f"This is the {kind} of {build.variant.id}, {state}.",
        f"  Folder:  {build.script.cwd}",
        f"  Script:  `{RERUN}` runs it. Edits here do not reach your project or the channel.",
    ]
    if not build.script.is_test:
        lines.append("  Tests:   once it is built, the same command with --test enters a test's environment.")
    return "\n".join(lines)
