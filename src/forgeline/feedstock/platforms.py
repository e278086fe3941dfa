"""Load a feedstock for several platforms at once: `--platform all`, or `--only` with a job of another."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock.cross_builds import load_to_check
from forgeline.feedstock.layout import Feedstock, ci_names, find_feedstock, platform_of
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.feedstock.options import ALL_PLATFORMS, MatrixOptions
from forgeline.feedstock.selection import Selection, require_variants
from forgeline.platforms import COMMON_PLATFORMS, PLATFORMS
from forgeline.util.yaml_files import read_typed

_SMITHY_DEFAULTS = ("linux-64", "osx-64", "win-64")


@dataclass(frozen=True, kw_only=True)
class Matrices:
    """One matrix for each platform."""

    each: tuple[Matrix, ...]
    is_qualified: bool
    """Whether the ids that users see begin with the platform, as in `win-64:cuda12.9`."""

    def id_of(self, platform: str, id_: str) -> str:
        return f"{platform}:{id_}" if self.is_qualified else id_

    @property
    def variants(self) -> tuple[Variant, ...]:
        """With the ids that users see."""
        return tuple(
            replace(v, id=self.id_of(v.platform, v.id)) for matrix in self.each for v in matrix.variants
        )

    @property
    def left_out(self) -> int:
        """The number of CI configurations that are for other platforms."""
        loaded = {matrix.options.platform for matrix in self.each}
        return sum(platform_of(path) not in loaded for path in self.each[0].feedstock.ci_support)

    def selected(self, selection: Selection) -> tuple[Variant, ...]:
        if not self.variants:
            require_variants(self.each[0])
        return selection.of(self.variants, feedstock=self.each[0].feedstock)


def load_matrices(
    path: Path | str, options: MatrixOptions | None = None, selection: Selection | None = None
) -> Matrices:
    """`selection` only decides which platforms are loaded."""
    options = options or MatrixOptions()
    feedstock = find_feedstock(Path(path), options.builder)
    platforms = platforms_for(feedstock, options, selection or Selection())
    return load_platforms(path, options, platforms)


def load_platforms(path: Path | str, options: MatrixOptions, platforms: Sequence[str]) -> Matrices:
    with ThreadPoolExecutor(3) as pool:
        each = tuple(pool.map(partial(_load, path, options), platforms))
    return Matrices(each=each, is_qualified=options.platform == ALL_PLATFORMS or len(platforms) > 1)


def platforms_for(feedstock: Feedstock, options: MatrixOptions, selection: Selection) -> list[str]:
    """The platforms to load. A name in `--only` may imply one, as a CI job or `win-64:cpu` does."""
    if options.platform == ALL_PLATFORMS:
        return _all_platforms(feedstock)
    of_job = {name: platform_of(path) for path in feedstock.ci_support for name in ci_names(path)}
    named = [of_job.get(name) or name.partition(":")[0] for name in selection.only]
    platforms = [name if name in PLATFORMS else options.platform for name in named]
    return list(dict.fromkeys([*platforms, *[options.platform] * (bool(selection.select) or not platforms)]))


def _load(path: Path | str, options: MatrixOptions, platform: str) -> Matrix:
    try:
        return load_to_check(path, replace(options, platform=platform))
    except InputError as error:
        error.message += f" (for {platform})" * (platform != options.platform)
        raise


def _all_platforms(feedstock: Feedstock) -> list[str]:
    """Those of .ci_support, else those that conda-smithy would render, else the common ones."""
    found: Sequence[str | None] = [platform_of(path) for path in feedstock.ci_support]
    if not found and (path := feedstock.root / "conda-forge.yml").is_file():
        found = _SMITHY_DEFAULTS
        with suppress(InputError, AttributeError, TypeError):  # faults there are conda-smithy's to report
            settings = read_typed(path)
            named = {**(settings.get("build_platform") or {}), **(settings.get("provider") or {})}
            enabled = {name.replace("_", "-"): str(value) != "None" for name, value in named.items()}
            found = [name for name in PLATFORMS if enabled.get(name, name in _SMITHY_DEFAULTS)]
    return [name for name in PLATFORMS if name in found] or list(COMMON_PLATFORMS)
