"""The result of `diff`, for both the JSON and the Python API."""

from dataclasses import dataclass

from forgeline.feedstock import Variant
from forgeline.feedstock.compare import Change, Difference
from forgeline.findings import Finding


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str
    """Relative to the feedstock."""
    status: str
    """`added`, `removed` or `changed`."""
    diff: str
    """In the unified format, without its header."""


@dataclass(frozen=True, kw_only=True)
class GpuChange:
    variants: tuple[str, ...]
    compared_with: str | None
    """For new variants, the earlier toolkit that is nearest to theirs."""
    gained: tuple[str, ...]
    lost: tuple[str, ...]
    now_native: tuple[str, ...]
    now_jit: tuple[str, ...]
    is_assumed: bool
    """Whether a side names no architecture, and is taken to serve all that its toolkit can."""


@dataclass(frozen=True, kw_only=True)
class MachineChange:
    platform: str
    package: str
    machines: tuple[str, ...]
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class Review(Difference):
    recipe_changes: tuple[Change, ...]
    """To sources, checksums, patches, inline scripts, tests, settings and pins."""
    files: tuple[FileChange, ...]
    gpus: tuple[GpuChange, ...]
    machines: tuple[MachineChange, ...]
    not_compared: tuple[str, ...]
    findings: tuple[Finding, ...]
    left_out: int
    """The number of configurations in .ci_support that are for other platforms."""

    @property
    def is_empty(self) -> bool:
        return super().is_empty and not (self.recipe_changes or self.files or self.gpus or self.machines)

    @property
    def new_variants(self) -> tuple[Variant, ...]:
        return (*(new for _, new in self.kept), *self.gained)

    @property
    def old_variants(self) -> tuple[Variant, ...]:
        return (*(old for old, _ in self.kept), *self.lost)
