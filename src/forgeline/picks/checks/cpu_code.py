"""Check that the machine's processor can run what it gets. This needs --deep."""

from collections.abc import Iterator

from forgeline.findings import Finding
from forgeline.picks.context import PickContext
from forgeline.rules.picks import PROCESSOR_TOO_OLD
from forgeline.util.text import join_words


def processor_too_old(context: PickContext) -> Iterator[Finding]:
    for record, binaries in context.beyond_processor.items():
        yield PROCESSOR_TOO_OLD.finding(
            f"{join_words(binary.path for binary in binaries)} of {record} needs "
            f"x86-64-v{binaries[0].cpu.required_level}, and the machine has v{context.machine.cpu_level}",
            severity="error" if context.is_named else "warning",
        )
