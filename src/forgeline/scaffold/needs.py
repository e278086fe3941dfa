"""What a project's variants need and install, grouped by the condition under which they do."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from forgeline.scaffold.axes import Axes
from forgeline.scaffold.libraries import libraries
from forgeline.scaffold.project import BLA_VENDORS, Part, When

_CONDITIONS: dict[When, tuple[str, str, str]] = {
    "cuda": ("cuda_compiler_version", "!=", "None"),
    "cpu": ("cuda_compiler_version", "==", "None"),
    "mkl": ("blas_impl", "==", "mkl"),
    "openblas": ("blas_impl", "==", "openblas"),
    "mpich": ("mpi", "==", "mpich"),
    "openmpi": ("mpi", "==", "openmpi"),
}


@dataclass(frozen=True)
class Group:
    """Lines that hold under one condition."""

    when: When
    lines: tuple[str, ...]

    @property
    def key(self) -> str:
        """The variant key that the condition asks about."""
        return "" if self.when == "always" else _CONDITIONS[self.when][0]

    @property
    def jinja(self) -> str:
        """The condition in a recipe of either format; empty if it always holds."""
        return "" if self.when == "always" else '{} {} "{}"'.format(*_CONDITIONS[self.when])

    @property
    def shell(self) -> str:
        return "" if self.when == "always" else '[[ "${{{}}}" {} {} ]]'.format(*_CONDITIONS[self.when])


def parts_of(own: Iterable[Part], axes: Axes) -> tuple[Part, ...]:
    """A project's own parts and those of its axes, less what no variant meets."""
    parts = [piece for part in own for piece in _cuda_set_apart(part)]
    for when in _CONDITIONS:
        if when in axes.blas + axes.mpi:
            vendor = {"BLA_VENDOR": BLA_VENDORS[when]} if when in axes.blas else {}
            parts.append(Part(when=when, libraries=(libraries()[when],), definitions=vendor))
    return tuple(replace(part, when=met) for part in parts if (met := simplest(part.when, axes)))


def simplest(when: When, axes: Axes) -> When | None:
    """The condition, or `always` if every variant meets it, or `None` if no variant does."""
    if when in ("cuda", "cpu") and not axes.has_cpu_and_cuda:
        return "always" if (when == "cuda") == bool(axes.cuda) else None
    return when if when in ("always", "cuda", "cpu", *axes.blas, *axes.mpi) else None


def grouped(parts: Iterable[Part], lines_of: Callable[[Part], Iterable[str]]) -> list[Group]:
    """The parts' lines by condition, each once, with those that always hold first."""
    lines: dict[When, dict[str, None]] = {when: {} for when in ("always", *_CONDITIONS)}
    for part in parts:
        lines[part.when].update(dict.fromkeys(lines_of(part)))
    groups = (
        Group(when, tuple(line for line in found if when == "always" or line not in lines["always"]))
        for when, found in lines.items()
    )
    return [group for group in groups if group.lines]


def _cuda_set_apart(part: Part) -> Iterator[Part]:
    yield replace(part, libraries=tuple(library for library in part.libraries if library.axis != "cuda"))
    if part.when != "cpu":
        yield Part(
            when="cuda", libraries=tuple(library for library in part.libraries if library.axis == "cuda")
        )
