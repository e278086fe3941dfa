"""Select variants by id: `--only`, `--select` and `--skip`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from forgeline.errors import NothingSelectedError
from forgeline.feedstock.layout import Feedstock, ci_names, platform_of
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
    """Ids, the names of recipes in subfolders, or those of files in .ci_support."""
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
        return self.of(matrix.variants, feedstock=matrix.feedstock)

    def of(self, variants: Sequence[Variant], *, feedstock: Feedstock | None = None) -> tuple[Variant, ...]:
        """`only` may also hold the names of their files in .ci_support."""
        by_job = {name: v.id for v in variants for path in v.ci_files for name in ci_names(path)}
        by_job |= {f"{v.platform}:{v.id}": v.id for v in variants}
        for path in feedstock.ci_support if feedstock else ():
            if any(name in self.only and name not in by_job for name in ci_names(path)):
                fix = f"It is a job for {platform_of(path)}, and --pinning does not read .ci_support."
                raise NothingSelectedError(f"{path.stem} is not among these variants", fix=fix)
        by_id = Selection(
            only=[by_job.get(name, name) for name in self.only], select=self.select, skip=self.skip
        )
        chosen = set(by_id.among(variant.id for variant in variants))
        return tuple(variant for variant in variants if variant.id in chosen)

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
    """Whether the name is the id or its recipe, with or without the platform, or is the platform alone."""
    platform, _, plain = id_.rpartition(":")
    return any(name == one or one.startswith(f"{name}/") for one in (id_, plain)) or (name == platform != "")


def _matches(id_: str, globs: Sequence[str]) -> bool:
    names = (name for one in (id_, id_.rpartition(":")[2]) for name in (one, one.partition("/")[0]))
    return any(fnmatchcase(name, glob) for name in names for glob in globs)


def _hint(name: str, ids: Sequence[str]) -> str:
    """A suggestion for an `--only` that matches nothing."""
    if "," in name:
        return "Repeat --only for each id. "
    for glob in (name, f"{name}-*", f"*-{name}"):
        if sum(_matches(id_, [glob]) for id_ in ids) > 1:
            return f"--only takes a whole id; for several, use --select '{glob}'. "
    return did_you_mean(name, ids)
