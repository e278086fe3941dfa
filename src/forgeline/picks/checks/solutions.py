"""Check the builds that a machine gets, from the channel index alone."""

from collections.abc import Iterator

from forgeline.findings import Finding
from forgeline.model.flavors import is_cuda_build
from forgeline.picks.context import PickContext
from forgeline.rules.picks import (
    CPU_BUILD_ON_GPU,
    CPU_SWITCH_IGNORED,
    MISSING_CUDA_VIRTUAL,
    NOT_INSTALLABLE,
    VARIANT_TIE,
)
from forgeline.util.text import join_words

_CPU_SWITCH = "cpuonly"


def not_installable(context: PickContext) -> Iterator[Finding]:
    if context.unsolvable:
        message = f"cannot be installed: {context.unsolvable}"
        if context.advice:
            yield NOT_INSTALLABLE.finding(message, fix=context.advice, severity="error")
        else:
            yield NOT_INSTALLABLE.finding(message, severity="warning" if context.is_named else "note")


def gpu_build_where_cpu_would_do(context: PickContext) -> Iterator[Finding]:
    cpu_only, has_driver = _CPU_SWITCH in context.query.names, bool(context.machine.cuda)
    for candidates in context.candidates if cpu_only or not has_driver else ():
        if is_cuda_build(winner := candidates.winner) and (cpu := candidates.cpu_alternative()):
            if cpu_only:
                yield CPU_SWITCH_IGNORED.finding(f"the GPU build {winner} is picked despite {_CPU_SWITCH}")
            if not has_driver:
                yield MISSING_CUDA_VIRTUAL.finding(
                    f"a machine with no driver gets the GPU build {winner}\nThe CPU build {cpu} would do."
                )


def cpu_build_on_gpu(context: PickContext) -> Iterator[Finding]:
    if not context.machine.cuda or _CPU_SWITCH in context.query.names:
        return
    for candidates in context.candidates:
        if not is_cuda_build(winner := candidates.winner) and (gpu := candidates.gpu_alternative()):
            yield CPU_BUILD_ON_GPU.finding(f"the CPU build {winner} is picked, although {gpu} is installable")


def variant_tie(context: PickContext) -> Iterator[Finding]:
    for candidates in context.candidates:
        if ties := candidates.ties():
            winner = candidates.winner
            tied = join_words(sorted(record.build for record in (winner, *ties)))
            message = f"{winner.name} {winner.version}: {tied} tie at build number {winner.build_number}"
            yield VARIANT_TIE.finding(message)
