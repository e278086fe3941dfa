"""Parse a package's `info/` folder, or its record in an environment's `conda-meta/`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from forgeline.binary.errors import MalformedError
from forgeline.binary.model import Metadata, PackageFile

RECIPES = ("info/recipe/rendered_recipe.yaml", "info/recipe/meta.yaml")
_DOCUMENTS = ("info/index.json", "info/paths.json", "info/hash_input.json")
INFO_FILES = frozenset({*_DOCUMENTS, "info/files", "info/run_exports.json", *RECIPES})
"""The files that `read_metadata` reads."""

MAX_INFO_BYTES = 128 * 2**20
_MAX_RECIPE_BYTES = 2**22
_MAX_RECIPE_DEPTH = 64

_MISSING_KEYS = ("missing_dso_allowlist", "missing_dso_whitelist")
_RUN_PATH_KEYS = ("rpath_allowlist", "runpath_whitelist")


def read_metadata(info: Mapping[str, bytes]) -> Metadata:
    """Parse those of the `INFO_FILES` that the package has."""
    if "info/index.json" not in info:
        raise MalformedError("it has no info/index.json")
    documents = {name: parse_json(data, name) for name, data in info.items() if name in _DOCUMENTS}
    if "info/paths.json" in documents:
        listed = read_paths(documents["info/paths.json"])
    elif "info/files" in info:
        listed = dict.fromkeys(
            info["info/files"].decode(errors="surrogateescape").splitlines(), PackageFile()
        )
    else:
        listed = None
    recipe = next((info[name] for name in RECIPES if name in info), b"")
    variant = documents.get("info/hash_input.json", {})
    metadata = _metadata(documents["info/index.json"], listed, variant, recipe)
    return replace(metadata, run_exports=_run_exports(info.get("info/run_exports.json", b"{}")))


def read_record(record: Mapping[str, Any], prefix: str, recipe: bytes = b"") -> Metadata:
    """Parse a file of an environment's `conda-meta/`."""
    entries = _entries(_field(record, "paths_data", dict) or {})
    hashes = {path: _field(entry, "sha256_in_prefix", str) for path, entry in entries}
    listed = {
        path: PackageFile(sha256=hashes.get(path), placeholder=prefix) for path in _texts(record, "files")
    }
    return _metadata(record, listed, {}, recipe)


def parse_json(data: bytes, name: str) -> dict[str, Any]:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"{name} is not valid JSON ({error})") from error
    if not isinstance(document, dict):
        raise MalformedError(f"{name} is not a JSON object")
    return document


def _metadata(
    index: Mapping[str, Any],
    listed: Mapping[str, PackageFile] | None,
    variant: Mapping[str, Any],
    recipe: bytes,
) -> Metadata:
    if not (name := _field(index, "name", str)):
        raise MalformedError("its metadata names no package")
    metadata = Metadata(
        name=name,
        version=str(index.get("version", "")),
        build=str(index.get("build", "")),
        build_number=number if isinstance(number := index.get("build_number"), int) else 0,
        subdir=_field(index, "subdir", str) or "",
        depends=_texts(index, "depends"),
        constrains=_texts(index, "constrains"),
        variant={key: value for key, value in variant.items() if isinstance(value, str)},
        listed=listed,
        allowed_missing=_allow_list(recipe, _MISSING_KEYS),
        allowed_run_paths=_allow_list(recipe, _RUN_PATH_KEYS),
    )
    identity = (name, metadata.version, metadata.build, metadata.subdir)
    for text in (*identity, *metadata.depends, *metadata.constrains):
        if not text.replace("\t", " ").isprintable():
            raise MalformedError(f"{text!a} in its metadata is not printable text")
    return metadata


def _run_exports(data: bytes) -> tuple[str, ...]:
    """An invalid file is ignored, as installers do."""
    with suppress(MalformedError):
        kinds = parse_json(data, "info/run_exports.json")
        return tuple(dict.fromkeys(spec for kind in kinds for spec in _texts(kinds, kind)))
    return ()


def read_paths(document: Mapping[str, Any]) -> dict[str, PackageFile]:
    """The files in a `paths.json`."""
    return {
        path: PackageFile(
            size=_field(entry, "size_in_bytes", int),
            sha256=_field(entry, "sha256", str),
            link="" if entry.get("path_type") == "softlink" else None,
            placeholder=_field(entry, "prefix_placeholder", str),
        )
        for path, entry in _entries(document)
    }


def _entries(document: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for entry in _field(document, "paths", list) or ():
        if not isinstance(entry, dict) or not (path := _field(entry, "_path", str)):
            raise MalformedError("its list of files has an entry without a path")
        if entry.get("path_type") != "directory":
            yield path, entry


def _field(document: Mapping[str, Any], key: str, kind: type) -> Any:
    value = document.get(key)
    if value is not None and not isinstance(value, kind):
        raise MalformedError(f"{key!r} in its metadata has the wrong type")
    return value


def _texts(document: Mapping[str, Any], key: str) -> tuple[str, ...]:
    values = _field(document, key, list) or ()
    if not all(isinstance(value, str) for value in values):
        raise MalformedError(f"{key!r} in its metadata is not a list of texts")
    return tuple(values)


def _allow_list(recipe: bytes, keys: tuple[str, ...]) -> tuple[str, ...]:
    """The recipe's list under any of these keys. An invalid recipe is ignored, as installers do."""
    if len(recipe) > _MAX_RECIPE_BYTES or not any(key.encode() in recipe for key in keys):
        return ()
    depth = 0
    with suppress(yaml.YAMLError):
        # Events, since building the document would recurse as deeply as it is nested.
        events = yaml.parse(recipe, yaml.CBaseLoader)
        for event in events:
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_RECIPE_DEPTH:
                break
            if getattr(event, "value", None) in keys and isinstance(next(events), yaml.SequenceStartEvent):
                return tuple(_scalars(events))
    return ()


def _scalars(events: Iterable[yaml.Event]) -> Iterator[str]:
    for event in events:
        if not isinstance(event, yaml.ScalarEvent):
            return
        yield event.value
