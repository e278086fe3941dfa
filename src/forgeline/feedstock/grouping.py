"""Group the outputs that a builder renders into variants: the builder runs that make them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from forgeline.model.outputs import Output
from forgeline.model.pins import Pins

_Texts = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class BuilderRun:
    """A variant that has no id yet."""

    outputs: tuple[Output, ...]
    pins: Pins

    @property
    def packages(self) -> tuple[Output, ...]:
        """The outputs, without duplicates."""
        return tuple({(o.subdir, o.stem, repr(o.requirements)): o for o in self.outputs}.values())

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

    Each output uses only some of the keys, so several runs may share one. A combination that makes nothing
    but what a fuller one makes too is no run.
    """
    by_config: dict[_Texts, dict[_Texts, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, output in enumerate(outputs):
        by_config[tuple(output.config)][tuple(output.config.values())].append(index)

    made: dict[frozenset[int], dict[str, str]] = {}
    for chosen in pins.combinations({key for keys in by_config for key in keys}):
        found = (table.get(tuple(chosen[key] for key in keys), ()) for keys, table in by_config.items())
        made.setdefault(frozenset(index for indices in found for index in indices), chosen)
    return [
        BuilderRun(outputs=tuple(outputs[index] for index in sorted(indices)), pins=pins.narrowed(chosen))
        for indices, chosen in made.items()
        if indices and not any(indices < other for other in made)
    ]
