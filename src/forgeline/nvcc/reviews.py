"""Holding a whole nvcc line against a toolkit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from forgeline.cuda import Arch, Gpu, Toolkit, fit_archs, shortest_archs
from forgeline.findings import Finding, merged
from forgeline.nvcc import checks, codegen
from forgeline.nvcc.conflicts import check_conflicts
from forgeline.nvcc.corrections import Correction, joined
from forgeline.nvcc.flags import Flag, render
from forgeline.rules.nvcc import UNKNOWN_TOOLKIT, UNSUPPORTED_ARCH

_FORWARDING = ("forward-unknown-to-host-compiler", "forward-unknown-to-host-linker", "forward-unknown-opts")


@dataclass(frozen=True, kw_only=True)
class Review:
    flags: tuple[Flag, ...]
    """The corrected flags. Those that were right keep their place and spelling."""
    archs: tuple[Arch, ...]
    """The GPU code that the corrected flags ask for."""
    findings: tuple[Finding, ...]

    @property
    def line(self) -> str:
        return render(self.flags)


def review(
    flags: Sequence[Flag], toolkit: Toolkit, *, archs: Sequence[Arch] = (), gpus: Sequence[Gpu] = ()
) -> Review:
    """Check flags for nvcc on Linux and correct them.

    `archs`, and the shortest list that serves `gpus`, take the place of the line's own architectures.
    """
    findings = [] if toolkit.known else [unknown_toolkit(toolkit)]
    if archs or gpus:
        findings += [codegen.unsupported_arch(a, toolkit) for a in _once(archs) if not toolkit.supports(a)]
        findings += [_unserved(gpu, toolkit) for gpu in gpus if not shortest_archs([gpu], toolkit)]
        wanted = {*fit_archs(archs, toolkit), *shortest_archs(gpus, toolkit)}
        in_order = sorted(wanted, key=lambda arch: (arch.kind == "ptx", arch))
        flags = [*(flag for flag in flags if not flag.is_codegen), *codegen.gencode_flags(in_order)]
    forwards = any(flag.name in _FORWARDING for flag in flags)
    for check in (
        _each(partial(checks.check_spelling, toolkit=toolkit, forwards=forwards)),
        _each(partial(checks.check_lifetime, toolkit=toolkit)),
        _each(partial(checks.check_value, toolkit=toolkit)),
        _each(checks.check_portability),
        check_conflicts,
        partial(codegen.check_codegen, toolkit=toolkit),
    ):
        correction = check(flags)
        flags = correction.flags
        findings += correction.findings
    return Review(flags=tuple(flags), archs=codegen.archs_of(flags, toolkit), findings=merged(findings))


def unknown_toolkit(toolkit: Toolkit) -> Finding:
    return UNKNOWN_TOOLKIT.finding(f"{toolkit} is not a toolkit that this forgeline knows")


def _once(archs: Iterable[Arch]) -> list[Arch]:
    """Without the PTX whose SASS is there too, so that a target is reported once."""
    given = set(archs)
    return sorted(arch for arch in given if arch.kind == "sass" or arch.sass not in given)


def _unserved(gpu: Gpu, toolkit: Toolkit) -> Finding:
    fix = "Add a variant with an older toolkit for it."
    return UNSUPPORTED_ARCH.finding(f"{toolkit} can no longer serve the {gpu}", fix=fix)


def _each(check: Callable[[Flag], Correction | None]) -> Callable[[Sequence[Flag]], Correction]:
    return lambda flags: joined(check(flag) or flag for flag in flags)
