"""Merge variant files into one configuration, and validate its zip groups."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from forgeline.errors import ForgelineError
from forgeline.model.pins import Pins, VariantFile, VariantKey, select_rows
from forgeline.rules.check import ZIP_LENGTH
from forgeline.util import files


class ZipLengthError(ForgelineError):
    """Zipped keys differ in length. It stops the command, but is reported as a finding."""

    rule = ZIP_LENGTH.name


def merge_variant_files(
    layers: Sequence[VariantFile], *, select_zip_rows: bool, over: Pins | None = None
) -> Pins:
    """Merge variant files: a later one wins key by key, and zip groups add up.

    With `select_zip_rows`, a layer that gives one zipped key some of its earlier values picks those rows,
    as in conda-build and conda-smithy. rattler-build knows no such thing. `over` is what comes before them.
    """
    over = over or Pins(layers=(), keys={}, zip_groups=())
    groups = _join_groups([*over.zip_groups, *(group for layer in layers for group in layer.zip_groups)])
    keys = dict(over.keys)
    for layer in layers:
        given = {key.name: key for key in layer.keys if key.name != "target_platform"}
        for group in groups if select_zip_rows else ():
            given |= _select_zip_rows([keys[name] for name in group if name in keys], given)
        keys |= given
    groups = [known for group in groups if len(known := tuple(name for name in group if name in keys)) > 1]
    layers = (*over.layers, *layers)
    for group in groups:
        _require_equal_lengths([keys[name] for name in group], layers)
    return Pins(layers=layers, keys=keys, zip_groups=tuple(groups))


def _join_groups(groups: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    joined: list[tuple[str, ...]] = []
    for group in groups:
        overlapping = [other for other in joined if set(other) & set(group)]
        joined = [other for other in joined if other not in overlapping]
        joined.append(tuple(dict.fromkeys(itertools.chain(*overlapping, group))))
    return joined


def _select_zip_rows(group: Sequence[VariantKey], given: Mapping[str, VariantKey]) -> dict[str, VariantKey]:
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
    return {key.name: select_rows(key, sorted(rows)) for key in group} if rows else {}


def _require_equal_lengths(group: Sequence[VariantKey], layers: Sequence[VariantFile]) -> None:
    lengths = [len(key.values) for key in group]
    if len(set(lengths)) == 1:
        return
    order = [layer.path for layer in layers]
    odd = max(group, key=lambda key: (order.index(key.file), -lengths.count(len(key.values))))
    listed = (
        f"{key.name} has {len(key.values)} ({files.display_path(key.file)}:{key.line})" for key in group
    )
    raise ZipLengthError(
        "\n".join(["zipped keys must have equally many values", *listed]),
        fix=ZIP_LENGTH.fix,
        file=files.display_path(odd.file),
        line=odd.line,
    )
