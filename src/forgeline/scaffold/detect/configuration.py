"""Defines `Configuration`: what a build system reports of a project, for one variant and its settings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from forgeline.findings import Finding, Rule, Severity
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, RecipeSource, VariantPart
from forgeline.util.files import display_path, read_text

Settings = Mapping[str, str]

ANY_BLAS = "any"
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".cuh")


@dataclass(frozen=True, kw_only=True)
class TrialVariant:
    """One value of each axis. Those of an axis that the project lacks have no effect."""

    cuda: str = CPU
    blas: str = "openblas"
    mpi: str = "mpich"
    python: str = "3.12"

    @property
    def has_cuda(self) -> bool:
        return self.cuda != CPU


@dataclass(frozen=True)
class Place:
    file: Path
    line: int | None = None

    def finding(
        self, rule: Rule, message: str, *, fix: str | None = None, severity: Severity | None = None
    ) -> Finding:
        return rule.finding(message, fix=fix, file=display_path(self.file), line=self.line, severity=severity)


@dataclass(frozen=True)
class Statement:
    """A command or line of the project's build files."""

    place: Place
    text: str


@dataclass(frozen=True, kw_only=True)
class Option:
    value: str
    choices: tuple[str, ...] = ()
    off_and_on: tuple[str, str] | None = None
    """How the build system spells the two values of a switch. None for other options."""

    @property
    def is_on(self) -> bool:
        return self.off_and_on is not None and self.value == self.off_and_on[1]

    @property
    def toggled(self) -> str:
        """A switch's other value."""
        assert self.off_and_on
        return self.off_and_on[not self.is_on]


@dataclass(frozen=True, kw_only=True)
class LibraryUse:
    """A reference to an external library."""

    name: str
    library: Library | None
    place: Place
    kind: Literal["required", "optional", "linked"] = "required"
    is_missing: bool = True
    """False once the build system has found it."""
    is_public: bool = False
    """Whether the project's users need it too."""
    shows_only_in_errors: bool = False

    @property
    def family(self) -> str:
        """`foo` for both the package `Foo` and the target `Foo::core`."""
        return self.name.partition("::")[0].lower()


@dataclass(frozen=True, kw_only=True)
class Compilation:
    """Sources that are compiled with the same flags."""

    target: str
    flags: str
    sources: tuple[Path, ...] = ()
    is_cuda: bool = False


@dataclass(frozen=True, kw_only=True)
class Binary:
    kind: Literal["program", "shared", "static", "module"]
    path: str
    """Below the build folder."""
    is_installed: bool
    soname: str = ""


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """As the project states it; empty where it does not."""

    name: str = ""
    version: str = ""
    summary: str = ""
    homepage: str = ""
    license: str = ""


@dataclass(frozen=True, kw_only=True)
class PythonMetadata:
    requirements: tuple[str, ...] = ()
    """As pip takes them."""
    requires_python: str = ""
    modules: tuple[str, ...] = ()
    entry_points: tuple[str, ...] = ()
    abi3: bool = False


@dataclass(frozen=True, kw_only=True)
class Configuration:
    place: Place
    """Where the project is declared."""
    settings: Settings = field(default_factory=dict)
    variant: TrialVariant = field(default_factory=TrialVariant)
    error: str = ""
    """Why it does not configure. The other fields then hold what was seen until then."""

    metadata: Metadata = field(default_factory=Metadata)
    python: PythonMetadata | None = None
    languages: frozenset[str] = frozenset()
    """Of `c`, `cxx`, `fortran` and `cuda`."""
    options: Mapping[str, Option] = field(default_factory=dict)
    uses: Sequence[LibraryUse] = ()
    blas_vendor: str = ""
    """The BLAS that the project makes its build system look for, if it does."""
    statements: Sequence[Statement] = ()
    compilations: Sequence[Compilation] = ()
    binaries: Sequence[Binary] = ()
    installed: Mapping[str, Path] | None = None
    """Files by their path in the package, with where they are now. None if unknown."""
    surely_installed: tuple[str, ...] = ()
    """A sample of them that no pattern or condition can leave out."""
    is_install_guessed: bool = False
    tests: int = 0

    extra_libraries: tuple[Library, ...] = ()
    """What it needs although no lookup shows it."""
    libraries: tuple[Library, ...] = ()
    """What the recipe must require. For a BLAS or MPI axis, not the variant's implementation."""
    part: VariantPart = field(default_factory=VariantPart)
    """What else the build script must do for it."""
    sources: tuple[RecipeSource, ...] = ()
    recipe_files: Mapping[str, str] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    @property
    def uses_cuda(self) -> bool:
        return "cuda" in self.languages or any(use.kind != "optional" for use in self.uses_of("cuda"))

    @property
    def looks_for_cuda(self) -> bool:
        return "cuda" in self.languages or bool(self.uses_of("cuda"))

    @property
    def blas(self) -> str:
        """The BLAS that it takes: `mkl`, `openblas`, `ANY_BLAS` where the recipe may choose, or nothing."""
        named = {
            use.library.name: use for use in self.uses if use.library and use.library.name in DEFAULT_BLAS
        }
        required = [name for name, use in named.items() if use.kind == "required"]
        if len(required) == 1:
            return required[0]
        if self.uses_of("blas"):
            return self.blas_vendor or ANY_BLAS
        return ANY_BLAS if len(named) > 1 else "".join(named)

    def uses_of(self, axis: str) -> list[LibraryUse]:
        return [use for use in self.uses if use.library and use.library.axis == axis]

    def locate(self, pattern: str) -> Place:
        """The first statement that matches; else where the project is declared."""
        return next((one.place for one in self.statements if re.search(pattern, one.text)), self.place)


def lines_of(path: Path) -> list[Statement]:
    """The lines of a build file whose comments begin with `#`, without those comments."""
    lines = enumerate(read_text(path).splitlines(), 1)
    return [Statement(Place(path, number), re.sub(r"(^|\s)#.*", "", line)) for number, line in lines]
