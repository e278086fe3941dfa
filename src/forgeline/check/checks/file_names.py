"""Check that different builds have different file names."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from forgeline.check.checks import staging
from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput, groups_of
from forgeline.findings import Finding
from forgeline.model.specs import spec_name
from forgeline.rules.check import FILENAME_COLLISION
from forgeline.util.text import join_words


def filename_collision(context: CheckContext) -> Iterator[Finding]:
    packages = context.all_outputs
    makers = Counter(_path(package) for package in packages)
    productive = {package.variant.id for package in packages if makers[_path(package)] == 1}
    stems: dict[Finding, list[Sequence[VariantOutput]]] = {}
    for colliding in groups_of(packages, _path):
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
        may_compile = not colliding[0].output.noarch and any(p.scripts for p in colliding[0].with_staging)
        if is_lost or may_compile or len({package.output.build_number for package in colliding}) > 1:
            finding = _with_cause(colliding, keys)
            stems.setdefault(finding if is_lost else replace(finding, severity="warning"), []).append(
                colliding
            )
    for finding, groups in stems.items():
        names = join_words(group[0].output.stem for group in groups)
        subject, newline, cause = finding.message.partition("\n")
        merged = replace(finding, message=f"{subject} are all named {names}{newline}{cause}")
        yield groups[0][-1].find("string").attach(merged, *(p.variant for group in groups for p in group))


def _with_cause(colliding: Sequence[VariantOutput], keys: Sequence[str]) -> Finding:
    """The finding, with the first line of its message unfinished."""
    package, listed = colliding[0], ", ".join(keys)
    if len({one.variant.recipe for one in colliding}) > 1:
        fix = "Give the packages different names or build strings."
        return FILENAME_COLLISION.finding("builds of different recipes", fix=fix)
    subject = f"builds that differ in {listed}"
    if not re.search(r"h[0-9a-f]{7}", package.output.build):
        return FILENAME_COLLISION.finding(subject)
    is_yaml = package.variant.recipe.builder.quirks.recipe_is_yaml
    setting = "build.variant.use_keys" if is_yaml else "build.force_use_keys"
    if pinned := _differing_siblings(colliding):
        return FILENAME_COLLISION.finding(
            f"{subject}\nThe cause is an exact pin_subpackage of {join_words(pinned)}, whose builds differ. "
            "The hash does not include such a pin.",
            fix=f"List {listed} under {setting} of each of these outputs, or loosen the pin.",
        )
    return FILENAME_COLLISION.finding(
        f"{subject}\nThe build string has a hash, but that leaves these keys out.",
        fix=f"List {listed} under {setting}, and not among the ignored keys.",
    )


def _differing_siblings(colliding: Sequence[VariantOutput]) -> list[str]:
    """The outputs that the builds pin exactly, each to another build."""
    own = {output.name: output for output in colliding[0].variant.outputs}
    specs = [{*package.output.requirements.run, *package.output.requirements.host} for package in colliding]
    differing = set.union(*specs) - set.intersection(*specs)
    return sorted({spec_name(spec) for spec in differing if len(spec.split()) == 3} & own.keys())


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
