"""Validates a whole nvcc command line against a toolkit, by running each check in turn."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from forgeline.cuda import Arch, Gpu, Toolkit, fit_archs, shortest_archs
from forgeline.findings import Finding, merge_findings
from forgeline.nvcc import checks, gencode
from forgeline.nvcc.checks import Correction, combine
from forgeline.nvcc.flags import Flag, render
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT, UNSUPPORTED_ARCH

_FORWARDING = ("forward-unknown-to-host-compiler", "forward-unknown-to-host-linker", "forward-unknown-opts")


@dataclass(frozen=True, kw_only=True)
class ValidatedFlags:
    flags: tuple[Flag, ...]
    """The corrected flags. Valid flags keep their position and spelling."""
    archs: tuple[Arch, ...]
    """The GPU code that the corrected flags ask for."""
    findings: tuple[Finding, ...]

    @property
    def line(self) -> str:
        return render(self.flags)


def validate(
    flags: Sequence[Flag], toolkit: Toolkit, *, archs: Sequence[Arch] = (), gpus: Sequence[Gpu] = ()
) -> ValidatedFlags:
    """Validate flags for nvcc on Linux, and correct them.

    `archs`, and the shortest list that covers `gpus`, replace the line's own architectures.
    """
    findings = [] if toolkit.known else [unknown_toolkit_finding(toolkit)]
    if archs or gpus:
        findings += [
            gencode.unsupported_arch_finding(a, toolkit)
            for a in _without_paired_ptx(archs)
            if not toolkit.supports(a)
        ]
        findings += [_unsupported_gpu(gpu, toolkit) for gpu in gpus if not shortest_archs([gpu], toolkit)]
        wanted = {*fit_archs(archs, toolkit), *shortest_archs(gpus, toolkit)}
        in_order = sorted(wanted, key=lambda arch: (arch.kind == "ptx", arch))
        flags = [*(flag for flag in flags if not flag.is_codegen), *gencode.gencode_flags(in_order)]
    forwards = any(flag.name in _FORWARDING for flag in flags)
    for check in (
        _for_each_flag(partial(checks.check_spelling, toolkit=toolkit, forwards=forwards)),
        _for_each_flag(partial(checks.check_availability, toolkit=toolkit)),
        _for_each_flag(partial(checks.check_value, toolkit=toolkit)),
        _for_each_flag(checks.check_portability),
        checks.check_conflicts,
        partial(gencode.check_codegen, toolkit=toolkit),
    ):
        correction = check(flags)
        flags = correction.flags
        findings += correction.findings
    return ValidatedFlags(
        flags=tuple(flags), archs=gencode.requested_archs(flags, toolkit), findings=merge_findings(findings)
    )


def unknown_toolkit_finding(toolkit: Toolkit) -> Finding:
    return UNKNOWN_TOOLKIT.finding(f"{toolkit} is not a toolkit that this forgeline knows")


def _without_paired_ptx(archs: Iterable[Arch]) -> list[Arch]:
    """Drop each PTX target whose SASS is also listed, so that an architecture is reported once."""
    given = set(archs)
    return sorted(arch for arch in given if arch.kind == "sass" or arch.sass not in given)


def _unsupported_gpu(gpu: Gpu, toolkit: Toolkit) -> Finding:
    fix = "Add a variant with an older toolkit for it."
    return UNSUPPORTED_ARCH.finding(f"{toolkit} no longer supports the {gpu}", fix=fix)


def _for_each_flag(check: Callable[[Flag], Correction | None]) -> Callable[[Sequence[Flag]], Correction]:
    return lambda flags: combine(check(flag) or flag for flag in flags)
