"""Recent solves, kept on disk: loading a channel's index takes longer than reading a large package."""

import hashlib
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from forgeline import files
from forgeline.engines.cache import cache_root
from forgeline.engines.condarc import Condarc, is_local
from forgeline.engines.solver import Record, Request, Solution

_FOLDER = "info/solves-v1"
_FRESH_SECONDS = 3600


def recall(request: Request, condarc: Condarc) -> Solution | None:
    """The records come back without their URLs, which may hold a token."""
    path = _place(request, condarc)
    try:
        if not condarc.offline and time.time() - path.stat().st_mtime > _FRESH_SECONDS:
            return None
        return Solution(records=tuple(map(_record, json.loads(path.read_bytes()))))
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def remember(request: Request, condarc: Condarc, solution: Solution) -> None:
    if not any(map(is_local, request.channels)):  # a build may change those at any moment
        entries = [asdict(record) | {"url": ""} for record in solution.records]
        files.write_text(_place(request, condarc), json.dumps(entries))


def _record(entry: dict[str, Any]) -> Record:
    lists: dict[str, Any] = {key: tuple(value) for key, value in entry.items() if isinstance(value, list)}
    return Record(**(entry | lists))


def _place(request: Request, condarc: Condarc) -> Path:
    addresses = [condarc.address(channel, "") for channel in condarc.expand(request.channels)]
    key = hashlib.sha256(ascii((request, addresses)).encode()).hexdigest()
    return cache_root() / _FOLDER / f"{key}.json"
