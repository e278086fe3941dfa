"""Search the channels for a change after which the failing binaries load."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from forgeline.audit.providers import Dependencies, Provider
from forgeline.doctor.environment import Environment, Records
from forgeline.doctor.load_problems import LoadProblem
from forgeline.doctor.replacements import Change, Replacements, install_argument
from forgeline.model.flavors import is_gpu_package
from forgeline.model.specs import spec_name
from forgeline.picks.loading import load_together

_VERSIONS_TRIED = 12


def find_load_repair(
    search: Replacements, environment: Environment, problems: Sequence[LoadProblem]
) -> Change | None:
    """One change for all the problems. Each candidate is downloaded, and loaded with the rest."""
    users = list(dict.fromkeys(name for problem in problems for name in problem.failures))
    suspects = list(dict.fromkeys(name for problem in problems for name in problem.suspects))
    suspects += [other for loser, other in environment.overwritten_files if loser in suspects]
    asked = environment.requested
    specs = [name if name in (*suspects, *users) else spec for name, spec in asked.items()]
    for attempt, pins in enumerate(_trials(search, environment, users, suspects)):
        [found] = search.solve([[*specs, *pins]])
        if not found or _loses_gpu_build(environment.records, found):
            continue
        new = {name: record for name, record in found.items() if not search.is_kept(record)}
        unread = tuple(name for name, record in new.items() if search.package(record) is None)
        # Unread builds are trusted only where they just restore what the installed packages require.
        if unread and (attempt or not suspects or not new.keys() >= set(suspects)):
            continue
        overlapping = {name: found[name] for name in _sharing_files(environment, new) if name in found}
        if new and (unread or _loads(search, environment, found, new | overlapping, problems)):
            named = dict.fromkeys((*map(spec_name, pins), *suspects, *search.overridden(asked, found)))
            install = tuple(install_argument(new[name]) for name in [n for n in named if n in new] or new)
            reinstall = tuple(map(install_argument, overlapping.values()))
            return Change(install=install, remove=(), unread=unread, reinstall=reinstall)
    return None


def _trials(
    search: Replacements, environment: Environment, users: Sequence[str], suspects: Collection[str]
) -> Iterator[list[str]]:
    """First what the installed builds require, then other versions of each suspect, then of each user."""
    kept = [install_argument(environment.records[name]) for name in users if name not in suspects]
    yield kept
    yield []
    for name in dict.fromkeys((*suspects, *users)):
        builds = [build for build in search.builds(name) if not search.is_kept(build)]
        others = [pin for pin in kept if spec_name(pin) != name]
        versions = dict.fromkeys(build.version for build in builds)
        yield from ([*others, f"{name} =={version}"] for version in islice(versions, _VERSIONS_TRIED))


def _sharing_files(environment: Environment, replaced: Collection[str]) -> list[str]:
    """The other packages that list a library of one of these."""
    listed = {name: package.metadata.listed or {} for name, package in environment.packages.items()}
    paths = {path for name in replaced for path in listed.get(name, ()) if ".so" in path}
    return [name for name, own in listed.items() if name not in replaced and not paths.isdisjoint(own)]


def _loses_gpu_build(installed: Records, found: Records) -> bool:
    return any(is_gpu_package(r) and not is_gpu_package(found.get(n, r)) for n, r in installed.items())


def _loads(
    search: Replacements,
    environment: Environment,
    found: Records,
    to_install: Records,
    problems: Sequence[LoadProblem],
) -> bool:
    """Whether the problems are gone, and no binary that loaded before fails instead."""
    installed = {name: context.package for name, context in environment.loaded.items()}
    new = {name: package for name, record in to_install.items() if (package := search.package(record))}
    failing = {name for problem in problems for name in problem.failures}
    linking = {
        name
        for name, context in environment.loaded.items()
        if any(owner.about.name in new for owner in context.environment.loading.linked.values())
    }
    packages = {name: package for name, package in (installed | new).items() if name in found}
    affected = [packages.pop(name) for name in sorted({*failing, *linking, *new}) if name in packages]
    unsolved = {failure.name for problem in problems for failure in problem.all_failures}
    for context in load_together(affected, Dependencies(required=tuple(map(Provider.of, packages.values())))):
        name = context.package.metadata.name
        before = environment.loaded[name].environment.loading.failures if name in installed else []
        known = {failure.name for failure in before}
        for failure in context.environment.loading.failures:
            if name in failing and failure.name in unsolved:
                return False
            if failure.name not in known and (failure.is_fatal or name not in new):
                return False
    return True
