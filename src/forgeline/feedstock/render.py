"""Render a feedstock into its variant matrix, with the real builders."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from forgeline.builders import tools
from forgeline.conda.solver import Solver
from forgeline.errors import ForgelineError, InputError
from forgeline.feedstock import variant_ids
from forgeline.feedstock.grouping import BuilderRun, split_into_runs
from forgeline.feedstock.layering import merge_variant_files
from forgeline.feedstock.layout import Feedstock, Recipe, find_feedstock, platform_of
from forgeline.feedstock.matrix import Matrix, Variant, channels_of
from forgeline.feedstock.migrations import as_smithy_writes, migrated, migrations_of
from forgeline.feedstock.options import ALL_PLATFORMS, MatrixOptions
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
    if options.platform == ALL_PLATFORMS:
        raise InputError(
            "this command works on one platform", fix="Only matrix, check and diff take --platform all."
        )
    renderer = _Renderer(find_feedstock(Path(path), options.builder), options)
    pins = {recipe: renderer.pins(recipe) for recipe in renderer.feedstock.recipes}
    with ThreadPoolExecutor() as pool:
        by_recipe = list(pool.map(renderer.variants, pins, pins.values()))
    variants = tuple(variant for variants in by_recipe for variant in variants)
    _require_distinct_ids(variants)
    own = {path: renderer.read(path, recipe) for recipe in pins for path in recipe.variant_files}
    return Matrix(feedstock=renderer.feedstock, options=options, variants=variants, pins=pins, own_files=own)


def preload_channels(path: Path | str, options: MatrixOptions, kind: type[Solver] = Solver) -> None:
    """Within `reusing_workers`, have the next solver read the channels while the matrix is rendered."""
    if options.platform == ALL_PLATFORMS or options.pinning:
        return
    with suppress(ForgelineError), kind() as solver:  # the render or the solve reports the error
        renderer = _Renderer(find_feedstock(Path(path), options.builder), options)
        for pins in renderer.pins(renderer.feedstock.recipes[0])[:1]:
            solver.preload(channels_of(pins, options.channels), options.platform)


def render_recipe(feedstock: Feedstock, recipe: Recipe, options: MatrixOptions) -> list[Variant]:
    """The variants of one recipe alone."""
    renderer = _Renderer(feedstock, options)
    return renderer.variants(recipe, renderer.pins(recipe))


class _Renderer:
    def __init__(self, feedstock: Feedstock, options: MatrixOptions) -> None:
        self.feedstock = feedstock
        self._options = options
        self._build_platform = (
            options.build_platform or declared_build_platform(feedstock, options.platform) or options.platform
        )
        self._read = cache(self._read_file)

    def pins(self, recipe: Recipe) -> tuple[Pins, ...]:
        options = self._options
        if options.pinning:
            return (as_smithy_writes(self._global_pins(recipe), options.platform),)
        stacks = [recipe.variant_files]
        if self._follows_ci_support(recipe):
            stacks = [(path,) for path in self.feedstock.ci_support if platform_of(path) == options.platform]
        return tuple(
            merge_variant_files(
                [self.read(path, recipe) for path in (*stack, *options.variant_files)],
                select_zip_rows=recipe.builder.quirks.selects_zip_rows,
            )
            for stack in stacks
        )

    def read(self, path: Path, recipe: Recipe) -> VariantFile:
        is_read_by_conda_build = self._uses_smithy_pins(recipe) or recipe.builder.quirks.selects_zip_rows
        return self._read(path.absolute(), self._wants_cuda(recipe), is_read_by_conda_build)

    def _uses_smithy_pins(self, recipe: Recipe) -> bool:
        return self._options.pinning or self._follows_ci_support(recipe)

    def _wants_cuda(self, recipe: Recipe) -> bool:
        """conda-smithy switches the CUDA rows of the pins on for such a recipe."""
        return self._uses_smithy_pins(recipe) and bool(_USES_CUDA.search(files.read_text(recipe.file)))

    def _global_pins(self, recipe: Recipe) -> Pins:
        """conda-forge's pins, overridden by the feedstock's own files, then migrations, then `-m` files."""
        read, options = partial(self.read, recipe=recipe), self._options
        own, given = (
            [*map(read, (tools.global_pins(), *recipe.variant_files))],
            [*map(read, options.variant_files)],
        )
        if not (migrations := migrations_of(self.feedstock.root, options.migrations)):
            return merge_variant_files([*own, *given], select_zip_rows=True)
        pins = migrated(
            merge_variant_files(own, select_zip_rows=True),
            migrations,
            read,
            platform=options.platform,
            environ=self._environ(self._wants_cuda(recipe)),
        )
        return merge_variant_files(given, select_zip_rows=True, over=pins)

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
                axes=axes,
                ci_files=run.ci_files,
            )
            for id_, run, config, axes in zip(
                ids, runs, configs, variant_ids.axis_labels(configs, keys), strict=True
            )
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
        distinct: dict[str, BuilderRun] = {}
        for run in runs:  # -m can make two files equal
            earlier = distinct[key].ci_files if (key := repr(run.config)) in distinct else ()
            distinct[key] = replace(run, ci_files=(*earlier, run.pins.layers[0].path))
        return sorted(distinct.values(), key=lambda run: variant_ids.cuda_order(run.config))

    def _follows_ci_support(self, recipe: Recipe) -> bool:
        return not recipe.name and not self._options.pinning and bool(self.feedstock.ci_support)

    def _read_file(self, path: Path, with_cuda: bool, as_conda_build: bool) -> VariantFile:
        platforms = self._options.platform, self._build_platform
        return read_variant_file(
            path, Selectors(*platforms, self._environ(with_cuda), as_conda_build=as_conda_build)
        )

    def _environ(self, with_cuda: bool) -> dict[str, str]:
        cuda = {"CF_CUDA_ENABLED": "True"} if with_cuda else {}
        return {"BUILD_PLATFORM": self._build_platform, **cuda, **os.environ}


def declared_build_platform(feedstock: Feedstock, platform: str) -> str | None:
    """The build platform that conda-forge.yml sets for a target platform."""
    if not (path := feedstock.root / "conda-forge.yml").is_file():
        return None
    try:
        declared = read_typed(path)["build_platform"][platform.replace("-", "_")]
    except (InputError, KeyError, TypeError):
        return None  # faults in this file are conda-smithy's to report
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
