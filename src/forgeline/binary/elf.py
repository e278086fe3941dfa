"""Read ELF files as the dynamic loader does: through their segments.

pyelftools decodes each record. The tables are walked here, so that each walk has a bound, and so that a
file without section headers still gives its needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import SH_FLAGS, VER_FLAGS
from elftools.elf.elffile import ELFFile

from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.model import BinaryKind, Linkage, MalformedError

MAGIC = b"\x7fELF"

_MAX_TABLE_ENTRIES = 4096
_MAX_STRING_BYTES = 2**14
_MAX_TEXT_BYTES = 2**20
_LEFT_OVER_FROM_DEVICE_LINKING = "__nv_relfatbin"


@dataclass(frozen=True, kw_only=True)
class BinaryLayout:
    """What kind of binary a file is, and where in it to look."""

    kind: BinaryKind
    linkage: Linkage = field(default_factory=Linkage)
    gpu_sections: tuple[Span, ...] = ()
    """Where nvcc puts its containers."""
    data: tuple[Span, ...] = ()
    """Where strings and embedded files may be."""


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
        header = self._header
        if header.e_machine == "EM_CUDA":
            return BinaryLayout(kind="gpu-image", data=(self._source.whole,))
        if header.e_type not in ("ET_DYN", "ET_EXEC"):
            return BinaryLayout(kind="object", data=(self._source.whole,))
        self._segments = self._table(self._structs.Elf_Phdr, header.e_phoff, header.e_phnum, "program")
        sections = self._data_sections()
        if sections is None:
            return BinaryLayout(kind="object")
        loaded = [self._extent(segment) for segment in self._segments_of("PT_LOAD")]
        linkage = self._linkage()
        is_program = header.e_type == "ET_EXEC" or (self._segments_of("PT_INTERP") and not linkage.soname)
        return BinaryLayout(
            kind="program" if is_program else "library",
            linkage=linkage,
            gpu_sections=_merge_spans([span for name, span in sections if name == ".nv_fatbin"]),
            data=_merge_spans(
                [span for name, span in sections if name != ".nv_fatbin"] if sections else loaded
            ),
        )

    def _data_sections(self) -> list[tuple[str, Span]] | None:
        """The sections of loaded data by name; `None` for a file of debug information, which has no code."""
        header = self._header
        sections = self._table(self._structs.Elf_Shdr, header.e_shoff, header.e_shnum, "section")
        if header.e_shstrndx >= len(sections):
            return []
        found = []
        for section in sections:
            is_code = section.sh_flags & SH_FLAGS.SHF_EXECINSTR
            if not section.sh_flags & SH_FLAGS.SHF_ALLOC:
                continue
            name = self._string(sections[header.e_shstrndx].sh_offset + section.sh_name)
            if section.sh_type == "SHT_NOBITS" and name == ".text":
                return None
            if section.sh_type == "SHT_PROGBITS" and not is_code and name != _LEFT_OVER_FROM_DEVICE_LINKING:
                found.append((name, self._source.span(section.sh_offset, section.sh_size, f"section {name}")))
        return found

    def _linkage(self) -> Linkage:
        tags: dict[str, list[int]] = {}
        for tag, value in self._dynamic_entries():
            tags.setdefault(tag, []).append(value)
        machine = str(self._header.e_machine)
        if "DT_STRTAB" not in tags:
            return Linkage(machine=machine)
        strings = self._offset_of(tags["DT_STRTAB"][-1])

        def texts(tag: str) -> list[str]:
            return [self._string(strings + offset) for offset in tags.get(tag, ())]

        run_path = "".join((texts("DT_RUNPATH") or texts("DT_RPATH"))[-1:])
        return Linkage(
            machine=machine,
            soname="".join(texts("DT_SONAME")[-1:]),
            needed=tuple(dict.fromkeys(texts("DT_NEEDED"))),
            run_path=tuple(run_path.split(":")) if run_path else (),
            symbol_versions=self._versions(tags["DT_VERNEED"][-1], strings) if "DT_VERNEED" in tags else {},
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

    def _versions(self, address: int, strings: int) -> dict[str, tuple[str, ...]]:
        """Read the needed symbol versions: a linked list of libraries, each with a list of versions."""
        versions: dict[str, tuple[str, ...]] = {}
        room = iter(range(_MAX_TABLE_ENTRIES))
        for offset, library in self._chain(
            self._structs.Elf_Verneed, self._offset_of(address), "vn_next", room
        ):
            entries = self._chain(self._structs.Elf_Vernaux, offset + library.vn_aux, "vna_next", room)
            versions[self._string(strings + library.vn_file)] = tuple(
                self._string(strings + entry.vna_name)
                for _, entry in entries
                if not entry.vna_flags & VER_FLAGS.VER_FLG_WEAK
            )
        return versions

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


def _merge_spans(spans: list[Span]) -> tuple[Span, ...]:
    """Merge overlapping spans, so that no byte is searched twice."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start < joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return tuple(joined)
