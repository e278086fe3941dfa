"""Defines `BuildSystem`: what `init` needs to know of CMake, Meson and the others."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.findings import Finding
from forgeline.scaffold.detect.compile_flags import wrappers_by_environment
from forgeline.scaffold.detect.configuration import Configuration, Settings, TrialVariant
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import DEFAULT_CUDA, DEFAULT_PYTHON, BuildScript, FeedstockSpec, VariantPart
from forgeline.scaffold.source_tree import SourceTree


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One attempt to configure the project."""

    workspace: Workspace
    settings: Settings
    variant: TrialVariant
    packages: tuple[Library, ...]


class BuildSystem(ABC):
    name: str
    build_file: Path
    can_configure = True
    runs_project_tests = False

    default_toolkits: tuple[str, ...] = DEFAULT_CUDA
    default_pythons: tuple[str, ...] = DEFAULT_PYTHON
    libraries: tuple[Library, ...] = ()
    """What it needs before it can start."""

    def __init__(self, tree: SourceTree, options: InitOptions) -> None:
        self.tree, self.options = tree, options

    @abstractmethod
    def read(self, settings: Settings, variant: TrialVariant) -> Configuration:
        """Describe the project from the text of its build files, without running any of it."""

    @abstractmethod
    def script(self, main: Configuration) -> BuildScript: ...

    def use_wrappers(self, configuration: Configuration, *, nvcc: bool, host: bool) -> VariantPart:
        """Make the build call nvcc, or the host compilers, through the programs of override_flags.sh."""
        return wrappers_by_environment(nvcc=nvcc, host=host)

    def configure(self, trial: Trial) -> Configuration:
        """Run the build system once, in the sandbox."""
        return self.read(trial.settings, trial.variant)

    def supply(self, configuration: Configuration, workspace: Workspace) -> bool:
        """Provide what the project tried to download. Returns whether another attempt may get further."""
        return False

    def obeys_cudaarchs(self, configuration: Configuration) -> bool:
        """Whether nvcc gets the recipe's architectures without a wrapper, unless the project sets its own."""
        return False

    def default_architectures(self, configuration: Configuration) -> str:
        """The project's own list, for builds that are given none."""
        return ""

    def without_cuda(self, configuration: Configuration) -> Settings:
        """The settings that keep a project which looks for CUDA from finding the machine's toolkit."""
        return {}

    def shared_library_settings(self) -> Settings:
        return {}

    def blas_settings(self, blas: str) -> Settings:
        return {}

    def finish(self, project: FeedstockSpec, builds: Sequence[Configuration]) -> FeedstockSpec:
        """Add what is particular to this build system. The last of `builds` has CUDA, if any has."""
        return project

    def check(self, main: Configuration) -> Iterator[Finding]:
        yield from ()
