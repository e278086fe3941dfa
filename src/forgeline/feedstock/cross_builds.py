"""Decide which machine builds each variant of another platform, so that `check` and `build` agree."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.feedstock.options import MatrixOptions
from forgeline.feedstock.render import declared_build_platform, load_matrix
from forgeline.model.specs import spec_name
from forgeline.platforms import current_platform, system_of
from forgeline.util.text import join_words

_MINGW = re.compile(r"(gcc|gxx|gfortran)_win-\w+")
_MSVC = re.compile(r"vs\d{4}_win-\w+")

_log = logging.getLogger(__name__)


def load_to_check(path: Path | str, options: MatrixOptions) -> Matrix:
    """Load the matrix with the feedstock's build platform, or else with this machine's where possible."""
    matrix, here = load_matrix(path, options=options), current_platform()
    feedstock, platform = matrix.feedstock, options.platform
    is_decided = (
        options.build_platform or feedstock.ci_support or declared_build_platform(feedstock, platform)
    )
    if is_decided or options.pinning or platform == here or not system_of(here).has_glibc:
        return matrix
    crossed = {v.id for v in matrix.variants if system_of(platform).has_glibc or _is_for_mingw(v)}
    if not crossed:
        return matrix
    other = load_matrix(path, options=replace(options, build_platform=here))
    variants = [v for v in other.variants if v.id in crossed or not _needs(v, _MSVC)]
    variants += (v for v in matrix.variants if v.id not in {one.id for one in variants})
    return replace(other, options=options, variants=tuple(variants))


def load_to_build(path: Path | str, options: MatrixOptions) -> Matrix:
    """Load the matrix to build on this machine, without the variants that need MSVC."""
    matrix = load_matrix(path, options=replace(options, build_platform=current_platform()))
    if not (left_out := tuple(variant for variant in matrix.variants if _needs(variant, _MSVC))):
        return matrix
    if not any(map(_is_for_mingw, matrix.variants)):
        fix = "Build it on Windows with the plain builder, and audit the packages here."
        raise InputError(f"the recipe needs MSVC for {options.platform}, which runs only on Windows", fix=fix)
    _log.warning(
        "Left out, since MSVC runs only on Windows: %s", join_words((v.id for v in left_out), limit=20)
    )
    return replace(
        matrix, variants=tuple(v for v in matrix.variants if not _needs(v, _MSVC)), left_out=left_out
    )


def _is_for_mingw(variant: Variant) -> bool:
    return _needs(variant, _MINGW) and not _needs(variant, _MSVC)


def _needs(variant: Variant, compiler: re.Pattern[str]) -> bool:
    specs = (spec for part in variant.parts for spec in part.requirements.build)
    return any(compiler.fullmatch(spec_name(spec)) for spec in specs)
