"""The command line. Each public module here is the command of that name."""

import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from forgeline import __version__
from forgeline.cli._output import run_guarded
from forgeline.errors import UnavailableError
from forgeline.util import parallel
from forgeline.util.text import did_you_mean

COMMANDS = (
    "matrix", "check", "diff", "build", "debug", "test", "audit", "picks", "doctor",
    "env", "ci", "bump", "publish", "init", "import", "nvcc", "clean", "explain",
)  # fmt: skip

# The commands that need neither a Linux build nor, on Windows, POSIX file locks and processes.
_BEYOND_LINUX = {
    "darwin": set(COMMANDS) - {"build", "debug", "test", "doctor"},
    "win32": {"nvcc", "explain"},
}


def _refusing(name: str) -> click.Command:
    def refuse(**_: object) -> NoReturn:
        raise UnavailableError(f"`forgeline {name}` needs Linux, such as WSL or a container", fix="")

    anything = click.Argument(["arguments"], nargs=-1, type=click.UNPROCESSED)
    settings = {"ignore_unknown_options": True}
    return click.Command(name, settings, refuse, [anything], help="Needs Linux.")


class _LazyGroup(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if not sys.platform.startswith("linux") and cmd_name not in _BEYOND_LINUX.get(sys.platform, ()):
            return _refusing(cmd_name)
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"{__name__}.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (
            args[0] not in COMMANDS
            and not ctx.resilient_parsing
            and (hint := did_you_mean(args[0], COMMANDS))
        ):
            ctx.fail(f"No such command {args[0]!r}. {hint}".strip())
        return super().resolve_command(ctx, args)


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="forgeline")
def _forgeline() -> None:
    """Build, check and audit conda variant matrices of C++ and CUDA libraries."""


def run(argv: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    return run_guarded(argv, lambda: _forgeline.main(list(argv), "forgeline", standalone_mode=False))


def main() -> NoReturn:
    parallel.allow_processes()
    sys.exit(run(sys.argv[1:]))
