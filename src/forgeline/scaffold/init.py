"""Implements `forgeline init`: writes a feedstock into an existing CMake project."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import get_args

from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules.init import FILE_KEPT
from forgeline.scaffold.detect.project import detect_project
from forgeline.scaffold.feedstock import RecipeFormat, feedstock_files
from forgeline.scaffold.output_files import write_files
from forgeline.scaffold.project import FeedstockSpec
from forgeline.util.files import display_path


@dataclass(frozen=True, kw_only=True)
class InitResult:
    project: FeedstockSpec
    files: tuple[Path, ...]
    findings: tuple[Finding, ...]


def init_feedstock(
    root: Path,
    *,
    recipe_format: RecipeFormat = "recipe.yaml",
    cuda: Sequence[str] = (),
    blas: Sequence[str] = (),
    definitions: Mapping[str, str] | None = None,
    extra_files: Mapping[str, str] | None = None,
    force: bool = False,
) -> InitResult:
    """Write a feedstock, and `extra_files` such as a workflow, into the CMake project at `root`.

    Without `force`, nothing is written if one of the files in `recipe/` exists; other existing files are
    kept.
    """
    _require_cmake_project(root)
    detected = detect_project(
        root.resolve(), cuda=cuda, blas=blas, definitions=definitions, recipe_format=recipe_format
    )
    files = feedstock_files(detected.project, recipe_format) | dict(extra_files or {})
    kept = [
        name for name in files if not (force or name.startswith("recipe/")) and os.path.lexists(root / name)
    ]
    written = write_files(root, {name: text for name, text in files.items() if name not in kept}, force=force)
    notes = (
        FILE_KEPT.finding("exists, and was left as it is", file=display_path(root / name)) for name in kept
    )
    return InitResult(
        project=detected.project,
        files=written,
        findings=(*detected.findings, *notes, *_check_leftover_recipes(root, files)),
    )


def _require_cmake_project(root: Path) -> None:
    if (root / "CMakeLists.txt").is_file():
        return
    folder = root.resolve()
    fix = "Name the folder of the top CMakeLists.txt. For a Visual Studio project, use `forgeline import`."
    if above := next((parent for parent in folder.parents if (parent / "CMakeLists.txt").is_file()), None):
        fix = f"Name the folder of the top CMakeLists.txt. There is one in {above}."
    raise InputError("has no CMakeLists.txt" if folder.is_dir() else "is not a folder", fix=fix, file=folder)


def _check_leftover_recipes(root: Path, written: Collection[str]) -> Iterator[Finding]:
    """Report recipes that an earlier run wrote for the other builder, or for a CPU and CUDA matrix."""
    for folder, name in product(("recipe", "recipe/cpuonly"), get_args(RecipeFormat)):
        if f"{folder}/{name}" not in written and (path := root / folder / name).exists():
            fix = "Delete it, unless you keep it up to date yourself: `forgeline build` may use it."
            yield FILE_KEPT.finding("is not part of the new feedstock", fix=fix, file=display_path(path))
