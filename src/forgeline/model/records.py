"""A package's entry in a channel index."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

PACKAGE_SUFFIXES = (".conda", ".tar.bz2")
BUILD_RECORD_SUFFIX = ".build.json"
"""Follows the whole name of the package that a build record is for."""


@dataclass(frozen=True, kw_only=True)
class PackageRecord:
    """A package as the solver sees it. One that is not built yet has no file name, URL or hash."""

    name: str
    version: str
    build: str = "0"
    build_number: int = 0
    subdir: str = "noarch"
    file_name: str = ""
    channel: str = ""
    """The channel's name, without host or credentials."""
    url: str = field(default="", repr=False, compare=False)
    """It may hold a token: `redact` it before showing it."""
    sha256: str = ""
    md5: str = ""
    size: int = 0
    depends: tuple[str, ...] = ()
    constrains: tuple[str, ...] = ()
    track_features: tuple[str, ...] = ()
    timestamp: int = 0
    """Milliseconds since 1970; 0 where unknown."""
    noarch: str = ""
    """`python`, `generic`, or empty."""
    python_site_packages_path: str = ""

    def __str__(self) -> str:
        return f"{self.name}-{self.version}-{self.build}"

    @property
    def exact_spec(self) -> str:
        return f"{self.name} =={self.version} {self.build}"


def stem_of(file_name: str) -> str:
    """A package's NAME-VERSION-BUILD."""
    return next((file_name.removesuffix(s) for s in PACKAGE_SUFFIXES if file_name.endswith(s)), file_name)


def without_build_records(paths: Sequence[Path]) -> list[Path]:
    """A shell pattern such as `output/*/name-*` also matches the build records of the packages."""
    records = {path.with_name(path.name + BUILD_RECORD_SUFFIX) for path in paths if path.name}
    return [path for path in paths if path not in records]
