"""Export a lock in other tools' formats. These contain the user's channel URLs, but no tokens."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import yaml

from forgeline.conda.credentials import without_credentials
from forgeline.conda.solver import Solver
from forgeline.envs.additions import Additions
from forgeline.envs.exports import conda_lock, pixi
from forgeline.envs.exports.channels import channel_urls
from forgeline.envs.lock_policy import LockPolicy, UsableLock, usable_lock
from forgeline.envs.selection import EnvironmentSelection
from forgeline.feedstock import MatrixOptions, Selection
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name

ExportFormat = Literal["explicit", "environment.yml", "conda-lock", "pixi"]


_log = logging.getLogger(__name__)


def export_environment(
    path: Path | str = ".",
    *,
    to: ExportFormat,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    policy: LockPolicy = "refresh",
    offline: bool = False,
    with_specs: str | Iterable[str] = (),
    without: str | Iterable[str] = (),
    with_tests: bool | None = None,
) -> str:
    target = EnvironmentSelection.of(path, options, selection, Additions.of(with_specs, without, with_tests))
    with Solver(offline=offline) as solver:
        usable = usable_lock(target, policy, solver)
        located = solver.locate(usable.lock.packages, usable.channels)
    records = [replace(record, url=without_credentials(record.url)) for record in located]
    index_options = list(map(without_credentials, target.index_options())) if usable.lock.pip_packages else []
    if to == "conda-lock":
        pip = conda_lock.pip_entries(usable, target, offline=solver.worker.condarc.offline)
        return conda_lock.document(usable, records, list(pip))
    if to == "explicit":
        return _explicit(usable, records)
    return (pixi.manifest if to == "pixi" else _environment)(usable, records, index_options)


def _explicit(usable: UsableLock, records: Sequence[PackageRecord]) -> str:
    lines = [f"{record.url}#{record.sha256}" for record in _dependencies_first(records)]
    if pip := usable.lock.pip_packages:
        _log.warning("An explicit list cannot install pip packages. They are in it as comments.")
        lines += [f"# pip {package}" for package in pip]
    return "\n".join([f"# platform: {usable.lock.platform}", "@EXPLICIT", *lines, ""])


def _environment(usable: UsableLock, records: Sequence[PackageRecord], index_options: Sequence[str]) -> str:
    options = re.split(r" (?=-)", " ".join(index_options)) if index_options else []
    pip = [{"pip": [*options, *map(str, usable.lock.pip_packages)]}] if usable.lock.pip_packages else []
    document: dict[str, object] = {
        "name": usable.location.prefix.name,
        "channels": [*channel_urls(usable, records), "nodefaults"],
        "dependencies": [*(f"{record.name}={record.version}={record.build}" for record in records), *pip],
    }
    if usable.lock.variables:
        document["variables"] = dict(usable.lock.variables)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def _dependencies_first(records: Sequence[PackageRecord]) -> list[PackageRecord]:
    """conda links an explicit list in its order. Cycles, such as python and pip, are common."""
    waiting = {record.name: record for record in records}
    ordered = []

    def place(name: str) -> None:
        if record := waiting.pop(name, None):
            for spec in record.depends:
                place(spec_name(spec))
            ordered.append(record)

    for record in records:
        place(record.name)
    return ordered
