"""Check for keys in the feedstock's variant files that nothing uses."""

import re
from collections.abc import Iterator, Sequence

from forgeline.check.context import CheckContext
from forgeline.check.positions import Position, TextPositions, lines_without_comments
from forgeline.feedstock import Recipe
from forgeline.feedstock.variant_ids import CI_KEYS
from forgeline.findings import Finding
from forgeline.model.outputs import normalize_key
from forgeline.model.pins import VariantFile
from forgeline.model.recipes import RECIPE_FILES
from forgeline.model.specs import spec_name
from forgeline.rules.check import UNUSED_KEY
from forgeline.util import files
from forgeline.util.files import read_text_or_empty
from forgeline.util.text import did_you_mean

_READ_BY_THE_TOOLS = (
    *CI_KEYS, "zip_keys", "target_platform", "build_platform", "cdt_arch", "github_actions_labels",
    "pin_run_as_build", "CONDA_BUILD_SYSROOT", "MACOSX_DEPLOYMENT_TARGET", "MACOSX_SDK_VERSION",
)  # fmt: skip
# conda-forge zips these, so whoever overrides one of a group must restate the others.
_RESTATED = re.compile(
    r"(c|cxx|fortran|cuda)_(compiler|stdlib)(_version)?|python(_impl)?|numpy|is_python_min"
)


def unused_key(context: CheckContext) -> Iterator[Finding]:
    """A key counts as used if any recipe that reads the file, or an identical copy of it, uses the key."""
    matrix = context.matrix
    texts = {path: files.read_text(path) for path in matrix.own_files}
    for path, file in matrix.own_files.items():
        # A link may lead out of the feedstock, to a file that other recipes share.
        if path.is_relative_to(matrix.feedstock.root):
            readers = [r for r in matrix.feedstock.recipes if texts[path] in map(texts.get, r.variant_files)]
            yield from _check_file(context, file, readers)


def _check_file(context: CheckContext, file: VariantFile, readers: Sequence[Recipe]) -> Iterator[Finding]:
    matrix = context.matrix
    variants = [variant for variant in matrix.variants if variant.recipe in readers]
    wanted = {*_READ_BY_THE_TOOLS, *(name for recipe in readers for name in _keys_asked_for(recipe))}
    wanted |= {key for variant in variants for key in variant.config}
    wanted |= {
        normalize_key(spec_name(spec))
        for variant in variants
        for part in variant.parts
        for spec in context.output(variant, part).requirements
    }
    known = wanted | {word for recipe in readers for word in _words_in(recipe)}
    known |= {normalize_key(text) for key in file.keys if key.name in known for text in key.texts}
    given = {key.name for key in file.keys}
    if any(map(_RESTATED.fullmatch, given & known)):
        known |= set(filter(_RESTATED.fullmatch, given))
    if any(recipe.builder.quirks.exports_unused_keys for recipe in readers):
        known |= set(filter(str.isupper, given))  # exported to whatever the script runs
    nobody = (
        "no recipe" if len(readers) == len(matrix.feedstock.recipes) else "no recipe that reads this file"
    )
    for key in (key for key in file.keys if key.name not in known):
        near = did_you_mean(key.name, wanted - given, cutoff=0.7) or did_you_mean(
            key.name, wanted, cutoff=0.8
        )
        fix = f"{near}If not, remove the key." if near else None
        yield Position(key.file, key.line).attach(UNUSED_KEY.finding(f"{nobody} uses {key.name}", fix=fix))
    yield from _misspelt_in_zip_keys(file, known)


def _misspelt_in_zip_keys(file: VariantFile, known: set[str]) -> Iterator[Finding]:
    """A group may name keys that other files or platforms set, so report only near-matches."""
    given, text = {key.name for key in file.keys}, TextPositions(file.path)
    zipped = dict.fromkeys(name for group in file.zip_groups for name in group)
    elsewhere = {normalize_key(line.partition(":")[0]) for line in text.lines}
    for name in zipped:
        is_unknown = name not in known | elsewhere and not _RESTATED.fullmatch(name)
        if is_unknown and (near := did_you_mean(name, given.difference(zipped), cutoff=0.85)):
            finding = UNUSED_KEY.finding(
                f"zip_keys names {name}, which this file does not set",
                fix=f"{near}As it is, that key is not zipped with the others.",
            )
            yield text.find("zip_keys", text=re.escape(name)).attach(finding)


def _recipe_text(recipe: Recipe) -> str:
    """The text of both recipe formats, without `about`, `extra` and URLs."""
    paths = (recipe.folder / name for name in RECIPE_FILES.values())
    text = "\n".join(line for path in paths if path.is_file() for line in lines_without_comments(path))
    return re.sub(r"(?m)^(about|extra):.*(\n( .*)?)*|\w+://[^\s{]*", "", text)


def _words_in(recipe: Recipe) -> Iterator[str]:
    """Every word that could be a key, on any platform."""
    text = _recipe_text(recipe)
    return map(normalize_key, re.findall(r"\w[\w-]*", text) + re.findall(r"\w[\w.-]*", text))


def _keys_asked_for(recipe: Recipe) -> Iterator[str]:
    """The keys of its compilers, and the variables that its scripts read."""
    for kind, language in re.findall(r"""(compiler|stdlib)\(\s*['"]([\w-]+)""", _recipe_text(recipe)):
        yield from map(normalize_key, (f"{language}_{kind}", f"{language}_{kind}_version"))
    for path in (path for suffix in ("sh", "bat", "py") for path in recipe.folder.glob(f"*.{suffix}")):
        yield from re.findall(r"""(?:\$\{?|%|env\w*\W+(?:get\W+)?)(\w+)""", read_text_or_empty(path))
