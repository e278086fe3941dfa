"""Select variants by id: `--only`, `--select` and `--skip`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from forgeline.errors import NothingSelectedError
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.feedstock.options import one_or_many
from forgeline.util import files
from forgeline.util.text import did_you_mean


@dataclass(frozen=True, init=False)
class Selection:
    """Which variants to take. Without `only` or `select`, all are taken. `skip` overrides both.

    Each takes one string or several.
    """

    only: tuple[str, ...]
    """Ids, or the names of recipes in subfolders."""
    select: tuple[str, ...]
    skip: tuple[str, ...]
    """Globs, matched against ids."""

    def __init__(
        self,
        *,
        only: str | Iterable[str] = (),
        select: str | Iterable[str] = (),
        skip: str | Iterable[str] = (),
    ) -> None:
        vars(self).update(only=one_or_many(only), select=one_or_many(select), skip=one_or_many(skip))

    def apply(self, matrix: Matrix) -> tuple[Variant, ...]:
        require_variants(matrix)
        chosen = set(self.among(variant.id for variant in matrix.variants))
        return tuple(variant for variant in matrix.variants if variant.id in chosen)

    def among(self, ids: Iterable[str]) -> list[str]:
        """The selected ids. It is an error if there is none, or if a name in `only` matches none."""
        ids = list(dict.fromkeys(ids))
        listing = f"The variants are: {', '.join(ids)}."
        for name in self.only:
            if not any(_is_named(id_, name) for id_ in ids):
                raise NothingSelectedError(f"there is no variant {name}", fix=_hint(name, ids) + listing)
        if chosen := list(filter(self._takes, ids)):
            return chosen
        hint = "A glob must match the whole id, as 'cuda*' does. " if self.select and not self.skip else ""
        raise NothingSelectedError("the selection leaves no variant", fix=hint + listing)

    def _takes(self, id_: str) -> bool:
        wanted = (
            not (self.only or self.select)
            or any(_is_named(id_, name) for name in self.only)
            or _matches(id_, self.select)
        )
        return wanted and not _matches(id_, self.skip)


def require_variants(matrix: Matrix) -> None:
    if not matrix.variants:
        raise NothingSelectedError(
            f"there is no variant for {matrix.options.platform}",
            file=files.display_path(matrix.feedstock.recipes[0].file),
            fix="Look at the recipe's `skip` conditions and at .ci_support, or name another --platform.",
        )


def _is_named(id_: str, name: str) -> bool:
    return name == id_ or id_.startswith(f"{name}/")


def _matches(id_: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs for name in (id_, id_.partition("/")[0]))


def _hint(name: str, ids: Sequence[str]) -> str:
    """A suggestion for an `--only` that matches nothing."""
    if "," in name:
        return "Repeat --only for each id. "
    for glob in (name, f"{name}-*", f"*-{name}"):
        if sum(_matches(id_, [glob]) for id_ in ids) > 1:
            return f"--only takes a whole id; for several, use --select '{glob}'. "
    return did_you_mean(name, ids)
