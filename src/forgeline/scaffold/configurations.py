"""Finds which settings make a CMake project's CPU and CUDA builds, by trying its options."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from forgeline.scaffold.cmake.interpreter import calls_of
from forgeline.scaffold.cmake.survey import Survey
from forgeline.scaffold.cmake.syntax import read_commands

MAX_OPTIONS_TRIED = 40

_TESTS = re.compile(r"(\w+_)?(TESTS?|TESTING)", re.IGNORECASE)
_LIKELY = re.compile(r"CUDA|GPU|CPU|NVIDIA|NVCC|MKL|BLAS", re.IGNORECASE)

Definitions = Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class Configuration:
    definitions: Definitions
    """What sets it apart from the project's other builds."""
    survey: Survey


class Prober:
    """Surveys one project under different settings."""

    def __init__(self, root: Path, given: Definitions) -> None:
        self._root = root
        self._read = cache(read_commands)
        self._surveys: dict[object, Survey] = {}
        self.fixed = dict(given)
        """What every build is given: the user's settings, and the project's own tests switched off."""
        tests = (name for name, on in self.survey().options.items() if on and _TESTS.fullmatch(name))
        self.fixed = {name: "OFF" for name in tests if not re.search("NO|SKIP|DISABLE", name)} | self.fixed

    def survey(self, definitions: Definitions | None = None, *, has_cuda: bool = True) -> Survey:
        settings = {**self.fixed, **(definitions or {})}
        key = (frozenset(settings.items()), has_cuda)
        if key not in self._surveys:
            self._surveys[key] = Survey(calls_of(self._root, settings, has_cuda=has_cuda, read=self._read))
        return self._surveys[key]

    def flips(self, base: Configuration) -> Iterator[tuple[str, Configuration]]:
        """The project with one option turned the other way, for each option that is still free."""
        taken = {*self.fixed, *base.definitions}
        free = sorted((name for name in base.survey.options if name not in taken), key=_unlikely)
        for name in free[:MAX_OPTIONS_TRIED]:
            definitions = {**base.definitions, name: switch(not base.survey.options[name])}
            yield name, Configuration(definitions=definitions, survey=self.survey(definitions))

    def devices(self) -> tuple[Configuration | None, Configuration | None]:
        """The build without CUDA and the build with it, each if there is one."""
        default = Configuration(definitions={}, survey=self.survey())
        for name, flipped in self.flips(default):
            if flipped.survey.uses_cuda != default.survey.uses_cuda:
                stated = Configuration(
                    definitions={name: switch(default.survey.options[name])}, survey=default.survey
                )
                return (flipped, stated) if default.survey.uses_cuda else (stated, flipped)
        if not default.survey.uses_cuda:
            return default, None
        return self._without_toolkit(), default

    def _without_toolkit(self) -> Configuration | None:
        """For a project that looks for CUDA by itself. The settings hide the machine's own toolkit."""
        survey = self.survey(has_cuda=False)
        if survey.needs_cuda:
            return None
        sought = (use for use in survey.uses if use.library and use.library.name == "cuda")
        definitions = {f"CMAKE_DISABLE_FIND_PACKAGE_{use.name}": "ON" for use in sought}
        if survey.named("check_language"):
            definitions["CMAKE_CUDA_COMPILER"] = "NOTFOUND"
        return Configuration(definitions=definitions, survey=survey)


def switch(on: bool) -> str:
    return "ON" if on else "OFF"


def _unlikely(name: str) -> bool:
    return not _LIKELY.search(name)
