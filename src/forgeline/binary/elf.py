"""Read ELF files as the dynamic loader does: through their segments.

pyelftools decodes each record. The tables are walked here, so that each walk has a bound, and so that a
file without section headers still gives its needs.
"""

from collections.abc import Iterator
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS, VER_FLAGS
from elftools.elf.elffile import ELFFile

from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.elf_symbols import SymbolReader
from forgeline.binary.errors import MalformedError
from forgeline.binary.layout import BinaryLayout, Section
from forgeline.binary.linkage import Linkage

MAGIC = b"\x7fELF"

_MAX_TABLE_ENTRIES = 4096
_MAX_STRING_BYTES = 2**14
_MAX_TEXT_BYTES = 2**20


def read_elf(source: BoundedReader) -> BinaryLayout:
    try:
        return _ElfReader(source).read()
    except (ELFError, ConstructError, OverflowError, ValueError, OSError) as error:
        raise MalformedError(f"its ELF headers cannot be read ({error})") from error


class _ElfReader:
    def __init__(self, source: BoundedReader) -> None:
        self._source = source
        self._file = ELFFile(source.stream)
        self._structs: Any = self._file.structs
        self._header = self._file.header
        self._segments: list[Any] = []
        self._text_bytes = 0

    def read(self) -> BinaryLayout:
        header, whole = self._header, (Section(span=self._source.whole),)
        if header.e_machine == "EM_CUDA":
            return BinaryLayout(kind="gpu-image", sections=whole)
        if header.e_type not in ("ET_DYN", "ET_EXEC"):
            return BinaryLayout(kind="object", linkage=Linkage(machine=str(header.e_machine)), sections=whole)
        self._segments = self._table(self._structs.Elf_Phdr, header.e_phoff, header.e_phnum, "program")
        sections = self._sections()
        if sections is None:
            return BinaryLayout(kind="object")
        loaded = [Section(span=self._extent(s), address=s.p_vaddr) for s in self._segments_of("PT_LOAD")]
        linkage = self._linkage()
        is_program = header.e_type == "ET_EXEC" or (self._segments_of("PT_INTERP") and not linkage.soname)
        return BinaryLayout(
            kind="program" if is_program else "library",
            linkage=linkage,
            sections=tuple(sections or loaded),
            entry_point=header.e_entry,
        )

    def _sections(self) -> list[Section] | None:
        """The loaded sections with content; `None` for a file of debug information, which has no code."""
        header = self._header
        sections = self._table(self._structs.Elf_Shdr, header.e_shoff, header.e_shnum, "section")
        if header.e_shstrndx >= len(sections):
            return []
        found = []
        for section in sections:
            if not section.sh_flags & SH_FLAGS.SHF_ALLOC:
                continue
            name = self._string(sections[header.e_shstrndx].sh_offset + section.sh_name)
            if section.sh_type == "SHT_NOBITS" and name == ".text":
                return None
            if section.sh_type == "SHT_PROGBITS":
                span = self._source.span(section.sh_offset, section.sh_size, f"section {name}")
                is_code = bool(section.sh_flags & SH_FLAGS.SHF_EXECINSTR)
                found.append(Section(name=name, span=span, address=section.sh_addr, is_code=is_code))
        return found

    def _linkage(self) -> Linkage:
        entries = list(self._dynamic_entries())
        tags, machine = dict(entries), str(self._header.e_machine)
        stack = next((bool(s.p_flags & P_FLAGS.PF_X) for s in self._segments_of("PT_GNU_STACK")), None)
        if "DT_STRTAB" not in tags:
            return Linkage(machine=machine, executable_stack=stack)
        strings = self._offset_of(tags["DT_STRTAB"])

        def text(tag: str) -> str:
            return self._string(strings + tags[tag]) if tag in tags else ""

        needed_versions: dict[str, tuple[str, ...]] = {}
        defined_versions = (
            dict(self._defined_versions(tags["DT_VERDEF"], strings)) if "DT_VERDEF" in tags else {}
        )
        versions = dict(defined_versions)
        for library, entry in (
            self._needed_versions(tags["DT_VERNEED"], strings) if "DT_VERNEED" in tags else ()
        ):
            versions[entry.vna_other] = name = self._string(strings + entry.vna_name)
            is_weak = entry.vna_flags & VER_FLAGS.VER_FLG_WEAK
            needed_versions[library] = (*needed_versions.get(library, ()), *(() if is_weak else [name]))
        run_path = text("DT_RUNPATH" if "DT_RUNPATH" in tags else "DT_RPATH")
        symbols = SymbolReader(
            self._source,
            tags,
            self._offset_of,
            machine=machine,
            bits=self._file.elfclass,
            is_little_endian=self._file.little_endian,
        )
        return Linkage(
            machine=machine,
            soname=text("DT_SONAME"),
            needed=tuple(
                dict.fromkeys(self._string(strings + at) for tag, at in entries if tag == "DT_NEEDED")
            ),
            run_path=tuple(run_path.split(":")) if run_path else (),
            is_runpath="DT_RUNPATH" in tags,
            symbol_versions=needed_versions,
            defined_versions=tuple(defined_versions.values()),
            symbols=symbols.read(versions),
            executable_stack=stack,
        )

    def _dynamic_entries(self) -> Iterator[tuple[str, int]]:
        layout = self._structs.Elf_Dyn
        size = 2 * self._file.elfclass // 8
        for segment in self._segments_of("PT_DYNAMIC")[:1]:
            for offset in range(*self._extent(segment), size)[:_MAX_TABLE_ENTRIES]:
                entry = layout.parse(self._source.read(offset, size, "the dynamic table"))
                if entry.d_tag == "DT_NULL":
                    return
                yield entry.d_tag, entry.d_val

    def _needed_versions(self, address: int, strings: int) -> Iterator[tuple[str, Any]]:
        """Each library with each of its needed versions. The table is a linked list of linked lists."""
        room = iter(range(_MAX_TABLE_ENTRIES))
        for offset, library in self._chain(
            self._structs.Elf_Verneed, self._offset_of(address), "vn_next", room
        ):
            name = self._string(strings + library.vn_file)
            for _, entry in self._chain(self._structs.Elf_Vernaux, offset + library.vn_aux, "vna_next", room):
                yield name, entry

    def _defined_versions(self, address: int, strings: int) -> Iterator[tuple[int, str]]:
        """The index and name of each version, except the base one, which stands for no version."""
        room = iter(range(2 * _MAX_TABLE_ENTRIES))
        for offset, version in self._chain(
            self._structs.Elf_Verdef, self._offset_of(address), "vd_next", room
        ):
            if not version.vd_flags & VER_FLAGS.VER_FLG_BASE:
                _, name = next(
                    self._chain(self._structs.Elf_Verdaux, offset + version.vd_aux, "vda_next", room)
                )
                yield version.vd_ndx, self._string(strings + name.vda_name)

    def _chain(self, layout: Any, offset: int, link: str, room: Iterator[int]) -> Iterator[tuple[int, Any]]:
        for _ in room:
            record = layout.parse(self._source.read(offset, layout.sizeof(), "the table of symbol versions"))
            yield offset, record
            if not record[link]:
                return
            offset += record[link]
        raise MalformedError("its table of symbol versions has no end")

    def _table(self, layout: Any, start: int, count: int, what: str) -> list[Any]:
        size, count = layout.sizeof(), min(count, _MAX_TABLE_ENTRIES)
        table = self._source.read(start, count * size, f"the table of {what} headers")
        return [layout.parse(table[offset : offset + size]) for offset in range(0, len(table), size)]

    def _segments_of(self, kind: str) -> list[Any]:
        return [segment for segment in self._segments if segment.p_type == kind]

    def _extent(self, segment: Any) -> Span:
        return self._source.span(segment.p_offset, segment.p_filesz, "a segment")

    def _offset_of(self, address: int) -> int:
        for segment in self._segments_of("PT_LOAD"):
            if 0 <= address - segment.p_vaddr < segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise MalformedError(f"its dynamic table points to address {address:#x}, which is not in the file")

    def _string(self, offset: int) -> str:
        text, end, _ = self._source.peek(offset, _MAX_STRING_BYTES).partition(b"\0")
        if not end:
            raise MalformedError(f"the name at byte {offset:,} has no end")
        self._text_bytes += len(text)
        if self._text_bytes > _MAX_TEXT_BYTES:
            raise MalformedError(f"the names in its headers exceed {_MAX_TEXT_BYTES // 2**20} MiB")
        return text.decode(errors="surrogateescape")
