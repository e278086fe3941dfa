"""Gives an existing CMake project a feedstock."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.errors import InputError
from forgeline.files import shown
from forgeline.findings import Finding
from forgeline.rules.init import FILE_KEPT
from forgeline.scaffold.feedstock import RecipeFormat, feedstock_files
from forgeline.scaffold.learning import learn
from forgeline.scaffold.project import Project
from forgeline.scaffold.writing import write_files


@dataclass(frozen=True, kw_only=True)
class Initialized:
    project: Project
    files: tuple[Path, ...]
    findings: tuple[Finding, ...]


def init(
    root: Path,
    *,
    recipe_format: RecipeFormat = "recipe.yaml",
    cuda: Sequence[str] = (),
    blas: Sequence[str] = (),
    definitions: Mapping[str, str] | None = None,
    extra_files: Mapping[str, str] | None = None,
    force: bool = False,
) -> Initialized:
    """Write a feedstock, and `extra_files` such as a workflow, into the CMake project at `root`.

    Without `force`, an existing file in `recipe/` stops it before it writes anything, and any other is kept.
    """
    if not (root / "CMakeLists.txt").is_file():
        fix = (
            "Name the folder of the top CMakeLists.txt. For a Visual Studio project, use `forgeline import`."
        )
        raise InputError("has no CMakeLists.txt", fix=fix, file=shown(root))
    learned = learn(root.resolve(), cuda=cuda, blas=blas, definitions=definitions)
    files = feedstock_files(learned.project, recipe_format) | dict(extra_files or {})
    kept = [
        name for name in files if not (force or name.startswith("recipe/")) and os.path.lexists(root / name)
    ]
    written = write_files(root, {name: text for name, text in files.items() if name not in kept}, force=force)
    notes = (FILE_KEPT.finding("exists, and was left as it is", file=shown(root / name)) for name in kept)
    return Initialized(project=learned.project, files=written, findings=(*learned.findings, *notes))
