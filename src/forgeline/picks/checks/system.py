"""Check that what a machine gets works with its glibc and its processor. These checks need --deep."""

from collections.abc import Iterator

from forgeline.audit.glibc_versions import glibc_needed
from forgeline.findings import Finding
from forgeline.picks.context import PickContext
from forgeline.rules.picks import PROCESSOR_TOO_OLD, SYSTEM_GLIBC_TOO_OLD
from forgeline.util.text import join_words


def glibc_too_old(context: PickContext) -> Iterator[Finding]:
    for record, support in context.system_support.items():
        if binaries := support.beyond_glibc:
            needed = glibc_needed(binaries[0])
            yield SYSTEM_GLIBC_TOO_OLD.finding(
                f"{record} needs glibc {needed}, and the machine has {context.machine.glibc}\n"
                f"Needed by {join_words(binary.path for binary in binaries)}.",
                fix=f"Build with stdlib('c') and an older sysroot, or depend on '__glibc >={needed}'.",
                severity="error" if context.is_named else "warning",
            )


def processor_too_old(context: PickContext) -> Iterator[Finding]:
    for record, support in context.system_support.items():
        if binaries := support.beyond_processor:
            yield PROCESSOR_TOO_OLD.finding(
                f"{record} needs x86-64-v{binaries[0].cpu.required_level}, "
                f"and the machine has v{context.machine.cpu_level}\n"
                f"Needed by {join_words(binary.path for binary in binaries)}.",
                severity="error" if context.is_named and support.failing_on_processor else "warning",
            )
