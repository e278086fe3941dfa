"""Check the environment against the machine's platform, glibc and processor."""

from collections.abc import Iterator

from forgeline.doctor.context import DoctorContext
from forgeline.findings import Finding
from forgeline.rules.audit import WRONG_ARCHITECTURE
from forgeline.rules.picks import PROCESSOR_TOO_OLD, SYSTEM_GLIBC_TOO_OLD
from forgeline.util.text import join_words


def wrong_platform(context: DoctorContext) -> Iterator[Finding]:
    if context.examination.is_foreign:
        message = f"the environment is for {context.environment.platform}, not {context.host.platform}"
        yield WRONG_ARCHITECTURE.finding(message, fix="Create the environment again on this machine.")


def glibc_too_old(context: DoctorContext) -> Iterator[Finding]:
    if needed := context.examination.newer_glibc:
        names = sorted(needed, key=needed.__getitem__, reverse=True)
        message = f"glibc {needed[names[0]]} is needed, and the machine has {context.host.glibc}"
        yield SYSTEM_GLIBC_TOO_OLD.finding(
            f"{message}\nNeeded by {join_words(names)}.", fix=context.advisor.repair or None
        )


def processor_too_old(context: DoctorContext) -> Iterator[Finding]:
    if needed := context.examination.newer_processor:
        level, support = context.host.cpu_level, context.examination.system_support
        yield PROCESSOR_TOO_OLD.finding(
            f"x86-64-v{max(needed.values())} is needed, and the machine has v{level}\n"
            f"Needed by {join_words(needed)}.",
            fix=context.advisor.repair or "Use a newer processor, or build these packages for this one.",
            severity="error" if any(support[name].failing_on_processor for name in needed) else "warning",
        )
