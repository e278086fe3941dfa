"""A recipe that provides for CUDA and has no variant with it."""

from collections.abc import Iterator, Sequence

from forgeline.check.context import Package
from forgeline.check.positions import Place, RecipeText
from forgeline.feedstock import Matrix, Recipe
from forgeline.feedstock.variant_ids import CUDA_KEYS, cuda_version
from forgeline.findings import Finding
from forgeline.platforms import DEFAULT_PLATFORM, system_of
from forgeline.rules.check import NO_CUDA_VARIANT

_USES_CUDA = r"""compiler\(\s*['"]cuda['"]|\bcuda_compiler_version\b"""


def no_cuda_variant(matrix: Matrix, packages: Sequence[Package]) -> Iterator[Finding]:
    with_cuda = {package.variant.recipe for package in packages if package.cuda}
    for recipe in matrix.feedstock.recipes:
        if recipe not in with_cuda and system_of(matrix.options.platform).has_cuda:
            yield from _judged(matrix, recipe, RecipeText(recipe.file))


def _judged(matrix: Matrix, recipe: Recipe, text: RecipeText) -> Iterator[Finding]:
    if not (mention := text.search(_USES_CUDA)):
        return
    keys = [pins.keys[name] for pins in matrix.pins[recipe] for name in CUDA_KEYS if name in pins.keys]
    versions = (cuda_version({key.name: value.text}) for key in keys for value in key.values)
    offered = ", ".join(dict.fromkeys(filter(None, versions)))
    asked_for = {key.file for key in keys} & {path.absolute() for path in matrix.options.variant_files}
    skip = text.find(r"^\s*skip:", r"\bcuda\w*")
    if offered:
        is_total = not matrix.variants and _is_in_skip(text, skip.line)
        message = f"every CUDA version of the pins is skipped: {offered}"
        if matrix.variants or is_total:
            yield skip.of(NO_CUDA_VARIANT.finding(message, severity="error" if is_total else None))
    elif matrix.options.platform == DEFAULT_PLATFORM and not asked_for:
        fix = "Give cuda_compiler_version a CUDA version, or use --pinning for conda-forge's."
        finding = NO_CUDA_VARIANT.finding("the recipe provides for CUDA, but the pins offer none", fix=fix)
        yield Place(recipe.file, mention).of(finding)


def _is_in_skip(text: RecipeText, line: int) -> bool:
    above = (earlier for earlier in reversed(text.lines[:line]) if ":" in earlier)
    return next(above, "").lstrip().startswith("skip:")
