"""Check which of a package's builds a solver prefers."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput, groups_of
from forgeline.check.positions import section_keys
from forgeline.conda.match_specs import build_of
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.variant_ids import CI_KEYS, CUDA_KEYS
from forgeline.findings import Finding
from forgeline.model.flavors import MPI_PACKAGES, says_cuda
from forgeline.model.solutions import Solution
from forgeline.model.specs import spec_name
from forgeline.rules.picks import MISSING_CUDA_VIRTUAL, VARIANT_TIE
from forgeline.util.text import join_words

_CPU_OR_CUDA = "both"


def missing_cuda_virtual(context: CheckContext) -> Iterator[Finding]:
    """One finding for each recipe. It leaves out the outputs that would be fixed through another."""
    rivals = [p for group in groups_of(context.all_outputs, _competition) for p in _rivals_of_cpu(group)]
    found = _installable_without_driver(context, rivals)
    names = {package.output.name for package in found}
    for recipe in context.matrix.feedstock.recipes:
        own = [package for package in found if package.variant.recipe == recipe]
        first = [p for p in own if names.isdisjoint(map(spec_name, p.output.requirements.run))] or own
        if first:
            listed = join_words(package.output.name for package in first)
            finding = MISSING_CUDA_VIRTUAL.finding(
                f"the CUDA builds of {listed} install on a machine with no driver"
            )
            yield first[0].find(*section_keys("run")).attach(finding, *(package.variant for package in own))


def _rivals_of_cpu(builds: Sequence[VariantOutput]) -> Iterator[VariantOutput]:
    """The CUDA builds that a solver may prefer to the CPU builds, and that do not ask for a driver."""
    on_cpu = {package.output.stem: _rank(package) for package in builds if not package.cuda}
    for package in builds:
        uses_cuda = package.cuda and any(part.needs_toolkit for part in package.with_staging)
        is_rival = on_cpu and package.output.stem not in on_cpu and _rank(package) >= max(on_cpu.values())
        if (
            uses_cuda
            and is_rival
            and "__cuda" not in map(spec_name, _run_specs(package.output, package.variant))
        ):
            yield package


def _run_specs(output: Output, variant: Variant) -> set[str]:
    """Its run requirements, with those that come through other outputs of its variant."""
    specs = set(output.requirements.run)
    for sibling in variant.outputs:
        if sibling.name in map(spec_name, output.requirements.host):
            exported = sibling.requirements.run_exports
            specs |= {*exported.get("weak", ()), *exported.get("strong", ())}
    waiting = list(variant.outputs)
    while reached := [sibling for sibling in waiting if sibling.name in map(spec_name, specs)]:
        waiting = [sibling for sibling in waiting if sibling not in reached]
        specs |= {spec for sibling in reached for spec in sibling.requirements.run}
    return specs


def _installable_without_driver(
    context: CheckContext, packages: Sequence[VariantOutput]
) -> list[VariantOutput]:
    """Ask the solver. Without one, another package's CUDA build is taken to need the driver."""
    if not context.solver:
        return [package for package in packages if not _needs_a_cuda_build(package)]
    solved = {
        (one.variant.id, environment.output.stem): environment.request
        for one in context.solved
        for environment in one.environments
        if environment.kind == "run" and environment.records
    }
    requests = {p: request for p in packages if (request := solved.get((p.variant.id, p.output.stem)))}
    answers = context.solver.solve(
        [
            replace(r, virtual_packages=tuple(v for v in r.virtual_packages if not v.startswith("__cuda")))
            for r in requests.values()
        ]
    )
    return [
        package for package, answer in zip(requests, answers, strict=True) if isinstance(answer, Solution)
    ]


def _needs_a_cuda_build(package: VariantOutput) -> bool:
    own = {output.name for output in package.variant.outputs}
    specs = (*_run_specs(package.output, package.variant), *package.output.requirements.host)
    return any(
        says_cuda(build_of(spec)) or spec_name(spec).endswith("-gpu")
        for spec in specs
        if spec_name(spec) not in own
    )


def variant_tie(context: CheckContext) -> Iterator[Finding]:
    """One finding for all the outputs of a recipe that tie in the same way."""
    alike: dict[Hashable, tuple[dict[str, list[str]], list[VariantOutput]]] = {}
    for builds in groups_of(context.all_outputs, _competition):
        for tied in groups_of([one for one in builds if not _is_outranked(one, builds)], _rank):
            distinct = list({package.output.stem: package for package in tied}.values())
            if not _is_chosen_by_a_sibling(distinct) and (choices := _undecided_keys(distinct)):
                key = tied[0].variant.recipe, tied[0].output.build_number, repr(choices)
                alike.setdefault(key, (choices, []))[1].extend(tied)
    for choices, tied in alike.values():
        names = list(dict.fromkeys(package.output.name for package in tied))
        listed = ", and for ".join(f"{key} {' and '.join(values)}" for key, values in choices.items())
        subject = f"{join_words(names)} {'has' if len(names) == 1 else 'have'}"
        finding = VARIANT_TIE.finding(
            f"{subject} build number {tied[0].output.build_number} for {listed}", fix=_how_to_rank(choices)
        )
        yield tied[0].find("number").attach(finding, *(package.variant for package in tied))


def _competition(package: VariantOutput) -> Hashable:
    """Builds for different Pythons or different channels never compete."""
    output = package.output
    return output.name, output.version, *(output.config.get(key) for key in ("python", "channel_targets"))


def _rank(package: VariantOutput) -> tuple[int, int]:
    return -len(package.output.track_features), package.output.build_number


def _is_outranked(package: VariantOutput, builds: Sequence[VariantOutput]) -> bool:
    """Whether a better build suits every machine that it suits. Then users get it only by asking for it."""
    return any(_rank(other) > _rank(package) and other.cuda in (None, package.cuda) for other in builds)


def _is_chosen_by_a_sibling(tied: Sequence[VariantOutput]) -> bool:
    """As with headers: the builds need the same, and another output pins the one that goes with it."""
    specs = (spec for one in tied for output in one.variant.outputs for spec in output.requirements.run)
    is_pinned = any(spec_name(spec) == tied[0].output.name and build_of(spec) for spec in specs)
    return is_pinned and len({repr([part.requirements for part in one.with_staging]) for one in tied}) == 1


def _undecided_keys(tied: Sequence[VariantOutput]) -> dict[str, list[str]]:
    """The keys whose value a solver picks arbitrarily. Of two versions, all solvers pick the newer.

    Between MPI implementations the rest of the environment is meant to decide.
    """
    shared = set.intersection(*(set(package.output.config) for package in tied)) - {*CUDA_KEYS, *CI_KEYS}
    choices = {_CPU_OR_CUDA: {"CUDA" if package.cuda else "CPU" for package in tied}}
    for key in sorted(shared):
        values = {package.output.config[key] for package in tied}
        is_version = key.endswith("_version") or all(_pins_a_version(key, package) for package in tied)
        if not is_version and not values <= MPI_PACKAGES.keys():
            choices[key] = values
    return {key: sorted(values) for key, values in choices.items() if len(values) > 1}


def _pins_a_version(key: str, package: VariantOutput) -> bool:
    version = re.match(r"[<>=]*(\d+(\.\d+)*)", package.output.config[key])
    parts = (replace(package, output=part) for part in package.variant.parts)  # an exact pin passes keys on
    listed = " ".join(spec for part in parts for spec in part.requirements)
    return bool(version and re.search(rf"[ <>=]{re.escape(version[1])}\b", listed))


def _how_to_rank(choices: Mapping[str, list[str]]) -> str:
    steps = (
        f"{100 * 2 ** (len(choices) - place)} for {'CUDA' if key == _CPU_OR_CUDA else f'the {key} to prefer'}"
        for place, key in enumerate(choices, 1)
    )
    return f"Add to the build number: {join_words(steps, limit=len(choices))}."
