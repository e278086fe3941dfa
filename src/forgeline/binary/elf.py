"""Read ELF files as the dynamic loader does: through their segments.

Each walk has a bound, and a file without section headers still gives its needs.
"""

from collections.abc import Iterator

from elftools.elf.constants import P_FLAGS, SH_FLAGS, VER_FLAGS

from forgeline.binary import elf_records as records
from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.elf_records import MAX_TABLE_ENTRIES, ElfRecords, Segment
from forgeline.binary.elf_symbols import SymbolReader
from forgeline.binary.errors import MalformedError
from forgeline.binary.layout import BinaryLayout, Section
from forgeline.binary.linkage import Linkage

_USUAL_STRING_BYTES = 2**7
_MAX_STRING_BYTES = 2**14
_MAX_TEXT_BYTES = 2**20


def read_elf(source: BoundedReader) -> BinaryLayout:
    return _ElfReader(source).read()


class _ElfReader:
    def __init__(self, source: BoundedReader) -> None:
        self._source, self._records = source, ElfRecords(source)
        self._header = self._records.header
        self._machine = records.machine_name(self._header.machine)
        self._segments: list[Segment] = []
        self._text_bytes = 0

    def read(self) -> BinaryLayout:
        header, whole = self._header, (Section(span=self._source.whole),)
        if self._machine == "EM_CUDA":
            return BinaryLayout(kind="gpu-image", sections=whole)
        if header.type not in (records.ET_DYN, records.ET_EXEC):
            return BinaryLayout(kind="object", linkage=Linkage(machine=self._machine), sections=whole)
        self._segments = self._records.segments()
        sections = self._sections()
        if sections is None:
            return BinaryLayout(kind="object")
        loaded = [
            Section(span=self._extent(s), address=s.address) for s in self._segments_of(records.PT_LOAD)
        ]
        linkage = self._linkage()
        is_program = header.type == records.ET_EXEC or (
            self._segments_of(records.PT_INTERP) and not linkage.soname
        )
        return BinaryLayout(
            kind="program" if is_program else "library",
            linkage=linkage,
            sections=tuple(sections or loaded),
        )

    def _sections(self) -> list[Section] | None:
        """The loaded sections with content; `None` for a file of debug information, which has no code."""
        sections = self._records.sections()
        if self._header.names_section >= len(sections):
            return []
        found = []
        for section in sections:
            if not section.flags & SH_FLAGS.SHF_ALLOC:
                continue
            name = self._string(sections[self._header.names_section].offset + section.name)
            if section.type == records.SHT_NOBITS and name == ".text":
                return None
            if section.type == records.SHT_PROGBITS:
                span = self._source.span(section.offset, section.size, f"section {name}")
                is_code = bool(section.flags & SH_FLAGS.SHF_EXECINSTR)
                found.append(Section(name=name, span=span, address=section.address, is_code=is_code))
        return found

    def _linkage(self) -> Linkage:
        dynamic = self._segments_of(records.PT_DYNAMIC)
        entries = list(self._records.dynamic_entries(dynamic[0])) if dynamic else []
        tags = dict(entries)
        stack = next((bool(s.flags & P_FLAGS.PF_X) for s in self._segments_of(records.PT_GNU_STACK)), None)
        if "DT_STRTAB" not in tags:
            return Linkage(machine=self._machine, executable_stack=stack)
        strings = self._offset_of(tags["DT_STRTAB"])

        def text(tag: str) -> str:
            return self._string(strings + tags[tag]) if tag in tags else ""

        defined_versions = dict(self._defined_versions(tags.get("DT_VERDEF"), strings))
        versions = dict(defined_versions)
        needed_versions: dict[str, tuple[str, ...]] = {}
        for library, index, name, is_weak in self._needed_versions(tags.get("DT_VERNEED"), strings):
            versions[index] = name
            needed_versions[library] = (*needed_versions.get(library, ()), *(() if is_weak else [name]))
        run_path = text("DT_RUNPATH" if "DT_RUNPATH" in tags else "DT_RPATH")
        needed = (self._string(strings + at) for tag, at in entries if tag == "DT_NEEDED")
        return Linkage(
            machine=self._machine,
            soname=text("DT_SONAME"),
            needed=tuple(dict.fromkeys(needed)),
            run_path=tuple(run_path.split(":")) if run_path else (),
            is_runpath="DT_RUNPATH" in tags,
            symbol_versions=needed_versions,
            defined_versions=tuple(defined_versions.values()),
            symbols=SymbolReader(self._records, tags, self._offset_of).read(versions),
            executable_stack=stack,
        )

    def _needed_versions(self, address: int | None, strings: int) -> Iterator[tuple[str, int, str, bool]]:
        """The library, index and name of each version, and whether it is weak. They are in nested lists."""
        if address is None:
            return
        room = iter(range(MAX_TABLE_ENTRIES))
        for offset, (file, first) in self._chain("4xIII", self._offset_of(address), room):
            library = self._string(strings + file)
            for _, (flags, index, name) in self._chain("4xHHII", offset + first, room):
                yield library, index, self._string(strings + name), bool(flags & VER_FLAGS.VER_FLG_WEAK)

    def _defined_versions(self, address: int | None, strings: int) -> Iterator[tuple[int, str]]:
        """The index and name of each version, except the base one, which stands for no version."""
        if address is None:
            return
        room = iter(range(2 * MAX_TABLE_ENTRIES))
        for offset, (flags, index, first) in self._chain("2xHH6xII", self._offset_of(address), room):
            if not flags & VER_FLAGS.VER_FLG_BASE:
                _, [name] = next(self._chain("II", offset + first, room))
                yield index, self._string(strings + name)

    def _chain(self, layout: str, offset: int, room: Iterator[int]) -> Iterator[tuple[int, list[int]]]:
        """The records of a linked list, each of which ends with the distance to the next."""
        for _ in room:
            *fields, distance = self._records.record(layout, offset, "the table of symbol versions")
            yield offset, fields
            if not distance:
                return
            offset += distance
        raise MalformedError("its table of symbol versions has no end")

    def _segments_of(self, kind: int) -> list[Segment]:
        return [segment for segment in self._segments if segment.type == kind]

    def _extent(self, segment: Segment) -> Span:
        return self._source.span(segment.offset, segment.file_size, "a segment")

    def _offset_of(self, address: int) -> int:
        for segment in self._segments_of(records.PT_LOAD):
            if 0 <= address - segment.address < segment.file_size:
                return address - segment.address + segment.offset
        raise MalformedError(f"its dynamic table points to address {address:#x}, which is not in the file")

    def _string(self, offset: int) -> str:
        if b"\0" not in (data := self._source.peek(offset, _USUAL_STRING_BYTES)):
            data = self._source.peek(offset, _MAX_STRING_BYTES)
        text, end, _ = data.partition(b"\0")
        if not end:
            raise MalformedError(f"the name at byte {offset:,} has no end")
        self._text_bytes += len(text)
        if self._text_bytes > _MAX_TEXT_BYTES:
            raise MalformedError(f"the names in its headers exceed {_MAX_TEXT_BYTES // 2**20} MiB")
        return text.decode(errors="surrogateescape")
