"""Choosing variants by id."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from forgeline import files
from forgeline.errors import InputError, NothingSelectedError
from forgeline.feedstock.matrix import Matrix, Variant


@dataclass(frozen=True, kw_only=True)
class Selection:
    """With neither `only` nor `select`, every variant is taken. `skip` has the last word."""

    only: tuple[str, ...] = ()
    """Ids, or the names of recipes in subfolders."""
    select: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    """Globs, matched against ids."""

    def apply(self, matrix: Matrix) -> tuple[Variant, ...]:
        if not matrix.variants:
            raise NothingSelectedError(
                f"there is no variant for {matrix.options.platform}",
                file=files.shown(matrix.feedstock.recipes[0].file),
                fix="Look at the recipe's `skip` conditions and at .ci_support, or name another --platform.",
            )
        return self.among(matrix.variants)

    def among(self, variants: Sequence[Variant]) -> tuple[Variant, ...]:
        ids = list(dict.fromkeys(variant.id for variant in variants))
        for name in self.only:
            if not any(_is_named(variant, name) for variant in variants):
                raise NothingSelectedError(f"there is no variant {name}", fix=_advice(name, ids))
        if chosen := tuple(filter(self._takes, variants)):
            return chosen
        raise NothingSelectedError("the selection leaves no variant", fix=_advice("", ids))

    def _takes(self, variant: Variant) -> bool:
        wanted = (
            not (self.only or self.select)
            or any(_is_named(variant, name) for name in self.only)
            or _matches(variant, self.select)
        )
        return wanted and not _matches(variant, self.skip)


def one_variant(matrix: Matrix, selection: Selection) -> Variant:
    """For a job that works on a single variant."""
    first, *others = selection.apply(matrix)
    if others:
        ids = [variant.id for variant in (first, *others)]
        raise InputError("this needs one variant", fix=f"Name one with --only: {', '.join(ids)}.")
    return first


def _is_named(variant: Variant, name: str) -> bool:
    return name == variant.id or variant.id.startswith(f"{name}/")


def _matches(variant: Variant, globs: Sequence[str]) -> bool:
    names = {variant.id, variant.id.partition("/")[0]}
    return any(fnmatchcase(name, glob) for glob in globs for name in names)


def _advice(name: str, ids: Sequence[str]) -> str:
    near = "".join(f"Did you mean {id_}? " for id_ in difflib.get_close_matches(name, ids, n=1))
    return f"{near}The variants are: {', '.join(ids)}."
