"""What is wrong with the build that a machine got, as far as the index shows."""

from collections.abc import Iterator

from forgeline.findings import Finding
from forgeline.model.flavors import is_cuda_build
from forgeline.picks.candidates import Contest
from forgeline.rules import picks
from forgeline.util.text import listing

_CPU_SWITCH = "cpuonly"


def judge(contest: Contest) -> Iterator[Finding]:
    winner, machine = contest.winner, contest.machine
    cpu_only = _CPU_SWITCH in contest.question.names
    if is_cuda_build(winner) and (cpu_only or not machine.cuda) and (cpu := contest.cpu_alternative()):
        if cpu_only:
            yield picks.CPU_SWITCH_IGNORED.finding(f"the GPU build {winner} is picked despite {_CPU_SWITCH}")
        if not machine.cuda:
            message = f"a machine with no driver gets the GPU build {winner}\nThe CPU build {cpu} would do."
            yield picks.MISSING_CUDA_VIRTUAL.finding(message)
    if not is_cuda_build(winner) and machine.cuda and not cpu_only and (gpu := contest.gpu_alternative()):
        yield picks.CPU_BUILD_ON_GPU.finding(f"the CPU build {winner} is picked, although {gpu} would fit")
    if ties := contest.ties():
        tied = listing(sorted(record.build for record in (winner, *ties)))
        message = f"{winner.name} {winner.version}: {tied} tie at build number {winner.build_number}"
        yield picks.VARIANT_TIE.finding(message)
