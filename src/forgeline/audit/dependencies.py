"""List the files of run dependencies: from the installed environment, or by a solve and range requests."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from forgeline.audit.libraries import external_needs, loadable_binaries
from forgeline.audit.providers import Dependencies, Provider, dependency_levels, non_virtual_names
from forgeline.binary import MalformedError, Package, read_paths
from forgeline.conda import downloads
from forgeline.conda.solve_cache import SolveCache
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import deepest_cause
from forgeline.errors import InputError, UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.platforms import CONDA_FORGE_LINUX, DEFAULT_PLATFORM, installs_on, virtual_packages
from forgeline.util import files
from forgeline.util.text import join_words

# A machine on which anything can be installed: the question here is only what the packages hold.
_ANY_GLIBC, _ANY_DRIVER = "2.99", "99"


def find_dependencies(
    packages: Sequence[Package], channels: Sequence[str], *, offline: bool
) -> list[Dependencies]:
    """The dependencies of each package, in order. Nothing is looked up for a package without binaries."""
    installed = _InstalledDependencies(package for package in packages if package.installed)
    with Solver(offline=offline) as solver:
        published = _ChannelDependencies(
            solver, channels, [package for package in packages if not package.installed]
        )
        return [(installed if package.installed else published).dependencies(package) for package in packages]


class _InstalledDependencies:
    def __init__(self, packages: Iterable[Package]) -> None:
        self._providers: dict[Path, dict[str, Provider]] = {}
        for package in packages:
            beside = self._providers.setdefault(Path(package.path).parent, {})
            beside[package.metadata.name] = Provider.of(package)

    def dependencies(self, package: Package) -> Dependencies:
        beside = self._providers[Path(package.path).parent]
        others = {name: provider for name, provider in beside.items() if name != package.metadata.name}
        known = {name: provider.about for name, provider in others.items()}
        names = [
            about.name for level in dependency_levels(package.metadata.depends, known) for about in level
        ]
        required = tuple(others.pop(name) for name in names)
        return Dependencies(required=required, optional=tuple(others.values()))


class _ChannelDependencies:
    def __init__(self, solver: Solver, channels: Sequence[str], audited: Sequence[Package]) -> None:
        self._solver = solver
        self._condarc = solver.worker.condarc
        self._cache = SolveCache(self._condarc, seconds=3600)
        self._channels = tuple(dict.fromkeys(channels))
        self._providers = {_as_record(p): Provider.of(p) for p in audited if p.metadata.name}
        self._audited = tuple(self._providers)
        self._outage = ""

    def dependencies(self, package: Package) -> Dependencies:
        metadata = package.metadata
        if not loadable_binaries(package) or not non_virtual_names((*metadata.depends, *metadata.constrains)):
            return Dependencies()
        if self._outage:
            return Dependencies(unread=self._outage)
        try:
            return self._look_up(package)
        except UnavailableError as error:
            self._outage = "they are not cached for offline use" if self._condarc.offline else error.message
            return Dependencies(unread=self._outage)

    def _look_up(self, package: Package) -> Dependencies:
        metadata, wanted = package.metadata, set(external_needs(package))
        found = self._find(self._request(package, metadata.depends, metadata.constrains), wanted)
        if not _provides_all(found, wanted) and (patched := self._as_published(package)):
            found = self._find(self._request(package, patched.depends, patched.constrains), wanted)
        if found.unread or not (lacking := _not_provided(wanted, found.required)):
            return found
        options = [self._find(self._request(package, [spec], ()), lacking) for spec in metadata.constrains]
        return replace(found, optional=tuple(provider for option in options for provider in option.required))

    def _request(self, package: Package, specs: Sequence[str], constraints: Sequence[str]) -> SolveRequest:
        platform = _platform(package)
        others = (record for record in self._audited if record.name != package.metadata.name)
        return SolveRequest(
            specs=tuple(spec for spec in specs if non_virtual_names([spec])),
            constraints=tuple(spec for spec in constraints if non_virtual_names([spec])),
            channels=self._channels,
            platform=platform,
            virtual_packages=virtual_packages(platform, glibc=_ANY_GLIBC, cuda=_ANY_DRIVER),
            unbuilt=tuple(record for record in others if installs_on(record.subdir, platform)),
        )

    def _find(self, request: SolveRequest, wanted: set[str]) -> Dependencies:
        """A cached solve is enough if it provides every library. Otherwise solve again."""
        if not request.specs:
            return Dependencies()
        earlier = self._cache.load_records(request, request.channels)
        if earlier and _provides_all(found := self._gather(request, earlier, wanted, fetch=False), wanted):
            return found
        [answer] = self._solver.solve([request])
        if isinstance(answer, Unsolvable) and request.unbuilt:  # they hid the versions that it wants
            [answer] = self._solver.solve([replace(request, unbuilt=())])
        if isinstance(answer, Unsolvable):
            return Dependencies(unread=f"they cannot be solved ({deepest_cause(answer)})")
        self._cache.store_records(request, request.channels, answer.records)
        return self._gather(request, answer.records, wanted, fetch=True)

    def _gather(
        self, request: SolveRequest, solved: Sequence[PackageRecord], wanted: set[str], *, fetch: bool
    ) -> Dependencies:
        """Read file lists level by level, until every wanted library is found."""
        providers: list[Provider] = []
        unread: list[str] = []
        for level in dependency_levels(request.specs, {record.name: record for record in solved}):
            self._read([record for record in level if record not in self._providers], fetch=fetch)
            providers += [self._providers[record] for record in level if record in self._providers]
            unread += [record.name for record in level if record not in self._providers]
        why = f"no file list is available for {join_words(unread)}" if unread else ""
        return Dependencies(required=tuple(providers), unread=why)

    def _read(self, records: Iterable[PackageRecord], *, fetch: bool) -> None:
        documents = downloads.read_info_files(
            records, "paths.json", offline=not fetch, worker=self._solver.worker
        )
        for record, document in documents.items():
            if isinstance(document, dict) and "paths" in document:
                with suppress(MalformedError):
                    self._providers[record] = Provider(about=record, files=read_paths(document))

    def _as_published(self, package: Package) -> PackageRecord | None:
        """The channel's record of this exact file, whose dependencies a repodata patch may have changed."""
        path = Path(package.path)
        try:
            records = self._solver.search([package.metadata.name], self._channels, _platform(package))
        except InputError:
            return None
        same = (record for record in records if record.file_name == path.name)
        return next(
            (record for record in same if path.is_file() and record.sha256 == files.sha256(path)), None
        )


def _platform(package: Package) -> str:
    subdir = package.metadata.subdir
    return subdir if subdir in CONDA_FORGE_LINUX else DEFAULT_PLATFORM


def _as_record(package: Package) -> PackageRecord:
    about = package.metadata
    return PackageRecord(
        name=about.name,
        version=about.version,
        build=about.build,
        subdir=about.subdir or DEFAULT_PLATFORM,
        depends=about.depends,
        constrains=about.constrains,
    )


def _not_provided(wanted: set[str], providers: Sequence[Provider]) -> set[str]:
    return {name for name in wanted if not any(name in provider.paths for provider in providers)}


def _provides_all(found: Dependencies, wanted: set[str]) -> bool:
    return not found.unread and not _not_provided(wanted, found.required)
