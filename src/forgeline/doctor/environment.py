"""Read an installed environment."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forgeline.audit import audit
from forgeline.binary import Package
from forgeline.doctor.history import History, read_history
from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.picks.deep import loaded_binaries
from forgeline.platforms import current_platform
from forgeline.util.files import display_path

Records = Mapping[str, PackageRecord]


@dataclass(frozen=True, kw_only=True)
class Environment:
    prefix: Path
    history: History
    records: Records
    """The packages whose records can be read, by name."""
    packages: Mapping[str, Package]
    """The same, with only the binaries that something may load."""
    audits: tuple[tuple[Package, Finding], ...]

    @cached_property
    def platform(self) -> str:
        subdirs = Counter(r.subdir for r in self.records.values() if r.subdir not in ("noarch", ""))
        return subdirs.most_common(1)[0][0] if subdirs else current_platform()

    @cached_property
    def requested(self) -> dict[str, str]:
        """The specs that were asked for, and the names of other packages on which nothing depends."""
        needed = {spec_name(spec) for record in self.records.values() for spec in record.depends}
        asked = self.history.specs
        return {name: asked.get(name, name) for name in self.records if name in asked or name not in needed}

    @cached_property
    def file_names(self) -> frozenset[str]:
        return frozenset(path.rpartition("/")[2] for one in self.packages.values() for path in one.files)

    @property
    def is_active(self) -> bool:
        return (active := os.environ.get("CONDA_PREFIX", "")) != "" and Path(active).resolve() == self.prefix


def find_prefix(given: Path | None) -> Path:
    if given is None and not os.environ.get("CONDA_PREFIX"):
        raise InputError("no conda environment is active", fix="Activate one, or give its folder.")
    prefix = given or Path(os.environ["CONDA_PREFIX"])
    if not (prefix / "conda-meta").is_dir():
        fix = "Give the folder that holds conda-meta/. `conda env list` shows it for each name."
        raise InputError("is not a conda environment", file=display_path(prefix), fix=fix)
    return prefix.resolve()


def read_environment(prefix: Path) -> Environment:
    audits = audit([prefix], offline=True) if any(prefix.glob("conda-meta/*.json")) else ()
    packages = {_record(one.package): one.package for one in audits if not one.package.damage}
    return Environment(
        prefix=prefix,
        history=read_history(prefix),
        records={record.name: record for record in packages},
        packages={record.name: package for record, package in loaded_binaries(packages, ()).items()},
        audits=tuple((one.package, finding) for one in audits for finding in one.findings),
    )


def closure(names: Iterable[str], records: Records) -> list[str]:
    """These packages and all that they depend on, the nearest first."""
    found = [name for name in names if name in records]
    for name in found:
        found += [
            n for n in dict.fromkeys(map(spec_name, records[name].depends)) if n in records and n not in found
        ]
    return found


def _record(package: Package) -> PackageRecord:
    about, entry = package.metadata, json.loads(Path(package.path).read_bytes())
    url, number, size = str(entry.get("url") or ""), entry.get("build_number"), entry.get("size")
    return PackageRecord(
        name=about.name,
        version=about.version,
        build=about.build,
        build_number=number if isinstance(number, int) else 0,
        subdir=about.subdir,
        file_name=url.rpartition("/")[2],
        url=url,
        size=size if isinstance(size, int) else 0,
        depends=about.depends,
        constrains=about.constrains,
    )
