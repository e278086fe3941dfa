"""Check the builds that a machine gets, from the channel index alone."""

from collections.abc import Iterator

from forgeline.audit.providers import dependency_levels
from forgeline.findings import Finding
from forgeline.model.flavors import is_cuda_build, is_placeholder, says_cpu
from forgeline.model.specs import spec_name
from forgeline.picks.context import PickContext
from forgeline.picks.gpu_builds import specs_forcing_cpu
from forgeline.rules.picks import (
    CPU_BUILD_FORCED,
    CPU_BUILD_ON_GPU,
    CPU_SWITCH_IGNORED,
    MISSING_CUDA_VIRTUAL,
    NOT_INSTALLABLE,
    PLACEHOLDER_BUILD,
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
        if not is_cuda_build(winner := candidates.winner) and (gpu := candidates.gpu_alternative):
            yield CPU_BUILD_ON_GPU.finding(f"the CPU build {winner} is picked, although {gpu} is installable")


def cpu_build_forced(context: PickContext) -> Iterator[Finding]:
    query, machine = context.query, context.machine
    if not machine.cuda or _CPU_SWITCH in query.names:
        return
    asked_for = [spec for spec in query.specs if says_cpu(spec)]
    # A package that has a GPU build of its own is not to blame: `cpu-build-on-gpu` reports that one.
    outranked = {
        c.winner.name for c in context.candidates if not is_cuda_build(c.winner) and c.gpu_alternative
    }
    by_name = {record.name: record for record in context.records}
    chosen = {record.name for level in dependency_levels(asked_for, by_name) for record in level}
    forced: dict[str, list[str]] = {}
    for record in context.records:
        is_cpu_build = not is_cuda_build(record) and (record.name in query.names or says_cpu(record.build))
        if is_cpu_build and record.name not in chosen:
            specs = specs_forcing_cpu(query, machine, record, query.builds(record.name))
            specs = [spec for spec in specs if spec_name(spec) not in outranked]
            if specs and not set(specs).intersection(asked_for):
                subject = f"{join_words(specs)} {'forces' if len(specs) == 1 else 'force'}"
                forced.setdefault(subject, []).append(str(record))
    for subject, builds in forced.items():
        yield CPU_BUILD_FORCED.finding(f"{subject} the CPU build {join_words(builds)}")


def placeholder_build(context: PickContext) -> Iterator[Finding]:
    asked_for = {spec_name(spec) for spec in context.query.specs if "external" in spec}
    for record in context.records:
        if is_placeholder(record) and record.name not in asked_for:
            yield PLACEHOLDER_BUILD.finding(f"{record} is an empty placeholder for the system's own copy")


def variant_tie(context: PickContext) -> Iterator[Finding]:
    for candidates in context.candidates:
        if ties := candidates.ties():
            winner = candidates.winner
            tied = join_words(sorted(record.build for record in (winner, *ties)))
            message = f"{winner.name} {winner.version}: {tied} tie at build number {winner.build_number}"
            yield VARIANT_TIE.finding(message)
