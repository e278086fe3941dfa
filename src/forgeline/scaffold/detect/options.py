"""Tries a CMake project's options to find the settings for its CPU, CUDA and shared-library builds."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from forgeline.scaffold.cmake.conditions import is_on
from forgeline.scaffold.cmake.interpreter import trace_calls
from forgeline.scaffold.cmake.syntax import read_commands
from forgeline.scaffold.cmake.trace import CMakeTrace

MAX_OPTIONS_TRIED = 40

_TEST_OPTION = re.compile(r"(\w+_)?(TESTS?|TESTING)", re.IGNORECASE)
_LIKELY_SWITCH = re.compile(r"CUDA|GPU|CPU|NVIDIA|NVCC|MKL|BLAS", re.IGNORECASE)
_BUILD_SHARED_LIBS = "BUILD_SHARED_LIBS"
_LIBRARY_TYPES = {"STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE", "ALIAS", "IMPORTED"}

Definitions = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class CMakeConfiguration:
    definitions: Definitions
    """The settings that distinguish it from the project's other builds."""
    trace: CMakeTrace


class OptionProber:
    """Interprets one project under different settings, and caches the results."""

    def __init__(self, root: Path, given: Definitions) -> None:
        self._root = root
        self._read = cache(read_commands)
        self._traces: dict[object, CMakeTrace] = {}
        self.common_definitions = dict(given)
        """The settings for every build: the user's, and those that turn the project's tests off."""
        tests = (name for name, on in self.trace().options.items() if on and _TEST_OPTION.fullmatch(name))
        tests_off = {name: "OFF" for name in tests if not re.search("NO|SKIP|DISABLE", name)}
        self.common_definitions = tests_off | self.common_definitions

    def trace(self, definitions: Definitions | None = None, *, has_cuda: bool = True) -> CMakeTrace:
        settings = {**self.common_definitions, **(definitions or {})}
        key = (frozenset(settings.items()), has_cuda)
        if key not in self._traces:
            self._traces[key] = CMakeTrace(
                trace_calls(self._root, settings, has_cuda=has_cuda, read=self._read)
            )
        return self._traces[key]

    def toggle_each_option(self, base: CMakeConfiguration) -> Iterator[tuple[str, CMakeConfiguration]]:
        """Yield `base` with one option toggled, for each option that has not been set yet."""
        taken = {*self.common_definitions, *base.definitions}
        free = sorted((name for name in base.trace.options if name not in taken), key=_is_unlikely_switch)
        for name in free[:MAX_OPTIONS_TRIED]:
            definitions = {**base.definitions, name: on_off(not base.trace.options[name])}
            yield name, CMakeConfiguration(definitions=definitions, trace=self.trace(definitions))

    def find_cpu_and_cuda_builds(self) -> tuple[CMakeConfiguration | None, CMakeConfiguration | None]:
        """Return the configurations without and with CUDA; `None` for one that the project lacks."""
        default = CMakeConfiguration(definitions={}, trace=self.trace())
        for name, toggled in self.toggle_each_option(default):
            if toggled.trace.uses_cuda != default.trace.uses_cuda:
                explicit = CMakeConfiguration(
                    definitions={name: on_off(default.trace.options[name])}, trace=default.trace
                )
                return (toggled, explicit) if default.trace.uses_cuda else (explicit, toggled)
        if not default.trace.uses_cuda:
            return default, None
        return self._configure_without_toolkit(), default

    def _configure_without_toolkit(self) -> CMakeConfiguration | None:
        """Return the CPU build of a project that auto-detects CUDA. Its settings hide any system toolkit."""
        trace = self.trace(has_cuda=False)
        if trace.needs_cuda:
            return None
        cuda_uses = (use for use in trace.uses if use.library and use.library.name == "cuda")
        definitions = {f"CMAKE_DISABLE_FIND_PACKAGE_{use.name}": "ON" for use in cuda_uses}
        if trace.calls_to("check_language"):
            definitions["CMAKE_CUDA_COMPILER"] = "NOTFOUND"
        return CMakeConfiguration(definitions=definitions, trace=trace)


def on_off(on: bool) -> str:
    return "ON" if on else "OFF"


def _is_unlikely_switch(name: str) -> bool:
    return not _LIKELY_SWITCH.search(name)


def prefer_shared_libraries(prober: OptionProber) -> None:
    """Turn BUILD_SHARED_LIBS on, if it has an effect and every library that becomes shared is installed.

    conda packages ship shared libraries, while CMake defaults to static ones. A helper library that is not
    installed must stay static, or the package would need a file that it lacks.
    """
    if _BUILD_SHARED_LIBS in prober.common_definitions:
        return
    changed: set[str] = set()
    for build in filter(None, prober.find_cpu_and_cuda_builds()):
        switched = prober.trace({**build.definitions, _BUILD_SHARED_LIBS: "ON"})
        newly_shared = _shared_targets(switched) - _shared_targets(prober.trace(build.definitions))
        if not newly_shared <= _installed_targets(switched):
            return
        changed |= newly_shared
    if changed:
        # Static and object libraries that are linked into shared ones must be position-independent.
        shared = {_BUILD_SHARED_LIBS: "ON", "CMAKE_POSITION_INDEPENDENT_CODE": "ON"}
        prober.common_definitions = shared | prober.common_definitions


def _shared_targets(trace: CMakeTrace) -> set[str]:
    names = set()
    for call in trace.calls_to("add_library"):
        kinds = _LIBRARY_TYPES.intersection(call.arguments[1:3])
        if kinds == {"SHARED"} or (not kinds and is_on(call.settings.get(_BUILD_SHARED_LIBS, ""))):
            names.add(call.arguments[0])
    return names


def _installed_targets(trace: CMakeTrace) -> set[str]:
    rules = (call for call in trace.calls_to("install") if call.certain and call.arguments[0] == "TARGETS")
    return {word for rule in rules for word in rule.arguments}
