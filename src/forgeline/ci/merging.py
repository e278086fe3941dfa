"""Merge the channels that CI jobs built into one, if they cover the whole matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.build.built_packages import BuiltPackage, clashes_in, collect, damage_in, name_in_channel
from forgeline.build.channel import LocalChannel
from forgeline.conda.indexer import packages_in
from forgeline.feedstock import Selection
from forgeline.findings import Finding


@dataclass(frozen=True, kw_only=True)
class MergeResult:
    packages: tuple[Path, ...]
    """In the channel. If there are findings, nothing was added to it."""
    variants: tuple[str, ...]
    findings: tuple[Finding, ...]


def merge(results: Sequence[Path], channel: Path, *, only: Sequence[str] = ()) -> MergeResult:
    """Publish the packages of `results` into `channel`: all of them, or none if there is an error.

    Each result is a channel that `build` wrote, or a folder of such. They tell what the matrix was; `only`
    names the variants, or recipes, to take in place of all.
    """
    built = collect(results, Selection(only=only))
    found = built.packages
    names = {package.name for package in found}
    held = [BuiltPackage.read(path) for path in packages_in(channel) if name_in_channel(path) in names]
    findings = (
        *damage_in(found),
        *damage_in(held, fix="Delete it from the channel, and merge again."),
        *clashes_in([*held, *found]),
        *built.missing,
    )
    if findings:
        return MergeResult(packages=(), variants=built.variants, findings=findings)
    chosen = {package.name: package.path for package in reversed(found)}
    there = {package.name for package in held}
    LocalChannel(channel).publish([path for name, path in chosen.items() if name not in there])
    return MergeResult(
        packages=tuple(channel / name for name in sorted(chosen)), variants=built.variants, findings=()
    )
