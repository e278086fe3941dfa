"""`forgeline env`."""

from __future__ import annotations

import functools
import os
import re
import shlex
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from forgeline.cli._options import TakesCommand, directory_argument, matrix_options, selection_options
from forgeline.cli._output import reporting, verbose_option
from forgeline.errors import InputError
from forgeline.report import Cell, Paragraph, Report, Table
from forgeline.util import files
from forgeline.util.text import format_size, plural

if TYPE_CHECKING:
    from forgeline.envs import ExportFormat, LockStatus, Shell
    from forgeline.report.model import Tone

T = TypeVar("T")

_TONES: dict[str, Tone] = {"current": "dim", "written": "good", "stale": "bad", "unsolvable": "bad"}

_prefix_option = click.option(
    "-p",
    "--prefix",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where the environment is installed.  [default: .forgeline/envs/ID]",
)


def _target_options(function: Callable[..., T]) -> Callable[..., T]:
    """Pass the command `directory`, `selection`, `options`, `offline`, and what is to be added."""
    own = (
        click.option("--offline", is_flag=True, help="Use only what is cached."),
        click.option(
            "--with-tests/--without-tests", default=None, help="Add the recipe's test requirements."
        ),
        click.option("--without", multiple=True, metavar="NAME", help="Remove what an earlier --with added."),
        click.option(
            "--with", "with_specs", multiple=True, metavar="SPEC", help="Add a tool. The lock remembers it."
        ),
    )
    for option in own:
        function = option(function)
    return directory_argument(selection_options(matrix_options(function)))


def _policy_options(function: Callable[..., T]) -> Callable[..., T]:
    """Pass the command `policy`."""

    @click.option("--locked", is_flag=True, help="Fail if the lock is out of date, instead of rewriting it.")
    @click.option("--frozen", is_flag=True, help="Use the lock as it is, without reading the recipe.")
    @functools.wraps(function)
    def command(locked: bool, frozen: bool, **arguments: Any) -> T:
        if locked and frozen:
            raise click.UsageError("--locked and --frozen exclude each other")
        return function(policy="locked" if locked else "frozen" if frozen else "refresh", **arguments)

    return command


def _text_by_default(function: Callable[..., T]) -> Callable[..., T]:
    """Output that is redirected into a file must not turn into annotations in GitHub Actions."""

    @functools.wraps(function)
    def command(format_name: str | None, **arguments: Any) -> T:
        return function(format_name=format_name or "text", **arguments)

    return command


@click.group("env")
def command() -> None:
    """Lock, install and enter a variant's build environment.

    DIR may also be an environment.yml. The one at a feedstock's root has the id `environment`.
    """


@command.command("lock")
@_target_options
@click.option("--check", is_flag=True, help="Write nothing; fail and say why if a lock is out of date.")
@click.option("--update", is_flag=True, help="Update every package to the newest allowed version.")
@reporting
def lock(directory: Path, **how: Any) -> Report:
    """Write locks/ID.lock for each variant, and for environment.yml."""
    from forgeline.envs import lock_environments

    result = lock_environments(directory, **how)
    rows = [_row(locked) for locked in result.locks]
    moved = [Paragraph(title=it.id, text="\n".join(it.changes)) for it in result.locks if it.changes]
    described = [
        {"id": it.id, "file": files.display_path(it.file), "status": it.status, "changes": it.changes}
        for it in result.locks
    ]
    return Report(
        title="forgeline env lock",
        data={"locks": described},
        sections=[
            *moved,
            Table(columns=("Environment", "Status", "Packages", "Download", "Lock"), rows=rows),
        ],
        findings=result.findings,
    )


def _row(locked: LockStatus) -> list[str | Cell]:
    packages = locked.lock.packages if locked.lock else ()
    pip = f" + {len(locked.lock.pip_packages)} pip" if locked.lock and locked.lock.pip_packages else ""
    amounts = (
        [f"{len(packages)}{pip}", format_size(sum(record.size for record in packages))]
        if locked.lock
        else ["", ""]
    )
    return [locked.id, Cell(locked.status, _TONES[locked.status]), *amounts, files.display_path(locked.file)]


@command.command("create")
@_target_options
@_policy_options
@_prefix_option
@reporting
def create(directory: Path, **how: Any) -> Report:
    """Install an environment from its lock."""
    from forgeline.envs import create_environment

    installed = create_environment(directory, **how)
    packages = [record.file_name for record in installed.lock.packages]
    holds = f"{'holds' if installed.changed else 'already holds'} the {plural(len(packages), 'package')}"
    return Report(
        title="forgeline env create",
        data={
            "id": installed.id,
            "prefix": str(installed.prefix),
            "changed": installed.changed,
            "packages": packages,
            "pip_packages": list(map(str, installed.lock.pip_packages)),
        },
        summary=f"{files.display_path(installed.prefix)} {holds} of {installed.id}",
    )


@command.command("run", cls=TakesCommand)
@_target_options
@_policy_options
@_prefix_option
@verbose_option
def run(directory: Path, words: list[str], **how: Any) -> None:
    """Run a command in an environment, installing it if needed."""
    from forgeline.envs import activated, create_environment

    installed = create_environment(directory, **how)
    variables = activated(installed)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(words[0], words, variables)  # so that the terminal, signals and status are the command's
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        message = f"cannot run {words[0]!r} in {installed.id}: {cause}"
        raise InputError(message, fix=_how_to_run(words[0])) from error


def _how_to_run(program: str) -> str:
    if re.search(r"[\s|&;<>$=]", program):
        return "For pipes or $VARIABLES, give a shell the line: -- bash -c '...'"
    if "/" in program:
        return "Check the path, and that the file is executable."
    return "Check the name, use --with, or add its package to the recipe's build requirements or the file."


@command.command("configure")
@_target_options
@_policy_options
@_prefix_option
@click.option(
    "-B",
    "--build-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The build folder.  [default: .forgeline/build/ID]",
)
@reporting
def configure(directory: Path, build_dir: Path | None, **how: Any) -> Report:
    """Configure your tree as the variant's package build does.

    For CMake it also writes a preset. A Python project is installed editable.
    """
    from forgeline.develop import configure
    from forgeline.envs import create_environment

    done = configure(directory, how["options"], create_environment(directory, **how), build_dir)
    build, run = files.display_path(done.build), f"forgeline env run --only {done.id} --"
    summaries = {
        "cmake": f"Configured {build}. Next: {run} cmake --build {shlex.quote(build)}",
        "meson": f"Configured {build}. Next: {run} meson compile -C {shlex.quote(build)}",
        "pip": f"Installed {files.display_path(done.source)} editable. Next: {run} python",
    }
    presets = done.presets and files.display_path(done.presets)
    return Report(
        title="forgeline env configure",
        data={"id": done.id, "source": str(done.source), "build": str(done.build), "presets": presets},
        findings=done.findings,
        summary=f"Wrote {presets}, which has this machine's paths: keep it out of git.\n" * bool(presets)
        + summaries[done.program],
    )


@command.command("shell-hook")
@_target_options
@_policy_options
@_prefix_option
@click.option("--shell", type=click.Choice(["bash", "zsh", "fish"]), default="bash", show_default=True)
@verbose_option
def shell_hook(directory: Path, shell: Shell, **how: Any) -> None:
    """Print the commands that activate an environment, for `eval`."""
    from forgeline.envs import create_environment, shell_hook

    click.echo(os.fsencode(shell_hook(create_environment(directory, **how), shell)), nl=False)


@command.command("export")
@_target_options
@_policy_options
@click.option("--to", type=click.Choice(["explicit", "environment.yml", "conda-lock", "pixi"]), required=True)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write this file, not stdout."
)
@_text_by_default
@reporting
def export(directory: Path, to: ExportFormat, output: Path | None, **how: Any) -> Report:
    """Write a lock for conda, micromamba, conda-lock or pixi."""
    from forgeline.envs import export_environment

    text, title = export_environment(directory, to=to, **how), "forgeline env export"
    if output is None:
        return Report(title=title, data={"text": text}, sections=[Paragraph(text=text.rstrip("\n"))])
    files.write_text(output, text)
    return Report(
        title=title, data={"file": files.display_path(output)}, summary=f"Wrote {files.display_path(output)}"
    )
