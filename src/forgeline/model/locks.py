"""The lock format: JSON with one package a line, so that a diff shows which packages changed.

A lock names channels, never hosts. Their addresses come from the user's configuration at install time, so
one lock serves behind any mirror.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forgeline.errors import InputError
from forgeline.model.records import PackageRecord
from forgeline.util import files

VERSION = 2
"""The newest format. A lock that uses none of its fields is written as version 1, which release 1 reads."""

_REMAKE = "Restore the file, or rewrite it with `forgeline env lock --update`."
_FILE_NAME = re.compile(r"(\w[\w.+-]*)-([\w.+!]+)-([\w.+*]+?)\.(?:conda|tar\.bz2)")
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_PIP_REQUIREMENT = re.compile(r"\w[\w.-]*==[\w.+!-]+|(-e |\w[\w.-]* @ )?[^\s-][^\r\n]*(?<!==)")
_PIP_FIELDS = {"name": str, "version": str, "hashes": tuple, "source": str, "editable": bool}
_OPTIONAL = {
    "md5": str, "size": int, "build_number": int, "noarch": str, "python_site_packages_path": str,
    "depends": tuple, "constrains": tuple, "track_features": tuple,
}  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class PipPackage:
    """From an index it has a version and hashes. Otherwise it has a `source`."""

    name: str = ""
    version: str = ""
    hashes: tuple[str, ...] = ()
    """The SHA-256 of each of its files."""
    source: str = ""
    """A URL, a repository with its commit, or a path from the environment file's folder."""
    editable: bool = False

    def __str__(self) -> str:
        """As pip takes it."""
        if not self.source:
            return f"{self.name}=={self.version}"
        return f"-e {self.source}" if self.editable else " @ ".join(filter(None, (self.name, self.source)))


@dataclass(frozen=True, kw_only=True)
class PipLock:
    requirements: tuple[str, ...] = ()
    """Without the options that name an index."""
    packages: tuple[PipPackage, ...] = ()
    """Those that the conda packages do not provide."""


@dataclass(frozen=True, kw_only=True)
class Lock:
    """A solved environment: its packages, and the inputs that it was solved from."""

    platform: str
    channels: tuple[str, ...]
    """Names, in order of priority."""
    specs: tuple[str, ...]
    virtual_packages: tuple[str, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    """Set when the environment is activated."""
    packages: tuple[PackageRecord, ...]
    added: tuple[str, ...] = ()
    """The specs from `--with`."""
    tests: tuple[str, ...] | None = None
    """The test requirements, after `--with-tests`."""
    pip: PipLock | None = None
    """None for a variant, and for an environment file in version 1."""

    @property
    def pip_packages(self) -> tuple[PipPackage, ...]:
        return self.pip.packages if self.pip else ()

    @property
    def version(self) -> int:
        return 2 if self.added or self.tests is not None or self.pip else 1


def dumps(lock: Lock) -> str:
    """Serialize a lock. The text does not depend on the order of its packages."""
    variables = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(lock.variables.items()))
    packages = sorted(lock.packages, key=lambda record: record.name)
    fields = {
        "version": str(lock.version),
        "platform": json.dumps(lock.platform),
        "channels": json.dumps(lock.channels),
        "virtual_packages": json.dumps(sorted(lock.virtual_packages)),
        "specs": _block("[]", map(json.dumps, sorted(set(lock.specs)))),
        "variables": _block("{}", variables),
        "packages": _block("[]", (json.dumps(_entry(record)) for record in packages)),
    }
    if lock.version > 1:
        fields |= {
            "with": json.dumps(sorted(lock.added)),
            "with_tests": json.dumps(lock.tests and sorted(lock.tests)),
        }
    if lock.pip:
        entries = ({key: value for key, value in vars(one).items() if value} for one in lock.pip.packages)
        fields["pip_requirements"] = _block("[]", map(json.dumps, sorted(set(lock.pip.requirements))))
        fields["pip_packages"] = _block("[]", map(json.dumps, entries))
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in fields.items()) + "\n}\n"


def write(path: Path, lock: Lock) -> None:
    files.write_text(path, dumps(lock))


def read(path: Path) -> Lock:
    try:
        return _lock(json.loads(files.read_text(path)), path)
    except json.JSONDecodeError as error:
        cause = "a merge conflict is unresolved" if error.doc.startswith("<<<<<<<", error.pos) else error.msg
        raise InputError(
            f"is not a lock: {cause}", file=files.display_path(path), line=error.lineno, fix=_REMAKE
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not a lock: {error}", file=files.display_path(path), fix=_REMAKE) from error


def _block(brackets: str, items: Iterable[str]) -> str:
    lines = ",\n".join(f"    {item}" for item in items)
    return f"{brackets[0]}\n{lines}\n  {brackets[1]}" if lines else brackets


def _entry(record: PackageRecord) -> dict[str, object]:
    place = {"file": record.file_name, "channel": record.channel, "subdir": record.subdir}
    optional = {key: value for key in _OPTIONAL if (value := getattr(record, key))}
    return {**place, "sha256": record.sha256, **optional}


def _lock(data: Any, path: Path) -> Lock:
    if not 1 <= (version := _field(data, "version", int)) <= VERSION:
        message = f"has lock format {version}, and this forgeline reads formats 1 to {VERSION}"
        raise InputError(
            message, file=files.display_path(path), fix="Upgrade forgeline." if version > VERSION else _REMAKE
        )
    variables = _field(data, "variables", dict)
    return Lock(
        platform=_field(data, "platform", str),
        channels=_field(data, "channels", tuple),
        specs=_field(data, "specs", tuple),
        virtual_packages=_field(data, "virtual_packages", tuple),
        variables={key: _field(variables, key, str) for key in variables},
        packages=tuple(_record(entry) for entry in _field(data, "packages", list)),
        added=_field(data, "with", tuple) if "with" in data else (),
        tests=None if data.get("with_tests") is None else _field(data, "with_tests", tuple),
        pip=_pip(data) if "pip_packages" in data else None,
    )


def _pip(data: object) -> PipLock:
    packages = []
    for entry in _field(data, "pip_packages", list):
        known = (key for key in _PIP_FIELDS if not isinstance(entry, dict) or key in entry)
        package = PipPackage(**{key: _field(entry, key, _PIP_FIELDS[key]) for key in known})
        is_hashed = all(re.fullmatch("[0-9a-f]{64}", one) for one in package.hashes) and (
            package.hashes or package.source
        )
        if not is_hashed or not _PIP_REQUIREMENT.fullmatch(str(package)):
            raise ValueError(f"the pip package {str(package)!r} has no valid name, source or hash")
        packages.append(package)
    return PipLock(requirements=_field(data, "pip_requirements", tuple), packages=tuple(packages))


def _record(entry: Any) -> PackageRecord:
    file_name = _field(entry, "file", str)
    if not (parts := _FILE_NAME.fullmatch(file_name)):
        raise ValueError(f"{file_name!r} is not the file name of a conda package")
    for key, pattern in (("sha256", "[0-9a-f]{64}"), ("subdir", r"[\w-]+"), ("md5", "([0-9a-f]{32})?")):
        if not re.fullmatch(pattern, str(entry.get(key, ""))):
            raise ValueError(f"{file_name} has no valid {key}")
    return PackageRecord(
        name=parts[1],
        version=parts[2],
        build=parts[3],
        file_name=file_name,
        channel=_field(entry, "channel", str),
        subdir=_field(entry, "subdir", str),
        sha256=_field(entry, "sha256", str),
        **{key: _field(entry, key, kind) for key, kind in _OPTIONAL.items() if key in entry},
    )


def _field(data: object, key: str, kind: type) -> Any:
    """The value of `key`, which must have this type; `tuple` means a list of strings."""
    value = data.get(key) if isinstance(data, dict) else None
    if kind is tuple and isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = tuple(value)
    if not isinstance(value, kind):
        raise ValueError(f"{key!r} is missing or of the wrong type")
    if isinstance(value, str | tuple) and _NOT_TEXT.search("".join(value)):
        raise ValueError(f"{key!r} has a character that is not text")
    return value
