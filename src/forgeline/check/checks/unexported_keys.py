"""Check for variant keys that a script reads but the builder does not know to be used."""

import re
from collections.abc import Iterator, Mapping

from forgeline.check.context import CheckContext
from forgeline.check.outputs import VariantOutput
from forgeline.check.scripts import Script
from forgeline.check.shell import ShellStep
from forgeline.feedstock import Matrix, Recipe
from forgeline.findings import Finding
from forgeline.model.pins import VariantKey
from forgeline.rules.check import KEY_NOT_EXPORTED

_READ = re.compile(r"""^'[^']*'|\\.|\$\{?(?P<name>[A-Za-z_]\w*)(?P<default>(?<=\w):?[-+=])?""")
_SET_BY_COMPILERS = ("CONDA_BUILD_SYSROOT", "MACOSX_DEPLOYMENT_TARGET")


def key_not_exported(context: CheckContext) -> Iterator[Finding]:
    keys = {recipe: _keys_of(context.matrix, recipe) for recipe in context.matrix.feedstock.recipes}
    for package in context.selected_outputs:
        yield from _check_scripts(package, keys[package.variant.recipe])


def _keys_of(matrix: Matrix, recipe: Recipe) -> dict[str, VariantKey]:
    """Includes the feedstock's own keys, since .ci_support omits those that the builder thinks unused."""
    rendered = {name: key for pins in matrix.pins[recipe] for name, key in pins.keys.items()}
    return matrix.own_keys(recipe) | rendered


def _check_scripts(package: VariantOutput, keys: Mapping[str, VariantKey]) -> Iterator[Finding]:
    for script in package.scripts:
        for step, name, has_default in _reads(script, keys):
            if finding := _check_key(package, script, keys[name], is_sure=not (has_default or step.guards)):
                yield script.position_in(step, rf"\$\{{?{name}\b").attach(finding, package.variant)


def _reads(script: Script, keys: Mapping[str, VariantKey]) -> Iterator[tuple[ShellStep, str, bool]]:
    """The first use of each key that the script has not set itself."""
    seen = {*_SET_BY_COMPILERS, *re.findall(r"\bread(?: -\w+)* (\w+)", script.text)}
    for step in script.trace.steps:
        for found in (found for word in step.words for found in _READ.finditer(word.text)):
            if (name := found["name"]) in keys and name not in seen:
                seen.add(name)
                yield step, name, bool(found["default"]) and found[0].startswith("${")
        seen.update(step.assigns)


def _check_key(package: VariantOutput, script: Script, key: VariantKey, *, is_sure: bool) -> Finding | None:
    if not package.variant.recipe.builder.quirks.exports_unused_keys:
        if key.name in script.environment:
            return None
        cause = "rattler-build exports only the keys that the recipe uses"
        fix = f"List {key.name} under build.variant.use_keys, or pass it in build.script.env."
        if package.output.is_staging:
            cause = "this rattler-build does not export it to a staging output's script"
            fix = f"Pass {key.name} in the staging output's build.script.env."
        return KEY_NOT_EXPORTED.finding(
            f"${key.name} is empty here: {cause}", fix=fix, severity=None if is_sure else "warning"
        )
    if key.name in package.variant.config or len(set(package.variant.pins.texts(key.name))) < 2:
        return None
    return KEY_NOT_EXPORTED.finding(
        f"conda-build does not see that {key.name} is used, and builds only one of its values",
        fix=f"List {key.name} under build.force_use_keys.",
        severity="warning",
    )
