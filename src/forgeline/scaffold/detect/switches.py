"""Finds the option with which a project turns a feature such as CUDA on or off, by trying the likely ones."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from forgeline.scaffold.detect.configuration import Configuration, Option, Settings
from forgeline.scaffold.detect.configurator import Configurator

MAX_OPTIONS_TRIED = 8

EXTRAS = re.compile(
    r"(?<![a-z])(TEST(S|ING)?|(EXAMPLE|SAMPLE|DEMO|TUTORIAL|DOC)S?|BENCH\w*|DOCUMENTATION)$", re.IGNORECASE
)
"""Matches the names of options for what is built beside the project itself."""

NEGATION = re.compile(r"(^|[_-])(NO|NOT|DISABLE|SKIP|WITHOUT)([_-]|$)|CPU.?ONLY|ONLY.?CPU", re.IGNORECASE)
_OFF_CHOICE = re.compile(r"off|no(ne)?|false|disabled|cpu|host|(open)?mp|omp|serial|seq\w*|", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Feature:
    words: str
    """A pattern for the names and values of the options that may switch it."""
    is_in: Callable[[Configuration], bool]
    by_any_name: bool = True
    """Whether to try other options too, if the build files suggest that they switch it."""


CUDA = Feature(words=r"CUDA|NVIDIA|NVCC|GPU|CPU.?ONLY|ONLY.?CPU", is_in=lambda found: found.looks_for_cuda)
BLAS = Feature(words=r"(?<!CU)BLAS|LAPACK", is_in=lambda found: bool(found.blas))
MPI = Feature(
    words=r"(?<![A-Z])MPI(?![A-Z])", is_in=lambda found: bool(found.uses_of("mpi")), by_any_name=False
)


@dataclass(frozen=True, kw_only=True)
class Switch:
    on: Settings
    off: Settings


def find_switch(
    configurator: Configurator, base: Configuration, feature: Feature, *, may_fail: bool = False
) -> Switch | None:
    """Find the option that gives `base` the feature if it lacks it, or else takes it away.

    With `may_fail`, an attempt also counts if it fails after it has asked for the feature.
    """
    wanted = not feature.is_in(base)
    for name, value in islice(_candidates(configurator, base, feature, wanted), MAX_OPTIONS_TRIED):
        trial = configurator.configure({**base.settings, name: value}, base.variant)
        if feature.is_in(trial) == wanted and (may_fail or not trial.error):
            option = base.options.get(name) or trial.options.get(name)
            other = {name: _opposite(option, value, feature)} if option else {}
            return Switch(on={name: value}, off=other) if wanted else Switch(on=other, off={name: value})
    return None


def _candidates(
    configurator: Configurator, base: Configuration, feature: Feature, wanted: bool
) -> Iterator[tuple[str, str]]:
    """Of GGML_CUDA and GGML_CUDA_GRAPHS, the shorter name is more likely to be the switch itself."""
    named = [
        (name, value)
        for name, option in sorted(base.options.items(), key=lambda item: len(item[0]))
        if name not in base.settings
        for value in _values_to_try(name, option, feature, wanted)
    ]
    suggested = [
        (name, value)
        for name, value, before, after in configurator.toggles(base)
        if feature.is_in(before) != feature.is_in(after) == wanted
    ]
    both = [candidate for candidate in named if candidate in suggested]
    ordered = dict.fromkeys([*both, *named, *suggested * feature.by_any_name])
    return ((name, value) for name, value in ordered if not EXTRAS.search(name))


def _values_to_try(name: str, option: Option, feature: Feature, wanted: bool) -> list[str]:
    is_named = re.search(feature.words, name, re.IGNORECASE)
    if option.off_and_on:
        values = [option.off_and_on[wanted != bool(NEGATION.search(name))]] if is_named else []
    elif wanted:
        pattern = f"{feature.words}|^(on|yes|true)$" if is_named else feature.words
        values = [choice for choice in option.choices if re.search(pattern, choice, re.IGNORECASE)]
    elif is_named or re.search(feature.words, " ".join(option.choices), re.IGNORECASE):
        values = list(filter(_OFF_CHOICE.fullmatch, option.choices))
    else:
        values = []
    return [value for value in values if value != option.value]


def _opposite(option: Option, value: str, feature: Feature) -> str:
    """The value for the other side. A default such as `auto` would leave the choice to the machine."""
    if option.off_and_on and value in option.off_and_on:
        return option.off_and_on[value == option.off_and_on[0]]
    if re.search(feature.words, value, re.IGNORECASE):
        return option.value
    return next(
        (one for one in option.choices if re.fullmatch(feature.words, one, re.IGNORECASE)), option.value
    )
