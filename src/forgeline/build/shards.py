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
    groups: list[set[str]] = []
    for position, variant in enumerate(variants):
        connected = {variant.id, *waits_for(variant, variants[:position], order)}
        related = [group for group in groups if group & connected]
        groups = [group for group in groups if group not in related] + [connected.union(*related)]
    return groups


def waits_for(variant: Variant, earlier: Sequence[Variant], order: BuildOrder) -> set[str]:
    """The ids of the earlier variants that make something which this one needs, or makes too."""
    stems = {output.stem for output in variant.outputs}
    sharing = {other.id for other in earlier if any(output.stem in stems for output in other.outputs)}
    return sharing | set(order.needs[variant.id])
