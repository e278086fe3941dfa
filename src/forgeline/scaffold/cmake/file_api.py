"""Reads targets, compiler flags and install rules from the reply of CMake's file API."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from forgeline.scaffold.detect.configuration import Binary, Compilation
from forgeline.scaffold.detect.ninja import read_sonames
from forgeline.util.files import read_text_or_empty

QUERY = ".cmake/api/v1/query/codemodel-v2"

_MAX_FILES_PER_RULE = 3  # of a long list of headers, a few show that the rule ran
_KINDS: dict[str, Any] = {
    "EXECUTABLE": "program",
    "SHARED_LIBRARY": "shared",
    "STATIC_LIBRARY": "static",
    "MODULE_LIBRARY": "module",
}
_FINDCUDA_FLAGS = re.compile(r"(?m)^set\((?:CUDA_NVCC_FLAGS|CMAKE_HOST_FLAGS|nvcc_flags) (.*)\)")


class CodeModel:
    """Empty if CMake did not get as far as generating the build."""

    def __init__(self, build: Path, prefix: Path) -> None:
        self._build, self._prefix, self._reply = build, prefix, build / ".cmake/api/v1/reply"
        self._source, self._targets, self._installers = build, [], []
        for path in self._reply.glob("codemodel-v2-*.json"):
            model = self._load(path.name)
            self._source, configuration = Path(model["paths"]["source"]), model["configurations"][0]
            self._targets = [self._load(target["jsonFile"]) for target in configuration["targets"]]
            folders = (self._load(folder["jsonFile"]) for folder in configuration["directories"])
            rules = (rule for folder in folders for rule in folder["installers"])
            self._installers = [
                rule for rule in rules if "destination" in rule and not rule.get("isExcludeFromAll")
            ]

    def installed_targets(self, *kinds: str) -> set[str]:
        return {target["name"] for target in self._targets if "install" in target and target["type"] in kinds}

    @cached_property
    def binaries(self) -> list[Binary]:
        sonames = read_sonames(self._build)
        return [
            Binary(
                kind=_KINDS[target["type"]],
                path=(path := target["artifacts"][0]["path"]),
                is_installed="install" in target,
                soname=next((name for name in sonames if name.startswith(posixpath.basename(path))), ""),
            )
            for target in self._targets
            if target["type"] in _KINDS and target.get("artifacts")
        ]

    def compilations(self) -> Iterator[Compilation]:
        for target in self._targets:
            paths = [self._source / source["path"] for source in target.get("sources", ())]
            for group in target.get("compileGroups", ()):
                yield Compilation(
                    target=target["name"],
                    flags=" ".join(one["fragment"] for one in group.get("compileCommandFragments", ())),
                    sources=tuple(paths[index] for index in group["sourceIndexes"]),
                    is_cuda=group["language"] == "CUDA",
                )
        # FindCUDA compiles in custom commands, each of which runs a script that holds the flags.
        for script in self._build.rglob("*_generated_*.Release.cmake"):
            text = read_text_or_empty(script)
            yield Compilation(
                target=script.parent.stem,
                flags=re.sub(r'[;"]', " ", " ".join(_FINDCUDA_FLAGS.findall(text))),
                sources=tuple(map(Path, re.findall(r'(?m)^set\(source_file "(.*)"\)', text))),
                is_cuda=True,
            )

    def installed_files(self) -> tuple[dict[str, Path], tuple[str, ...]]:
        """Every file that may be installed, and a sample of those that surely are.

        The reply does not show the patterns that filter a folder.
        """
        everything: dict[str, Path] = {}
        sure: list[str] = []
        for rule in self._installers:
            folder = Path(posixpath.normpath(self._prefix / rule["destination"]))
            if not folder.is_relative_to(self._prefix):
                continue
            own = {
                (folder / name).relative_to(self._prefix).as_posix(): path
                for name, path in self._files_of(rule)
            }
            everything |= own
            if rule["type"] != "directory" and not rule.get("isOptional"):
                sure += [name for name in own if not re.search(r"\.so\.\d|\d\.so$|python3|cpython", name)][
                    :_MAX_FILES_PER_RULE
                ]
        return everything, tuple(dict.fromkeys(sure))

    def _files_of(self, rule: dict[str, Any]) -> Iterator[tuple[str, Path]]:
        top = self._build if rule["type"] in ("target", "export") else self._source
        for entry in rule.get("paths", ()):
            origin, name = (
                (entry, posixpath.basename(entry)) if isinstance(entry, str) else (entry["from"], entry["to"])
            )
            if rule["type"] == "directory":
                inside = sorted(path for path in (top / origin).rglob("*") if path.is_file())
                yield from ((f"{name or '.'}/{path.relative_to(top / origin)}", path) for path in inside)
            else:
                yield name, top / origin

    def _load(self, name: str) -> Any:
        return json.loads((self._reply / name).read_text(encoding="utf-8", errors="replace"))
