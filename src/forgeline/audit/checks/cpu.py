"""Check that a package's code runs on every processor on which the package can be installed."""

from collections.abc import Iterator

from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.cpu_levels import unguarded_binaries
from forgeline.audit.samples import is_sample
from forgeline.binary import Binary
from forgeline.findings import Finding
from forgeline.model.microarch import LEVEL_PACKAGES, declared_level, severity_of
from forgeline.rules.audit import CPU_INSTRUCTIONS
from forgeline.util.text import join_words


def cpu_instructions(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    binaries = [b for b in unguarded_binaries(package) if not is_sample(b.path)]
    if not binaries:
        return
    # Which build of the level's own package was solved or installed says nothing about this package.
    others = (one.about for one in context.dependencies.required if one.about.name not in LEVEL_PACKAGES)
    specs = [spec for about in (package.metadata, *others) for spec in about.depends]
    declared = declared_level((*specs, *package.metadata.constrains), package.metadata.variant)
    if not (beyond := [binary for binary in binaries if binary.cpu.required_level > declared]):
        return
    beyond.sort(key=lambda binary: -binary.cpu.required_level)
    worst, level = beyond[0], beyond[0].cpu.required_level
    claim = "no level" if declared == 1 else f"only x86-64-v{declared}"
    lines = [
        f"{_need_of(worst)}, and the package declares {claim}" if package.metadata.name else _need_of(worst)
    ]
    if worst.cpu.example:
        lines.append(
            f"For example {worst.cpu.example}. No run-time check of the processor was seen to guard it."
        )
    if beyond[1:]:
        lines.append(f"Also beyond x86-64-v{declared}: {paths_of(beyond[1:])}.")
    yield CPU_INSTRUCTIONS.finding(
        "\n".join(lines),
        fix=(
            "Remove -march=native and its like, select the code at run time, or depend on "
            f"'_x86_64-microarch-level >={level}'."
        ),
        severity=severity_of(level),
    )


def _need_of(binary: Binary) -> str:
    level = f"x86-64-v{binary.cpu.required_level}"
    if binary.cpu.is_marked:
        return f"{binary.path} is marked as needing {level}"
    return f"{binary.path} uses {join_words(binary.cpu.instruction_sets, limit=4)} ({level})"
