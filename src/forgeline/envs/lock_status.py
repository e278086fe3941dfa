"""Decide whether a lock is up to date. This needs no network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from forgeline.conda.condarc import Condarc
from forgeline.conda.solver import Solver
from forgeline.envs.definition import EnvironmentDefinition
from forgeline.model.locks import Lock, PipLock
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name


def make_lock(definition: EnvironmentDefinition, packages: Sequence[PackageRecord], condarc: Condarc) -> Lock:
    """A lock of these packages and the definition's inputs, with channel URLs reduced to names."""

    def without_address(spec: str) -> str:
        channel, separator, rest = spec.partition("::")
        return f"{condarc.name(channel)}::{rest}" if separator else spec

    return Lock(
        platform=definition.location.platform,
        channels=tuple(dict.fromkeys(map(condarc.name, condarc.expand(definition.channels)))),
        specs=tuple(map(without_address, definition.specs)),
        virtual_packages=definition.virtual_packages,
        variables=definition.variables,
        packages=tuple(packages),
        added=definition.added,
        tests=definition.test_specs if definition.with_tests else None,
        pip=PipLock(requirements=definition.pip.requirements) if definition.pip else None,
    )


def stale_reasons(lock: Lock, definition: EnvironmentDefinition, solver: Solver) -> list[str]:
    """Why the lock is stale, one line for each reason."""
    changes = list(_changed_inputs(lock, make_lock(definition, (), solver.worker.condarc)))
    if changes and predates_pip(lock, definition):
        in_version_1 = replace(definition, specs=definition.specs_in_version_1 or ())
        if not any(_changed_inputs(lock, make_lock(in_version_1, (), solver.worker.condarc))):
            changes = []
    return changes or list(_unmet_requirements(lock, solver))


def predates_pip(lock: Lock, definition: EnvironmentDefinition) -> bool:
    """Whether it is an environment file's lock of version 1."""
    return definition.pip is not None and lock.pip is None


def dropped_channels(lock: Lock, definition: EnvironmentDefinition, solver: Solver) -> list[str]:
    """The channels that the lock was made with and that are no longer requested."""
    wanted = make_lock(definition, (), solver.worker.condarc).channels
    return [name for name in lock.channels if name not in wanted]


def changed_packages(before: Lock, after: Lock) -> tuple[str, ...]:
    """One line for each package that was added, removed or replaced."""
    old, new = ({record.name: record for record in lock.packages} for lock in (before, after))
    lines = []
    for name in sorted(old | new):
        if name not in new or name not in old:
            lines.append(f"+ {new[name]}" if name in new else f"- {old[name]}")
        elif old[name].sha256 != new[name].sha256:
            lines.append(f"~ {old[name]} -> {new[name].version}-{new[name].build}")
    return (*lines, *_changed_pip_packages(before, after))


def _changed_pip_packages(before: Lock, after: Lock) -> list[str]:
    old, new = ({str(package) for package in lock.pip_packages} for lock in (before, after))
    return [f"{'-' if text in old else '+'} {text} (pip)" for text in sorted(old ^ new)]


def _changed_inputs(lock: Lock, wanted: Lock) -> Iterator[str]:
    if lock.platform != wanted.platform:
        yield f"the platform was {lock.platform} and is {wanted.platform}"
    if lock.channels != wanted.channels:
        yield f"the channels were {', '.join(lock.channels)} and are {', '.join(wanted.channels)}"
    yield from _differences("requirement", lock.specs, wanted.specs)
    yield from _differences("added requirement", lock.added, wanted.added)
    yield from _differences("test requirement", lock.tests or (), wanted.tests or ())
    if (lock.tests is None) != (wanted.tests is None) and not (lock.tests or wanted.tests):
        yield "--with-tests has changed"
    if lock.pip and wanted.pip:
        old, new = set(lock.pip.requirements), set(wanted.pip.requirements)
        yield from (
            f"the pip requirement `{text}` is {'gone' if text in old else 'new'}"
            for text in sorted(old ^ new)
        )
    yield from _differences("virtual package", lock.virtual_packages, wanted.virtual_packages)
    yield from _differences("variable", *(map("=".join, it.variables.items()) for it in (lock, wanted)))


def _differences(noun: str, before: Iterable[str], after: Iterable[str]) -> Iterator[str]:
    old, new = set(before), set(after)
    for name in sorted(set(map(spec_name, old ^ new))):
        gone, added = (
            ", ".join(sorted(t for t in s if spec_name(t) == name)) for s in (old - new, new - old)
        )
        if gone and added:
            yield f"the {noun} `{gone}` became `{added}`"
        else:
            yield f"the {noun} `{gone or added}` is {'gone' if gone else 'new'}"


def _unmet_requirements(lock: Lock, solver: Solver) -> Iterator[str]:
    """Check the packages against the specs too, since the file may have been merged or edited."""
    locked = {record.name: record for record in lock.packages}
    if len(locked) < len(lock.packages):
        yield "it holds two packages of one name"
    needs = {spec: f"is needed by {record.name}" for record in lock.packages for spec in record.depends}
    needs |= {
        spec.rpartition("::")[2]: "is required" for spec in (*lock.specs, *lock.added, *(lock.tests or ()))
    }
    limits = {
        spec: f"is a constraint of {record.name}" for record in lock.packages for spec in record.constrains
    }
    for spec, reason in needs.items():
        if spec_name(spec) not in locked and not spec.startswith("__") and "when=" not in spec:
            yield f"`{spec}` {reason}, and is missing"
    checked = {spec: reason for spec, reason in (limits | needs).items() if spec_name(spec) in locked}
    matching = solver.matches((spec, locked[spec_name(spec)]) for spec in checked)
    for (spec, reason), matches in zip(checked.items(), matching, strict=True):
        if not matches and "when=" not in spec:
            yield f"`{spec}` {reason}, but it holds {locked[spec_name(spec)]}"
