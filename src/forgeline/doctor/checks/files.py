"""Check the installed files for faults that stop a program from starting."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from forgeline.audit.checks import architecture, linking, openmp, stack
from forgeline.cuda import Version
from forgeline.doctor.context import DoctorContext
from forgeline.findings import Finding
from forgeline.rules.audit import CLOBBERED_FILE, CORRUPT_PACKAGE
from forgeline.util.text import join_words

_REFUSES_EXECUTABLE_STACKS = Version(2, 41)
# Checks of `audit` whose errors matter here, with what a user can do about them.
_FROM_AUDIT = (
    (linking.ships_driver_library, "Remove {name}, or delete that file."),
    (openmp.within_package, "Update {name} and its dependencies, from one channel."),
    (architecture.wrong_architecture, "Install another build of {name}."),
)


def unreadable_records(context: DoctorContext) -> Iterator[Finding]:
    for package in context.environment.unreadable:
        message = f"{Path(package.path).stem} cannot be read: {package.damage}"
        yield CORRUPT_PACKAGE.finding(message, file=package.path, fix="Create the environment again.")


def damaged_binaries(context: DoctorContext) -> Iterator[Finding]:
    """Other files are often removed on purpose, as from container images."""
    environment = context.environment
    reported = {name for problem in context.examination.load_problems for name in problem.suspects}
    for name, paths in environment.lost_files.items():
        if name in reported:
            continue
        broken = [b.path for b in environment.loaded[name].package.binaries if b.damage and b.path in paths]
        yield CORRUPT_PACKAGE.finding(
            f"binaries of {name} are missing or were changed\n{join_words(broken or paths, limit=1)}",
            fix=context.advisor.reinstall,
            severity="error" if broken else "warning",
        )


def overwritten_binaries(context: DoctorContext) -> Iterator[Finding]:
    for (name, other), paths in context.environment.overwritten_files.items():
        yield CLOBBERED_FILE.finding(
            f"{other} has overwritten binaries of {name}\n{join_words(paths, limit=1)}",
            fix="Remove one of the packages, and install the other again.",
        )


def faulty_builds(context: DoctorContext) -> Iterator[Finding]:
    for name, loaded in context.environment.loaded.items():
        for check, fix in _FROM_AUDIT:
            for finding in check(loaded):
                if finding.severity == "error":
                    yield replace(finding, message=f"{name}: {finding.message}", fix=fix.format(name=name))


def executable_stack(context: DoctorContext) -> Iterator[Finding]:
    if context.host.glibc >= _REFUSES_EXECUTABLE_STACKS:
        for name, loaded in context.environment.loaded.items():
            for finding in stack.executable_stack(
                replace(loaded, package=context.environment.packages[name])
            ):
                fix = f"Update {name}, or run `patchelf --clear-execstack` on the file."
                yield replace(finding, message=f"{name}: {finding.message}", fix=fix)
