"""Group the outputs that a builder renders into variants: the builder runs that make them."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from forgeline.model.outputs import Output
from forgeline.model.pins import Pins


@dataclass(frozen=True, kw_only=True)
class BuilderRun:
    """A variant that has no id yet."""

    outputs: tuple[Output, ...]
    pins: Pins
    ci_files: tuple[Path, ...] = ()

    @property
    def packages(self) -> tuple[Output, ...]:
        """The outputs, without duplicates."""
        return tuple(
            {(o.subdir, o.stem, repr((o.requirements, o.staging))): o for o in self.outputs}.values()
        )

    @property
    def config(self) -> dict[str, str]:
        values: dict[str, dict[str, None]] = defaultdict(dict)
        for output in self.outputs:
            shared = output.shared_build.config if output.shared_build else {}
            for key, value in {**shared, **output.config}.items():
                values[key][value] = None
        return {key: ", ".join(sorted(values[key])) for key in sorted(values)}


def split_into_runs(outputs: Sequence[Output], pins: Pins) -> list[BuilderRun]:
    """One run for each combination of the used keys that makes something.

    Each output uses only some of the keys, so several runs may share one. A combination that makes only
    a subset of another's outputs is dropped.
    """
    made: dict[frozenset[int], dict[str, str]] = {}
    for chosen, indices in pins.matching([output.config for output in outputs]):
        made.setdefault(frozenset(indices), chosen)
    runs_with: dict[int, list[frozenset[int]]] = defaultdict(list)
    for run in sorted(made, key=len, reverse=True):
        for index in run:
            runs_with[index].append(run)

    def is_part_of_another(run: frozenset[int]) -> bool:
        others = min((runs_with[index] for index in run), key=len)
        return any(run < other for other in itertools.takewhile(lambda other: len(other) > len(run), others))

    return [
        BuilderRun(outputs=tuple(outputs[index] for index in sorted(run)), pins=pins.narrowed(chosen))
        for run, chosen in made.items()
        if run and not is_part_of_another(run)
    ]
