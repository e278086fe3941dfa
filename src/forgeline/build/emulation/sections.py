"""Read the tests that either builder stored in a package."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from forgeline.util import files

_IMPORT = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"
_PIP = "import runpy; runpy.run_module('pip', run_name='__main__')"


@dataclass(frozen=True, kw_only=True)
class TestSection:
    interpreter: str
    """`bash`, `cmd`, `python`, or something that cannot be run here."""
    script: str = ""
    arguments: tuple[str, ...] = ()
    folder: Path
    """Where it runs. A relative one is in the test's environment."""
    variables: Mapping[str, str] = field(default_factory=dict)
    run: tuple[str, ...] = ()
    build: tuple[str, ...] = ()
    """The requirements for this machine."""


def read_sections(info: Path, *, is_windows: bool) -> list[TestSection]:
    """`info` is the package's unpacked info folder."""
    if (listing := info / "tests/tests.yaml").is_file():
        entries = enumerate(yaml.safe_load(files.read_text(listing)))
        return [s for n, entry in entries for s in _of_recipe_yaml(entry, info / f"tests/{n}", is_windows)]
    return list(_of_meta_yaml(info / "test"))


def _of_recipe_yaml(entry: Mapping[str, Any], folder: Path, is_windows: bool) -> Iterator[TestSection]:
    if "python" in entry:
        test = entry["python"]
        if imports := tuple(test.get("imports", ())):
            yield TestSection(interpreter="python", script=_IMPORT, arguments=imports, folder=folder)
        if test.get("pip_check", True):
            yield TestSection(
                interpreter="python", script=_PIP, arguments=("check",), folder=folder, run=("pip",)
            )
    elif "script" in entry:
        script = entry["script"] if isinstance(entry["script"], dict) else {"content": entry["script"]}
        content, needs = script.get("content") or "", entry.get("requirements") or {}
        yield TestSection(
            interpreter=script.get("interpreter") or ("cmd" if is_windows else "bash"),
            script=content if isinstance(content, str) else "\n".join(content),
            folder=Path(script.get("cwd") or folder),
            variables={name: str(value) for name, value in (script.get("env") or {}).items()},
            run=tuple(needs.get("run", ())),
            build=tuple(needs.get("build", ())),
        )
    elif "package_contents" not in entry:  # the builder checked those
        yield TestSection(interpreter=next(iter(entry)), folder=folder)


def _of_meta_yaml(folder: Path) -> Iterator[TestSection]:
    listing = folder / "test_time_dependencies.json"
    run = tuple(json.loads(listing.read_bytes())) if listing.is_file() else ()
    interpreters = {".py": "python", ".sh": "bash", ".bat": "cmd"}
    for path in sorted(folder.glob("run_test.*")):
        if re.search(r"^(?!\s*(#|$))", script := files.read_text(path), re.MULTILINE):
            interpreter = interpreters.get(path.suffix, path.name)
            yield TestSection(interpreter=interpreter, script=script, folder=folder, run=run)
