"""Lock and install the pip packages of an environment."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from forgeline.conda.solver import Solver
from forgeline.envs import pip_resolve, uv
from forgeline.envs.definition import EnvironmentDefinition
from forgeline.errors import ForgelineError
from forgeline.findings import Finding
from forgeline.model.locks import Lock, PipLock, PipPackage
from forgeline.rules.build import BUILD_FAILED
from forgeline.rules.env import PIP_REPLACES_CONDA
from forgeline.util import files
from forgeline.util.text import plural

_log = logging.getLogger(__name__)


class PipInstallError(ForgelineError):
    rule = BUILD_FAILED.name


def with_pip_packages(
    lock: Lock, definition: EnvironmentDefinition, earlier: Sequence[PipPackage], solver: Solver
) -> tuple[Lock, list[Finding]]:
    """Raises `UvError` if the pip section cannot be resolved."""
    if not (definition.pip and definition.pip.requirements and lock.pip):
        return lock, []
    _log.info("Resolving the pip section")
    provided = pip_resolve.distributions(lock.packages, solver)
    packages = pip_resolve.resolve(
        definition.pip,
        provided,
        earlier,
        pip_resolve.target_options(lock.packages, lock.platform),
        folder=definition.source.absolute().parent,
        offline=solver.worker.condarc.offline,
    )
    findings = [
        PIP_REPLACES_CONDA.finding(
            f"pip would replace conda's {provided[one.name].record} with {one}",
            file=files.display_path(definition.source),
            variants=[definition.location.id],
        )
        for one in packages
        if one.name in provided
    ]
    return replace(lock, pip=replace(lock.pip, packages=packages)), findings


def install(pip: PipLock, prefix: Path, index_options: Sequence[str], *, folder: Path, offline: bool) -> None:
    """Nothing is resolved, and each file is checked against its hashes."""
    _log.info("Installing %s with uv", plural(len(pip.packages), "package"))
    command: list[str | Path] = ["install", "--python", prefix / "bin/python", "--no-deps", "-r", "-"]
    rounds = [pip.packages]
    if "--no-build-isolation" in pip.requirements:  # then what is built from source needs the rest
        command.append("--no-build-isolation")
        rounds.insert(0, tuple(package for package in pip.packages if not package.source))
    try:
        for packages in filter(None, rounds):
            uv.run(
                command,
                index_options,
                cwd=folder,
                offline=offline,
                stdin="\n".join(_requirement_lines(packages)),
            )
    except uv.UvError as error:
        fix = "Check that the index has these files. If a package builds from source, add what it needs."
        raise PipInstallError(f"the pip packages cannot be installed\n{error}", fix=fix) from None


def _requirement_lines(packages: Sequence[PipPackage]) -> Iterator[str]:
    for package in packages:
        yield " ".join([str(package), *(f"--hash=sha256:{digest}" for digest in package.hashes)])
