"""Check that a recipe which supports CUDA has at least one CUDA variant."""

from collections.abc import Iterator

from forgeline.check.context import CheckContext
from forgeline.check.positions import RecipePositions, TextPositions
from forgeline.feedstock import Matrix, Recipe
from forgeline.feedstock.variant_ids import CUDA_KEYS, cuda_version
from forgeline.findings import Finding
from forgeline.platforms import DEFAULT_PLATFORM, system_of
from forgeline.rules.check import NO_CUDA_VARIANT

_CUDA_WORD = r"\bcuda\w*"
_USES_CUDA = r"""compiler\(\s*['"]cuda['"]|\bcuda_compiler_version\b"""


def no_cuda_variant(context: CheckContext) -> Iterator[Finding]:
    matrix = context.matrix
    with_cuda = {package.variant.recipe for package in context.all_outputs if package.cuda}
    with_cuda |= {variant.recipe for variant in matrix.left_out if variant.cuda}
    for recipe in matrix.feedstock.recipes:
        if recipe not in with_cuda and system_of(matrix.options.platform).has_cuda:
            yield from _check_recipe(matrix, recipe, context.positions(recipe))


def _check_recipe(matrix: Matrix, recipe: Recipe, positions: RecipePositions) -> Iterator[Finding]:
    text = TextPositions(recipe.file)
    if not text.search(_USES_CUDA):
        return
    keys = [pins.keys[name] for pins in matrix.pins[recipe] for name in CUDA_KEYS if name in pins.keys]
    versions = (cuda_version({key.name: value.text}) for key in keys for value in key.values)
    offered = ", ".join(dict.fromkeys(filter(None, versions)))
    asked_for = {key.file for key in keys} & {path.absolute() for path in matrix.options.variant_files}
    if offered:
        is_total = not matrix.variants and _skips_cuda(text)
        message = f"every CUDA version of the pins is skipped: {offered}"
        if matrix.variants or is_total:
            skip = positions.find("skip", text=_CUDA_WORD)
            yield skip.attach(NO_CUDA_VARIANT.finding(message, severity="error" if is_total else None))
    elif matrix.options.platform == DEFAULT_PLATFORM and not asked_for:
        fix = "Give cuda_compiler_version a CUDA version, or use --pinning for conda-forge's."
        finding = NO_CUDA_VARIANT.finding("the recipe provides for CUDA, but the pins offer none", fix=fix)
        yield positions.find(text=_USES_CUDA).attach(finding)


def _skips_cuda(text: TextPositions) -> bool:
    """Whether the first mention of CUDA after `skip:` belongs to it."""
    line = text.find("skip", text=_CUDA_WORD).line
    above = (earlier for earlier in reversed(text.lines[:line]) if ":" in earlier)
    return next(above, "").lstrip().startswith("skip:")
