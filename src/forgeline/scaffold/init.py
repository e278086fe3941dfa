"""Implements `forgeline init`: writes a feedstock into an existing project, or updates it."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import get_args

from forgeline.conda.solver import Solver
from forgeline.errors import InputError
from forgeline.findings import Finding, has_errors
from forgeline.rules.init import FILE_KEPT, NOT_CONFIGURED
from forgeline.scaffold import init_record
from forgeline.scaffold.axes import Axes
from forgeline.scaffold.build_systems import choose_build_system
from forgeline.scaffold.detect.project import DetectedProject, detect_project
from forgeline.scaffold.feedstock import feedstock_files
from forgeline.scaffold.init_record import InitRecord
from forgeline.scaffold.options import InitOptions
from forgeline.scaffold.output_files import refuse_to_overwrite, write_files
from forgeline.scaffold.project import FeedstockSpec, RecipeFormat
from forgeline.scaffold.source_tree import SourceTree
from forgeline.scaffold.update import options_of_feedstock, plan_update
from forgeline.util.files import display_path

_ALWAYS_WRITTEN = ("conda_build_config.yaml", "build.sh", "check_loading.sh")


@dataclass(frozen=True, kw_only=True)
class InitResult:
    detected: DetectedProject
    files: tuple[Path, ...] = ()
    removed: tuple[Path, ...] = ()
    findings: tuple[Finding, ...]


def init_feedstock(
    root: Path,
    options: InitOptions,
    *,
    extra_files: Mapping[str, str],
    configure: bool = True,
    force: bool = False,
) -> InitResult:
    """Write a feedstock, and `extra_files` such as a workflow, into the project at `root`.

    Without `force`, nothing is written if one of the files in `recipe/` exists; other existing files are
    kept.
    """
    tree = SourceTree.at(root)
    if not force:  # before the work of configuring
        fix = "Pass --update to keep your edits, or --force to overwrite."
        refuse_to_overwrite(
            root, [f"recipe/{name}" for name in (options.recipe_format, *_ALWAYS_WRITTEN)], fix
        )
    detected = _detect(tree, options, configure)
    files = feedstock_files(detected.project, options.recipe_format) | dict(extra_files)
    kept = [
        name for name in files if not (force or name.startswith("recipe/")) and os.path.lexists(root / name)
    ]
    files = {name: text for name, text in files.items() if name not in kept}
    written = write_files(root, files, force=force) + _write_record(root, options, detected.project, files)
    notes = (
        FILE_KEPT.finding("exists, and was left as it is", file=display_path(root / name)) for name in kept
    )
    findings = (*detected.findings, *notes, *_check_leftover_recipes(root, files))
    return InitResult(detected=detected, files=written, findings=findings)


def update_feedstock(root: Path, more: InitOptions, *, configure: bool = True) -> InitResult:
    """Generate the feedstock again with `more` added to its options, and merge that with the user's edits."""
    tree = SourceTree.at(root)
    notes = []
    if not (record := init_record.read_record(root)):
        options = options_of_feedstock(root)
        generated = feedstock_files(_detect(tree, options, configure).project, options.recipe_format)
        record = InitRecord(options=options, files=generated)
        message = f"there was no {init_record.FILE_NAME}, so only what the options add was taken up"
        notes = [FILE_KEPT.finding(message, fix="From now on, --update also takes up the project's changes.")]
    options = record.options.extended_by(more)
    detected = _detect(tree, options, configure)
    if configure and not detected.is_configured and detected.can_configure:
        cause = next(finding for finding in detected.findings if finding.rule == NOT_CONFIGURED.name)
        raise InputError(
            f"nothing was updated: {cause.message}", fix=cause.fix, file=cause.file, line=cause.line
        )
    others = {name: text for name, text in record.files.items() if name.startswith(".github/")}
    files = feedstock_files(detected.project, options.recipe_format) | others
    update = plan_update(root, record.files, files)
    findings = (*update.findings, *detected.findings, *notes)
    if has_errors(update.findings):
        return InitResult(detected=detected, findings=findings)
    written = write_files(root, update.changed, force=True)
    for name in update.removed:
        (root / name).unlink()
    ours = {name: text for name, text in files.items() if name in record.files or name.startswith("recipe/")}
    _write_record(root, options, detected.project, ours)
    removed = tuple(root / name for name in update.removed)
    return InitResult(detected=detected, files=written, removed=removed, findings=findings)


def _detect(tree: SourceTree, options: InitOptions, configure: bool) -> DetectedProject:
    with Solver() as solver:
        detected = detect_project(choose_build_system(tree, options, solver), solver, configure=configure)
    return replace(detected, findings=(*tree.check_submodules(), *detected.findings))


def _write_record(
    root: Path, options: InitOptions, project: FeedstockSpec, files: Mapping[str, str]
) -> tuple[Path, ...]:
    """The record names the axes' values, so that an update adds to them and not to the defaults."""
    axes = Axes.of(project)
    # Beside a setup.py, naming a Python would choose that package instead of the library.
    may_name_python = project.python_package is not None or not SourceTree.at(root).has("setup.py")
    resolved = replace(
        options,
        cuda=options.cuda or axes.toolkits,
        python=options.python or axes.python * may_name_python,
        blas=options.blas or axes.blas[::-1],
    )
    return write_files(
        root, {init_record.FILE_NAME: InitRecord(options=resolved, files=files).to_text()}, force=True
    )


def _check_leftover_recipes(root: Path, written: Collection[str]) -> Iterator[Finding]:
    """Report recipes that an earlier run wrote for the other builder, or for a CPU and CUDA matrix."""
    for folder, name in product(("recipe", "recipe/cpuonly"), get_args(RecipeFormat)):
        if f"{folder}/{name}" not in written and (path := root / folder / name).exists():
            fix = "Delete it, unless you keep it up to date yourself: `forgeline build` may use it."
            yield FILE_KEPT.finding("is not part of the new feedstock", fix=fix, file=display_path(path))
