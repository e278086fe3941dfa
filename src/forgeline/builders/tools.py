"""Install the external tools from conda-forge on first use, from locks that ship with forgeline."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.conda import condarc, installer, network
from forgeline.conda.operations import Operations
from forgeline.conda.package_cache import rattler_cache
from forgeline.conda.private_channels import PrivateChannels
from forgeline.conda.solver import Solver
from forgeline.conda.solver_errors import deepest_cause
from forgeline.conda.worker import Worker
from forgeline.errors import UnavailableError
from forgeline.model import locks
from forgeline.model.solutions import SolveRequest, Unsolvable
from forgeline.platforms import current_platform, installs_on, virtual_packages
from forgeline.util import files
from forgeline.util.cache import cache_root
from forgeline.util.git import GIT_TIMEOUT

LOCKS = Path(__file__).with_name("tool_locks")
"""Written by scripts/lock_tools.py."""

_PINNING = "conda-forge-pinning"


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """What rattler-build needs to reach channels as the user's .condarc says."""

    arguments: Sequence[str]
    """To follow the subcommand."""
    environment: dict[str, str]


def executable(name: str, program: str | None = None) -> Path:
    """The tool's program, or another of its environment, as in `executable("conda-build", "python")`.

    Each tool has a lock in `LOCKS`.
    FORGELINE_RATTLER_BUILD and so on name the user's own.
    """
    if (own := _users_program(name)) is None:
        return _prefix(name) / "bin" / (program or name)
    if program in (None, name):
        return own
    if not (sibling := own.resolve().with_name(str(program))).exists():
        fix = f"Name the {name} of a whole conda environment, or unset {_variable(name)}."
        raise UnavailableError(f"{_variable(name)} names {own}, which has no {program} beside it", fix=fix)
    return sibling


def environment(name: str) -> dict[str, str]:
    """The environment variables to run a tool with."""
    variables = {key: value for key, value in os.environ.items() if key not in ("PYTHONHOME", "PYTHONPATH")}
    return (
        GIT_TIMEOUT
        | variables
        | {
            "PATH": os.pathsep.join([str(executable(name).parent), os.environ.get("PATH", os.defpath)]),
            "PYTHONNOUSERSITE": "1",
            "RATTLER_CACHE_DIR": str(rattler_cache()),
        }
    )


def global_pins() -> Path:
    """conda-forge's global conda_build_config.yaml, or the file that FORGELINE_CONDA_FORGE_PINNING names."""
    if own := os.environ.get(_variable(_PINNING)):
        return Path(own).expanduser().absolute()
    return _prefix(_PINNING) / "conda_build_config.yaml"


def rattler_build_channels(channels: Sequence[str]) -> list[str]:
    """The channels as rattler-build is given them, in a `rattler_build_invocation` for the same ones."""
    settings = condarc.load()
    private = PrivateChannels(settings)
    return [private.public(condarc.folder_as_url(name)) for name in settings.expand(channels)]


@contextmanager
def rattler_build_invocation(channels: Sequence[str] = ()) -> Iterator[Invocation]:
    """Pass rattler-build the alias, mirrors, certificates, proxies and tokens of .condarc and `channels`.

    Channels keep their names and are redirected as mirrors, so no private address ends up in a package.
    """
    settings = condarc.load()
    mirrors: dict[str, Sequence[str]] = {}
    if settings.alias or settings.addresses:
        with Worker() as worker:
            usual = worker.call(Operations.default_alias)
        mirrors = {f"{usual}/{name}": urls for name, urls in settings.addresses.items()}
        if settings.alias:
            mirrors[usual] = [settings.alias]
    private = PrivateChannels(settings, addresses := settings.expand(channels))
    mirrors |= private.mirrors
    with (
        network.variables(settings, private.logins) as variables,
        network.private_file(network.config(settings, mirrors)) as config,
    ):
        arguments = ["--config-file", str(config)] if mirrors or not settings.verify_tls else []
        try:
            yield Invocation(arguments=arguments, environment=environment("rattler-build") | variables)
        finally:  # `channel_sources` is part of a package's hash, so rattler-build reads it as it is
            private.drop_exposed_indexes(also=addresses)


def _variable(name: str) -> str:
    return "FORGELINE_" + name.upper().replace("-", "_")


def _users_program(name: str) -> Path | None:
    if not (named := os.environ.get(_variable(name))):
        return None
    if found := shutil.which(os.path.expanduser(named)):  # noqa: PTH111
        return Path(found).absolute()
    fix = f"Correct {_variable(name)}, or unset it to have forgeline install {name}."
    raise UnavailableError(f"{_variable(name)} names {named}, which is not a program", fix=fix)


def _prefix(name: str) -> Path:
    path = LOCKS / f"{name}.lock"
    lock = locks.read(path)
    # The lock's hash is in the name so that two versions of forgeline can share a cache.
    prefix = cache_root() / "tools" / f"{name}-{files.sha256(path)[:8]}"
    if not installs_on(lock.platform, current_platform()):
        lock = _solved_here(name, lock, cache_root() / "solves" / f"{files.sha256(path)}.json")
    installer.install(lock.packages, prefix, label=name)
    return prefix


def _solved_here(name: str, other: locks.Lock, kept: Path) -> locks.Lock:
    """Solve the specs of another platform's lock for this machine, once."""
    here = current_platform()
    if kept.is_file() and (lock := locks.read(kept)).platform == here:
        return lock
    request = SolveRequest(
        specs=other.specs, channels=other.channels, platform=here, virtual_packages=virtual_packages(here)
    )
    with Solver() as solver:
        [answer] = solver.solve([request])
    if isinstance(answer, Unsolvable):
        fix = f"Install {name} yourself, and set {_variable(name)} to its program."
        raise UnavailableError(f"{name} cannot be installed on {here}: {deepest_cause(answer)}", fix=fix)
    lock = replace(other, platform=here, virtual_packages=request.virtual_packages, packages=answer.records)
    locks.write(kept, lock)
    return lock
