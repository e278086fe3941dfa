"""Cache a builder's render until one of its inputs changes. conda-build takes seconds just to start."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from forgeline.conda import masking, secret_values
from forgeline.util import files
from forgeline.util.cache import cache_root

_FORMAT = 1
_LOOKS_ELSEWHERE = re.compile(
    r"\bload_\w+\(|\bgit\.\w+\(|\b(GIT|HG)_|time\.\w+[.(]|\{%-?\s*(include|import|from|extends)\b"
    r"|\benv(iron)?\.(get|exists)\(\s*(?!['\"]\w+['\"]\s*[,)])"
)


def cached_render(render: Callable[[], Any], recipe: Path, *, request: object, tool: Path) -> Any:
    """Call `render`, whose result must be JSON data, unless that is cached. One with a secret never is."""
    text = files.read_text(recipe)
    if _LOOKS_ELSEWHERE.search(text):
        return render()
    words = {*re.findall(r"\w+", text), "CONDA_PY", "CONDA_NPY"}
    inputs = (
        [_FORMAT, request, recipe, text, tool, tool.stat().st_mtime_ns],
        [(path, files.sha256(path)) for path in sorted(_files_read_by(recipe, text)) if path.is_file()],
        {name: os.environ[name] for name in sorted(words & set(os.environ))},
    )
    return cached_json(render, inputs)


def cached_json(render: Callable[[], Any], inputs: object) -> Any:
    key = hashlib.sha256(json.dumps(inputs, default=str).encode()).hexdigest()
    path = cache_root() / "renders" / f"{key}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    result = render()
    if not _has_secret(stored := json.dumps(result)):
        with suppress(OSError):  # a cache that cannot be written only costs time
            files.write_text(path, stored, durable=False)
    return result


def _has_secret(rendered: str) -> bool:
    declared = re.findall(r"\w+", " ".join(re.findall(r'"secrets": \[(.*?)\]', rendered)))
    secrets = [s for name in declared for s in secret_values.in_variable(name, os.environ.get(name, ""))]
    return masking.mask(rendered, [*secrets, *secret_values.in_environment()]) != rendered


def _files_read_by(recipe: Path, text: str) -> set[Path]:
    """conda-build searches the scripts for variant keys, and merges recipe_append.yaml into the recipe."""
    found = (path for pattern in ("recipe_*.yaml", "*.sh", "*.bat") for path in recipe.parent.glob(pattern))
    return {*found, *(recipe.parent / name for name in re.findall(r"[\w./-]+\.(?:sh|bat)\b", text))}
