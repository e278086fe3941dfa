"""Check that every environment solves, and gets the variant's CUDA version."""

from collections.abc import Iterator, Sequence

from forgeline.check.checks import toolchain
from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import Position, section_keys
from forgeline.conda.solver_errors import explain_failure, fix_for
from forgeline.cuda import TOOLKIT_PINS, majors_of_package
from forgeline.feedstock.environments import SolvedEnvironment
from forgeline.findings import Finding
from forgeline.model.solutions import Unsolvable
from forgeline.model.specs import spec_name
from forgeline.rules.audit import CUDA_MAJOR_MISMATCH
from forgeline.rules.check import UNSOLVABLE


def unsolvable(context: CheckContext) -> Iterator[Finding]:
    for one in context.solved:
        for environment in one.environments:
            if isinstance(environment.answer, Unsolvable):
                package = context.output(one.variant, environment.output)
                yield _explain_failure(package, environment, environment.answer)


def other_cuda_in_host(context: CheckContext) -> Iterator[Finding]:
    """A dependency, or a CUDA library that nothing pins, can bring another toolkit than the variant's."""
    reported = {id_ for finding in toolchain.cuda_major_mismatch(context) for id_ in finding.variants}
    for one in context.solved:
        for environment in one.environments:
            if environment.kind == "host" and one.variant.id not in reported:
                yield from _other_cuda(context.output(one.variant, environment.output), environment)


def _explain_failure(package: VariantOutput, environment: SolvedEnvironment, answer: Unsolvable) -> Finding:
    cause = explain_failure(answer, environment.request)
    message = f"the {environment.kind} environment of {package.output.name} cannot be solved\n{cause.text}"
    finding = UNSOLVABLE.finding(message, fix=fix_for(cause, environment.request, UNSOLVABLE.fix))
    return _position(package, environment, cause.specs).attach(finding, package.variant)


def _position(package: VariantOutput, environment: SolvedEnvironment, involved: Sequence[str]) -> Position:
    """The first requirement involved. One in `run` may come from the run_exports of `host`."""
    section = environment.kind.partition("-")[0]
    sections = {
        **package.sections,
        "test": [s for test in package.output.tests for s in (*test.run, *test.build)],
    }
    for name in map(spec_name, involved):
        for heading in dict.fromkeys([section, "run", "run_constraints", "host"]):
            if spec := next((spec for spec in sections[heading] if spec_name(spec) == name), None):
                return package.position_of(spec, heading)
    return package.find(*section_keys(section))


def _other_cuda(package: VariantOutput, environment: SolvedEnvironment) -> Iterator[Finding]:
    if not package.toolkit or not package.needs_toolkit:
        return
    for record in environment.records:
        majors = majors_of_package(record.name, record.version)
        if record.name in TOOLKIT_PINS and package.toolkit.version.major not in majors:
            finding = CUDA_MAJOR_MISMATCH.finding(
                f"{package.output.name} is built with {package.toolkit}, and its host environment gets "
                f"{record.name} {record.version}",
                fix=f"Add {record.name}, at the variant's CUDA version, to the host requirements.",
            )
            yield package.find(*section_keys("host")).attach(finding, package.variant)
            return
