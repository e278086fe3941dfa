"""`forgeline matrix`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from forgeline.cli._options import directory_argument, matrix_options, selection_options
from forgeline.cli._output import reporting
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
    from forgeline.feedstock import load_matrix

    if explain:
        selection = replace(selection, only=(explain,), select=())
    variants = selection.apply(load_matrix(directory, options=options))
    packages = {output.stem for variant in variants for output in variant.outputs}
    return Report(
        title="forgeline matrix",
        data={"variants": [_as_json(variant, with_origins=bool(explain)) for variant in variants]},
        sections=[_packages(variants), *map(_origins, variants if explain else ())],
        summary=f"{plural(len(variants), 'variant')}, {plural(len(packages), 'package')}",
    )


def _as_json(variant: Variant, *, with_origins: bool) -> dict[str, object]:
    outputs = [
        {field: getattr(output, field) for field in ("name", "version", "build", "build_number", "subdir")}
        for output in variant.outputs
    ]
    described: dict[str, object] = {
        "id": variant.id,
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
    rows: list[list[str | Cell]] = []
    for variant in variants:
        label = f"{variant.id} (fallback)" if variant.is_fallback else variant.id
        for output in variant.outputs:
            rows.append([label, output.name, output.version, output.build, str(output.build_number)])
            label = ""
    return Table(columns=("Variant", "Package", "Version", "Build", "Number"), rows=rows)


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
