"""The protocol that both builders implement."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from forgeline.builders.quirks import Quirks
from forgeline.builders.sandbox import Sandbox
from forgeline.model.outputs import Output, VariantConfig
from forgeline.model.pins import Pins
from forgeline.model.recipes import BuilderName


@dataclass(frozen=True, kw_only=True)
class BuildRequest:
    """One variant to build."""

    recipe: Path
    """In a snapshot, which the builder may write to."""
    pins: Pins
    platform: str
    build_platform: str
    source_cache: Path | None
    """Where the builder keeps its downloads. None if they must not outlast the build."""


@dataclass(frozen=True, kw_only=True)
class BuildContext:
    """The folder, channels and log of one run of a builder."""

    folder: Path
    """Private to this run."""
    channels: tuple[str, ...]
    cuda: str | None
    """The `__cuda` to solve with: a version, empty for no driver, or None for this machine's own."""
    on_line: Callable[[str], None]
    on_heading: Callable[[str], None]
    """Starts a new section of the log."""
    script_variables: Mapping[str, str] = field(default_factory=dict)
    """Variables for the build scripts, passed through the builder's isolation."""
    sandbox: Sandbox | None = None
    """For the scripts, which may also write to `folder`."""
    tool_log: Path | None = None
    """Where to record the machine's build tools that the scripts start."""
    stop_before: str | None = None
    """A package's name, or `ANY_SCRIPT`: set everything up for that script, and end without running it."""

    @property
    def staging(self) -> Path:
        """The channel with the highest priority. The builder writes its packages here."""
        return self.folder / "stage"

    @property
    def variables(self) -> dict[str, str]:
        """Variables for the builder itself. Its temporary files stay in the folder."""
        (self.folder / "tmp").mkdir(exist_ok=True)
        override = {} if self.cuda is None else {"CONDA_OVERRIDE_CUDA": self.cuda}
        return {"TMPDIR": str(self.folder / "tmp"), "NO_COLOR": "1", **override}


@dataclass(frozen=True, kw_only=True)
class PlainCommand:
    """It also needs `-m` with a file that holds `variant`, and the output folder in CONDA_BLD_PATH."""

    arguments: Sequence[str]
    variant: VariantConfig


class Builder(Protocol):
    @property
    def name(self) -> BuilderName: ...

    @property
    def quirks(self) -> Quirks: ...

    def version(self) -> str:
        """Its name and version, as build records keep them."""

    def render(
        self, recipe: Path, configurations: Sequence[Pins], *, platform: str, build_platform: str
    ) -> list[list[Output]]:
        """For each configuration, every output that the recipe does not skip."""

    def script_variables(self, pins: Pins, output: Output) -> dict[str, str]:
        """The variant keys, as an output's build script sees them."""

    def build(self, request: BuildRequest, context: BuildContext) -> bool:
        """Build into the staging channel, without testing. Returns whether that succeeded."""

    def plain_command(self, recipe: Path, pins: Pins, channels: Sequence[str], platform: str) -> PlainCommand:
        """How to build and test one variant on `platform`, with nothing of forgeline."""

    def test(self, package: Path, context: BuildContext) -> bool:
        """Run a package's tests in a fresh environment. Returns whether they passed."""

    def rebuild(
        self, request: BuildRequest, packages: Sequence[Path], context: BuildContext
    ) -> list[Path] | None:
        """Build the variant's packages again. Returns the new files, or None if that failed."""
