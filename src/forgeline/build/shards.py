"""Split a matrix among machines, for `--shard`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from forgeline.errors import InputError
from forgeline.feedstock import BuildOrder, Variant


@dataclass(frozen=True)
class Shard:
    """Part `index` of `count`, counted from 1."""

    index: int
    count: int

    def __post_init__(self) -> None:
        if not 1 <= self.index <= self.count:
            raise InputError(f"there is no shard {self.index} of {self.count}", fix="Count shards from 1.")

    @classmethod
    def parse(cls, text: str) -> "Shard":
        if not (found := re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())):
            raise InputError(f"{text!r} is not a shard", fix="Write it as I/N, for example --shard 1/4.")
        return cls(int(found[1]), int(found[2]))

    def of(self, variants: Sequence[Variant], order: BuildOrder) -> tuple[Variant, ...]:
        """Its share of the variants. No package is built in two shards, so that they can be merged."""
        shares: list[set[str]] = [set() for _ in range(self.count)]
        for group in sorted(_connected_groups(variants, order), key=len, reverse=True):
            min(shares, key=len).update(group)
        return tuple(variant for variant in variants if variant.id in shares[self.index - 1])


def _connected_groups(variants: Sequence[Variant], order: BuildOrder) -> list[set[str]]:
    """Groups of variants that depend on one another or share an output."""
    groups: dict[str, set[str]] = {}
    for id_, earlier in waits_for(variants, order).items():
        *others, largest = sorted([{id_}, *(groups[other] for other in earlier)], key=len)
        for member in [member for group in others if group is not largest for member in group]:
            largest.add(member)
            groups[member] = largest
        groups[id_] = largest
    # In the order of their last members.
    return list({id(groups[v.id]): groups[v.id] for v in reversed(variants)}.values())[::-1]


def waits_for(variants: Sequence[Variant], order: BuildOrder) -> dict[str, set[str]]:
    """For each variant, those that it needs, and the last one before it to make each of its outputs."""
    waits: dict[str, set[str]] = {}
    makers: dict[str, str] = {}
    for variant in variants:
        stems = [output.stem for output in variant.outputs]
        waits[variant.id] = {*(makers[stem] for stem in stems if stem in makers), *order.needs[variant.id]}
        makers |= dict.fromkeys(stems, variant.id)
    return waits
