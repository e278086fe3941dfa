"""What rattler-build and conda-build are asked to do, in terms that fit both."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from forgeline.model.outputs import VariantConfig


@dataclass(frozen=True, kw_only=True)
class BuildContext:
    """Where one run of a builder works, and what it sees of the world."""

    folder: Path
    """Its own, so that no two runs meet."""
    channels: tuple[str, ...]
    cuda: str | None
    """The `__cuda` to solve with: a version, empty for no driver, or None for this machine's own."""
    on_line: Callable[[str], None]
    script_variables: Mapping[str, str] = field(default_factory=dict)
    """For the build scripts, past the builder's isolation."""

    @property
    def staging(self) -> Path:
        """A channel that outranks the others. The builder's packages appear in it."""
        return self.folder / "stage"

    @property
    def variables(self) -> dict[str, str]:
        """For the builder itself. Its temporary files stay in the folder, and so go when that goes."""
        (self.folder / "tmp").mkdir(exist_ok=True)
        override = {} if self.cuda is None else {"CONDA_OVERRIDE_CUDA": self.cuda}
        return {"TMPDIR": str(self.folder / "tmp"), "NO_COLOR": "1", **override}


class Builder(Protocol):
    """A module that drives one builder. Each call says whether the builder succeeded."""

    def version(self) -> str: ...

    def build(
        self,
        recipe: Path,
        config: VariantConfig,
        context: BuildContext,
        *,
        platform: str,
        build_platform: str,
    ) -> bool:
        """Build into the staging channel, without testing."""

    def test(self, package: Path, context: BuildContext) -> bool:
        """Run a package's test section in a fresh environment."""
