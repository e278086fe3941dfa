"""A package's entry in a channel index."""

from dataclasses import dataclass, field

PACKAGE_SUFFIXES = (".conda", ".tar.bz2")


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
