"""`forgeline matrix`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import directory_argument, matrix_options, selection_options
from forgeline.cli._output import left_out_note, reporting
from forgeline.report import Cell, Report, Table
from forgeline.util.files import display_path
from forgeline.util.text import plural

if TYPE_CHECKING:
    from forgeline.feedstock import MatrixOptions, Selection, Variant


@click.command("matrix")
@directory_argument
@selection_options
@matrix_options
@click.option("--explain", metavar="ID", help="Show the file and line that each of its values came from.")
@reporting
def command(directory: Path, selection: Selection, options: MatrixOptions, explain: str | None) -> Report:
    """List the variants and their packages."""
    from forgeline.feedstock.platforms import load_matrices

    if explain:
        selection = replace(selection, only=(explain,), select=())
    matrices = load_matrices(directory, options, selection)
    variants = matrices.selected(selection)
    packages = {(output.subdir, output.stem) for variant in variants for output in variant.outputs}
    report = Report(
        title="forgeline matrix",
        data={
            "variants": [_as_json(variant, with_origins=bool(explain)) for variant in variants],
            "left_out": matrices.left_out,
        },
        sections=[_packages(variants), *map(_origins, variants if explain else ())],
        summary=f"{plural(len(variants), 'variant')}, {plural(len(packages), 'package')}"
        + left_out_note(matrices.left_out),
    )
    if not options.migrations:
        return report
    from forgeline.cli import _reviews
    from forgeline.diff import diff

    return _reviews.with_preview(report, diff(directory, directory, options=options, selection=selection))


def _as_json(variant: Variant, *, with_origins: bool) -> dict[str, object]:
    outputs = [
        {field: getattr(output, field) for field in ("name", "version", "build", "build_number", "subdir")}
        for output in variant.outputs
    ]
    described: dict[str, object] = {
        "id": variant.id,
        "platform": variant.platform,
        "ci_support": [path.stem for path in variant.ci_files],
        "recipe": display_path(variant.recipe.file),
        "fallback": variant.is_fallback,
        "config": dict(variant.config),
        "outputs": outputs,
    }
    if with_origins:
        keys = {name: variant.pins.keys[name] for name in variant.config}
        described["origins"] = {
            n: {"file": display_path(k.file), "line": k.values[0].line} for n, k in keys.items()
        }
    return described


def _packages(variants: tuple[Variant, ...]) -> Table:
    """The ids stay, since options take them. Where they are hard to read, labels stand beside them."""
    from forgeline.feedstock.labels import label

    has_labels = any(label(variant) != variant.id for variant in variants)
    rows: list[list[str | Cell]] = []
    for variant in variants:
        names = [
            f"{variant.id} (fallback)" if variant.is_fallback else variant.id,
            *[label(variant)] * has_labels,
        ]
        for output in variant.outputs:
            rows.append([*names, output.name, output.version, output.build, str(output.build_number)])
            names = [""] * len(names)
    return Table(
        columns=("Variant", *["Label"] * has_labels, "Package", "Version", "Build", "Number"), rows=rows
    )


def _origins(variant: Variant) -> Table:
    rows: list[list[str | Cell]] = []
    for name, value in variant.config.items():
        key = variant.pins.keys[name]
        others = (k for layer in variant.pins.layers for k in layer.keys if k.name == name)
        beaten = [
            f"{display_path(k.file)}:{k.line}" for k in others if (k.file, k.line) != (key.file, key.line)
        ]
        rows.append(
            [name, value, f"{display_path(key.file)}:{key.values[0].line}", Cell(", ".join(beaten), "dim")]
        )
    return Table(title=variant.id, columns=("Key", "Value", "From", "Overrides"), rows=rows)
