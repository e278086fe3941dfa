"""Render a feedstock into its variant matrix, with the real builders."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from forgeline.builders import tools
from forgeline.errors import InputError
from forgeline.feedstock import variant_ids
from forgeline.feedstock.grouping import BuilderRun, split_into_runs
from forgeline.feedstock.layering import merge_variant_files
from forgeline.feedstock.layout import Feedstock, Recipe, find_feedstock
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.feedstock.options import MatrixOptions
from forgeline.feedstock.render_errors import advice_on
from forgeline.feedstock.selectors import Selectors
from forgeline.feedstock.variant_file import read_variant_file
from forgeline.model.pins import Pins, VariantFile
from forgeline.util import files
from forgeline.util.yaml_files import read_typed

_USES_CUDA = re.compile(r"""compiler\(\s*['"]cuda['"]\s*\)""")


def load_matrix(path: Path | str = ".", *, options: MatrixOptions | None = None) -> Matrix:
    """The variants of the feedstock at `path`: its root, a recipe folder or a recipe file."""
    options = options or MatrixOptions()
    renderer = _Renderer(find_feedstock(Path(path), options.builder), options)
    pins = {recipe: renderer.pins(recipe) for recipe in renderer.feedstock.recipes}
    with ThreadPoolExecutor() as pool:
        by_recipe = list(pool.map(renderer.variants, pins, pins.values()))
    variants = tuple(variant for variants in by_recipe for variant in variants)
    _require_distinct_ids(variants)
    own = {path: renderer.read(path, recipe) for recipe in pins for path in recipe.variant_files}
    return Matrix(feedstock=renderer.feedstock, options=options, variants=variants, pins=pins, own_files=own)


def render_recipe(feedstock: Feedstock, recipe: Recipe, options: MatrixOptions) -> list[Variant]:
    """The variants of one recipe alone."""
    renderer = _Renderer(feedstock, options)
    return renderer.variants(recipe, renderer.pins(recipe))


class _Renderer:
    def __init__(self, feedstock: Feedstock, options: MatrixOptions) -> None:
        self.feedstock = feedstock
        self._options = options
        self._build_platform = options.build_platform or _declared_build_platform(feedstock, options.platform)
        self._read = cache(self._read_file)

    def pins(self, recipe: Recipe) -> tuple[Pins, ...]:
        options = self._options
        if self._follows_ci_support(recipe):
            stacks = [[path] for path in self.feedstock.ci_support if _is_for(path, options.platform)]
        else:
            stacks = [[*([tools.global_pins()] if options.pinning else []), *recipe.variant_files]]
        return tuple(
            merge_variant_files(
                [self.read(path, recipe) for path in (*stack, *options.variant_files)],
                select_zip_rows=options.pinning or recipe.builder.quirks.selects_zip_rows,
            )
            for stack in stacks
        )

    def read(self, path: Path, recipe: Recipe) -> VariantFile:
        # conda-smithy switches the CUDA rows of the pins on for the recipes that want them.
        is_smithys = self._options.pinning or self._follows_ci_support(recipe)
        with_cuda = is_smithys and bool(_USES_CUDA.search(files.read_text(recipe.file)))
        return self._read(path.absolute(), with_cuda)

    def variants(self, recipe: Recipe, configurations: Sequence[Pins]) -> list[Variant]:
        runs = self._runs(recipe, configurations)
        if not all(o.name and o.version not in ("", "None") for run in runs for o in run.outputs):
            fix = "Give both under `package:`. If a variable holds one, see that it is set."
            raise InputError(
                "a package has no name or no version", file=files.display_path(recipe.file), fix=fix
            )
        configs = [run.config for run in runs]
        keys = variant_ids.naming_keys(
            configs, (group for pins in configurations for group in pins.zip_groups)
        )
        ids = variant_ids.variant_ids(recipe.name, configs, keys)
        return [
            Variant(
                id=id_,
                recipe=recipe,
                config=config,
                outputs=run.packages,
                pins=run.pins,
                platform=self._options.platform,
                build_platform=self._build_platform,
                extra_channels=self._options.channels,
            )
            for id_, run, config in zip(ids, runs, configs, strict=True)
        ]

    def _runs(self, recipe: Recipe, configurations: Sequence[Pins]) -> list[BuilderRun]:
        platforms = {"platform": self._options.platform, "build_platform": self._build_platform}
        try:
            rendered = zip(
                recipe.builder.render(recipe.file, configurations, **platforms), configurations, strict=True
            )
        except InputError as error:
            error.fix = error.fix or advice_on(error, recipe, configurations)
            raise
        if not self._follows_ci_support(recipe):
            return [run for outputs, pins in rendered for run in split_into_runs(outputs, pins)]
        runs = [BuilderRun(outputs=tuple(outputs), pins=pins) for outputs, pins in rendered if outputs]
        distinct = {repr(run.config): run for run in runs}  # -m can make two files equal
        return sorted(distinct.values(), key=lambda run: variant_ids.cuda_order(run.config))

    def _follows_ci_support(self, recipe: Recipe) -> bool:
        return not recipe.name and not self._options.pinning and bool(self.feedstock.ci_support)

    def _read_file(self, path: Path, with_cuda: bool) -> VariantFile:
        environ = {"BUILD_PLATFORM": self._build_platform, **os.environ}
        if with_cuda:
            environ.setdefault("CF_CUDA_ENABLED", "True")
        return read_variant_file(path, Selectors(self._options.platform, self._build_platform, environ))


def _is_for(ci_support_file: Path, platform: str) -> bool:
    return f"{ci_support_file.stem}_".startswith(platform.replace("-", "_") + "_")


def _declared_build_platform(feedstock: Feedstock, platform: str) -> str:
    if not (path := feedstock.root / "conda-forge.yml").is_file():
        return platform
    try:
        declared = read_typed(path)["build_platform"][platform.replace("-", "_")]
    except (InputError, KeyError, TypeError):
        return platform  # faults in this file are conda-smithy's to report
    return str(declared).replace("_", "-")


def _require_distinct_ids(variants: Sequence[Variant]) -> None:
    first: dict[str, Variant] = {}
    for variant in variants:
        if (other := first.setdefault(variant.id, variant)) is not variant:
            raise InputError(
                f"its variant has the id {variant.id}, as has one of {files.display_path(other.recipe.file)}",
                file=files.display_path(variant.recipe.file),
                fix="Rename the folder.",
            )
