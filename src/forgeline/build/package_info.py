"""Read the metadata of built packages, and compare their contents."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from io import BufferedReader
from pathlib import Path
from tarfile import TarFile, TarInfo
from typing import Any, cast

import yaml
from conda_package_streaming.package_streaming import stream_conda_component

from forgeline.errors import InputError
from forgeline.util import files

_PARSERS: Mapping[str, Callable[[bytes], Any]] = {
    "index.json": json.loads,
    "paths.json": json.loads,
    "tests/tests.yaml": yaml.safe_load,
}
_MAX_PARSED_BYTES = 2**28


def read_info(package: Path) -> dict[str, Any]:
    """The files under info/ by name: those that we use with their content, the others with None."""
    info: dict[str, Any] = {}
    try:
        for tar, member in stream_conda_component(package, component="info"):
            folder, _, name = member.name.partition("/")
            if folder == "info" and member.isfile() and (stream := tar.extractfile(member)):
                info[name] = _PARSERS[name](stream.read(_MAX_PARSED_BYTES)) if name in _PARSERS else None
    except Exception as error:  # each layer of the archive has error types of its own
        raise _unreadable(package, str(error)) from error
    if not isinstance(info.get("index.json"), dict):
        raise _unreadable(package, "it has no info/index.json")
    return info


def _unreadable(package: Path, cause: str) -> InputError:
    fix = "Copy, download or build it again."
    return InputError(f"is not a readable conda package: {cause}", file=files.display_path(package), fix=fix)


def packaged_files(package: Path) -> list[dict[str, Any]]:
    """The entries of its paths.json."""
    return list((read_info(package).get("paths.json") or {}).get("paths", ()))


def built_at(package: Path) -> int:
    return int(read_info(package)["index.json"].get("timestamp", 0))


def interface_digest(package: Path) -> str:
    """A digest of what gets compiled into the package's dependents: its headers and static libraries."""
    compiled_in = [
        (entry["_path"], entry.get("sha256"))
        for entry in packaged_files(package)
        if "include" in entry["_path"].split("/")[:-1]
        or entry["_path"].endswith((".a", ".h", ".hpp", ".pxd"))
    ]
    return hashlib.sha256(repr(sorted(compiled_in)).encode()).hexdigest()


def differing_files(one: Path, other: Path) -> list[str]:
    first, second = dict(_digests(one)), dict(_digests(other))
    return sorted(name for name in first.keys() | second.keys() if first.get(name) != second.get(name))


def _digests(package: Path) -> Iterator[tuple[str, tuple[int, str]]]:
    for component in ("info", "pkg") if package.suffix == ".conda" else ("pkg",):
        for tar, member in stream_conda_component(package, component=component):
            yield member.name, (member.mode, _digest(tar, member))


def _digest(tar: TarFile, member: TarInfo) -> str:
    if member.isfile() and (stream := tar.extractfile(member)):
        return hashlib.file_digest(cast("BufferedReader", stream), "sha256").hexdigest()
    return member.linkname
