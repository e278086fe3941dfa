"""Export a lock in other tools' formats. These contain the user's channel URLs, but no tokens."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import yaml

from forgeline.conda.credentials import without_credentials
from forgeline.conda.solver import Solver
from forgeline.envs.lock_policy import LockPolicy, UsableLock, usable_lock
from forgeline.envs.selection import EnvironmentSelection
from forgeline.errors import InputError
from forgeline.feedstock import MatrixOptions, Selection
from forgeline.model import locks
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name

ExportFormat = Literal["explicit", "environment.yml", "conda-lock"]


def export_environment(
    path: Path | str = ".",
    *,
    to: ExportFormat,
    options: MatrixOptions | None = None,
    selection: Selection | None = None,
    policy: LockPolicy = "refresh",
    offline: bool = False,
) -> str:
    with Solver(offline=offline) as solver:
        usable = usable_lock(EnvironmentSelection.of(path, options, selection), policy, solver)
        located = solver.locate(usable.lock.packages, usable.channels)
    records = [replace(record, url=without_credentials(record.url)) for record in located]
    writers = {"explicit": _explicit, "environment.yml": _environment, "conda-lock": _conda_lock}
    return writers[to](usable, records)


def _explicit(usable: UsableLock, records: Sequence[PackageRecord]) -> str:
    lines = [f"{record.url}#{record.sha256}" for record in _dependencies_first(records)]
    return "\n".join([f"# platform: {usable.lock.platform}", "@EXPLICIT", *lines, ""])


def _environment(usable: UsableLock, records: Sequence[PackageRecord]) -> str:
    document: dict[str, object] = {
        "name": usable.location.prefix.name,
        "channels": [*_channels(usable, records), "nodefaults"],
        "dependencies": [f"{record.name}={record.version}={record.build}" for record in records],
    }
    if usable.lock.variables:
        document["variables"] = dict(usable.lock.variables)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True)


def _conda_lock(usable: UsableLock, records: Sequence[PackageRecord]) -> str:
    lock = usable.lock
    if lacking := [record.file_name for record in records if not record.md5]:
        message = f"conda-lock needs an MD5 hash, and the channel of {lacking[0]} lists none"
        raise InputError(message, fix="Export `--to explicit` instead.")
    metadata = {
        "content_hash": {lock.platform: hashlib.sha256(locks.dumps(lock).encode()).hexdigest()},
        "channels": [{"url": url, "used_env_vars": []} for url in _channels(usable, records)],
        "platforms": [lock.platform],
        "sources": [],
    }
    packages = [
        {
            "name": record.name,
            "version": record.version,
            "manager": "conda",
            "platform": lock.platform,
            "dependencies": {
                spec_name(spec): spec[len(spec_name(spec)) :].strip() for spec in record.depends
            },
            "url": record.url,
            "hash": {"md5": record.md5, "sha256": record.sha256},
            "category": "main",
            "optional": False,
        }
        for record in records
    ]
    return yaml.safe_dump({"version": 1, "metadata": metadata, "package": packages}, sort_keys=False)


def _channels(usable: UsableLock, records: Sequence[PackageRecord]) -> list[str]:
    addresses = {record.channel: record.url.rsplit("/", 2)[0] for record in records}
    return [
        addresses[name] for name in dict.fromkeys([*usable.lock.channels, *addresses]) if name in addresses
    ]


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
