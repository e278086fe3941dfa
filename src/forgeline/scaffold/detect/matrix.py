"""Finds a project's variants: the values of each axis for which it configures, and their settings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from forgeline.errors import InputError
from forgeline.findings import Finding
from forgeline.rules.init import AXIS_NOT_FOUND, VARIANT_DROPPED
from forgeline.scaffold.axes import blas_axis, cuda_axis
from forgeline.scaffold.detect import common_settings
from forgeline.scaffold.detect.configuration import ANY_BLAS, Configuration, Settings, TrialVariant
from forgeline.scaffold.detect.configurator import Configurator
from forgeline.scaffold.detect.switches import BLAS, CUDA, MPI, Feature, find_switch
from forgeline.scaffold.project import BLA_VENDORS, CPU, DEFAULT_BLAS, DEFAULT_MPI, NO_MPI
from forgeline.util.files import display_path

_USES_CUDA = Feature(words=CUDA.words, is_in=lambda found: found.uses_cuda)


class NotConfiguredError(Exception):
    """No variant of the project configures."""

    def __init__(self, attempt: Configuration) -> None:
        self.attempt = attempt


@dataclass(frozen=True, kw_only=True)
class _CudaSwitch:
    on: Settings = field(default_factory=dict)
    off: Settings = field(default_factory=dict)
    has_cpu_build: bool = True


@dataclass(kw_only=True)
class Matrix:
    """For each axis, a configuration by value. Its settings include those of the axes before it."""

    devices: dict[str, Configuration]
    """By `cuda_compiler_version`, with `CPU` first."""
    blas: dict[str, Configuration] = field(default_factory=dict)
    """The preferred one first."""
    mpi: dict[str, Configuration] = field(default_factory=dict)
    """The preferred one last."""
    findings: list[Finding] = field(default_factory=list)


def find_matrix(configurator: Configurator) -> Matrix:
    options = configurator.system.options
    blas = blas_axis(options.blas or DEFAULT_BLAS)
    variant = TrialVariant(blas="openblas" if "openblas" in blas else blas[0])  # MKL is a large download
    # Tests often need libraries of their own, behind which more options may come to light.
    while new := common_settings.test_settings(configurator.configure({}, variant), on=options.project_tests):
        configurator.common |= new
    if options.blas and not (plain := configurator.configure({}, variant)).blas:
        with_blas = find_switch(configurator, plain, BLAS, may_fail=plain.looks_for_cuda)
        configurator.common |= with_blas.on if with_blas else {}

    switch, toolkits = _find_cuda_switch(configurator, variant)
    wanted = [(CPU, switch.off)] if switch.has_cpu_build else []
    wanted += [(version, switch.on) for version in toolkits]

    def configure_each(values: Sequence[tuple[str, Settings]]) -> Iterator[Configuration]:
        return (configurator.configure(settings, replace(variant, cuda=cuda)) for cuda, settings in values)

    def one_of_each_kind() -> list[Configuration]:
        kinds = ([one for one in wanted if (one[0] == CPU) == is_cpu] for is_cpu in (True, False))
        working = (next((one for one in configure_each(kind) if not one.error), None) for kind in kinds)
        return list(filter(None, working))

    if not one_of_each_kind():  # what stands in the way may be only for the examples
        configurator.common |= common_settings.extras_off(next(configure_each(wanted[-1:])))
    if not one_of_each_kind():
        raise NotConfiguredError(next(configure_each(wanted[-1:])))
    common_settings.leave_out_extras(configurator, one_of_each_kind())
    common_settings.prefer_shared_libraries(configurator, one_of_each_kind())
    common_settings.avoid_native_code(configurator, one_of_each_kind())

    matrix = Matrix(devices={})
    matrix.devices = _working(matrix, {one.variant.cuda: one for one in configure_each(wanted)})
    if not matrix.devices:
        raise NotConfiguredError(next(configure_each(wanted[-1:])))
    if toolkits and not any(found.uses_cuda or found.error for found in configure_each(wanted[-1:])):
        matrix.findings.append(AXIS_NOT_FOUND.finding("the project does not seem to use CUDA"))
    _add_blas(configurator, matrix, blas)
    _add_mpi(configurator, matrix)
    return matrix


def _find_cuda_switch(configurator: Configurator, variant: TrialVariant) -> tuple[_CudaSwitch, Sequence[str]]:
    """Return how to build with and without CUDA, and the toolkits to try.

    Options are tried without a toolkit, so that none is downloaded for a project that has no use for it.
    """
    system = configurator.system
    axis = cuda_axis(system.options.cuda or system.default_toolkits)
    toolkits = [version for version in axis if version != CPU]
    plain = configurator.configure({}, variant)
    if not plain.looks_for_cuda:
        if found := find_switch(configurator, plain, CUDA, may_fail=True):
            return _CudaSwitch(on=found.on, off=found.off), toolkits
        asked = toolkits if system.options.cuda else []
        return _CudaSwitch(has_cpu_build=not asked), asked
    if found := find_switch(configurator, plain, CUDA):
        return _CudaSwitch(on=found.on, off=found.off), toolkits
    off = system.without_cuda(plain)
    has_cpu_build = not plain.error and not configurator.configure(off, variant).error
    if plain.error and not re.search(CUDA.words, plain.error, re.IGNORECASE) and not plain.uses_cuda:
        return _CudaSwitch(off=off), toolkits  # it fails for another reason, which is then reported
    if not has_cpu_build and (CPU in axis or not toolkits):
        raise InputError(
            "the project does not seem to build without CUDA",
            fix="Name only CUDA versions in --cuda, or put its CUDA parts under an option.",
            file=display_path(plain.place.file),
        )
    on: Settings = {}
    if has_cpu_build and toolkits:  # it may look for CUDA always, and use it only when told to
        with_toolkit = configurator.configure({}, replace(variant, cuda=toolkits[0]))
        if not with_toolkit.uses_cuda and (found := find_switch(configurator, with_toolkit, _USES_CUDA)):
            on, off = found.on, {**off, **found.off}
    return _CudaSwitch(on=on, off=off, has_cpu_build=has_cpu_build), toolkits


def _add_blas(configurator: Configurator, matrix: Matrix, values: Sequence[str]) -> None:
    base = next((found for found in matrix.devices.values() if found.blas), None)
    requested = configurator.system.options.blas
    attempts = {value: _with_blas(configurator, base, value) for value in values} if base else {}
    taken = {value: found for value, found in attempts.items() if found}
    if base and (len(taken) > 1 or base.uses_of("blas") or (base.blas not in (*taken, ANY_BLAS) and taken)):
        matrix.blas = _working(matrix, taken or {base.blas: base})
    if requested and taken.keys() != set(values):
        reason = f"hard-codes {base.blas}" if base else "does not seem to look for BLAS"
        matrix.findings.append(AXIS_NOT_FOUND.finding(f"the project {reason}"))
        first = next(iter(matrix.devices.values()))
        matrix.blas = matrix.blas if base else dict.fromkeys(values, first)
    # A variant that leaves an option of the axis at its default says so.
    names = {name for found in matrix.blas.values() for name in found.settings}
    for value, found in matrix.blas.items():
        defaults = {name: found.options[name].value for name in names if name in found.options}
        matrix.blas[value] = replace(found, settings={**defaults, **found.settings})


def _with_blas(configurator: Configurator, base: Configuration, blas: str) -> Configuration | None:
    """A configuration that takes this BLAS, or else fails with it. None if the project takes another."""
    failed = None
    for settings in _blas_settings(configurator, base, blas):
        given = {**configurator.system.blas_settings(blas), **base.settings, **settings}
        trial = configurator.configure(given, replace(base.variant, blas=blas))
        if trial.blas in (blas, ANY_BLAS):
            if not trial.error:
                return trial
            failed = failed or trial
    return failed


def _blas_settings(configurator: Configurator, base: Configuration, blas: str) -> Iterator[Settings]:
    free = {name: option for name, option in base.options.items() if name not in base.settings}
    for name, option in free.items():
        if choice := next((one for one in option.choices if one.lower() == blas), None):
            yield {name: choice}
        elif not option.off_and_on and re.search(r"BLAS?_VENDOR$", name):
            yield {name: BLA_VENDORS[blas]}
        elif option.value in DEFAULT_BLAS:
            yield {name: blas}
    yield {}
    yield from ({name: value} for name, value, _, after in configurator.toggles(base) if after.blas == blas)
    for name, option in free.items():
        if option.off_and_on and (named := re.search("mkl|openblas", name.lower())):
            yield {name: option.off_and_on[named[0] == blas]}


def _add_mpi(configurator: Configurator, matrix: Matrix) -> None:
    """Where an option switches MPI, the axis includes `nompi`. The project's default ranks highest."""
    devices = list(matrix.devices.values())
    base = next(filter(MPI.is_in, devices), devices[0])
    switch = find_switch(configurator, base, MPI)
    if not (switch or MPI.is_in(base)):
        return
    on = {**base.settings, **(switch.on if switch else {})}
    found = {value: configurator.configure(on, replace(base.variant, mpi=value)) for value in DEFAULT_MPI}
    if switch:
        without = {NO_MPI: configurator.configure({**base.settings, **switch.off}, base.variant)}
        found = without | found if MPI.is_in(base) else found | without
    matrix.mpi = _working(matrix, found)


def _working(matrix: Matrix, attempts: dict[str, Configuration]) -> dict[str, Configuration]:
    for value, found in attempts.items():
        if found.error:
            label = "the CPU" if value == CPU else f"CUDA {value}" if value[0].isdigit() else value
            message = f"there is no build for {label}, since the project does not configure:\n{found.error}"
            matrix.findings += [found.place.finding(VARIANT_DROPPED, message), *found.findings]
    return {value: found for value, found in attempts.items() if not found.error}
