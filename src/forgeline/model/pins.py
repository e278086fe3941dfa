"""Variant files as data: their keys, their values with line numbers, and the merged result."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from forgeline.model.outputs import Scalar, VariantConfig, as_text


@dataclass(frozen=True, kw_only=True)
class PinValue:
    text: str
    typed: Scalar
    """The value as rattler-build types it, which affects the package's hash."""
    line: int


@dataclass(frozen=True, kw_only=True)
class VariantKey:
    name: str
    values: tuple[PinValue, ...]
    file: Path
    line: int

    @property
    def texts(self) -> list[str]:
        return [value.text for value in self.values]

    @cached_property
    def rows(self) -> Mapping[str, Sequence[int]]:
        """The positions of each value, by its text in a variant's `config`."""
        rows: dict[str, list[int]] = {}
        for row, value in enumerate(self.values):
            rows.setdefault(as_text(value.typed), []).append(row)
        return rows


@dataclass(frozen=True, kw_only=True)
class VariantFile:
    path: Path
    keys: tuple[VariantKey, ...]
    """In the file's order, repeated ones too. Keys whose values were all deselected are left out."""
    zip_groups: tuple[tuple[str, ...], ...]
    zip_lines: tuple[int, ...]
    """Each line on which `zip_keys` is set."""
    options: dict[str, object]
    """Settings that are not lists of values, such as `pin_run_as_build`. Only conda-build has them."""


@dataclass(frozen=True, kw_only=True)
class Pins:
    layers: tuple[VariantFile, ...]
    keys: Mapping[str, VariantKey]
    """Each key, from the last layer that sets it."""
    zip_groups: tuple[tuple[str, ...], ...]

    @property
    def config(self) -> VariantConfig:
        """The content of one variant file that says the same."""
        config: dict[str, object] = {
            name: [value.typed for value in key.values] for name, key in self.keys.items()
        }
        if self.zip_groups:
            config["zip_keys"] = [list(group) for group in self.zip_groups]
        return config

    def combinations(self, names: Collection[str]) -> Iterator[dict[str, str]]:
        """Every combination of values of these keys that the zip groups allow, in file order."""
        axes = []
        for group in self._axes():
            if wanted := [name for name in group if name in names]:
                rows = dict.fromkeys(zip(*(self.texts(name) for name in wanted), strict=True))
                axes.append([dict(zip(wanted, row, strict=True)) for row in rows])
        for rows_chosen in itertools.product(*axes):
            yield {name: text for row in rows_chosen for name, text in row.items()}

    def matching(self, configs: Sequence[Mapping[str, str]]) -> Iterator[tuple[dict[str, str], list[int]]]:
        """Each combination of the keys in `configs`, with the positions of those that agree with it."""
        tables: dict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = defaultdict(dict)
        for index, config in enumerate(configs):
            tables[tuple(config)].setdefault(tuple(config.values()), []).append(index)
        for chosen in self.combinations({name for names in tables for name in names}):
            found = (table.get(tuple(chosen[name] for name in names), ()) for names, table in tables.items())
            yield chosen, sorted(index for indices in found for index in indices)

    def narrowed(self, chosen: Mapping[str, str]) -> "Pins":
        """Keep only the rows that agree with the chosen values."""
        keys = dict(self.keys)
        for group in self._axes():
            if names := [name for name in group if name in chosen]:
                fewest = min((keys[name].rows.get(chosen[name], ()) for name in names), key=len)
                rows = [
                    row
                    for row in fewest
                    if all(as_text(keys[name].values[row].typed) == chosen[name] for name in names)
                ]
                keys |= {name: select_rows(keys[name], rows) for name in group}
        return replace(self, keys=keys)

    def texts(self, name: str) -> list[str]:
        """A key's values as they appear in a variant's `config`. Empty for a key that is not set."""
        return [as_text(value.typed) for value in self.keys[name].values] if name in self.keys else []

    def _axes(self) -> Iterable[tuple[str, ...]]:
        group_of = {name: group for group in self.zip_groups for name in group}
        return dict.fromkeys(group_of.get(name, (name,)) for name in self.keys)


def select_rows(key: VariantKey, rows: Iterable[int]) -> VariantKey:
    return replace(key, values=tuple(key.values[row] for row in rows))
