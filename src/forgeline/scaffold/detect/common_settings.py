"""Chooses the settings of every variant: no tests or examples, shared libraries, any processor."""

import re
from collections.abc import Sequence

from forgeline.scaffold.detect.compile_flags import targets_native_cpu
from forgeline.scaffold.detect.configuration import Configuration, Option, Settings
from forgeline.scaffold.detect.configurator import Configurator
from forgeline.scaffold.detect.switches import EXTRAS, MAX_OPTIONS_TRIED, NEGATION

_TESTS = re.compile(r"\A(\w+[_-])?(TESTS?|TESTING)\Z", re.IGNORECASE)
_TUNING = re.compile(r"NATIVE|MARCH|ARCH_(FLAGS?|OPT)|TUNE|OPTIMI[SZ]E_FOR|HOST_OPT", re.IGNORECASE)
_STATIC = re.compile(r"STATIC(_LIB\w*|_LINKING)?$", re.IGNORECASE)
_SHARED = re.compile(r"SHARED(_LIB\w*|_LINKING)?$", re.IGNORECASE)


def test_settings(found: Configuration, *, on: bool) -> dict[str, str]:
    """The settings that turn the project's tests on or off, where they are not so already."""
    return _switched(found, _TESTS, on=on)


def leave_out_extras(configurator: Configurator, builds: Sequence[Configuration]) -> None:
    """Turn examples, benchmarks and documents off, unless that changes what is installed."""
    main = builds[-1]
    if (off := extras_off(main)) and main.installed is not None:
        trial = _reconfigure(configurator, main, off)
        builds_less = len(trial.binaries) < len(main.binaries)
        if builds_less and not trial.error and (trial.installed or {}).keys() == main.installed.keys():
            configurator.common |= off


def extras_off(found: Configuration) -> dict[str, str]:
    return {
        name: value
        for name, value in _switched(found, EXTRAS, on=False).items()
        if not _TESTS.fullmatch(name)
    }


def prefer_shared_libraries(configurator: Configurator, builds: Sequence[Configuration]) -> None:
    """Make the installed libraries shared, as conda packages have them, if the project has a way to.

    A helper library that is not installed must stay static, or the package would need a file that it lacks.
    """
    main = builds[-1]
    if not (before := _count(main, "static", is_installed=True)):
        return
    own = _switched(main, _STATIC, on=False) | _switched(main, _SHARED, on=True)
    usual = configurator.system.shared_library_settings()
    if usual.keys() & configurator.common.keys():
        return
    for settings in filter(
        None, (usual, *({name: value} for name, value in own.items() if name not in usual))
    ):
        trials = [_reconfigure(configurator, build, settings) for build in builds]
        is_complete = all(
            not trial.error and _count(trial, "shared", False) <= _count(build, "shared", False)
            for build, trial in zip(builds, trials, strict=True)
        )
        if is_complete and _count(trials[-1], "static", True) < before and _count(trials[-1], "shared", True):
            configurator.common |= settings
            return


def avoid_native_code(configurator: Configurator, builds: Sequence[Configuration]) -> None:
    """Set the option, if there is one, that keeps the project from building for this very processor."""
    for build in builds:
        build = _reconfigure(configurator, build, {})
        if not targets_native_cpu(build):
            continue
        named = ((name, _generic_value(one)) for name, one in build.options.items() if _TUNING.search(name))
        read = configurator.toggles(build)
        suggested = (
            (name, v)
            for name, v, before, after in read
            if targets_native_cpu(before) and not targets_native_cpu(after)
        )
        free = [
            (name, value) for name, value in dict.fromkeys([*named, *suggested]) if name not in build.settings
        ]
        for name, value in free[:MAX_OPTIONS_TRIED]:
            trial = _reconfigure(configurator, build, {name: value})
            if not (trial.error or targets_native_cpu(trial)) and len(trial.binaries) >= len(build.binaries):
                configurator.common[name] = value
                break


def _switched(found: Configuration, names: re.Pattern[str], *, on: bool) -> dict[str, str]:
    return {
        name: value
        for name, option in found.options.items()
        if option.off_and_on and names.search(name) and name not in found.settings
        if (value := option.off_and_on[on != bool(NEGATION.search(name))]) != option.value
    }


def _reconfigure(configurator: Configurator, build: Configuration, more: Settings) -> Configuration:
    return configurator.configure({**build.settings, **more}, build.variant)


def _count(found: Configuration, kind: str, is_installed: bool) -> int:
    return sum(binary.kind == kind and binary.is_installed == is_installed for binary in found.binaries)


def _generic_value(option: Option) -> str:
    if option.off_and_on:
        return option.toggled
    return next((one for one in option.choices if re.fullmatch("(?i)none|off|generic|default", one)), "")
