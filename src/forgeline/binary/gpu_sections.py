"""Tell what each GPU container is for, from the section that it is in and the wrapper that registers it."""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from forgeline.binary import static_archive
from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.fatbin import Container
from forgeline.binary.layout import BinaryLayout

Role = Literal["whole", "relocatable", "link", "data"]
"""A whole-program unit, a unit for a device link, the result of one, or data that the program loads."""

FATBIN, RELOCATABLE, WRAPPERS = ".nv_fatbin", "__nv_relfatbin", ".nvFatBinSegment"

# Magic number, version 2 for a device link, and the address of the container
_LINK_WRAPPER = re.compile(rb"\xb1CbF\x02\0\0\0(.{8})", re.DOTALL)
_MAX_LINKS = 256

_ELF64 = b"\x7fELF\x02\x01"
_ELF_HEADER = struct.Struct("<40xQ12xHH")  # offset and length of the section table, index of its names
_SECTION = struct.Struct("<I20xQQ24x")  # name, offset, size


def device_link_offsets(source: BoundedReader, layout: BinaryLayout, fatbin: Span) -> set[int]:
    """Where, in a linked binary's `.nv_fatbin`, the containers of device links start."""
    section = next(section for section in layout.sections if section.span.start == fatbin.start)
    wrappers = next((section for section in layout.sections if section.name == WRAPPERS), None)
    if not wrappers:
        return set()
    addresses, unfilled = [], []
    for offset, match in islice(source.matches(_LINK_WRAPPER, wrappers.span), _MAX_LINKS):
        if any(match[1]):
            addresses.append(match[1])
        else:
            pointer = (wrappers.address + offset - wrappers.span.start + 8) % 2**64
            unfilled.append(re.escape(pointer.to_bytes(8, "little")))
    if unfilled:  # lld leaves the address to a relocation: place, type, addend
        relocation = re.compile(b"(?:%s).{4}\0{4}(.{8})" % b"|".join(unfilled), re.DOTALL)
        found = source.matches(relocation, Span(0, fatbin.start))
        addresses += (match[1] for _, match in islice(found, len(unfilled)))
    return {int.from_bytes(address, "little") - section.address + fatbin.start for address in addresses}


def roles_in_objects(
    source: BoundedReader, containers: Sequence[Container]
) -> Iterator[tuple[Role, Container]]:
    """The role of each container of an object or a static archive. They must be in the order of the file."""
    index = 0
    for member in _objects(source) if containers else ():
        start = index
        while index < len(containers) and containers[index].span.start < member.end:
            index += 1
        if index > start:
            yield from _roles(source, member, containers[start:index])


def _roles(
    source: BoundedReader, member: Span, containers: Iterable[Container]
) -> Iterator[tuple[Role, Container]]:
    sections = _object_sections(source, member)
    nowhere = Span(0, 0)
    fatbin, relocatable, wrappers = (
        (sections or {}).get(n, nowhere) for n in (FATBIN, RELOCATABLE, WRAPPERS)
    )
    is_link = source.find(_LINK_WRAPPER, wrappers) < wrappers.end
    for container in containers:
        if relocatable.start <= container.span.start < relocatable.end:
            yield "relocatable", container
        elif sections is None or fatbin.start <= container.span.start < fatbin.end:
            yield "link" if is_link else "whole", container
        else:
            yield "data", container


def _objects(source: BoundedReader) -> Iterable[Span]:
    """The members of an archive, or else the whole file."""
    is_archive = source.peek(0, len(static_archive.MAGIC)) == static_archive.MAGIC
    return static_archive.members(source) if is_archive else [source.whole]


def _object_sections(source: BoundedReader, member: Span) -> dict[str, Span] | None:
    """nvcc's sections in a 64-bit ELF object. `None` if its table of sections cannot be read."""

    def within(offset: int, size: int) -> Span:
        return Span(min(member.start + offset, member.end), min(member.start + offset + size, member.end))

    def read(offset: int, size: int) -> bytes:
        start, end = within(offset, size)
        return source.peek(start, end - start)

    header = read(0, _ELF_HEADER.size)
    if not header.startswith(_ELF64) or len(header) < _ELF_HEADER.size:
        return None
    offset, count, names_index = _ELF_HEADER.unpack(header)
    table = read(offset, count * _SECTION.size)
    if names_index >= count or len(table) < count * _SECTION.size:
        return None
    sections = list(_SECTION.iter_unpack(table))
    _, offset, size = sections[names_index]
    names = read(offset, min(size, 2**24))
    wanted = tuple(f"{name}\0".encode() for name in (FATBIN, RELOCATABLE, WRAPPERS))
    return {
        names[name : names.index(0, name)].decode(): within(offset, size)
        for name, offset, size in sections
        if names.startswith(wanted, name)
    }
