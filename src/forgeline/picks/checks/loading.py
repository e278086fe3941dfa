"""Check that what a machine gets loads there. This needs --deep."""

from collections.abc import Iterator
from dataclasses import replace

from forgeline.cuda import is_toolkit_package
from forgeline.findings import Finding
from forgeline.picks.context import PickContext
from forgeline.rules.audit import UNCHECKED_LIBRARIES
from forgeline.util.text import join_words


def load_failures(context: PickContext) -> Iterator[Finding]:
    """Of the notes, only those on what was left unchecked matter to a machine."""
    for record, result in context.loading.items():
        for finding in result.findings:
            if finding.rule == UNCHECKED_LIBRARIES.name:
                yield replace(finding, message=f"{record}: {finding.message}", fix="")
            elif finding.severity != "note":
                yield replace(finding, message=f"{record}: {finding.message}")


def nothing_loaded(context: PickContext) -> Iterator[Finding]:
    """A metapackage or a pure binding leaves its binaries to dependencies, which are not loaded unasked."""
    unread = [r for r in context.records if r not in context.packages and r.subdir != "noarch"]
    names = [record.name for record in unread if not is_toolkit_package(record.name)]
    if context.packages and names and not context.loading:
        yield UNCHECKED_LIBRARIES.finding(
            f"not checked: the dependencies of {join_words(context.query.names)}\n"
            "The builds that were read have no binaries.",
            fix="Also name the dependencies that have them.",
        )
