"""Read an installed environment."""

import json
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from forgeline.audit.context import AuditContext
from forgeline.audit.inputs import read_inputs
from forgeline.audit.libraries import is_for_link_time, stem
from forgeline.audit.providers import Dependencies, non_virtual_names
from forgeline.audit.samples import is_sample
from forgeline.binary import Package
from forgeline.doctor.history import History, read_history
from forgeline.errors import InputError
from forgeline.model.records import PackageRecord
from forgeline.model.specs import spec_name
from forgeline.picks.deep import loaded_binaries
from forgeline.picks.loading import load_together
from forgeline.platforms import current_platform
from forgeline.util.files import display_path, read_text_or_empty
from forgeline.util.text import did_you_mean

Records = Mapping[str, PackageRecord]

_SHARED_LIBRARY = re.compile(r".*\.so(\.\d[^/]*)?(?<!\.py)")


@dataclass(frozen=True, kw_only=True)
class Environment:
    prefix: Path
    history: History
    records: Records
    """The packages whose records can be read, by name."""
    packages: Mapping[str, Package]
    """The same, with only the binaries that something may load."""
    loaded: Mapping[str, AuditContext]
    """The same with all their binaries, and how those load."""
    unreadable: tuple[Package, ...]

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

    @cached_property
    def library_owners(self) -> dict[str, str]:
        """The package of each versioned library in lib/, by the library's name without its version."""
        return {
            stem(path): name
            for name, package in self.packages.items()
            for path in package.files
            if ".so." in path and posixpath.dirname(path) == "lib"
        }

    @cached_property
    def overwritten_files(self) -> dict[tuple[str, str], list[str]]:
        """The binaries that hold another package's content, by the package that lost them and that other."""
        found: dict[tuple[str, str], list[str]] = {}
        for name, paths in self._changed_files.items():
            for path in paths:
                listing = (n for n, package in self.packages.items() if path in package.files)
                if other := next((n for n in listing if path not in self._changed_files.get(n, ())), None):
                    found.setdefault((name, other), []).append(path)
        return found

    @cached_property
    def lost_files(self) -> dict[str, list[str]]:
        """For each package, the binaries that were deleted or changed since it was installed."""
        overwritten = {path for paths in self.overwritten_files.values() for path in paths}
        lost = {
            name: [p for p in paths if p not in overwritten] for name, paths in self._changed_files.items()
        }
        return {name: paths for name, paths in lost.items() if paths}

    @cached_property
    def _changed_files(self) -> dict[str, list[str]]:
        changed = {name: list(_changed_binaries(context.package)) for name, context in self.loaded.items()}
        return {name: paths for name, paths in changed.items() if paths}

    def requirements(self, *names: str) -> list[str]:
        """The packages on which these depend directly, whether or not they are installed."""
        return non_virtual_names(spec for name in names for spec in self.records[name].depends)

    @property
    def is_active(self) -> bool:
        return (active := os.environ.get("CONDA_PREFIX", "")) != "" and Path(active).resolve() == self.prefix


def find_prefix(given: Path | None) -> Path:
    if given is None and not os.environ.get("CONDA_PREFIX"):
        raise InputError("no conda environment is active", fix="Activate one, or give its folder.")
    prefix = given or Path(os.environ["CONDA_PREFIX"])
    if _is_environment(prefix):
        return prefix.resolve()
    named = {path.name: path for path in _registered_environments()}
    if str(prefix) in named:
        return named[str(prefix)].resolve()
    if above := next(filter(_is_environment, prefix.absolute().parents), None) if prefix.exists() else None:
        fix = f"Give the environment's own folder, {display_path(above)}."
    elif (prefix / "pyvenv.cfg").is_file():
        fix = "This is a venv. To check the libraries of pip's packages, give them to `forgeline audit`."
    else:
        fix = f"{did_you_mean(str(prefix), named)}Give a name or a folder that `conda env list` shows."
    raise InputError("is not a conda environment", file=display_path(prefix), fix=fix)


def _is_environment(folder: Path) -> bool:
    return (folder / "conda-meta").is_dir()


def _registered_environments() -> list[Path]:
    """conda, mamba and micromamba all list theirs in one file."""
    registry = Path.home() / ".conda" / "environments.txt"
    lines = read_text_or_empty(registry).splitlines()
    return list(filter(_is_environment, map(Path, filter(None, lines))))


def read_environment(prefix: Path) -> Environment:
    found = read_inputs([prefix]) if any(prefix.glob("conda-meta/*.json")) else []
    packages = {_record(package): package for package in found if not package.damage}
    loaded = load_together(list(packages.values()), Dependencies())
    return Environment(
        prefix=prefix,
        history=read_history(prefix),
        records={record.name: record for record in packages},
        packages={record.name: package for record, package in loaded_binaries(packages, ()).items()},
        loaded={context.package.metadata.name: context for context in loaded},
        unreadable=tuple(package for package in found if package.damage),
    )


def closure(names: Iterable[str], records: Records) -> list[str]:
    """These packages and all that they depend on, the nearest first."""
    found = [name for name in names if name in records]
    for name in found:
        found += [
            n for n in dict.fromkeys(map(spec_name, records[name].depends)) if n in records and n not in found
        ]
    return found


def _changed_binaries(package: Package) -> Iterator[str]:
    for path, listed in (package.metadata.listed or {}).items():
        if (found := package.files.get(path)) is None:
            is_changed = bool(_SHARED_LIBRARY.fullmatch(path))
        else:  # only binaries are hashed
            is_changed = bool(found.sha256 and listed.sha256) and found.sha256 != listed.sha256
        if is_changed and not (is_sample(path) or is_for_link_time(path)):
            yield path


def _record(package: Package) -> PackageRecord:
    entry = json.loads(Path(package.path).read_bytes())
    url, size = str(entry.get("url") or ""), entry.get("size")
    return replace(
        package.metadata.record,
        subdir=package.metadata.subdir,
        file_name=url.rpartition("/")[2],
        url=url,
        size=size if isinstance(size, int) else 0,
    )
