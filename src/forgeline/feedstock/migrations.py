"""Apply conda-forge's migrations to a feedstock's pins, by having conda-smithy do it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from forgeline.builders import migration_files, smithy
from forgeline.feedstock.variant_ids import version_order
from forgeline.model.outputs import as_text, normalize_key
from forgeline.model.pins import Pins, PinValue, VariantFile, VariantKey

_MACOS_TARGETS = ("c_stdlib_version", "MACOSX_DEPLOYMENT_TARGET")


def migrations_of(root: Path, previewed: Sequence[str]) -> list[Path]:
    """The feedstock's migrations and the `previewed` ones, which replace any of the same name."""
    paths = [*migration_files.in_effect(root), *map(migration_files.find, previewed)]
    return list({path.name: path for path in paths}.values())


def migrated(
    pins: Pins,
    migrations: Sequence[Path],
    read: Callable[[Path], VariantFile],
    *,
    platform: str,
    environ: Mapping[str, str],
) -> Pins:
    """Apply the migrations. Each value keeps the file and line that it came from."""
    before: dict[str, object] = {name: key.texts for name, key in pins.keys.items()}
    before["zip_keys"] = [list(group) for group in pins.zip_groups]
    after = smithy.apply_migrations(before, migrations, platform=platform, environ=environ)
    groups = tuple(tuple(map(normalize_key, group)) for group in after.pop("zip_keys", ()))
    layers = [read(path) for path in migrations]
    keys = {}
    for name, texts in ((normalize_key(name), texts) for name, texts in after.items()):
        sources = [key for layer in reversed(layers) for key in layer.keys if key.name == name]
        if texts == before.get(name):
            keys[name] = pins.keys[name]
        elif name != "migrator_ts" and not isinstance(texts, dict) and (sources or name in pins.keys):
            listed = [texts] if isinstance(texts, str) else texts
            keys[name] = _with_values(
                [*sources, *filter(None, [pins.keys.get(name)])], list(map(as_text, listed))
            )
    known = (tuple(name for name in group if name in keys) for group in groups)
    return Pins(
        layers=(*pins.layers, *layers),
        keys=keys,
        zip_groups=tuple(group for group in known if len(group) > 1),
    )


def as_smithy_writes(pins: Pins, platform: str) -> Pins:
    """conda-smithy quotes every number, which affects hashes, and sets both macOS targets to the newer."""
    keys = {
        name: replace(
            key,
            values=tuple(v if isinstance(v.typed, bool) else replace(v, typed=v.text) for v in key.values),
        )
        for name, key in pins.keys.items()
    }
    targets = [keys[name] for name in _MACOS_TARGETS if name in keys]
    if (
        platform.startswith("osx")
        and _MACOS_TARGETS[0] in keys
        and all(len(key.values) == 1 for key in targets)
    ):
        newest = max(targets, key=lambda key: version_order(key.texts[0]))
        keys |= {name: replace(newest, name=name) for name in _MACOS_TARGETS}
    return replace(pins, keys=keys)


def _with_values(sources: Sequence[VariantKey], texts: Sequence[str]) -> VariantKey:
    """A key has one file: the first source's. A value from another points to the key's own line there."""
    key = sources[0]
    values = {
        v.text: v if one is key else replace(v, line=key.line)
        for one in reversed(sources)
        for v in one.values
    }
    return replace(
        key,
        values=tuple(values.get(text) or PinValue(text=text, typed=text, line=key.line) for text in texts),
    )
