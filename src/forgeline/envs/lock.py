"""Write locks, and check that they are up to date."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import explain_absence, explain_failure, fix_for
from forgeline.cuda import TOOLKIT_PINS
from forgeline.envs import solve
from forgeline.envs.additions import Additions
from forgeline.envs.definition import EnvironmentDefinition, EnvironmentPaths
from forgeline.envs.lock_status import (
    changed_packages,
    dropped_channels,
    make_lock,
    predates_pip,
    stale_reasons,
)
from forgeline.envs.pip_packages import with_pip_packages
from forgeline.envs.selection import EnvironmentSelection
from forgeline.envs.uv import UvError
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Selection
from forgeline.findings import Finding, merge_findings
from forgeline.model import locks
from forgeline.model.locks import Lock
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, Unsolvable
from forgeline.model.specs import spec_name
from forgeline.platforms import current_platform
from forgeline.rules.check import UNSOLVABLE
from forgeline.rules.env import CUDA_IN_CPU_LOCK, ORPHAN_LOCK, PIP_NOT_LOCKED, STALE_LOCK
from forgeline.util import files

NO_LOCK = "there is no such lock"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class LockStatus:
    id: str
    file: Path
    status: Literal["current", "written", "stale", "unsolvable"]
    lock: Lock | None
    changes: tuple[str, ...] = ()
    """The packages that changed, if an earlier lock was replaced."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, kw_only=True)
class LockResult:
    locks: tuple[LockStatus, ...]
    findings: tuple[Finding, ...]


def lock_environments(
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    check: bool = False,
    update: bool = False,
    offline: bool = False,
    with_specs: str | Iterable[str] = (),
    without: str | Iterable[str] = (),
    with_tests: bool | None = None,
) -> LockResult:
    """Rewrite stale locks, changing as few packages as possible; with `check`, only report them.

    `path` is a feedstock or an environment file. `update` solves all of them afresh.
    `with_specs` and `with_tests` add to what the locks remember, and `without` takes away.
    """
    if check and update:
        raise InputError("--check and --update exclude each other", fix="Leave out one of them.")
    target = EnvironmentSelection.of(path, options, selection, Additions.of(with_specs, without, with_tests))
    definitions = target.definitions()
    with Solver(offline=offline) as solver:
        if check:
            definitions = _without_new_platforms(definitions)
            results = [check_lock(target, definition, solver) for definition in definitions]
        else:
            results = refresh_locks(target, definitions, solver, update=update, adds_pip=True)
    findings = [finding for definition in definitions for finding in definition.findings]
    findings += [finding for result in results for finding in result.findings]
    for definition, result in zip(definitions, results, strict=True):
        packages = result.lock.packages if result.lock and result.status in ("current", "written") else ()
        for finding in definition.implementations.mismatches(packages, "its lock"):
            findings.append(
                replace(finding, file=files.display_path(definition.source), variants=(result.id,))
            )
    for orphan in target.orphans(definitions):
        findings.append(ORPHAN_LOCK.finding("no variant has this lock's id", file=files.display_path(orphan)))
    return LockResult(locks=tuple(results), findings=merge_findings(findings))


def _without_new_platforms(definitions: Sequence[EnvironmentDefinition]) -> list[EnvironmentDefinition]:
    """Skip a file's missing locks if it has one of version 1, which ignored `platforms`."""
    present = [one for one in definitions if one.pip and one.location.lock_file.exists()]
    old = {one.source for one in present if predates_pip(locks.read(one.location.lock_file), one)}
    return [one for one in definitions if one in present or one.source not in old]


def check_lock(target: EnvironmentSelection, definition: EnvironmentDefinition, solver: Solver) -> LockStatus:
    """Report whether a lock is up to date, without changing it."""
    id_, file = definition.location.id, definition.location.lock_file
    if not file.exists():
        finding = STALE_LOCK.finding(
            NO_LOCK, fix=target.how_to_lock(id_), file=files.display_path(file), variants=[id_]
        )
        return LockStatus(id=id_, file=file, status="stale", lock=None, findings=(finding,))
    lock = locks.read(file)
    if not (reasons := stale_reasons(lock, definition, solver)):
        left_out = PIP_NOT_LOCKED.finding("this lock lacks the pip section", file=files.display_path(file))
        findings = (left_out,) if _lacks_pip(lock, definition) else ()
        return LockStatus(id=id_, file=file, status="current", lock=lock, findings=findings)
    finding = STALE_LOCK.finding(
        "\n".join([f"the lock is out of date with {files.display_path(definition.source)}:", *reasons]),
        fix=_dropped_channels_hint(lock, definition, solver) + target.how_to_lock(id_),
        file=files.display_path(file),
        variants=[id_],
    )
    return LockStatus(id=id_, file=file, status="stale", lock=lock, findings=(finding,))


def refresh_locks(
    target: EnvironmentSelection,
    definitions: Sequence[EnvironmentDefinition],
    solver: Solver,
    *,
    update: bool = False,
    adds_pip: bool = False,
) -> list[LockStatus]:
    """Solve and write the stale locks and, with `adds_pip`, those that lack a pip section."""
    results = [_treat_as_stale(d.location) if update else check_lock(target, d, solver) for d in definitions]
    stale = [
        index
        for index, result in enumerate(results)
        if result.status == "stale" or (adds_pip and _lacks_pip(result.lock, definitions[index]))
    ]
    earlier = [() if update else _still_allowed(results[i].lock, definitions[i], solver) for i in stale]
    if stale:
        _log.info("Solving %s", ", ".join(results[index].id for index in stale))
    answers = solve.solve([definitions[index] for index in stale], earlier, solver)
    for index, answer in zip(stale, answers, strict=True):
        before, definition = results[index], definitions[index]
        if isinstance(answer, Unsolvable):
            results[index] = _unsolvable(before, definition, answer, solver)
        else:
            results[index] = _write_lock(before, definition, answer, solver, update=update)
    return results


def _lacks_pip(lock: Lock | None, definition: EnvironmentDefinition) -> bool:
    return bool(lock and predates_pip(lock, definition) and definition.pip and definition.pip.requirements)


def _dropped_channels_hint(lock: Lock | None, definition: EnvironmentDefinition, solver: Solver) -> str:
    """The start of a fix, where a `-c` may have been forgotten."""
    if lock and (dropped := dropped_channels(lock, definition, solver)):
        return (
            f"The lock was made with {', '.join(dropped)}: if that came from `-c`, "
            "give the same `-c` each time. "
        )
    return ""


def _treat_as_stale(location: EnvironmentPaths) -> LockStatus:
    """An update replaces even a lock that cannot be read."""
    try:
        lock = locks.read(location.lock_file)
    except InputError:
        lock = None
    return LockStatus(id=location.id, file=location.lock_file, status="stale", lock=lock)


def _still_allowed(
    lock: Lock | None, definition: EnvironmentDefinition, solver: Solver
) -> list[PackageRecord]:
    if lock is None or lock.platform != definition.location.platform:
        return []
    dropped = dropped_channels(lock, definition, solver)
    return [record for record in lock.packages if record.channel not in dropped]


def _unsolvable(
    before: LockStatus, definition: EnvironmentDefinition, answer: Unsolvable, solver: Solver
) -> LockStatus:
    is_extra = isinstance(answer, solve.ExtrasUnsolvable)
    request = answer.request if isinstance(answer, solve.ExtrasUnsolvable) else solve.request_for(definition)
    absent = solve.absent_specs(definition, solver)
    cause = explain_absence(absent, request) if absent else explain_failure(answer, request)
    usual = (
        "Add another version, or none: the build's own packages stay as they are."
        if is_extra
        else "Correct the requirements."
    )
    fix = fix_for(cause, request, usual)
    if cause.absent and definition.tools and not is_extra:
        fix += " For a package of this feedstock, build it and give `-c ./output -c conda-forge`."
    hint = _dropped_channels_hint(before.lock, definition, solver)
    return _failed(before, definition, cause.text, hint + fix)


def _failed(before: LockStatus, definition: EnvironmentDefinition, cause: str, fix: str) -> LockStatus:
    platform = definition.location.platform
    subject = "the environment" if platform == current_platform() else f"the environment for {platform}"
    file = files.display_path(definition.source)
    finding = UNSOLVABLE.finding(
        f"{subject} cannot be solved\n{cause}", fix=fix, file=file, variants=[before.id]
    )
    return replace(before, status="unsolvable", findings=(finding,))


def _write_lock(
    before: LockStatus, definition: EnvironmentDefinition, answer: Solution, solver: Solver, *, update: bool
) -> LockStatus:
    if unhashed := [record.file_name for record in answer.records if not record.sha256]:
        raise InputError(
            f"{unhashed[0]} cannot be locked: its channel lists no SHA-256",
            file=files.display_path(definition.source),
            fix="Ask for a newer build of it, or have the channel reindexed.",
        )
    lock = make_lock(definition, answer.records, solver.worker.condarc)
    earlier = before.lock.pip_packages if before.lock else ()
    try:
        lock, replaced = with_pip_packages(lock, definition, () if update else earlier, solver)
    except UvError as error:
        return _failed(before, definition, str(error), "Correct the pip section.")
    unchanged = before.lock is not None and locks.dumps(before.lock) == locks.dumps(lock)
    if not unchanged:
        locks.write(before.file, lock)
    if before.lock and (dropped := dropped_channels(before.lock, definition, solver)):
        message = "%s no longer has %s. To keep a channel that came from -c, give the same -c each time."
        _log.warning(message, files.display_path(before.file), ", ".join(dropped))
    return replace(
        before,
        status="current" if unchanged else "written",
        lock=lock,
        changes=changed_packages(before.lock, lock) if before.lock else (),
        findings=(*_unwanted_cuda(definition, lock), *replaced),
    )


def _unwanted_cuda(definition: EnvironmentDefinition, lock: Lock) -> Iterator[Finding]:
    users = [r.name for r in lock.packages if set(map(spec_name, r.depends)) & set(TOOLKIT_PINS)]
    if definition.avoid_cuda and users:
        location = definition.location
        message = f"CUDA comes in with {', '.join(users)}"
        yield CUDA_IN_CPU_LOCK.finding(
            message, file=files.display_path(location.lock_file), variants=[location.id]
        )
