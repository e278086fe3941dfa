"""Run `doctor`: read the machine and the environment, and run the checks."""

from collections.abc import Sequence
from pathlib import Path

from forgeline.conda.solver import Solver
from forgeline.cuda import Machine
from forgeline.doctor import checks
from forgeline.doctor.advice import Advisor
from forgeline.doctor.context import DoctorContext
from forgeline.doctor.environment import find_prefix, read_environment
from forgeline.doctor.examination import Examination
from forgeline.doctor.results import DoctorResult, HostResult, package_statuses
from forgeline.findings import merge_findings
from forgeline.picks import select_machines
from forgeline.picks.host import THIS, Host, this_host


def diagnose(
    prefix: Path | None = None,
    *,
    machine: str = THIS,
    profiles: Sequence[Machine] = (),
    offline: bool = False,
) -> DoctorResult:
    """Check an environment, by default the active one, on a machine. Nothing in it is run or changed."""
    prefix = find_prefix(prefix)
    described = None if machine == THIS else select_machines([machine], profiles)[0]
    environment = read_environment(prefix)
    host = Host.of(described, environment.platform) if described else this_host()
    examination = Examination(environment=environment, host=host)
    with Solver(offline=offline) as solver:
        context = DoctorContext(examination=examination, advisor=Advisor(examination, solver))
        findings = merge_findings(finding for check in checks.ALL for finding in check(context))
    return DoctorResult(
        prefix=str(prefix),
        machine=HostResult.of(host),
        packages=tuple(package_statuses(examination)),
        commands=tuple(dict.fromkeys(context.advisor.commands)),
        findings=findings,
    )
