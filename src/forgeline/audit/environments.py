"""Put each audited package in its environment, installed or solved, and load its binaries there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.audit.dependencies import ChannelDependencies
from forgeline.audit.load_failures import load_packages
from forgeline.audit.load_report import LoadReport
from forgeline.audit.prefix import Prefix
from forgeline.audit.providers import Dependencies, Provider, dependency_levels
from forgeline.binary import Package


@dataclass(frozen=True, kw_only=True)
class PackageEnvironment:
    dependencies: Dependencies
    loading: LoadReport
    loading_at_lowest: LoadReport | None = None
    """With the lowest versions that the package admits. None if that was not tried, or failed."""
    lowest_unread: str = ""
    """Why the lowest versions could not be solved or read."""


def environments_of(
    packages: Sequence[Package], channels: ChannelDependencies
) -> Iterator[PackageEnvironment]:
    """The environment of each package, in order."""
    by_prefix: dict[Path, list[Package]] = defaultdict(list)
    for package in packages:
        if package.installed:
            by_prefix[Path(package.path).parent].append(package)
    installed = {
        package.path: found
        for group in by_prefix.values()
        for package, found in zip(group, _installed(group), strict=True)
    }
    for package in packages:
        yield installed.get(package.path) or _solved(package, channels)


def load_with(package: Package, dependencies: Dependencies) -> PackageEnvironment:
    own = Provider.of(package)
    [report] = load_packages([(package, own)], Prefix([own, *dependencies.required]))
    return PackageEnvironment(dependencies=dependencies, loading=report)


def _installed(packages: Sequence[Package]) -> Iterator[PackageEnvironment]:
    providers = [Provider.of(package) for package in packages]
    reports = load_packages(list(zip(packages, providers, strict=True)), Prefix(providers))
    known = {package.metadata.name: package.metadata for package in packages}
    for package, report in zip(packages, reports, strict=True):
        others = {p.about.name: p for p in providers if p.about.name != package.metadata.name}
        needed = (
            about.name for level in dependency_levels(package.metadata.depends, known) for about in level
        )
        required = tuple(others.pop(name) for name in needed if name in others)
        yield PackageEnvironment(
            dependencies=Dependencies(required=required, optional=tuple(others.values())), loading=report
        )


def _solved(package: Package, channels: ChannelDependencies) -> PackageEnvironment:
    environment = _with_lowest(package, load_with(package, channels.dependencies(package)), channels)
    lowest = environment.loading_at_lowest
    has_failed = (
        environment.dependencies.unread or environment.loading.failures or (lowest and lowest.failures)
    )
    if has_failed and package.metadata.name and (patched := channels.patched_dependencies(package)):
        return _with_lowest(package, load_with(package, patched), channels)
    return environment


def _with_lowest(
    package: Package, environment: PackageEnvironment, channels: ChannelDependencies
) -> PackageEnvironment:
    linked = {owner.about.name for owner in environment.loading.linked.values()} - {package.metadata.name}
    if not linked or environment.dependencies.unread:
        return environment
    if (lowest := channels.lowest(package, linked)).unread:
        return replace(environment, lowest_unread=lowest.unread)
    return replace(environment, loading_at_lowest=load_with(package, lowest).loading)
