"""The build record beside each package: what it was built from, and how it was tested."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.model.records import BUILD_RECORD_SUFFIX
from forgeline.util import files

VERSION = 1

UNKNOWN = "unknown"
"""In place of the digest of an input that changed while it may have been read."""

TestStatus = Literal["passed", "none", "skipped"]


class Dependency(NamedTuple):
    """One entry of `Inputs.dependencies`."""

    kind: str
    """`build` or `host`."""
    name: str
    stem: str
    digest: str
    """Empty for a package that had none yet."""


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
    other_files: Mapping[str, str] = field(default_factory=dict)
    """The same as `files`, for those that a script names by an absolute path or that are in `also_read`."""
    also_read: Sequence[str] = field(default_factory=list)
    """The files and folders that the build was seen to read, although the recipe does not name them."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """A hash of each environment variable that is passed in."""
    commits: Mapping[str, str] = field(default_factory=dict)
    """The commit of each git source, and a hash of the state of each repository that the build may ask."""
    built_against: Mapping[str, str] = field(default_factory=dict)
    """A hash of the inputs of each output of the same recipe that is in its build or host environment."""
    unpinned: Sequence[str] = field(default_factory=list)
    """Reasons why the inputs may be incomplete. A package with any is rebuilt every time."""

    @property
    def is_certain(self) -> bool:
        digests = (*self.files.values(), *self.other_files.values(), *self.commits.values())
        return not self.unpinned and UNKNOWN not in digests

    @property
    def digest(self) -> str:
        return digest_of(vars(self))

    def parsed_dependencies(self) -> Iterator[Dependency]:
        for key, identity in self.dependencies.items():
            kind, _, name = key.removeprefix("shared ").partition("/")
            words = identity.split()
            yield Dependency(kind, name, stem="-".join([name, *words[:2]]), digest="".join(words[2:]))


@dataclass(frozen=True, kw_only=True)
class BuildRecord:
    package: str
    """The file's name."""
    sha256: str
    output: str
    """NAME-VERSION-BUILD as the matrix lists it."""
    variant: str
    matrix: Mapping[str, Sequence[str]]
    """The outputs of every variant of the feedstock when it was built, by id."""
    forgeline: str
    inputs: Inputs
    environments: Mapping[str, Sequence[str]]
    """The solved packages of the build, host, run and test environments."""
    tests: TestStatus
    skipped_tests: Sequence[str]
    """The lines in which tests said that they were skipped."""
    audited_with: Sequence[str] | None = None
    """The target GPUs of its audit. None if the findings were not kept."""
    findings: Sequence[Finding] = ()
    """Those of its audit, before any is ignored."""
    build_findings: Sequence[Finding] = ()
    """Those about how it was built, such as the compiler's flags."""
    isolated: bool = False
    """Whether its scripts ran in the sandbox."""
    source: str | None = None
    """The name of the folder or archive that `--source` gave in place of the recipe's."""
    emulator: str = ""
    """`qemu` or `Wine`, if its tests ran in one."""
    platform: str = ""
    """The platform whose matrix it was built in, which a noarch package does not tell."""
    packages_compiler: bool = False
    """Whether the build copies one of its compilers, which therefore were not wrapped."""


def digest_of(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def record_path(package: Path) -> Path:
    return package.with_name(package.name + BUILD_RECORD_SUFFIX)


def write_record(record: BuildRecord, package: Path) -> None:
    files.write_text(
        record_path(package), json.dumps({"version": VERSION, **asdict(record)}, indent=1) + "\n"
    )


def read_record(package: Path) -> BuildRecord:
    path = record_path(package)
    try:
        stored = read_versioned_json(path, VERSION)
        stored["inputs"] = Inputs(**_known(Inputs, stored["inputs"]))
        for name in ("findings", "build_findings"):
            stored[name] = tuple(
                replace(Finding(**_known(Finding, one)), variants=()) for one in stored.get(name, ())
            )
        return BuildRecord(**_known(BuildRecord, stored))
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        fix = "Build the package again, and keep this file beside it."
        raise InputError(
            f"is not a build record: {error!r}", file=files.display_path(path), fix=fix
        ) from error


def read_versioned_json(path: Path, version: int) -> Any:
    """Refuse a file of another version. The errors of a damaged one are left to the caller."""
    stored = json.loads(path.read_bytes())
    if stored["version"] != version:
        message = f"has version {stored['version']}, but this forgeline reads only version {version}"
        raise InputError(message, file=files.display_path(path), fix="Upgrade forgeline.")
    return stored


def _known(kind: type[Inputs | BuildRecord | Finding], stored: Mapping[str, Any]) -> dict[str, Any]:
    return {one.name: stored[one.name] for one in fields(kind) if one.name in stored}
