"""Work out which GPUs a variant's code is for, from its scripts, and compare that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from forgeline.check.named_archs import named_archs
from forgeline.check.outputs import VariantOutput
from forgeline.check.positions import read_positions
from forgeline.cuda import GPUS, Arch, Gpu, Verdict, parse_archs, verdict
from forgeline.diff.results import GpuChange
from forgeline.feedstock import Variant
from forgeline.feedstock.compare import Difference
from forgeline.feedstock.variant_ids import cuda_order
from forgeline.platforms import processor_of


@dataclass(frozen=True, kw_only=True)
class GpuCode:
    archs: frozenset[Arch] = frozenset()
    is_assumed: bool = False

    def on(self, gpu: Gpu) -> Verdict:
        return verdict(self.archs, gpu.capability)


def gpu_code(variants: Iterable[Variant]) -> dict[str, GpuCode]:
    """By id, for those that use CUDA."""
    positions, found = cache(read_positions), {}
    for variant in variants:
        parts = [
            VariantOutput(variant=variant, output=p, positions=positions(variant.recipe))
            for p in variant.parts
        ]
        if toolkits := {part: part.toolkit for part in parts if part.toolkit}:
            named = {
                one.arch
                for part, kit in toolkits.items()
                for one in named_archs(part, kit)
                if kit.supports(one.arch)
            }
            archs = named or parse_archs("all", next(iter(toolkits.values())))
            found[variant.id] = GpuCode(archs=frozenset(archs), is_assumed=not named)
    return found


def gpu_changes(
    difference: Difference,
    earlier: Sequence[Variant],
    before: Mapping[str, GpuCode],
    after: Mapping[str, GpuCode],
) -> tuple[GpuChange, ...]:
    """A new CUDA variant is compared with the `earlier` one that is most like it."""
    found: dict[GpuChange, list[str]] = {}
    pairs = [*((old, new, None) for old, new in difference.kept), *_predecessors(difference.gained, earlier)]
    for old, new, toolkit in pairs:
        was, now = before.get(old.id, GpuCode()) if old else GpuCode(), after.get(new.id, GpuCode())
        on_arm = processor_of(new.platform).name == "aarch64"
        moves = [(str(gpu), was.on(gpu), now.on(gpu)) for gpu in GPUS if gpu.is_mainstream or on_arm]
        if moves := [move for move in moves if move[1] != move[2]]:
            change = GpuChange(
                variants=(),
                compared_with=toolkit,
                gained=tuple(gpu for gpu, start, _ in moves if start == "none"),
                lost=tuple(gpu for gpu, _, end in moves if end == "none"),
                now_native=tuple(gpu for gpu, *way in moves if way == ["jit", "native"]),
                now_jit=tuple(gpu for gpu, *way in moves if way == ["native", "jit"]),
                is_assumed=was.is_assumed or now.is_assumed,
            )
            found.setdefault(change, []).append(new.id)
    return tuple(replace(change, variants=tuple(ids)) for change, ids in found.items())


def _predecessors(
    gained: Sequence[Variant], earlier: Sequence[Variant]
) -> Iterator[tuple[Variant | None, Variant, str | None]]:
    for new in (variant for variant in gained if variant.cuda):
        alike = [
            v for v in earlier if v.cuda and (v.platform, v.recipe.name) == (new.platform, new.recipe.name)
        ]
        older = [variant for variant in alike if cuda_order(variant.config) <= cuda_order(new.config)]
        ranks = {v.id: (cuda_order(v.config), len(v.config.items() & new.config.items())) for v in older}
        old = max(older, key=lambda v: ranks[v.id]) if older else next(iter(alike), None)
        yield old, new, f"CUDA {old.cuda}" if old else None
