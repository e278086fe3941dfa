"""Works out what `init --update` changes in a feedstock that its user may have edited."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock import load_matrix
from forgeline.findings import Finding
from forgeline.model.recipes import RECIPE_FILES
from forgeline.rules.init import FILE_KEPT, UPDATE_CONFLICT
from forgeline.scaffold.merge import Conflict, merge
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.project import CPU, DEFAULT_BLAS
from forgeline.util.files import display_path, read_text


@dataclass(kw_only=True)
class Update:
    changed: dict[str, str] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def plan_update(root: Path, before: Mapping[str, str], after: Mapping[str, str]) -> Update:
    """`before` and `after` are the generated files. A file that the user has deleted stays deleted."""
    update = Update()
    for name in {**before, **after}:
        path, old, new = root / name, before.get(name), after.get(name)
        own = read_text(path) if os.path.lexists(path) else None
        if new in (old, own) or (own is None and old is not None):
            continue
        if new is None and own == old:
            update.removed.append(name)
        elif new is None:
            message = "is no longer part of the feedstock, but you have edited it"
            update.findings.append(FILE_KEPT.finding(message, fix="Delete it.", file=display_path(path)))
        elif own is None:
            update.changed[name] = new
        elif old is not None or name.startswith("recipe/"):  # any other is the user's own
            update.changed[name], conflicts = merge(old or "", own, new)
            update.findings += (_describe(conflict, path) for conflict in conflicts)
    return update


def options_of_feedstock(root: Path) -> InitOptions:
    """The options that would give the matrix of a feedstock for which init has no record."""
    if not any((root / "recipe" / name).is_file() for name in RECIPE_FILES.values()):
        raise InputError("has no recipe/ to update", fix="Run init without --update.", file=root.resolve())
    variants = [variant for variant in load_matrix(root).variants if variant.recipe.folder.name == "recipe"]
    ranked = sorted(variants, key=lambda variant: -variant.outputs[0].build_number)

    def values(key: str) -> tuple[str, ...]:
        found = (
            variant.config[key].split()[0].removesuffix(".*") for variant in ranked if key in variant.config
        )
        return tuple(dict.fromkeys(found))

    return InitOptions(
        name=variants[0].outputs[0].name,
        cuda=tuple(value for value in values("cuda_compiler_version") if value != CPU) or ("none",),
        blas=tuple(value for value in values("blas_impl") if value in DEFAULT_BLAS),
        python=values("python"),
        recipe_format="meta.yaml" if variants[0].recipe.file.name == "meta.yaml" else "recipe.yaml",
    )


def _describe(conflict: Conflict, path: Path) -> Finding:
    versions = (("before", conflict.base), ("yours ", conflict.users), ("init's", conflict.new))
    lines = (f"{label} | {line}" for label, own in versions for line in own or ["(nothing)"])
    message = "\n".join(["you and init both changed these lines, so nothing was written", *lines])
    return UPDATE_CONFLICT.finding(message, file=display_path(path), line=conflict.line)
