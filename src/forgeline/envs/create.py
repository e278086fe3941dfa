"""Install an environment from its lock."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from forgeline.conda import installer
from forgeline.conda.solver import Solver
from forgeline.envs import pip_packages
from forgeline.envs.additions import Additions
from forgeline.envs.lock_policy import LockPolicy, usable_lock
from forgeline.envs.selection import EnvironmentSelection
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Selection
from forgeline.model.locks import Lock
from forgeline.platforms import current_platform
from forgeline.util import files


@dataclass(frozen=True, kw_only=True)
class InstalledEnvironment:
    id: str
    prefix: Path
    lock: Lock
    changed: bool


def create_environment(
    path: Path | str = ".",
    *,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    prefix: Path | str | None = None,
    policy: LockPolicy = "refresh",
    offline: bool = False,
    with_specs: str | Iterable[str] = (),
    without: str | Iterable[str] = (),
    with_tests: bool | None = None,
) -> InstalledEnvironment:
    """Make the prefix contain exactly the packages of one lock. This is quick if it already does.

    `path` is a feedstock or an environment file. If the lock is missing or stale, the `policy` "refresh"
    rewrites it and "locked" fails; "frozen" uses the lock as it is.
    """
    target = EnvironmentSelection.of(path, options, selection, Additions.of(with_specs, without, with_tests))
    with Solver(offline=offline) as solver:
        usable = usable_lock(target, policy, solver)
        location, lock = usable.location, usable.lock
        if lock.platform != current_platform():
            message = f"is for {lock.platform}, and this machine is {current_platform()}"
            fix = "Leave out --platform. Another platform's environment can only be locked and exported."
            raise InputError(message, file=files.display_path(location.lock_file), fix=fix)
        folder = Path(prefix or location.prefix).resolve()
        if not prefix:
            keep_out_of_sources(location.state_folder)
        overlay = _pip_overlay(
            lock, folder, target, root=location.root, offline=solver.worker.condarc.offline
        )
        changed = installer.install(
            lock.packages, folder, channels=usable.channels, worker=solver.worker, overlay=overlay
        )
    return InstalledEnvironment(id=location.id, prefix=folder, lock=lock, changed=changed)


def _pip_overlay(
    lock: Lock, prefix: Path, target: EnvironmentSelection, *, root: Path, offline: bool
) -> installer.Overlay | None:
    if not (pip := lock.pip) or not pip.packages:
        return None
    return installer.Overlay(
        digest=hashlib.sha256(repr((pip.packages, root)).encode()).hexdigest(),
        install=lambda: pip_packages.install(
            pip, prefix, target.index_options(), folder=root, offline=offline
        ),
        glob="lib/python*/site-packages/*.dist-info/RECORD",
    )


def keep_out_of_sources(folder: Path) -> None:
    """Neither git nor a recipe whose source is the whole project should pick up gigabytes of compilers."""
    for name in (".gitignore", ".condapackageignore"):
        if not (folder / name).exists():
            files.write_text(folder / name, "*\n")
