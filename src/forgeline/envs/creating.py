"""Installing an environment from its lock."""

from dataclasses import dataclass
from pathlib import Path

from forgeline import files
from forgeline.engines import installer
from forgeline.engines.solver import Solver, current_platform
from forgeline.envs.finding import Target
from forgeline.envs.locking import LockPolicy, usable_lock
from forgeline.errors import InputError
from forgeline.locks import Lock


@dataclass(frozen=True, kw_only=True)
class Installed:
    id: str
    prefix: Path
    lock: Lock
    changed: bool


def create_environment(
    target: Target, *, prefix: Path | None = None, policy: LockPolicy = "refresh", offline: bool = False
) -> Installed:
    """Make the prefix hold exactly the lock's packages. It is quick where it already does."""
    with Solver(offline=offline) as solver:
        usable = usable_lock(target, policy, solver)
        place, lock = usable.place, usable.lock
        if lock.platform != current_platform():
            message = f"is for {lock.platform}, and this machine is {current_platform()}"
            raise InputError(message, file=files.shown(place.lock_file))
        if prefix is None:
            _keep_out_of_sources(place.state_folder)
        prefix = (prefix or place.prefix).resolve()
        changed = installer.install(lock.packages, prefix, channels=usable.channels, worker=solver.worker)
    return Installed(id=place.id, prefix=prefix, lock=lock, changed=changed)


def _keep_out_of_sources(folder: Path) -> None:
    """Neither git nor a recipe whose source is the whole project should pick up gigabytes of compilers."""
    for name in (".gitignore", ".condapackageignore"):
        if not (folder / name).exists():
            files.write_text(folder / name, "*\n")
