"""Writing locks, and checking that they are current."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from forgeline import files, locks
from forgeline.check.causes import cause_of, fix_for
from forgeline.engines.solver import Record, Solution, Solver, Unsolvable, spec_name
from forgeline.envs import solving
from forgeline.envs.definition import Definition, Place
from forgeline.envs.finding import Target
from forgeline.envs.freshness import lock_of, misfits, moved_packages
from forgeline.errors import ForgelineError, InputError
from forgeline.findings import Finding, merged
from forgeline.locks import Lock
from forgeline.rules.environments import CUDA_IN_CPU_LOCK, ORPHAN_LOCK, STALE_LOCK
from forgeline.rules.recipes import UNSOLVABLE

LockPolicy = Literal["refresh", "locked", "frozen"]
"""What to do about a lock that does not fit: write it anew, refuse, or use it without looking."""

_log = logging.getLogger(__name__)
_USUAL_FIX = (
    "Correct the requirements. For a package of this feedstock, build it and add "
    "`-c ./output -c conda-forge`."
)


class StaleLockError(ForgelineError):
    rule = STALE_LOCK.name


class UnsolvableError(ForgelineError):
    rule = UNSOLVABLE.name


@dataclass(frozen=True, kw_only=True)
class Locked:
    id: str
    file: Path
    status: Literal["current", "written", "stale", "unsolvable"]
    lock: Lock | None
    changes: tuple[str, ...] = ()
    """The packages that moved, where an earlier lock was replaced."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, kw_only=True)
class LockResult:
    locks: tuple[Locked, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True, kw_only=True)
class Usable:
    """A lock that may be installed, with the channels in which to look for its packages."""

    place: Place
    lock: Lock
    channels: tuple[str, ...]


def lock_environments(
    target: Target, *, check: bool = False, update: bool = False, offline: bool = False
) -> LockResult:
    """Write the locks that do not fit, keeping what pins can stay; with `check`, only say which and why.

    `update` solves all of them afresh.
    """
    if check and update:
        raise InputError("--check and --update exclude each other")
    definitions = target.definitions()
    with Solver(offline=offline) as solver:
        results = _checked(definitions, solver) if check else _refreshed(definitions, solver, update=update)
    findings = [finding for definition in definitions for finding in definition.findings]
    findings += [finding for result in results for finding in result.findings]
    for path in target.orphans(definitions):
        findings.append(ORPHAN_LOCK.finding("no variant has this lock's id", file=files.shown(path)))
    return LockResult(locks=tuple(results), findings=merged(findings))


def usable_lock(target: Target, policy: LockPolicy, solver: Solver) -> Usable:
    if policy == "frozen":
        place = target.place()
        if not place.lock_file.exists():
            raise StaleLockError(
                "there is no such lock", file=files.shown(place.lock_file), fix=STALE_LOCK.fix
            )
        return Usable(place=place, lock=locks.read(place.lock_file), channels=target.options.channels)
    definition = target.definition()
    [result] = _checked([definition], solver) if policy == "locked" else _refreshed([definition], solver)
    for finding in (*definition.findings, *result.findings):
        if finding.severity == "error":
            kind = StaleLockError if result.status == "stale" else UnsolvableError
            raise kind(finding.message, file=finding.file, fix=finding.fix)
        _log.warning("%s: %s", finding.place, finding.message)
    if result.status == "written":
        _log.info("Wrote %s", files.shown(result.file))
    assert result.lock is not None
    return Usable(place=definition.place, lock=result.lock, channels=definition.channels)


def _checked(definitions: Sequence[Definition], solver: Solver) -> list[Locked]:
    return [_check(definition, solver) for definition in definitions]


def _check(definition: Definition, solver: Solver) -> Locked:
    place = definition.place
    lock = locks.read(place.lock_file) if place.lock_file.exists() else None
    result = Locked(id=place.id, file=place.lock_file, status="current", lock=lock)
    if not (reasons := misfits(lock, definition, solver) if lock else ["it does not exist"]):
        return result
    message = "\n".join([f"the lock does not fit {files.shown(definition.source)}:", *reasons])
    finding = STALE_LOCK.finding(message, file=files.shown(place.lock_file), variants=[place.id])
    return replace(result, status="stale", findings=(finding,))


def _refreshed(definitions: Sequence[Definition], solver: Solver, *, update: bool = False) -> list[Locked]:
    results = [_disregarded(d.place) for d in definitions] if update else _checked(definitions, solver)
    stale = [index for index, result in enumerate(results) if result.status == "stale"]
    earlier = [() if update else _still_allowed(results[i].lock, definitions[i], solver) for i in stale]
    if stale:
        _log.info("Solving %s", ", ".join(results[index].id for index in stale))
    answers = solving.solve([definitions[index] for index in stale], earlier, solver)
    for index, answer in zip(stale, answers, strict=True):
        results[index] = _written(results[index], definitions[index], answer, solver)
    return results


def _disregarded(place: Place) -> Locked:
    """An update replaces even a lock that cannot be read."""
    try:
        lock = locks.read(place.lock_file)
    except InputError:
        lock = None
    return Locked(id=place.id, file=place.lock_file, status="stale", lock=lock)


def _still_allowed(lock: Lock | None, definition: Definition, solver: Solver) -> list[Record]:
    if lock is None or lock.platform != definition.place.platform:
        return []
    dropped = set(lock.channels) - set(lock_of(definition, (), solver.worker.condarc).channels)
    return [record for record in lock.packages if record.channel not in dropped]


def _written(before: Locked, definition: Definition, answer: Solution | Unsolvable, solver: Solver) -> Locked:
    source, ids = files.shown(definition.source), [before.id]
    if isinstance(answer, Unsolvable):
        request = solving.request_for(definition)
        cause = cause_of(answer, request)
        message = f"the environment cannot be solved\n{cause.text}"
        finding = UNSOLVABLE.finding(
            message, file=source, variants=ids, fix=fix_for(cause, request, _USUAL_FIX)
        )
        return replace(before, status="unsolvable", findings=(finding,))
    if unhashed := [record.file_name for record in answer.records if not record.sha256]:
        raise InputError(f"{unhashed[0]} cannot be locked: its channel lists no SHA-256", file=source)
    lock = lock_of(definition, answer.records, solver.worker.condarc)
    unchanged = before.lock is not None and locks.dumps(before.lock) == locks.dumps(lock)
    if not unchanged:
        locks.write(before.file, lock)
    return replace(
        before,
        status="current" if unchanged else "written",
        lock=lock,
        changes=tuple(moved_packages(before.lock.packages, lock.packages)) if before.lock else (),
        findings=tuple(_unwanted_cuda(definition, lock)),
    )


def _unwanted_cuda(definition: Definition, lock: Lock) -> Iterator[Finding]:
    users = [r.name for r in lock.packages if set(map(spec_name, r.depends)) & set(solving.CUDA_MARKERS)]
    if definition.avoid_cuda and users:
        place = definition.place
        message = f"CUDA comes in with {', '.join(users)}"
        yield CUDA_IN_CPU_LOCK.finding(message, file=files.shown(place.lock_file), variants=[place.id])
