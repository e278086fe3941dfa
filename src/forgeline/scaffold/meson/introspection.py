"""Reads targets, compiler flags and installed files from Meson's introspection files."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from forgeline.scaffold.detect.configuration import (
    Binary,
    Compilation,
    Configuration,
)
from forgeline.scaffold.detect.ninja import read_sonames
from forgeline.scaffold.detect.workspace import Run

_KINDS: dict[str, Any] = {
    "executable": "program",
    "shared library": "shared",
    "static library": "static",
    "shared module": "module",
}


def with_introspection(found: Configuration, run: Run) -> Configuration:
    def report(name: str) -> Any:
        return json.loads((run.folder / f"meson-info/intro-{name}.json").read_bytes())

    about, targets, sonames = report("projectinfo"), report("targets"), read_sonames(run.folder)
    places = ((Path(to), Path(origin)) for origin, to in report("installed").items())
    installed: dict[str, Path] = {}
    for to, origin in ((to, origin) for to, origin in places if to.is_relative_to(run.prefix)):
        inside = (
            [path for path in sorted(origin.rglob("*")) if path.is_file()] if origin.is_dir() else [origin]
        )
        installed |= {
            (to / path.relative_to(origin)).relative_to(run.prefix).as_posix(): path for path in inside
        }
    binaries = [
        Binary(
            kind=_KINDS[target["type"]],
            path=(path := Path(target["filename"][0])).relative_to(run.folder).as_posix(),
            is_installed=target["installed"],
            soname=next((name for name in sonames if path.name.startswith(name)), ""),
        )
        for target in targets
        if target["type"] in _KINDS
    ]
    sure = [name for name in installed if re.fullmatch(r"bin/[^/]+|lib/[^/]+\.(so|a)|lib/pkgconfig/.*", name)]
    return replace(
        found,
        metadata=replace(
            found.metadata, name=about["descriptive_name"], version=about["version"].replace("undefined", "")
        ),
        compilations=[one for target in targets for one in _compilations(target)],
        binaries=binaries,
        installed=installed,
        surely_installed=tuple(sure),
    )


def _compilations(target: Mapping[str, Any]) -> Iterator[Compilation]:
    for group in target["target_sources"]:
        if "language" in group:
            yield Compilation(
                target=target["name"],
                flags=" ".join(group["parameters"]),
                sources=tuple(map(Path, group["sources"])),
                is_cuda=group["language"] == "cuda",
            )
