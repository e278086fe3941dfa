"""`forgeline explain`."""

import difflib
import textwrap
from dataclasses import asdict

import click

from forgeline.cli._output import reporting
from forgeline.errors import InputError
from forgeline.report import Paragraph, Report, Table
from forgeline.rules import catalogue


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
    if (rule := rules.get(name.strip().lower().replace("_", "-"))) is None:
        near = "".join(f"Did you mean {other}? " for other in difflib.get_close_matches(name, rules, n=1))
        raise InputError(f"there is no rule {name}", fix=f"{near}`forgeline explain` lists the rules.")
    parts = {f"{rule.name} ({rule.severity})": rule.summary, "Why": rule.why, "Fix": rule.fix}
    return Report(
        title="forgeline explain",
        data={"rules": [asdict(rule)]},
        sections=[Paragraph(title=title, text=_wrapped(text)) for title, text in parts.items()],
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 80, break_on_hyphens=False)
