"""Check that a variant's toolkit supports the GPU architectures that its keys and scripts name."""

from collections.abc import Iterator
from dataclasses import replace

from forgeline import nvcc
from forgeline.check.context import CheckContext
from forgeline.check.named_archs import NamedArch, named_archs
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import Position
from forgeline.cuda import Arch, Toolkit
from forgeline.findings import Finding


def unsupported_arch(context: CheckContext) -> Iterator[Finding]:
    for package in context.selected_outputs:
        if package.toolkit:
            yield from _unsupported(package, package.toolkit)


def _unsupported(package: VariantOutput, toolkit: Toolkit) -> Iterator[Finding]:
    """One finding for each line, with the architectures that the toolkit has dropped or does not know yet."""
    rejected = [named for named in named_archs(package, toolkit) if not toolkit.supports(named.arch)]
    certain = {named.arch.sass for named in rejected if named.is_certain}
    first: dict[Arch, NamedArch] = {}
    for named in sorted(rejected, key=lambda named: named.arch.kind != "sass"):
        first.setdefault(named.arch.sass, named)
    groups: dict[tuple[Position, bool], list[Arch]] = {}
    for named in first.values():
        groups.setdefault((named.position, toolkit.dropped(named.arch)), []).append(named.arch)
    for (position, _), archs in groups.items():
        finding = nvcc.unsupported_arch_finding(max(archs), toolkit, also=archs)
        is_certain = any(arch.sass in certain for arch in archs)
        yield position.attach(
            finding if is_certain else replace(finding, severity="warning"), package.variant
        )
