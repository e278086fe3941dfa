"""Check that an add-on can be installed beside every variant of the recipe that it depends on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from forgeline.check.context import CheckContext
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import explain_failure
from forgeline.cuda import TOOLKITS
from forgeline.feedstock import Matrix
from forgeline.feedstock.build_machine import assumed_packages
from forgeline.feedstock.environments import SolvedVariant
from forgeline.findings import Finding
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import BUILD_IMAGE_GLIBC
from forgeline.rules.check import OUTPUTS_CONFLICT


@dataclass(frozen=True, kw_only=True)
class _Pairing:
    add_on: str
    makers: Sequence[SolvedVariant]
    core: PackageRecord
    core_maker: SolvedVariant


def outputs_conflict(context: CheckContext) -> Iterator[Finding]:
    """Only across recipes: within one, solving the run environments has already checked this."""
    if not (solver := context.solver):
        return
    solvable = [one for one in context.solved if not one.failures]
    pairings = list(_pairings(context.matrix, solvable))
    requests = [_request(pairing, solvable) for pairing in pairings]
    for pairing, request, answer in zip(pairings, requests, solver.solve(requests), strict=True):
        if isinstance(answer, Unsolvable):
            yield _conflict(context, pairing, request, answer, solver)


def _pairings(matrix: Matrix, solved: Sequence[SolvedVariant]) -> Iterator[_Pairing]:
    for recipe in matrix.feedstock.recipes:
        makers = [one for one in solved if one.variant.recipe == recipe]
        if len(makers) < sum(variant.recipe == recipe for variant in matrix.variants):
            continue  # an unselected variant may be the compatible one
        needs = {(r.name, spec_name(spec)) for one in makers for r in one.records for spec in r.depends}
        for add_on, needed in sorted(needs):
            for other in (one for one in solved if one.variant.recipe != recipe):
                for core in (record for record in other.records if record.name == needed):
                    yield _Pairing(add_on=add_on, makers=makers, core=core, core_maker=other)


def _request(pairing: _Pairing, solved: Sequence[SolvedVariant]) -> SolveRequest:
    """Assume a new enough driver, so that only the packages themselves can conflict."""
    variant, core = pairing.core_maker.variant, pairing.core
    driver = str(max([TOOLKITS[-1].version.major + 1, int((variant.cuda or "0").partition(".")[0]) + 1]))
    return SolveRequest(
        specs=(f"{core.name} =={core.version} {core.build}", pairing.add_on),
        channels=tuple(dict.fromkeys((*pairing.makers[0].variant.channels, *variant.channels))),
        platform=variant.platform,
        virtual_packages=assumed_packages(variant, variant.platform, glibc=BUILD_IMAGE_GLIBC, cuda=driver),
        unbuilt=tuple(dict.fromkeys(record for one in solved for record in one.records)),
    )


def _conflict(
    context: CheckContext, pairing: _Pairing, request: SolveRequest, answer: Unsolvable, solver: Solver
) -> Finding:
    makers = [one.variant for one in pairing.makers]
    builds = [package for package in context.outputs_of(makers) if package.output.name == pairing.add_on]
    written = [s for p in builds for s in p.output.requirements.run if spec_name(s) == pairing.core.name]
    is_meant = bool(written) and not any(solver.matches((spec, pairing.core) for spec in written))
    cause = explain_failure(answer, request)
    finding = OUTPUTS_CONFLICT.finding(
        f"no variant of {pairing.add_on} can be installed beside this {pairing.core.name}\n{cause.text}",
        severity="warning" if is_meant else None,
    )
    involved = (
        s for name in map(spec_name, cause.specs) for s in builds[0].requirements if spec_name(s) == name
    )
    place = builds[0].position_of(next(involved, pairing.core.name))
    return place.attach(finding, pairing.core_maker.variant, *makers)
