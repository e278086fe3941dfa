"""Find GPU code in its three forms: nvcc's fatbin containers, bare cubins, and PTX text."""

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.errors import MalformedError
from forgeline.binary.fatbin import ARCHITECTURES, Container, read_container
from forgeline.binary.fatbin import MAGIC as CONTAINER_MAGIC
from forgeline.binary.gpu_model import GpuCode, GpuImage, GpuUnit
from forgeline.binary.gpu_sections import FATBIN, RELOCATABLE, Role, device_link_offsets, roles_in_objects
from forgeline.binary.gpu_symbols import GpuSymbolReader
from forgeline.binary.gpu_units import relocatable_units, whole_program_units
from forgeline.binary.layout import BinaryLayout, merge_spans
from forgeline.cuda import Arch, Version

_MAX_DISTINCT_IMAGES = 1000
_MAX_UNITS = 1000

# ABI version, the offsets of the segment and section tables, flags, and each table's entry size and count
_CUBIN = struct.Struct("<8xB23xQQI2xHHHH")

_CONTAINER_START = re.compile(re.escape(CONTAINER_MAGIC))
_NOT_PADDING = re.compile(rb"[^\0]")
_CUBIN_START = re.compile(rb"\x7fELF\x02\x01\x01.{11}\xbe\x00", re.DOTALL)
_CUBIN_COMMAND = re.compile(rb"-arch sm_(\d{2,3})([af]?) ")
_PTX_HEADER = re.compile(
    rb"\.version\s{1,9}(\d\d?)\.(\d)\s{1,80}(?://.{0,200}\n\s{0,80})?"
    rb"\.target\s{1,9}sm_([1-9]\d\d?)([af]?)\b"
)
_KERNEL_OR_END = re.compile(rb"\.entry\s|\0")


def read_gpu_code(source: BoundedReader, layout: BinaryLayout) -> tuple[GpuCode, list[Span]]:
    """A binary's GPU code, and the rest of its data, in which strings may be."""
    data = [section for section in layout.sections if not section.is_code]
    is_linked = layout.kind in ("library", "program")
    found: dict[Role, list[Container]] = {"whole": [], "relocatable": [], "link": [], "data": []}
    for span in merge_spans(s.span for s in data if s.name == RELOCATABLE):
        found["relocatable"] += _section_containers(source, span)
    for span in merge_spans(s.span for s in data if s.name == FATBIN):
        links = device_link_offsets(source, layout, span)
        for container in _section_containers(source, span):
            found["link" if container.span.start in links else "whole"].append(container)

    embedded: set[GpuImage] = set()
    strings: list[Span] = []
    for span in merge_spans(s.span for s in data if s.name not in (FATBIN, RELOCATABLE)):
        containers, rest = _find_containers(source, span, embedded=is_linked)
        strings += rest
        for part in rest:
            _add_images(embedded, chain(_cubins(source, part), _ptx_modules(source, part)))
        if is_linked:
            found["data"] += containers
        else:
            for role, container in roles_in_objects(source, containers):
                found[role].append(container)
    _add_images(embedded, (e.image for container in found["data"] for e in container.entries))
    return _gpu_code(source, found, embedded, is_linked=is_linked), strings


def _gpu_code(
    source: BoundedReader, found: dict[Role, list[Container]], embedded: set[GpuImage], *, is_linked: bool
) -> GpuCode:
    units: list[GpuUnit] = []
    if registered := [*found["whole"], *found["relocatable"], *found["link"]]:
        # Only to enforce the limit on distinct images.
        _add_images(set(), (entry.image for container in registered for entry in container.entries))
        reader = GpuSymbolReader(source)
        units += whole_program_units(reader, found["whole"])
        units += relocatable_units(reader, found["relocatable"], found["link"])
    if embedded:
        images = frozenset(replace(image, embedded=True) for image in embedded)
        units.append(GpuUnit(images=images))
    if len(units) > _MAX_UNITS:
        raise MalformedError(f"it claims to hold more than {_MAX_UNITS} kinds of GPU container")
    return GpuCode(
        images=frozenset(image for unit in units for image in unit.images | unit.linked),
        units=tuple(units),
        has_unlinked_lto=not is_linked and not found["link"] and any(c.lto for c in registered),
    )


def _section_containers(source: BoundedReader, section: Span) -> Iterator[Container]:
    """The containers in a section that holds nothing else but padding."""
    start = section.start
    while (start := source.find(_NOT_PADDING, Span(start, section.end))) < section.end:
        container = read_container(source, Span(start, section.end), embedded=False)
        yield container
        start = container.span.end


def _find_containers(
    source: BoundedReader, span: Span, *, embedded: bool
) -> tuple[list[Container], list[Span]]:
    """The containers anywhere in a stretch of data, and the parts of it between them."""
    containers, rest = [], []
    start = position = span.start
    while (position := source.find(_CONTAINER_START, Span(position, span.end))) < span.end:
        try:
            containers.append(read_container(source, Span(position, span.end), embedded=embedded))
        except MalformedError:  # four bytes that only look like the magic number
            position += 1
            continue
        rest.append(Span(start, position))
        start = position = containers[-1].span.end
    return containers, [*rest, Span(start, span.end)]


def _add_images(images: set[GpuImage], found: Iterable[GpuImage]) -> None:
    for image in found:
        images.add(image)
        if len(images) > _MAX_DISTINCT_IMAGES:
            raise MalformedError(f"it claims to hold more than {_MAX_DISTINCT_IMAGES} kinds of GPU code")


def _cubins(source: BoundedReader, span: Span) -> Iterator[GpuImage]:
    start = span.start
    while (start := source.find(_CUBIN_START, Span(start, span.end))) + _CUBIN.size < span.end:
        abi, segments, sections, flags, *tables = _CUBIN.unpack(source.peek(start, _CUBIN.size))
        size = max(segments + tables[0] * tables[1], sections + tables[2] * tables[3])
        number = (flags >> 8 if abi >= 8 else flags) & 0xFF
        if number not in ARCHITECTURES or not _CUBIN.size < size <= span.end - start:
            start += 1
            continue
        # The header does not say `a` or `f` in every version; the ptxas command that it records does.
        commands = (match for _, match in source.matches(_CUBIN_COMMAND, Span(start, start + size)))
        suffix = next((match[2].decode() for match in commands if int(match[1]) == number), None)
        if suffix is None:
            suffix = "a" if abi < 8 and number == 90 and flags & 0x800 else ""
        yield GpuImage(arch=Arch(number=number, suffix=suffix), embedded=True)
        start += size


def _ptx_modules(source: BoundedReader, span: Span) -> Iterator[GpuImage]:
    """A header counts only if a kernel follows in the same string: compilers hold bare ones as templates."""
    start = span.start
    while found := next(source.matches(_PTX_HEADER, Span(start, span.end)), None):
        offset, header = found
        start = source.find(_KERNEL_OR_END, Span(offset, span.end))
        if start < span.end and source.peek(start, 1) != b"\0":
            arch = Arch(number=int(header[3]), suffix=header[4].decode(), kind="ptx")
            yield GpuImage(arch=arch, ptx_isa=Version(int(header[1]), int(header[2])), embedded=True)
