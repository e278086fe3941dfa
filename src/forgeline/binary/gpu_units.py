"""Sort a binary's containers into units: sets of kernels that run on the same GPUs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from forgeline.binary.errors import MalformedError
from forgeline.binary.fatbin import Container
from forgeline.binary.gpu_links import members_by_link, uses
from forgeline.binary.gpu_model import DeviceLink, GpuUnit, Images
from forgeline.binary.gpu_symbols import GpuSymbolReader, GpuSymbols, demangle
from forgeline.cuda import GPUS, Arch

_KERNELS_KEPT = 8
_CONTAINERS_NAMED = 16
_MAX_KINDS = 256
_LARGEST_EMPTY_IMAGE = 4096

# Only real architectures count: CUB's namespace lists all the targets of any unit, as in `SM_750_800`.
_GPU_IN_NAME = re.compile(
    rb"(?i)sm_?(?:%s)(?!\d)|kepler|maxwell|pascal|volta|turing|ampere|hopper|blackwell"
    % "|".join(Arch.of(gpu.capability).label for gpu in GPUS).encode()
)
_DEVICE_RUNTIME = b"cuda_device_runtime"


def whole_program_units(reader: GpuSymbolReader, containers: Iterable[Container]) -> Iterator[GpuUnit]:
    """The units of code that was compiled without `-rdc`."""
    kinds: dict[tuple[Images, Images], list[Container]] = defaultdict(list)
    for container in containers:
        if container.entries and (empty := _empty_images(reader, container)) is not None:
            kinds[container.images, empty].append(container)
    _check_count(len(kinds))
    for (images, empty), alike in kinds.items():
        unit = _unit(images, alike, map(reader.of_container, alike))
        if unit and empty:
            # As after a device link, the driver takes machine code that fits, even if it has no kernel.
            sass = frozenset(image for image in images if image.arch.kind == "sass")
            yield replace(unit, images=images - sass, link=DeviceLink(images=sass), linked=sass - empty)
        elif unit:
            yield unit


def relocatable_units(
    reader: GpuSymbolReader, members: Sequence[Container], links: Sequence[Container]
) -> Iterator[GpuUnit]:
    """The units of relocatable code. `links` are the containers that device links wrote."""
    # Every link that nvcc drives adds a container, which is empty unless there is relocatable code.
    links = [link for link in links if not link.entries or not _is_empty(reader, link)]
    _check_count(len(links))
    readable = [member for member in members if member.entries]
    has_lto_only = len(readable) < len(members)
    if len(links) == 1 and members and not has_lto_only:
        yield from _link_units(reader, links[0].images, readable, has_lto_only=False)
        return
    linked = [_merged(map(reader.of_entry, link.entries)) for link in links]
    owned = members_by_link(reader, readable, linked)
    for index, own in owned.items():
        images = frozenset() if index is None else links[index].images
        units = _link_units(reader, images, own, has_lto_only=has_lto_only)
        yield from units if units or links else _function_units(reader, own)
    claimed = {name for member in readable if links for name in reader.of_container(member).kernels}
    for index, (link, symbols) in enumerate(zip(links, linked, strict=True)):
        # Kernels that only the linked images hold: those of LTO code, or all if the members were stripped.
        rest = replace(symbols, kernels=tuple(name for name in symbols.kernels if name not in claimed))
        has_rest = index not in owned or (rest.kernels and has_lto_only)
        if link.entries and has_rest and (unit := _unit(link.images, [link], [rest])):
            yield unit


def _link_units(
    reader: GpuSymbolReader, linked: Images, members: Iterable[Container], *, has_lto_only: bool
) -> list[GpuUnit]:
    kinds: dict[tuple[Images, Images], list[Container]] = defaultdict(list)
    for member in members:
        code = [*(entry.image.arch for entry in member.entries), *member.lto]
        kinds[member.images, frozenset(i for i in linked if _links_into(code, i.arch))].append(member)
    _check_count(len(kinds))
    units = []
    for (images, holding), alike in kinds.items():
        symbols: Iterable[GpuSymbols] = map(reader.of_container, alike)
        # NVIDIA's device runtime is linked in for every GPU, which says nothing of the rest.
        if len(kinds) > 1:
            symbols = (s for s in symbols if not any(_DEVICE_RUNTIME in name for name in s.kernels))
        if unit := _unit(images, alike, symbols):
            units.append(replace(unit, linked=holding))
    link = DeviceLink(
        images=linked,
        members=frozenset(images for images, _ in kinds),
        uses=frozenset(uses(reader, list(kinds.values()), has_lto_only=has_lto_only)),
    )
    return [replace(unit, link=link) for unit in units]


def _function_units(reader: GpuSymbolReader, members: Iterable[Container]) -> Iterator[GpuUnit]:
    """The units of a library of device functions, which is there for other people's kernels."""
    kinds: dict[Images, list[Container]] = defaultdict(list)
    for member in members:
        kinds[member.images].append(member)
    for images, alike in kinds.items():
        functions = (replace(s, kernels=tuple(sorted(s.functions))) for s in map(reader.of_container, alike))
        if unit := _unit(images, alike, functions):
            yield unit


def _unit(images: Images, containers: Sequence[Container], symbols: Iterable[GpuSymbols]) -> GpuUnit | None:
    """A unit with its first few kernels, or `None` if it has none. `symbols` is read lazily."""
    kernels: dict[str, bytes] = {}
    has_more, with_kernels = False, 0
    for found in symbols:
        if len(kernels) > _KERNELS_KEPT or with_kernels == _CONTAINERS_NAMED:
            has_more = True
            break
        kernels.update((demangle(name), name) for name in found.kernels)
        has_more |= not found.is_complete
        with_kernels += not found.has_no_kernel
    if not with_kernels:
        return None
    return GpuUnit(
        images=images,
        containers=len(containers),
        kernels=tuple(kernels)[:_KERNELS_KEPT],
        has_more_kernels=has_more or len(kernels) > _KERNELS_KEPT,
        named_for_gpu=any(map(_GPU_IN_NAME.search, kernels.values())),
    )


def _empty_images(reader: GpuSymbolReader, container: Container) -> Images | None:
    """The machine code that lacks the container's kernels, or `None` if it turns out to have none at all."""
    small = [e for e in container.entries if e.image.arch.kind == "sass" and e.size <= _LARGEST_EMPTY_IMAGE]
    if small and reader.of_container(container).has_no_kernel:
        return None
    return frozenset(entry.image for entry in small if reader.of_entry(entry).has_no_kernel)


def _is_empty(reader: GpuSymbolReader, link: Container) -> bool:
    symbols = reader.of_container(link)
    return symbols.is_complete and not symbols.functions


def _merged(images: Iterable[GpuSymbols]) -> GpuSymbols:
    found = list(images)
    return GpuSymbols(
        kernels=tuple(dict.fromkeys(name for symbols in found for name in symbols.kernels)),
        functions=frozenset().union(*(symbols.functions for symbols in found)),
        is_complete=all(symbols.is_complete for symbols in found),
    )


def _links_into(code: Iterable[Arch], target: Arch) -> bool:
    """Whether the device link finds something for a target. It leaves out a member that has nothing."""
    return any(arch.may_run_on(target.capability) for arch in code)


def _check_count(kinds: int) -> None:
    if kinds > _MAX_KINDS:
        raise MalformedError(f"it claims to hold more than {_MAX_KINDS} kinds of GPU container")
