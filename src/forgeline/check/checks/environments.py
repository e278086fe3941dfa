"""Check that every environment solves, and gets the variant's CUDA version, BLAS and MPI."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from forgeline.check.checks import toolchain
from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import Position, key_position, section_keys
from forgeline.conda.solver_errors import Cause, explain_failure, fix_for
from forgeline.cuda import TOOLKIT_PINS, majors_of_package
from forgeline.errors import UnavailableError
from forgeline.feedstock.build_machine import override_variable
from forgeline.feedstock.environments import SolvedEnvironment
from forgeline.feedstock.implementations import Implementations
from forgeline.feedstock.other_machines import MACHINE_PROPERTIES
from forgeline.findings import Finding
from forgeline.model.solutions import MissingChannel, UnreadablePackage, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import current_platform
from forgeline.rules.audit import CUDA_MAJOR_MISMATCH
from forgeline.rules.check import MACHINE_UNSUITED, MISSING_CHANNEL, UNREADABLE_DEPENDENCY, UNSOLVABLE
from forgeline.util.text import join_words

_MAX_CAUSES = 4
_OUTAGE = re.compile(
    r"error sending request|server error|\((408|429) |timed out|body error|response body|No space left",
    re.IGNORECASE,
)


def unsolvable(context: CheckContext) -> Iterator[Finding]:
    """Environments that fail over the same packages give one finding, which is placed at the first."""
    selected = {variant.id for variant in context.variants}
    by_cause: dict[tuple[str, ...], list[tuple[Finding, str]]] = {}
    for one in context.solved:
        for environment in one.environments:
            package, answer = context.output(one.variant, environment.output), environment.answer
            if isinstance(answer, MissingChannel):
                yield _missing_channel(package, answer)
            elif isinstance(answer, UnreadablePackage):
                place = _position(package, environment, [answer.name])
                yield place.attach(_unreadable(answer), one.variant)
            elif isinstance(answer, Unsolvable) and one.variant.id in selected:
                cause = explain_failure(answer, environment.request)
                key = tuple(sorted(set(map(spec_name, cause.absent or cause.specs)))) or (cause.text,)
                by_cause.setdefault(key, []).append(
                    (_failure(package, environment, cause), package.output.name)
                )
    yield from map(_as_one, by_cause.values())


def _as_one(failures: Sequence[tuple[Finding, str]]) -> Finding:
    """Merge findings of one cause. Each is paired with the name of its output."""
    first, name = failures[0]
    causes = list(dict.fromkeys(line for finding, _ in failures for line in finding.message.split("\n")[1:]))
    if len(causes) > _MAX_CAUSES:
        causes[_MAX_CAUSES - 1 :] = [f"{len(causes) - _MAX_CAUSES + 1} more conflicts are like these."]
    if others := join_words(other for _, other in failures if other != name):
        causes.append(f"The same stops {others}.")
    ids = dict.fromkeys(id_ for finding, _ in failures for id_ in finding.variants)
    return replace(first, message="\n".join([first.message.split("\n")[0], *causes]), variants=tuple(ids))


def machine_unsuited(context: CheckContext) -> Iterator[Finding]:
    """Skips other platforms' environments, which this machine never installs."""
    for one in context.solved:
        reported: set[tuple[str, str]] = set()
        for environment in one.environments:
            specs = [spec for spec in environment.assumed if (environment.output.name, spec) not in reported]
            if specs and environment.records and environment.request.platform == current_platform():
                reported.update((environment.output.name, spec) for spec in specs)
                package = context.output(one.variant, environment.output)
                is_installed = environment.kind != "run" or bool(package.output.tests)
                finding = MACHINE_UNSUITED.finding(
                    f"the {environment.kind} environment of {package.output.name} needs "
                    f"{' and '.join(specs)}, which this machine does not offer",
                    severity=None if is_installed else "note",
                    fix=None if is_installed else "",
                )
                yield _position(package, environment, specs).attach(finding, one.variant)


def other_cuda_in_host(context: CheckContext) -> Iterator[Finding]:
    """A dependency, or a CUDA library that nothing pins, can bring another toolkit than the variant's."""
    reported = {id_ for finding in toolchain.cuda_major_mismatch(context) for id_ in finding.variants}
    for one in context.solved:
        for environment in one.environments:
            if environment.kind == "host" and one.variant.id not in reported:
                yield from _other_cuda(context.output(one.variant, environment.output), environment)


def other_blas_or_mpi(context: CheckContext) -> Iterator[Finding]:
    """Once for a variant, at the first environment that shows it."""
    for one in context.solved:
        reported: set[str] = set()
        for environment in (env for env in one.environments if env.kind in ("host", "run")):
            named = Implementations.named_by(one.variant, [environment.output])
            where = f"the {environment.kind} environment of {environment.output.name}"
            for finding in named.mismatches(environment.records, where):
                if finding.rule not in reported:
                    reported.add(finding.rule)
                    package = context.output(one.variant, environment.output)
                    yield package.find(*section_keys(environment.kind)).attach(finding, one.variant)


def _failure(package: VariantOutput, environment: SolvedEnvironment, cause: Cause) -> Finding:
    message = f"the {environment.kind} environment of {package.output.name} cannot be solved\n{cause.text}"
    fix = fix_for(cause, environment.request, UNSOLVABLE.fix)
    present = set(map(spec_name, environment.request.virtual_packages)).intersection(MACHINE_PROPERTIES)
    unmet = next((name for name in map(spec_name, cause.specs) if name in present), None)
    if unmet and not environment.assumed:
        fix = f"Build on a machine that has it, or set {override_variable(unmet)}."
    finding = UNSOLVABLE.finding(message, fix=fix)
    return _position(package, environment, cause.specs).attach(finding, package.variant)


def _unreadable(answer: UnreadablePackage) -> Finding:
    """An outage is no fault of the package, and has its own exit status."""
    if _OUTAGE.search(answer.explanation):
        fix = "Check the network and the channel, then try again."
        return Finding.from_error(UnavailableError(answer.explanation, fix=fix))
    return UNREADABLE_DEPENDENCY.finding(answer.explanation)


def _missing_channel(package: VariantOutput, answer: MissingChannel) -> Finding:
    place = key_position(package.variant, package.output, "channel_sources")
    return place.attach(MISSING_CHANNEL.finding(answer.explanation), package.variant)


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
