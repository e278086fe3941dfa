"""Variant files layered into one configuration."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from forgeline.errors import ForgelineError
from forgeline.feedstock.layout import BuilderName
from forgeline.feedstock.variant_file import Key, VariantFile
from forgeline.model.outputs import VariantConfig, as_text
from forgeline.rules.check import ZIP_LENGTH
from forgeline.util import files


class ZipLengthError(ForgelineError):
    """No matrix can be made, but the files were read: this is a finding that happens to end the job."""

    rule = ZIP_LENGTH.name


@dataclass(frozen=True, kw_only=True)
class Pins:
    layers: tuple[VariantFile, ...]
    keys: Mapping[str, Key]
    """Each key as the last layer that has it sets it."""
    zip_groups: tuple[tuple[str, ...], ...]

    def for_builder(self, builder: BuilderName) -> VariantConfig:
        config: dict[str, object] = {}
        if builder == "conda-build":
            config |= _options(self.layers)
        config |= {name: [value.typed for value in key.values] for name, key in self.keys.items()}
        if self.zip_groups:
            config["zip_keys"] = [list(group) for group in self.zip_groups]
        return config

    def combinations(self, names: Collection[str]) -> Iterator[dict[str, str]]:
        """Every way to give these keys a value each, in the files' order and true to the zip groups."""
        axes = []
        for group in self._axes():
            if wanted := [name for name in group if name in names]:
                rows = dict.fromkeys(zip(*(self.texts(name) for name in wanted), strict=True))
                axes.append([dict(zip(wanted, row, strict=True)) for row in rows])
        for rows_chosen in itertools.product(*axes):
            yield {name: text for row in rows_chosen for name, text in row.items()}

    def narrowed(self, chosen: Mapping[str, str]) -> "Pins":
        """Only the rows that agree with the chosen values."""
        keys = dict(self.keys)
        for group in self._axes():
            if tests := [(self.texts(name), chosen[name]) for name in group if name in chosen]:
                rows = [i for i in range(len(tests[0][0])) if all(texts[i] == text for texts, text in tests)]
                keys |= {name: _rows(keys[name], rows) for name in group}
        return replace(self, keys=keys)

    def texts(self, name: str) -> list[str]:
        """A key's values as they appear in a variant's `config`. Empty for a key that is not set."""
        return [as_text(value.typed) for value in self.keys[name].values] if name in self.keys else []

    def _axes(self) -> Iterable[tuple[str, ...]]:
        group_of = {name: group for group in self.zip_groups for name in group}
        return dict.fromkeys(group_of.get(name, (name,)) for name in self.keys)


def merge(layers: Sequence[VariantFile], *, subsets: bool) -> Pins:
    """The later layer wins, key by key; zip groups add up.

    With `subsets`, a layer that gives one zipped key some of its earlier values picks those rows, as in
    conda-build and conda-smithy. rattler-build knows no such thing.
    """
    groups = _joined(group for layer in layers for group in layer.zip_groups)
    keys: dict[str, Key] = {}
    for layer in layers:
        given = {key.name: key for key in layer.keys if key.name != "target_platform"}
        for group in groups if subsets else ():
            given |= _picked_rows([keys[name] for name in group if name in keys], given)
        keys |= given
    groups = [known for group in groups if len(known := tuple(name for name in group if name in keys)) > 1]
    for group in groups:
        _require_equal_lengths([keys[name] for name in group], layers)
    return Pins(layers=tuple(layers), keys=keys, zip_groups=tuple(groups))


def _joined(groups: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    joined: list[tuple[str, ...]] = []
    for group in groups:
        overlapping = [other for other in joined if set(other) & set(group)]
        joined = [other for other in joined if other not in overlapping]
        joined.append(tuple(dict.fromkeys(itertools.chain(*overlapping, group))))
    return joined


def _picked_rows(group: Sequence[Key], given: Mapping[str, Key]) -> dict[str, Key]:
    lengths = {len(key.values) for key in group}
    restated = [(key, given[key.name]) for key in group if key.name in given]
    if (
        len(lengths) != 1
        or len(restated) == len(group)
        or all(len(new.values) in lengths for _, new in restated)
    ):
        return {}
    rows = set(range(lengths.pop()))
    for old, new in restated:
        wanted = {value.text for value in new.values}
        if not wanted <= {value.text for value in old.values}:
            return {}
        rows &= {row for row, value in enumerate(old.values) if value.text in wanted}
    return {key.name: _rows(key, sorted(rows)) for key in group} if rows else {}


def _rows(key: Key, rows: Iterable[int]) -> Key:
    return replace(key, values=tuple(key.values[row] for row in rows))


def _require_equal_lengths(group: Sequence[Key], layers: Sequence[VariantFile]) -> None:
    lengths = [len(key.values) for key in group]
    if len(set(lengths)) == 1:
        return
    order = [layer.path for layer in layers]
    odd = max(group, key=lambda key: (order.index(key.file), -lengths.count(len(key.values))))
    listed = (f"{key.name} has {len(key.values)} ({files.shown(key.file)}:{key.line})" for key in group)
    raise ZipLengthError(
        "\n".join(["zipped keys must have equally many values", *listed]),
        fix=ZIP_LENGTH.fix,
        file=files.shown(odd.file),
        line=odd.line,
    )


def _options(layers: Iterable[VariantFile]) -> dict[str, object]:
    """conda-build extends these from layer to layer."""
    options: dict[str, object] = {}
    for layer in layers:
        for name, value in layer.options.items():
            match options.get(name), value:
                case dict(old), dict(new):
                    options[name] = old | new
                case list(old), list(new):
                    options[name] = old + new
                case _ if value:
                    options[name] = value
    return options
