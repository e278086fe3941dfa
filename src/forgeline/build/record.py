"""The build record beside each package: what it was built from, and how it was tested."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal

from forgeline.errors import InputError
from forgeline.util import files

VERSION = 1
SUFFIX = ".build.json"

TestStatus = Literal["passed", "none", "skipped"]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Everything that determines a package's content. While it is unchanged, there is no rebuild."""

    builder: str
    """Its name and version."""
    recipe: str
    """The SHA-256 of the rendered recipe."""
    pins: Mapping[str, str]
    files: Mapping[str, str]
    """Each file's SHA-256, by its path from the recipe's folder."""
    dependencies: Mapping[str, str]
    """The build and host packages, by environment and name."""


@dataclass(frozen=True, kw_only=True)
class BuildRecord:
    package: str
    """The file's name."""
    sha256: str
    output: str
    """NAME-VERSION-BUILD as the matrix lists it."""
    variant: str
    matrix: Mapping[str, Sequence[str]]
    """The outputs of every variant of the feedstock, by id, from which `ci merge` sees what is missing."""
    forgeline: str
    inputs: Inputs
    environments: Mapping[str, Sequence[str]]
    """The solved packages of the build, host, run and test environments."""
    tests: TestStatus
    skipped_tests: Sequence[str]
    """The lines in which tests said that they were skipped."""


def record_path(package: Path) -> Path:
    return package.with_name(package.name + SUFFIX)


def write_record(record: BuildRecord, package: Path) -> None:
    files.write_text(
        record_path(package), json.dumps({"version": VERSION, **asdict(record)}, indent=1) + "\n"
    )


def read_record(package: Path) -> BuildRecord:
    path = record_path(package)
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] != VERSION:
            message = f"has version {stored['version']}, but this forgeline reads only version {VERSION}"
            raise InputError(message, file=files.display_path(path), fix="Upgrade forgeline.")
        stored["inputs"] = Inputs(**{field.name: stored["inputs"][field.name] for field in fields(Inputs)})
        return BuildRecord(**{field.name: stored[field.name] for field in fields(BuildRecord)})
    except (OSError, ValueError, KeyError, TypeError) as error:
        fix = "Build the package again, and keep this file beside it."
        raise InputError(
            f"is not a build record: {error!r}", file=files.display_path(path), fix=fix
        ) from error
