"""Solve a package's run dependencies, and list their files by range requests."""

import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from forgeline.audit.libraries import external_needs
from forgeline.audit.package_contents import Contents, find_contents, read_published
from forgeline.audit.providers import Dependencies, Provider, dependency_levels, non_virtual_names
from forgeline.binary import MalformedError, Package, read_paths
from forgeline.conda import downloads
from forgeline.conda.solve_cache import SolveCache
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import deepest_cause
from forgeline.errors import InputError, UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.platforms import (
    CONDA_FORGE_LINUX,
    CONDA_FORGE_WINDOWS,
    DEFAULT_PLATFORM,
    installs_on,
    virtual_packages,
)
from forgeline.util import files
from forgeline.util.text import join_words

# A machine on which anything can be installed: the question here is only what the packages hold.
_ANY_GLIBC, _ANY_DRIVER = "2.99", "99"
_log = logging.getLogger(__name__)


class ChannelDependencies:
    def __init__(
        self, solver: Solver, channels: Sequence[str], audited: Sequence[Package], *, deep: bool
    ) -> None:
        """`audited` packages take priority over the channels'. `deep` allows downloading the others."""
        self._solver, self._deep = solver, deep
        self._condarc = solver.worker.condarc
        self._cache = SolveCache(self._condarc, seconds=3600)
        self._channels = tuple(dict.fromkeys(channels))
        self._providers = {p.metadata.record: Provider.of(p) for p in audited if p.metadata.name}
        self._audited = tuple(self._providers)
        self._patched: dict[str, PackageRecord] = {}
        self._outage = ""

    def dependencies(self, package: Package) -> Dependencies:
        metadata = package.metadata
        if not package.files or not non_virtual_names((*metadata.depends, *metadata.constrains)):
            return Dependencies()
        if self._outage:
            return Dependencies(unread=self._outage)
        try:
            return self._look_up(package)
        except UnavailableError as error:
            self._outage = "they are not cached for offline use" if self._condarc.offline else error.message
            return Dependencies(unread=self._outage)

    def lowest(self, package: Package, linked: Collection[str]) -> Dependencies:
        """The same at the lowest versions of its direct dependencies, and of the `linked` packages."""
        about = self._patched.get(package.path) or package.metadata
        indirect = sorted(set(linked).difference(non_virtual_names(about.depends)))
        request = replace(self._request(package, (*about.depends, *indirect), about.constrains), lowest=True)
        try:
            return self._find(request, set())
        except UnavailableError as error:
            return Dependencies(unread=error.message)

    def patched_dependencies(self, package: Package) -> Dependencies | None:
        """The dependencies after the channel's repodata patches, if those change the package's."""
        with suppress(UnavailableError):
            patched, metadata = self._as_published(package), package.metadata
            if patched and {*patched.depends, *patched.constrains} != {
                *metadata.depends,
                *metadata.constrains,
            }:
                self._patched[package.path] = patched
                return self.dependencies(package)
        return None

    def providers(self, records: Sequence[PackageRecord]) -> Dependencies:
        """The dependencies of a package in an environment that is already solved."""
        return self._gather([record.name for record in records], records, fetch=True)

    def _look_up(self, package: Package) -> Dependencies:
        metadata, wanted = self._patched.get(package.path) or package.metadata, set(external_needs(package))
        found = self._find(self._request(package, metadata.depends, metadata.constrains), wanted)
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
        if earlier and _provides_all(found := self._gather(request.specs, earlier, fetch=False), wanted):
            return found
        [answer] = self._solver.solve([request])
        if isinstance(answer, Unsolvable) and request.unbuilt:  # they hid the versions that it wants
            [answer] = self._solver.solve([replace(request, unbuilt=())])
        if isinstance(answer, Unsolvable):
            return Dependencies(unread=f"they cannot be solved ({deepest_cause(answer)})")
        self._cache.store_records(request, request.channels, answer.records)
        return self._gather(request.specs, answer.records, fetch=True)

    def _gather(self, specs: Sequence[str], solved: Sequence[PackageRecord], *, fetch: bool) -> Dependencies:
        levels = dependency_levels(specs, {record.name: record for record in solved})
        records = [record for level in levels for record in level]
        self._read([record for record in records if record not in self._providers], fetch=fetch)
        providers = [self._providers[record] for record in records if record in self._providers]
        unread = [record.name for record in records if record not in self._providers]
        why = f"no file list is available for {join_words(unread)}" if unread else ""
        return Dependencies(required=tuple(providers), unread=why)

    def _read(self, records: Iterable[PackageRecord], *, fetch: bool) -> None:
        documents = downloads.read_info_files(
            records, "paths.json", offline=not fetch, worker=self._solver.worker
        )
        for record, document in documents.items():
            if isinstance(document, dict) and "paths" in document:
                with suppress(MalformedError):
                    self._providers[record] = Provider(
                        about=record, files=read_paths(document), read=partial(self._contents, record)
                    )
            elif fetch and self._deep:  # it is older than paths.json
                package = read_published(record, self._solver.worker)
                if not package.damage:
                    self._providers[record] = replace(Provider.of(package), about=record)

    def _contents(self, record: PackageRecord) -> Contents | None:
        try:
            [record] = [record] if record.url else self._solver.locate([record], self._channels)
            return find_contents(record, self._solver.worker, download=self._deep and not self._outage)
        except UnavailableError as error:
            _log.warning("%s", error.message)
            return None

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
    return subdir if subdir in (*CONDA_FORGE_LINUX, *CONDA_FORGE_WINDOWS) else DEFAULT_PLATFORM


def _not_provided(wanted: set[str], providers: Sequence[Provider]) -> set[str]:
    return {name for name in wanted if not any(name in provider.paths for provider in providers)}


def _provides_all(found: Dependencies, wanted: set[str]) -> bool:
    return not found.unread and not _not_provided(wanted, found.required)
