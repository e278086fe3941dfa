"""What the solved environments show."""

from collections.abc import Iterator, Sequence
from functools import cache

from forgeline.check.context import Package
from forgeline.check.positions import Place, RecipeText
from forgeline.conda.solver_errors import cause_of, fix_for
from forgeline.cuda import TOOLKIT_PINS, majors_of_package
from forgeline.feedstock.environments import Environment, SolvedVariant
from forgeline.findings import Finding
from forgeline.model.solutions import Unsolvable
from forgeline.model.specs import spec_name
from forgeline.rules.audit import CUDA_MAJOR_MISMATCH
from forgeline.rules.check import UNSOLVABLE


def check_environments(solved: Sequence[SolvedVariant]) -> Iterator[Finding]:
    text_of = cache(RecipeText)
    for one in solved:
        for environment in one.environments:
            package = Package(
                variant=one.variant, output=environment.output, text=text_of(one.variant.recipe.file)
            )
            if isinstance(environment.answer, Unsolvable):
                yield _unsolvable(package, environment, environment.answer)
            elif environment.kind == "host":
                yield from _other_cuda(package, environment)


def _unsolvable(package: Package, environment: Environment, answer: Unsolvable) -> Finding:
    cause = cause_of(answer, environment.request)
    message = f"the {environment.kind} environment of {package.output.name} cannot be solved\n{cause.text}"
    finding = UNSOLVABLE.finding(message, fix=fix_for(cause, environment.request, UNSOLVABLE.fix))
    return _place(package, environment, cause.specs).of(finding, package.variant)


def _place(package: Package, environment: Environment, involved: Sequence[str]) -> Place:
    """The recipe's first requirement that is involved. One in `run` may come of `host`'s run_exports."""
    section = environment.kind.partition("-")[0]
    sections = {
        **package.sections,
        "test": [s for test in package.output.tests for s in (*test.run, *test.build)],
    }
    for name in map(spec_name, involved):
        for heading in dict.fromkeys([section, "run", "run_constraints", "host"]):
            if spec := next((spec for spec in sections[heading] if spec_name(spec) == name), None):
                return package.place_of(spec, heading)
    return package.find(rf"^\s*{section}s?:")


def _other_cuda(package: Package, environment: Environment) -> Iterator[Finding]:
    """A dependency, or a CUDA library that nothing pins, can bring another toolkit than the variant's."""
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
            yield package.find(r"^\s*host:").of(finding, package.variant)
            return
