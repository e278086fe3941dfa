"""`forgeline explain`."""

import textwrap
from dataclasses import asdict

import click

from forgeline.cli._output import reporting
from forgeline.errors import InputError
from forgeline.findings import Rule
from forgeline.report import Paragraph, Report, Table
from forgeline.rules import catalogue
from forgeline.util.text import did_you_mean

# A failure to run is printed as a finding is. It is in no catalogue, since it cannot be ignored.
_FAILURES = tuple(
    Rule(
        name=name,
        severity="error",
        summary=summary,
        why=f"The job could not be done, and the exit status is {status}. forgeline.toml cannot ignore this.",
        fix=fix,
    )
    for name, status, summary, fix in (
        ("failed", 1, "A step of the job failed.", "Read the log that the message names."),
        ("bad-input", 2, "An argument is wrong, or a file cannot be read.", "Fix what the message names."),
        ("nothing-selected", 3, "No variant is left to work on.", "See the ids with `forgeline matrix`."),
        ("unavailable", 4, "A tool, the network or the disk failed.", "Try again; the input may be fine."),
        ("internal-error", 70, "forgeline has a bug.", "Report it, with the traceback that --verbose shows."),
        ("interrupted", 130, "The command was interrupted.", "Run it again."),
    )
)


@click.command("explain")
@click.argument("name", metavar="[RULE]", required=False)
@reporting
def command(name: str | None) -> Report:
    """Say what a rule means, why it matters and how to fix it.

    Without RULE, list the rules.
    """
    rules = catalogue()
    if name is None:
        rows = [[rule.name, rule.severity, rule.summary] for rule in rules.values()]
        return Report(
            title="forgeline explain",
            data={"rules": [asdict(rule) for rule in rules.values()]},
            sections=[Table(columns=("Rule", "Severity", "Meaning"), rows=rows)],
        )
    known = rules | {failure.name: failure for failure in _FAILURES}
    wanted = name.strip().lower().replace("_", "-")
    if (rule := known.get(wanted)) is None:
        near = did_you_mean(wanted, known)
        raise InputError(f"there is no rule {name}", fix=f"{near}`forgeline explain` lists the rules.")
    parts = {f"{rule.name} ({rule.severity})": rule.summary, "Why": rule.why, "Fix": rule.fix}
    return Report(
        title="forgeline explain",
        data={"rules": [asdict(rule)]},
        sections=[Paragraph(title=title, text=_wrapped(text)) for title, text in parts.items()],
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 80, break_on_hyphens=False)
