"""Print a command's report or error, and choose the exit status."""

import functools
import io
import logging
import os
import re
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from forgeline.conda import masking, secret_values
from forgeline.errors import ForgelineError, InputError, UnavailableError, from_os_error
from forgeline.findings import Finding
from forgeline.report import FORMATS, Cell, Report, render
from forgeline.report.masking import masked
from forgeline.report.model import printable
from forgeline.rules.build import BLOCKED
from forgeline.util.text import plural


class _BugError(ForgelineError):
    exit_status = 70
    rule = "internal-error"


class _InterruptedError(ForgelineError):
    exit_status = 130
    rule = "interrupted"


class _ProgressHandler(logging.Handler):
    """Prints the library's progress messages on stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(masking.mask(record.getMessage())), err=True)


def _set_verbose(ctx: click.Context, param: click.Parameter, verbose: bool) -> None:
    if verbose:
        logging.getLogger("forgeline").setLevel(logging.DEBUG)


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_set_verbose,
    help="Show the tools' commands and output, and tracebacks.",
)


def reporting(function: Callable[..., Report]) -> Callable[..., int]:
    """Add `--format` and `--verbose` to a command, print its report, and return the exit status."""

    @click.option(
        "--format",
        "format_name",
        type=click.Choice(FORMATS),
        help="Output format.  [default: text; github in GitHub Actions]",
    )
    @verbose_option
    @functools.wraps(function)
    def command(format_name: str | None, **arguments: Any) -> int:
        report = function(**arguments)
        _emit(report, format_name)
        return _exit_status(report.findings)

    return command


def _exit_status(findings: Sequence[Finding]) -> int:
    """An outage has its own exit status, unless there is another error too."""
    rules = {finding.rule for finding in findings if finding.severity == "error"}
    if rules - {BLOCKED.name} == {UnavailableError.rule}:
        return UnavailableError.exit_status
    return int(bool(rules))


def run_guarded(argv: Sequence[str], command: Callable[[], int | None]) -> int:
    """Run a command; whatever goes wrong is reported in the format asked for, never as a traceback."""
    logger, handler = logging.getLogger("forgeline"), _ProgressHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    masking.remember(
        [*secret_values.in_environment(), *secret_values.in_addresses(" ".join(argv), "channel")]
    )
    try:
        return command() or 0
    except (Exception, KeyboardInterrupt) as raised:
        format_name = _format_asked_for(argv)
        if isinstance(raised, click.UsageError) and format_name in (None, "text"):
            raised.show(usage := io.StringIO())
            click.echo(masking.mask(usage.getvalue()), nl=False, err=True)
            return InputError.exit_status
        logger.debug("%s", traceback.format_exc())
        error = _as_error(raised)
        _emit(Report(title="forgeline", findings=[Finding.from_error(error)]), format_name, failure=True)
        return error.exit_status
    finally:
        logger.removeHandler(handler)
        masking.forget()


def _as_error(raised: BaseException) -> ForgelineError:
    match raised:
        case ForgelineError():
            return raised
        case click.ClickException():
            return InputError(raised.format_message())
        case KeyboardInterrupt() | click.Abort():
            return _InterruptedError("interrupted")
        case OSError():
            return from_os_error(raised)
    fix = "This is a bug in forgeline. Please report it, with the traceback that --verbose shows."
    return _BugError(f"{type(raised).__name__}: {raised}", fix=fix)


def _format_asked_for(argv: Sequence[str]) -> str | None:
    """Read `--format` from the raw arguments, since parsing them may be what failed."""
    named = re.findall(rf"(?:^|\0)--format[=\0]({'|'.join(FORMATS)})(?=\0|$)", "\0".join(argv))
    return str(named[-1]) if named else None


def _emit(report: Report, format_name: str | None, *, failure: bool = False) -> None:
    in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
    format_name = format_name or ("github" if in_actions else "text")
    to_stderr = failure and format_name in ("text", "github")
    report = masked(report, masking.mask)
    click.echo(render(report, format_name), nl=False, err=to_stderr)
    if format_name == "github" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        from forgeline.report.github import step_summary

        with Path(summary).open("a", encoding="utf-8") as stream:
            stream.write(step_summary(report))


def tests_cell(status: str, skipped: int, emulator: str) -> Cell:
    """The table cell for a package's tests. Skipped tests are never shown as passed."""
    if status == "passed":
        text = f"passed, emulated by {emulator}" if emulator else status
        return Cell(f"{text}, {skipped} skipped", "warn") if skipped else Cell(text, "good")
    return Cell(status, "bad" if status == "failed" else "warn")


def count_severities(findings: Sequence[Finding]) -> str:
    """Such as `1 error, 2 notes`. Empty for no findings."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(plural(number, severity) for severity, number in counts.items())


def left_out_note(count: int) -> str:
    """For the end of a summary."""
    text = f"\n{plural(count, 'configuration')} for other platforms left out; --platform all takes them."
    return text if count else ""
