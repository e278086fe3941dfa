"""Check that an add-on can be installed beside every variant of the recipe that it depends on."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from forgeline.check.context import CheckContext
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import explain_failure
from forgeline.cuda import TOOLKITS
from forgeline.feedstock import Matrix
from forgeline.feedstock.build_machine import glibc_for
from forgeline.feedstock.environments import SolvedVariant
from forgeline.feedstock.other_machines import Attempt, solve_elsewhere
from forgeline.findings import Finding
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import BUILD_IMAGE_GLIBC, virtual_packages
from forgeline.rules.check import OUTPUTS_CONFLICT


@dataclass(frozen=True, kw_only=True)
class _Pairing:
    add_on: str
    makers: Sequence[SolvedVariant]
    core: PackageRecord
    core_maker: SolvedVariant
    likeliest: tuple[PackageRecord, ...]
    """A build of the add-on, made with this core if there is one, and the packages that it was made with."""


def outputs_conflict(context: CheckContext) -> Iterator[Finding]:
    """Only across recipes: within one, solving the run environments has already checked this."""
    if not (solver := context.solver):
        return
    solvable = [one for one in context.solved if not one.failures]
    pairings = list(_pairings(context.matrix, solvable))
    everything = [record for one in solvable for record in one.records]
    names = {record.name for record in everything}
    # Offering every build to every pairing is quadratic, and the likeliest ones nearly always fit.
    quick = _solve([_request(p, (*p.core_maker.records, *p.likeliest)) for p in pairings], solver)
    pairings = [p for p, attempt in zip(pairings, quick, strict=True) if not _is_own(attempt, names)]
    attempts = _solve([_request(pairing, everything) for pairing in pairings], solver)
    for pairing, attempt in zip(pairings, attempts, strict=True):
        if isinstance(attempt.answer, Unsolvable):
            yield _conflict(context, pairing, attempt.request, attempt.answer, solver)


def _solve(requests: Sequence[SolveRequest], solver: Solver) -> list[Attempt]:
    return solve_elsewhere(requests, solver.solve(requests), solver)


def _is_own(attempt: Attempt, names: Collection[str]) -> bool:
    """Whether it is solved without taking a published build of one of the feedstock's packages."""
    answer = attempt.answer
    return isinstance(answer, Solution) and not any(r.file_name and r.name in names for r in answer.records)


def _pairings(matrix: Matrix, solved: Sequence[SolvedVariant]) -> Iterator[_Pairing]:
    for recipe in matrix.feedstock.recipes:
        makers = [one for one in solved if one.variant.recipe == recipe]
        if len(makers) < sum(variant.recipe == recipe for variant in matrix.variants):
            continue  # an unselected variant may be the compatible one
        needs = {(r.name, spec_name(spec)) for one in makers for r in one.records for spec in r.depends}
        for add_on, needed in sorted(needs):
            installed = _installed_with(add_on, makers)
            for other in (one for one in solved if one.variant.recipe != recipe):
                for core in (record for record in other.records if record.name == needed):
                    likeliest = installed.get(core) or next(iter(installed.values()), ())
                    yield _Pairing(
                        add_on=add_on, makers=makers, core=core, core_maker=other, likeliest=likeliest
                    )


def _installed_with(
    add_on: str, makers: Sequence[SolvedVariant]
) -> dict[PackageRecord, tuple[PackageRecord, ...]]:
    """For each of the feedstock's packages in a run environment of the add-on, all those offered to it."""
    return {
        record: environment.request.unbuilt
        for one in makers
        for environment in one.environments
        if environment.kind == "run" and environment.output.name == add_on
        for record in environment.request.unbuilt
    }


def _request(pairing: _Pairing, unbuilt: Iterable[PackageRecord]) -> SolveRequest:
    """Assume a new enough driver, so that only the packages themselves can conflict."""
    variant, core = pairing.core_maker.variant, pairing.core
    driver = str(max([TOOLKITS[-1].version.major + 1, int((variant.cuda or "0").partition(".")[0]) + 1]))
    glibc = glibc_for(variant, BUILD_IMAGE_GLIBC)
    return SolveRequest(
        specs=(core.exact_spec, pairing.add_on),
        channels=tuple(dict.fromkeys((*pairing.makers[0].variant.channels, *variant.channels))),
        platform=variant.platform,
        virtual_packages=virtual_packages(variant.platform, glibc=glibc, cuda=driver),
        unbuilt=tuple(dict.fromkeys(unbuilt)),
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
