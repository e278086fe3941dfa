"""Check the builds of one package against each other: file names, and which one a solver prefers."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from forgeline.check.checks import staging
from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import section_keys
from forgeline.feedstock import Output, Variant
from forgeline.feedstock.variant_ids import CI_KEYS, CUDA_KEYS
from forgeline.findings import Finding
from forgeline.model.specs import spec_name
from forgeline.rules.check import FILENAME_COLLISION
from forgeline.rules.picks import MISSING_CUDA_VIRTUAL, VARIANT_TIE


def missing_cuda_virtual(context: CheckContext) -> Iterator[Finding]:
    packages = context.all_outputs
    on_cpu = [package.output for package in packages if not package.cuda]
    names, stems = {output.name for output in on_cpu}, {output.stem for output in on_cpu}
    for package in packages:
        output = package.output
        needs_toolkit = any(part.needs_toolkit for part in package.with_staging)
        builds_with_cuda = package.cuda and needs_toolkit and output.stem not in stems
        if builds_with_cuda and output.name in names and not _needs_driver(output, package.variant):
            message = f"the CUDA builds of {output.name} install on a machine with no driver"
            place = package.find(*section_keys("run"))
            yield place.attach(MISSING_CUDA_VIRTUAL.finding(message), package.variant)


def _needs_driver(output: Output, variant: Variant) -> bool:
    """Whether it depends on `__cuda`, itself or through other outputs of its variant."""
    needed = set(map(spec_name, output.requirements.run))
    for sibling in variant.outputs:
        if sibling.name in map(spec_name, output.requirements.host):
            exported = sibling.requirements.run_exports
            needed |= set(map(spec_name, (*exported.get("weak", ()), *exported.get("strong", ()))))
    waiting = list(variant.outputs)
    while reached := [sibling for sibling in waiting if sibling.name in needed]:
        waiting = [sibling for sibling in waiting if sibling.name not in needed]
        needed |= {spec_name(spec) for sibling in reached for spec in sibling.requirements.run}
    return "__cuda" in needed


def variant_tie(context: CheckContext) -> Iterator[Finding]:
    for tied in _groups(context.all_outputs, _tie_key):
        distinct = list({package.output.stem: package for package in tied}.values())
        if choices := _undecided_keys(distinct):
            output = tied[0].output
            listed = ", and for ".join(choices)
            message = f"{output.name} has build number {output.build_number} for {listed}"
            place = tied[0].find("number")
            yield place.attach(VARIANT_TIE.finding(message), *(package.variant for package in tied))


def _tie_key(package: VariantOutput) -> Hashable:
    """Builds for different Pythons or different channels never compete."""
    output = package.output
    apart = (output.config.get(key) for key in ("python", "channel_targets"))
    return output.name, output.version, output.build_number, len(output.track_features), *apart


def _undecided_keys(tied: Sequence[VariantOutput]) -> list[str]:
    """The keys whose value a solver picks arbitrarily. Of two versions, all solvers pick the newer."""
    shared = set.intersection(*(set(package.output.config) for package in tied)) - {*CUDA_KEYS, *CI_KEYS}
    choices = {"both": {"CUDA" if package.cuda else "CPU" for package in tied}}
    for key in sorted(shared):
        if not key.endswith("_version") and not all(_pins_a_version(key, package) for package in tied):
            choices[key] = {package.output.config[key] for package in tied}
    return [f"{key} {' and '.join(sorted(values))}" for key, values in choices.items() if len(values) > 1]


def _pins_a_version(key: str, package: VariantOutput) -> bool:
    version = re.match(r"[<>=]*(\d+(\.\d+)*)", package.output.config[key])
    listed = " ".join(spec for part in package.with_staging for spec in part.requirements)
    return bool(version and re.search(rf"[ <>=]{re.escape(version[1])}\b", listed))


def filename_collision(context: CheckContext) -> Iterator[Finding]:
    packages = context.all_outputs
    makers = Counter(_path(package) for package in packages)
    productive = {package.variant.id for package in packages if makers[_path(package)] == 1}
    for colliding in _groups(packages, _path):
        keys = _differing_keys([p.output.config for p in colliding])
        recipes = {package.variant.recipe for package in colliding}
        if len(recipes) == 1 and (lost := _lost_keys(colliding, keys)):
            yield staging.collision(colliding, lost)
            continue
        if not keys and len(recipes) == 1 and len({_content(package, ()) for package in colliding}) == 1:
            continue  # one output that several variants share
        keys = keys or _differing_keys([package.variant.config for package in colliding])
        is_lost = (
            len(recipes) > 1
            or len({_content(package, keys) for package in colliding}) > 1
            or not any(package.variant.id in productive for package in colliding)
        )
        has_script = any(part.scripts for part in colliding[0].with_staging)
        if is_lost or has_script or len({package.output.build_number for package in colliding}) > 1:
            cause = f"that differ in {', '.join(keys)}" if len(recipes) == 1 else "of different recipes"
            finding = FILENAME_COLLISION.finding(
                f"builds {cause} are all named {colliding[0].output.stem}",
                severity=None if is_lost else "warning",
            )
            yield colliding[-1].find("string").attach(finding, *(p.variant for p in colliding))


def _lost_keys(colliding: Sequence[VariantOutput], differing: Sequence[str]) -> list[str]:
    return [key for key in differing if any(key in package.output.lost_keys for package in colliding)]


def _differing_keys(configs: Sequence[Mapping[str, str]]) -> list[str]:
    keys = {key for config in configs for key in config}
    return sorted(key for key in keys if len({config.get(key) for config in configs}) > 1)


def _path(package: VariantOutput) -> Hashable:
    return package.output.subdir, package.output.stem, package.output.config.get("channel_targets")


def _content(package: VariantOutput, keys: Sequence[str]) -> Hashable:
    """If this differs, two packages certainly differ."""
    return tuple(_content_of_part(part, keys) for part in package.with_staging)


def _content_of_part(package: VariantOutput, keys: Sequence[str]) -> Hashable:
    listed = package.output.requirements
    read = [key for key in keys if any(script.reads(key) for script in package.scripts)]
    made_by = (listed.build, *(script.text for script in package.scripts)) if package.scripts else ()
    return listed.host, listed.run, listed.constraints, made_by, tuple(map(package.output.config.get, read))


def _groups(
    packages: Iterable[VariantOutput], key: Callable[[VariantOutput], Hashable]
) -> list[list[VariantOutput]]:
    """The packages that share their key with another."""
    groups = defaultdict(list)
    for package in packages:
        groups[key(package)].append(package)
    return [group for group in groups.values() if len(group) > 1]
