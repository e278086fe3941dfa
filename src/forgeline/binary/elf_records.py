"""The fixed-size records of an ELF file.

pyelftools supplies the names. Its parser is not used, since it takes most of the time of an audit.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from elftools.elf.enums import ENUM_D_TAG_COMMON, ENUM_E_MACHINE

from forgeline.binary.bounded_reader import BoundedReader
from forgeline.binary.errors import MalformedError

MAGIC = b"\x7fELF"
MAX_TABLE_ENTRIES = 4096

ET_EXEC, ET_DYN = 2, 3
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_GNU_STACK, PT_GNU_PROPERTY = 1, 2, 3, 0x6474E551, 0x6474E553
SHT_PROGBITS, SHT_NOBITS = 1, 8

_MACHINES = {number: name for name, number in ENUM_E_MACHINE.items() if isinstance(number, int)}
_TAGS = {number: name for name, number in ENUM_D_TAG_COMMON.items() if isinstance(number, int)}


class Header(NamedTuple):
    type: int
    machine: int
    entry: int
    segments_at: int
    sections_at: int
    segment_count: int
    section_count: int
    names_section: int


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int


class SectionHeader(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int


def machine_name(number: int) -> str:
    """Such as `EM_X86_64`."""
    return _MACHINES.get(number, str(number))


class ElfRecords:
    """Reads records in a file's own word size and byte order."""

    def __init__(self, source: BoundedReader) -> None:
        self.source = source
        word_size, byte_order = source.read(4, 2, "the ELF header")
        if not {word_size, byte_order} <= {1, 2}:
            raise MalformedError("its ELF header has no valid word size and byte order")
        self.is_64, self.order = word_size == 2, "<" if byte_order == 1 else ">"
        self.header = Header(*self.record("16xHH4xNNN8xH2xHH", 0, "the ELF header"))

    def record(self, layout: str, offset: int, what: str) -> tuple[int, ...]:
        return next(self.table(layout, offset, 1, what))

    def table(self, layout: str, offset: int, count: int, what: str) -> Iterator[tuple[int, ...]]:
        """`layout` is as for `struct`, with N for the file's word."""
        entry = struct.Struct(self.order + layout.replace("N", "Q" if self.is_64 else "I"))
        return entry.iter_unpack(self.source.read(offset, entry.size * count, what))

    def segments(self) -> list[Segment]:
        place = self.header.segments_at, min(self.header.segment_count, MAX_TABLE_ENTRIES)
        what = "the table of program headers"
        if self.is_64:
            return [Segment(*row) for row in self.table("IIQQ8xQ16x", *place, what)]
        return [Segment(kind, flags, *rest) for kind, *rest, flags in self.table("III4xI4xI4x", *place, what)]

    def sections(self) -> list[SectionHeader]:
        place = self.header.sections_at, min(self.header.section_count, MAX_TABLE_ENTRIES)
        return [
            SectionHeader(*row[:6])
            for row in self.table("IINNNN8xNN", *place, "the table of section headers")
        ]

    def dynamic_entries(self, segment: Segment) -> Iterator[tuple[str, int]]:
        """Each tag, such as `DT_NEEDED`, with its value."""
        what = "the dynamic table"
        self.source.span(segment.offset, segment.file_size, what)
        count = min(segment.file_size // (16 if self.is_64 else 8), MAX_TABLE_ENTRIES)
        for tag, value in self.table("NN", segment.offset, count, what):
            if not tag:
                return
            yield _TAGS.get(tag, ""), value
