"""Configures a project repeatedly, adding the packages that it turns out to need."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from forgeline.errors import InputError
from forgeline.platforms import DEFAULT_PLATFORM
from forgeline.rules.init import UNMAPPED_DEPENDENCY
from forgeline.scaffold.detect.build_system import BuildSystem, Trial
from forgeline.scaffold.detect.configuration import (
    ANY_BLAS,
    Configuration,
    LibraryUse,
    Place,
    Settings,
    TrialVariant,
)
from forgeline.scaffold.detect.headers import HeaderScanner
from forgeline.scaffold.detect.workspace import UnsolvableError, Workspace
from forgeline.scaffold.libraries import Library, known_libraries
from forgeline.scaffold.project import DEFAULT_BLAS

MAX_ROUNDS = 40
MAX_OPTIONS_READ = 60

_BLAS_IMPLEMENTATIONS = (*DEFAULT_BLAS, "netlib")
_FORTRAN = Library(name="fortran", build=(f"gfortran_{DEFAULT_PLATFORM} {{gcc}}.*",))

_log = logging.getLogger(__name__)


class Configurator:
    """Without a workspace it only reads the build files."""

    def __init__(self, system: BuildSystem, workspace: Workspace | None, pythons: Sequence[str]) -> None:
        self.system, self.workspace, self._pythons = system, workspace, pythons
        self.common: dict[str, str] = dict(system.options.definitions)
        """The settings of every variant."""
        self.headers = HeaderScanner(system.tree)
        self._results: dict[object, Configuration] = {}
        self._needed_before: dict[bool, tuple[Library, ...]] = {}
        self._from_errors: dict[bool, dict[str, LibraryUse]] = {False: {}, True: {}}
        self._guesses: dict[str, list[Library]] = {}

    def configure(self, settings: Settings, variant: TrialVariant) -> Configuration:
        settings, variant = {**self.common, **settings}, replace(variant, python=self._pythons[0])
        if (key := (frozenset(settings.items()), variant)) not in self._results:
            if same := next(
                (one for one in self._results.values() if _is_same(one, settings, variant)), None
            ):
                found = same
            elif self.workspace:
                found = self._until_complete(self.workspace, settings, variant)
            else:
                found = self._with_libraries(self.system.read(settings, variant), variant)
            self._results[key] = replace(found, settings=settings)
        return self._results[key]

    def toggles(self, base: Configuration) -> Iterator[tuple[str, str, Configuration, Configuration]]:
        """For each switch: its name, its other value, and what the build files say before and after."""
        with suppress(InputError):  # the build system has the last word on what is valid
            before = self.system.read(base.settings, base.variant)
            free = ((name, one) for name, one in before.options.items() if name not in base.settings)
            for name, option in [(name, one) for name, one in free if one.off_and_on][:MAX_OPTIONS_READ]:
                value = option.toggled
                yield name, value, before, self.system.read({**base.settings, name: value}, base.variant)

    def _until_complete(
        self, workspace: Workspace, settings: Settings, variant: TrialVariant
    ) -> Configuration:
        shown = " ".join(f"{name}={value}" for name, value in settings.items() if name not in self.common)
        device = f"CUDA {variant.cuda}" if variant.has_cuda else "the CPU"
        _log.info("Configuring for %s%s", device, shown and f", with {shown}")
        start = Configuration(place=Place(self.system.build_file), variant=variant)
        # What the last variant needed saves rounds. If it does not solve here, it is dropped like any other.
        wanted = {*self.system.libraries, *self._needed_before.get(variant.has_cuda, ())}
        installed: set[Library] = set()
        unavailable: dict[Library, str] = {}
        found = replace(start, error=f"it still asks for more after {MAX_ROUNDS} attempts")
        required = set(self.system.libraries)
        for _ in range(MAX_ROUNDS):
            try:
                found = self._attempt(workspace, settings, variant, wanted)
            except UnsolvableError as error:
                if not (suspects := sorted(wanted - installed - required, key=lambda one: one.name)):
                    return replace(found, error=f"its requirements do not solve: {error}")
                dropped = next((one for one in suspects if _is_named_in(one, str(error))), suspects[-1])
                wanted.remove(dropped)
                unavailable[dropped] = str(error)
                continue
            installed = set(wanted)
            packages = set(packages_for(found, found.libraries))
            required |= {use.library for use in found.uses if use.library and use.kind != "optional"}
            if new := packages - installed - (unavailable.keys() - required):
                wanted = _without_other_blas(wanted, new) | new
            elif guessed := self._guess(workspace, found, installed):
                wanted = (wanted - guessed[0]) | guessed[1]
            elif not self.system.supply(found, workspace):
                break
        libraries = tuple(library for library in found.libraries if library not in unavailable)
        if not found.error:
            self._needed_before[variant.has_cuda] = tuple(one for one in libraries if not _is_blas(one))
        left_out = (
            use.place.finding(UNMAPPED_DEPENDENCY, f"{use.name} is left out: {unavailable[use.library]}")
            for use in found.uses
            if use.library in unavailable
        )
        return replace(found, libraries=libraries, findings=(*found.findings, *list(left_out)[:1]))

    def _attempt(
        self, workspace: Workspace, settings: Settings, variant: TrialVariant, packages: Iterable[Library]
    ) -> Configuration:
        """Configure once, with the first Python for which the packages solve."""
        packages = tuple(sorted(packages, key=lambda library: library.name))
        *first, last = (replace(variant, python=version) for version in self._pythons)
        trial = Trial(workspace=workspace, settings=settings, variant=last, packages=packages)
        for one in first:
            with suppress(UnsolvableError):
                return self._with_libraries(self.system.configure(replace(trial, variant=one)), one)
        return self._with_libraries(self.system.configure(trial), last)

    def _with_libraries(self, found: Configuration, variant: TrialVariant) -> Configuration:
        guessed = {name: candidates[0] for name, candidates in self._guesses.items() if candidates}
        # Once its package is there, nothing shows such a use any more.
        earlier = self._from_errors[variant.has_cuda]
        new = {use.name: use for use in found.uses if use.shows_only_in_errors}
        uses = [
            *found.uses,
            *(replace(use, is_missing=False) for name, use in earlier.items() if name not in new),
        ]
        earlier |= {name: use for name, use in new.items() if variant.has_cuda or "CUDA" not in name}
        uses = [replace(use, library=use.library or guessed.get(use.family)) for use in uses]
        found = replace(found, uses=uses, variant=variant)
        if not found.error and (found.uses_cuda or found.python or found.uses_of("python")):
            found = replace(found, uses=[*uses, *self.headers.uses(found, self.workspace)])
        libraries = [
            *self.system.libraries,
            *found.extra_libraries,
            *(use.library for use in found.uses if use.library),
        ]
        if found.blas == ANY_BLAS or found.uses_of("blas"):
            libraries = [one for one in libraries if one.name not in _BLAS_IMPLEMENTATIONS]
            libraries.append(known_libraries()["blas"])
        has_python = any(library.axis == "python" for library in libraries)
        libraries = [one for one in libraries if not (has_python and one.name == "python-interpreter")]
        usable = (library for library in libraries if variant.has_cuda or library.axis != "cuda")
        return replace(found, libraries=tuple(_first_of_each_name(usable)))

    def _guess(
        self, workspace: Workspace, found: Configuration, installed: set[Library]
    ) -> tuple[set[Library], set[Library]] | None:
        """For a library that the table lacks, try the conda-forge packages with similar names, one by one.

        Returns the packages to remove and to add, or None if there is nothing more to try.
        """
        for use in found.uses:
            name = use.family
            if not use.is_missing or use.kind == "optional" or "::" in use.name:
                continue
            if use.library is None and name not in self._guesses:
                names = workspace.packages_named_like(name)
                self._guesses[name] = [Library(name=one, host=(one,)) for one in names]
                if self._guesses[name]:
                    return set(), {self._guesses[name][0]}
            elif self._guesses.get(name) and self._guesses[name][0] in installed:
                return {self._guesses[name].pop(0)}, set(self._guesses[name][:1])
        return None


def packages_for(found: Configuration, libraries: Iterable[Library]) -> tuple[Library, ...]:
    """The libraries with the variant's BLAS and MPI, and the compilers that only some projects need."""
    packages, known = list(libraries), known_libraries()
    axes = {library.axis for library in packages}
    if "blas" in axes:
        packages.append(known[found.blas if found.blas in DEFAULT_BLAS else found.variant.blas])
    packages += [known[found.variant.mpi]] * ("mpi" in axes) + [_FORTRAN] * ("fortran" in found.languages)
    return tuple(library for library in packages if library.build or library.host)


def _is_same(found: Configuration, settings: Settings, variant: TrialVariant) -> bool:
    """Whether the settings only add values that its options had anyway."""
    values = {name: option.value for name, option in found.options.items()} | dict(found.settings)
    is_subset = found.settings.keys() <= settings.keys() and settings.items() <= values.items()
    return is_subset and replace(found.variant, python=variant.python) == variant


def _first_of_each_name(libraries: Iterable[Library]) -> Iterator[Library]:
    """The build system's own come first, with the versions that the project asks for."""
    seen = set()
    for library in libraries:
        if library.name not in seen:
            seen.add(library.name)
            yield library


def _is_blas(library: Library) -> bool:
    return library.axis == "blas" or library.name in _BLAS_IMPLEMENTATIONS


def _without_other_blas(wanted: set[Library], new: set[Library]) -> set[Library]:
    return {one for one in wanted if not _is_blas(one)} if any(map(_is_blas, new)) else wanted


def _is_named_in(library: Library, text: str) -> bool:
    return any(spec.split()[0] in text for spec in library.host + library.build)
