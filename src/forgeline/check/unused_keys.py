"""Keys of the feedstock's own variant files that nothing uses."""

import difflib
import re
from collections.abc import Iterator

from forgeline import files
from forgeline.check.places import Place, RecipeText
from forgeline.engines.rendered import normal_key
from forgeline.feedstock import Matrix, Recipe
from forgeline.feedstock.layout import RECIPE_FILES
from forgeline.feedstock.naming import CI_KEYS
from forgeline.feedstock.variant_file import Key, VariantFile
from forgeline.findings import Finding
from forgeline.rules.recipes import UNUSED_KEY

_READ_BY_THE_TOOLS = (
    *CI_KEYS, "zip_keys", "target_platform", "build_platform", "cdt_arch", "github_actions_labels",
    "pin_run_as_build", "CONDA_BUILD_SYSROOT", "MACOSX_DEPLOYMENT_TARGET", "MACOSX_SDK_VERSION",
)  # fmt: skip
# conda-forge zips these, so whoever overrides one of a group must restate the others.
_RESTATED = re.compile(
    r"(c|cxx|fortran|cuda)_(compiler|stdlib)(_version)?|python(_impl)?|numpy|is_python_min"
)


def unused_keys(matrix: Matrix) -> Iterator[Finding]:
    for path, file in matrix.own_files.items():
        if not path.is_relative_to(matrix.feedstock.root):
            continue  # a link to a file that other recipes share
        readers = [recipe for recipe in matrix.feedstock.recipes if path in recipe.variant_files]
        known = {*_READ_BY_THE_TOOLS, *(name for recipe in readers for name in _names_in(recipe))}
        known |= {normal_key(text) for key in file.keys if key.name in known for text in key.texts}
        known |= {key for variant in matrix.variants if variant.recipe in readers for key in variant.config}
        is_exported = any(recipe.builder == "conda-build" for recipe in readers)
        for key in file.keys:
            if key.name not in known and not (is_exported and key.name.isupper()):
                yield from _unused(key, file, known)


def _unused(key: Key, file: VariantFile, known: set[str]) -> Iterator[Finding]:
    given = {other.name for other in file.keys}
    if _RESTATED.fullmatch(key.name) and any(map(_RESTATED.fullmatch, given & known)):
        return
    near = difflib.get_close_matches(key.name, sorted(known - given), n=1, cutoff=0.7)
    near = near or difflib.get_close_matches(key.name, sorted(known), n=1, cutoff=0.8)
    fix = f"Did you mean {near[0]}? If not, remove the key." if near else None
    yield Place(key.file, key.line).of(UNUSED_KEY.finding(f"no recipe uses {key.name}", fix=fix))


def _names_in(recipe: Recipe) -> Iterator[str]:
    """Every name that a recipe or its scripts could use as a key, on any platform and in either format."""
    for path in filter(lambda path: path.is_file(), (recipe.folder / name for name in RECIPE_FILES.values())):
        text = re.sub(
            r"(?m)^(about|extra):.*(\n( .*)?)*|\w+://[^\s{]*", "", "\n".join(RecipeText(path).lines)
        )
        yield from map(normal_key, re.findall(r"\w[\w-]*", text) + re.findall(r"\w[\w.-]*", text))
        for kind, language in re.findall(r"""(compiler|stdlib)\(\s*['"]([\w-]+)""", text):
            yield from map(normal_key, (f"{language}_{kind}", f"{language}_{kind}_version"))
    for path in (path for suffix in ("sh", "bat", "py") for path in recipe.folder.glob(f"*.{suffix}")):
        yield from re.findall(r"""(?:\$\{?|%|env\w*\W+(?:get\W+)?)(\w+)""", files.read_text(path))
