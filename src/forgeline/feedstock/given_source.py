"""`--source`: build from a local checkout or archive, in place of the recipe's first source."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import yaml

from forgeline.errors import InputError
from forgeline.feedstock.matrix import Matrix, Variant
from forgeline.feedstock.sources import ADDRESSES, source_entries, sources_in
from forgeline.model.outputs import Output
from forgeline.util import files
from forgeline.util.yaml_files import compose, fields_of

_KEPT = ("patches", "folder", "target_directory")
_ARCHIVE = re.compile(r".+\.(tar(\.(gz|bz2|xz|zst))?|t[gbx]z2?|zip)")


def with_source(matrix: Matrix, source: Path) -> Matrix:
    """A recipe in a subfolder gets it too, if it has the same source. Patches still apply."""
    source = source.expanduser().resolve()
    if not (source.is_dir() or (source.is_file() and _ARCHIVE.fullmatch(source.name))):
        message = "is neither a folder nor a tar or zip archive" if source.exists() else "does not exist"
        raise InputError(
            message, file=files.display_path(source), fix="Name a checkout or a release archive."
        )
    with_sources = [variant for variant in matrix.variants if any(source_entries(variant))]
    if not with_sources:
        file = files.display_path(matrix.feedstock.recipes[0].file)
        raise InputError("has no source to replace", file=file, fix="Leave out --source.")
    firsts = {
        _identity(next(source_entries(v)), v) for v in with_sources if v.recipe == with_sources[0].recipe
    }
    checksum = files.sha256(source) if source.is_file() else ""
    return replace(matrix, variants=tuple(_replaced(v, firsts, source, checksum) for v in matrix.variants))


def _address(entry: Mapping[str, Any]) -> str:
    address = next((entry[key] for key in ADDRESSES if entry.get(key)), "")
    return str(address[0] if isinstance(address, list) else address)


def _identity(entry: Mapping[str, Any], variant: Variant) -> str:
    return os.path.normpath(variant.recipe.folder / entry["path"]) if entry.get("path") else _address(entry)


def _replaced(variant: Variant, identities: set[str], source: Path, checksum: str) -> Variant:
    if not (old := next((e for e in source_entries(variant) if _identity(e, variant) in identities), None)):
        return variant
    relative = os.path.relpath(source, variant.recipe.folder.resolve())
    address = {"url": source.as_uri(), "sha256": checksum} if checksum else {"path": relative}

    def swapped(part: Output) -> Output:
        entries = [
            {**address, **{key: entry[key] for key in _KEPT if key in entry}}
            if _address(entry) == _address(old)
            else entry
            for entry in sources_in(part.recipe)
        ]
        return replace(
            part,
            recipe={**part.recipe, "source": entries} if entries else part.recipe,
            staging=part.staging and swapped(part.staging),
            shared_build=part.shared_build and swapped(part.shared_build),
        )

    new = replace(variant, outputs=tuple(map(swapped, variant.outputs)), given_source=source)
    text = files.read_text(variant.recipe.file)
    if variant.recipe.builder.quirks.recipe_is_yaml:
        return replace(new, recipe_text=_rewritten(text, variant.recipe.file, _address(old), address))
    # A meta.yaml is no YAML yet, but of two `source` keys conda-build takes the last.
    entries = json.dumps(next(part.recipe["source"] for part in new.parts if part.recipe.get("source")))
    return replace(new, recipe_text=f"{text}\n{{% raw %}}source: {entries} #{{% endraw %}}\n")


def _rewritten(text: str, file: Path, old: str, address: Mapping[str, str]) -> str:
    root = cast(yaml.Node, compose(text, file))
    added = cast(yaml.MappingNode, yaml.compose(json.dumps(address))).value
    entries = [node for node in _source_nodes(root) if _may_render_as(node, old)]
    for node in entries:
        node.value = [*added, *(pair for pair in node.value if pair[0].value in _KEPT)]
    if not entries:
        fix = "Write the source's address in the recipe as plain text with `${{ }}` expressions."
        raise InputError(
            "its source cannot be found, and so not replaced", file=files.display_path(file), fix=fix
        )
    # The base dumper leaves each scalar quoted or plain as it was, and so of the same type.
    return str(yaml.serialize(root, Dumper=yaml.BaseDumper, allow_unicode=True, width=10**6))


def _source_nodes(node: yaml.Node, *, is_source: bool = False) -> Iterator[yaml.MappingNode]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _source_nodes(item, is_source=is_source)
    elif isinstance(node, yaml.MappingNode):
        fields = fields_of(node)
        if is_source and "if" not in fields:
            yield node
        for key in fields.keys() & {"then", "else", "outputs", "cache", "source"}:
            yield from _source_nodes(fields[key], is_source=is_source or key == "source")


def _may_render_as(entry: yaml.MappingNode, address: str) -> bool:
    node = next((value for key, value in fields_of(entry).items() if key in ADDRESSES), None)
    first = node.value[0] if isinstance(node, yaml.SequenceNode) and node.value else node
    parts = re.split(r"\$\{\{.*?\}\}", str(first.value)) if first else []
    return bool(parts and re.fullmatch(".*".join(map(re.escape, parts)), address))
