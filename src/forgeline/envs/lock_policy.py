"""Get one environment's lock to install or export, as `--locked` and `--frozen` say."""

import logging
from dataclasses import dataclass
from typing import Literal, get_args

from forgeline.conda.solver import Solver
from forgeline.envs.additions import Additions
from forgeline.envs.definition import EnvironmentPaths
from forgeline.envs.lock import NO_LOCK, check_lock, refresh_locks
from forgeline.envs.selection import EnvironmentSelection
from forgeline.errors import ForgelineError, InputError
from forgeline.model import locks
from forgeline.model.locks import Lock
from forgeline.rules.check import UNSOLVABLE
from forgeline.rules.env import STALE_LOCK
from forgeline.util import files

LockPolicy = Literal["refresh", "locked", "frozen"]
"""What to do about a stale lock: rewrite it, fail, or use it without checking."""

_log = logging.getLogger(__name__)


class StaleLockError(ForgelineError):
    rule = STALE_LOCK.name


class UnsolvableError(ForgelineError):
    rule = UNSOLVABLE.name


@dataclass(frozen=True, kw_only=True)
class UsableLock:
    """A lock that may be installed, with the channels in which to look for its packages."""

    location: EnvironmentPaths
    lock: Lock
    channels: tuple[str, ...]


def usable_lock(target: EnvironmentSelection, policy: LockPolicy, solver: Solver) -> UsableLock:
    if policy not in get_args(LockPolicy):
        fix = f"Name one of: {', '.join(get_args(LockPolicy))}."
        raise InputError(f"{policy!r} is not a policy for locks", fix=fix)
    if policy == "frozen":
        if target.additions != Additions():
            raise InputError("--frozen uses the lock as it is", fix="Leave it out to add or remove packages.")
        location = target.location()
        if not location.lock_file.exists():
            fix = target.how_to_lock(location.id)
            raise StaleLockError(NO_LOCK, file=files.display_path(location.lock_file), fix=fix)
        return UsableLock(
            location=location, lock=locks.read(location.lock_file), channels=target.options.channels
        )
    definition = target.definition()
    if policy == "locked":
        result = check_lock(target, definition, solver)
    else:
        [result] = refresh_locks(target, [definition], solver)
    for finding in (*definition.findings, *result.findings):
        if finding.severity == "error":
            kind = StaleLockError if result.status == "stale" else UnsolvableError
            raise kind(finding.message, file=finding.file, fix=finding.fix)
        _log.warning("%s: %s", finding.place, finding.message)
    if result.status == "written":
        _log.info("Wrote %s", files.display_path(result.file))
    assert result.lock is not None
    return UsableLock(location=definition.location, lock=result.lock, channels=definition.channels)
