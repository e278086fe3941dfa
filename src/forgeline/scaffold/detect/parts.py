"""Turns the configurations of a project's variants into the conditional parts of its recipe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from forgeline.scaffold.detect.build_system import BuildSystem
from forgeline.scaffold.detect.compile_flags import GpuFlags, needs_host_wrapper, targets_native_cpu
from forgeline.scaffold.detect.configuration import Configuration
from forgeline.scaffold.detect.matrix import Matrix
from forgeline.scaffold.detect.usage import public_requirements, relocation_commands
from forgeline.scaffold.libraries import known_libraries
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, NO_MPI, VariantPart, When

_T = TypeVar("_T")


def recipe_parts(system: BuildSystem, matrix: Matrix) -> Iterator[VariantPart]:
    """Yield each requirement, setting and file under the widest condition for which it holds."""
    devices = {value: _part_of(system, found, matrix) for value, found in matrix.devices.items()}
    for axis in (matrix.blas, matrix.mpi):
        own = {value: _part_of(system, found, matrix) for value, found in axis.items()}
        if not own:
            continue
        # The axis was tried on one device. What differs between its values leaves the parts of all devices.
        tried_on = devices[next(iter(axis.values())).variant.cuda]
        shared = _shared([*own.values(), tried_on])
        varying = _without(tried_on, shared)
        devices = {value: _without(part, varying) for value, part in devices.items()}
        yield from _factored(
            {value: replace(_without(part, shared), files=()) for value, part in own.items()}
        )
    if matrix.blas:
        yield VariantPart(libraries=(known_libraries()["blas"],))
    yield from _factored({"cpu" if value == CPU else f"cuda{value}": part for value, part in devices.items()})


def _factored(parts: Mapping[When, VariantPart]) -> Iterator[VariantPart]:
    everywhere = _shared(list(parts.values()))
    yield everywhere
    parts = {when: _without(part, everywhere) for when, part in parts.items()}
    for when, members in (
        ("cuda", [when for when in parts if when.startswith("cuda")]),
        ("mpi", [when for when in parts if when != NO_MPI] if NO_MPI in parts else []),
    ):
        if members:
            yield replace(shared := _shared([parts[member] for member in members]), when=when)
            parts = {one: _without(part, shared) if one in members else part for one, part in parts.items()}
    yield from (replace(part, when=when) for when, part in parts.items())


def _part_of(system: BuildSystem, found: Configuration, matrix: Matrix) -> VariantPart:
    compiles_cuda = found.variant.has_cuda and any(one.is_cuda for one in found.compilations)
    is_native = targets_native_cpu(found)
    wrappers = system.use_wrappers(
        found,
        nvcc=compiles_cuda and (bool(GpuFlags.of(found)) or is_native or not system.obeys_cudaarchs(found)),
        host=needs_host_wrapper(found),
    )
    return replace(
        found.part,
        libraries=tuple(one for one in found.libraries if not (matrix.blas and one.name in DEFAULT_BLAS)),
        run=(*found.part.run, *public_requirements(found)),
        setup=(*found.part.setup, *wrappers.setup),
        definitions={**found.part.definitions, **wrappers.definitions, **found.settings},
        install=(*found.part.install, *relocation_commands(found)),
        files=found.surely_installed,
    )


def _shared(parts: Sequence[VariantPart]) -> VariantPart:
    first = parts[0]
    for part in parts[1:]:
        first = _without(first, _without(first, part))
    return first


def _without(part: VariantPart, other: VariantPart) -> VariantPart:
    def rest(items: Sequence[_T], others: Sequence[_T]) -> tuple[_T, ...]:
        return tuple(item for item in items if item not in others)

    return VariantPart(
        libraries=rest(part.libraries, other.libraries),
        run=rest(part.run, other.run),
        setup=rest(part.setup, other.setup),
        definitions=dict(rest(list(part.definitions.items()), list(other.definitions.items()))),
        install=rest(part.install, other.install),
        files=rest(part.files, other.files),
    )
