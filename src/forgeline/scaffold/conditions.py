"""Groups the lines of a recipe or script by the variants that they apply to."""

from collections.abc import Iterable
from dataclasses import dataclass

from forgeline.scaffold.axes import Axes
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, NO_MPI, RecipeFormat, When


@dataclass(frozen=True)
class ConditionalLines:
    when: When
    lines: tuple[str, ...]

    @property
    def shell(self) -> str:
        return "" if self.when == "always" else '[[ "${{{}}}" {} {} ]]'.format(*_comparison(self.when))

    @property
    def batch(self) -> str:
        """What to put before a batch command."""
        if self.when == "always":
            return ""
        key, operator, value = _comparison(self.when)
        return f'if {"not " * (operator == "!=")}"%{key}%" == "{value}" '


def to_jinja(when: When, recipe_format: RecipeFormat) -> str:
    """The condition as a recipe writes it; empty for `always`."""
    if when.startswith("py"):
        is_v1 = recipe_format == "recipe.yaml"
        return f'match(python, "{when[2:]}.*")' if is_v1 else f"py == {when[2:].replace('.', '')}"
    return "" if when == "always" else '{} {} "{}"'.format(*_comparison(when))


def simplify(when: When, axes: Axes) -> When | None:
    """Return `always` if every variant meets the condition, `None` if none does, or else the condition."""
    if when == "always":
        return when
    if when.startswith("py"):
        results = {value == when[2:] for value in axes.python}
    else:
        key, operator, wanted = _comparison(when)
        values = {"cuda_compiler_version": axes.cuda or (CPU,), "blas_impl": axes.blas, "mpi": axes.mpi}[key]
        results = {(value == wanted) == (operator == "==") for value in values}
    if True not in results:
        return None
    return when if False in results else "always"


def group_lines(lines: Iterable[tuple[When, str]]) -> list[ConditionalLines]:
    """Group lines by condition, the most general first, without those that a more general group has."""
    by_condition: dict[When, dict[str, None]] = {when: {} for when in ("always", "cuda", "cpu")}
    for when, line in lines:
        by_condition.setdefault(when, {})[line] = None
    groups = []
    for when, own in by_condition.items():
        wider = {"always", "cuda" if when.startswith("cuda") else "always"} - {when}
        groups.append(
            ConditionalLines(
                when, tuple(one for one in own if not any(one in by_condition[w] for w in wider))
            )
        )
    return [group for group in groups if group.lines]


def _comparison(when: When) -> tuple[str, str, str]:
    if when == "cuda":
        return "cuda_compiler_version", "!=", CPU
    if when == "cpu" or when.startswith("cuda"):
        return "cuda_compiler_version", "==", CPU if when == "cpu" else when.removeprefix("cuda")
    if when in DEFAULT_BLAS:
        return "blas_impl", "==", when
    return ("mpi", "!=", NO_MPI) if when == "mpi" else ("mpi", "==", when)
