"""Find out which processor instructions a binary needs.

Disassembling everything would take minutes. So bytes that may start an interesting instruction are searched
for, in large binaries only in evenly spread samples, and just the code around them is decoded.
"""

import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from forgeline.binary import x86
from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.elf_records import PT_GNU_PROPERTY, ElfRecords
from forgeline.binary.layout import BinaryLayout, Section
from forgeline.binary.linkage import Symbols
from forgeline.binary.static_archive import member_machines
from forgeline.model.microarch import names_instruction_set

_ALWAYS_SEARCHED_BYTES = 2**16
_SAMPLED_SHARE = 64  # of the rest, one byte in so many
_SAMPLE_BYTES = 2**11
_CHUNK_BYTES = 2**18
_MAX_SAMPLES = 2048
_MAX_SECTIONS = 64
_MAX_CANDIDATES = 2000
_PER_SAMPLE = 3
_EXAMPLES_PER_PATTERN = 12
_MIN_SAMPLES_THROUGHOUT = 12

# Each starts with a literal, which the search skips to quickly. C4 and C5 after 83 or 89 are operands.
_AVX = re.compile(
    rb"\xc5(?<![\x83\x89]\xc5)(?:[\x78-\x7f\xf8-\xff][\x10\x11\x28\x29\x2e\x2f\x6e\x6f\x77\x7e\x7f\xd6]"
    rb"|[\x80-\xe7\xf0-\xfe][\x2a\x57-\x59\x5c\x5e\xd4\xef\xfe])"
)
_CANDIDATES = (
    re.compile(
        rb"\x62%s%s%s"
        % (
            x86.byte_class(lambda byte: byte & 15 in (1, 2, 3)),  # the opcode map
            x86.byte_class(lambda byte: byte & 4),  # always set
            x86.byte_class(lambda byte: byte & 0x60 != 0x60 and byte & 0x87 == 0 and byte),  # no mask
        )
    ),
    re.compile(rb"\xc4(?<![\x83\x89]\xc4)[\x42\x43\x62\x63\xa2\xa3\xc2\xc3\xe2\xe3]"),
    _AVX,
    re.compile(rb"\x0f[\x38\x3a\xb8](?<![\xe8\xe9]..)", re.DOTALL),
)
_SSE = re.compile(rb"\x0f(?:[\x11\x29]|(?<=\x66\x0f)[\x6f\xef]|(?<=\xf2\x0f)[\x10\x58\x59])")

# Functions and variables through which a binary asks another library about the processor.
_CPU_QUERY = re.compile(
    r"cpu_?(id|model|indicator|feature|flag|info|cap|support|ha[sv]|detect|isa|arch|dispatch|type|test)"
    r"|(has|have|support\w{0,3}|use|usable|with)_?(avx|sse[34]|ssse3|simd)|hardwaresupport|ia32cap"
    r"|simd_?(level|support|flag)|(chosen|supported)target"
)
_CPU_QUERY_WORDS = ("cpu", "avx", "sse3", "sse4", "simd", "hardwaresupport", "ia32cap", "ntarget", "dtarget")
_ISA_WORDS = ("avx", "sse4", "ssse3", "bmi2", "haswell", "skylake")
# The vector function ABI has a function for each instruction set, and the caller's compiler picks one.
_VECTOR_ABI = re.compile(r"_ZGV[cde][NM]\d+[vlu]+_")

_ISA_NEEDED = struct.pack("<II", 0xC0008002, 4)


@dataclass(frozen=True, kw_only=True)
class CpuCode:
    required_level: int = 1
    """The x86-64 microarchitecture level, 1 to 4, that it needs and does not check for at run time.

    Another binary may check on its behalf: `audit.cpu_levels` knows that.
    """
    instruction_sets: tuple[str, ...] = ()
    """Those that were seen in it and make that level necessary, the newest first."""
    example: str = ""
    """An instruction of the first set, with its address."""
    is_marked: bool = False
    """Whether an ELF note states the level. The loader then refuses it on an older processor."""
    is_mixed: bool = False
    """Whether other parts of it were compiled for the baseline."""
    checks_processor: bool = False
    """Whether it runs CPUID, has an IFUNC, or asks another library about the processor."""
    member_machines: tuple[str, ...] = ()
    """For a static archive, the `e_machine` of its objects."""


def read_cpu_code(source: BoundedReader, layout: BinaryLayout) -> CpuCode:
    linkage = layout.linkage
    if layout.kind == "archive":
        return CpuCode(member_machines=member_machines(source))
    if layout.kind not in ("program", "library") or linkage.machine != "EM_X86_64":
        return CpuCode()
    code = _Code(source, layout.sections)
    checks = linkage.symbols.has_ifunc or _imports_cpu_query(linkage.symbols) or code.has_cpuid()
    found: list[tuple[int, x86.Instruction]] = []
    if not checks:
        found = list(code.beyond_baseline(_CANDIDATES))
    elif code.is_avx_throughout():  # the check is for something else, such as the size of the caches
        found = list(code.beyond_baseline([_AVX]))
    level = max((x86.LEVELS[one.instruction_set] for _, one in found), default=1)
    if (marked := _marked_level(source)) > 1 and marked >= level:
        return CpuCode(required_level=marked, is_marked=True, checks_processor=checks)
    if not found or names_instruction_set(linkage.soname) or _VECTOR_ABI.search(linkage.symbols.defined):
        return CpuCode(checks_processor=checks)
    if _exports_isa_variants(linkage.symbols) and not code.is_avx_throughout():
        return CpuCode(checks_processor=checks)
    seen = {one.instruction_set for _, one in found}
    sets = tuple(name for name in reversed(x86.LEVELS) if name in seen and x86.LEVELS[name] == level)
    address, example = max(found, key=lambda f: (f[1].instruction_set == sets[0], bool(f[1].mnemonic)))
    return CpuCode(
        required_level=level,
        instruction_sets=sets,
        example=f"{example.mnemonic or 'the instruction'} at {address:#x}",
        is_mixed=level == 2 or code.has_sse(),
        checks_processor=checks,
    )


def _imports_cpu_query(symbols: Symbols) -> bool:
    names = f"{symbols.immediate}\0{symbols.lazy}".lower()
    for word in _CPU_QUERY_WORDS:  # many times faster than the pattern alone
        at = -1
        for _ in range(_MAX_CANDIDATES):
            if (at := names.find(word, at + 1)) < 0:
                break
            if _CPU_QUERY.search(names, max(at - 12, 0), at + 24):
                return True
    return False


def _exports_isa_variants(symbols: Symbols) -> bool:
    """Whether it exports functions such as `dot_avx2`, for which the caller checks the processor."""
    names = symbols.defined.lower()
    return any(word in names for word in _ISA_WORDS)


def _offsets_of_cpuid(chunk: bytes) -> Iterator[int]:
    """Where the bytes 0F A2 are. One rare byte is found four times as fast as two."""
    at = 0
    for _ in range(_CHUNK_BYTES // 128):
        if (at := chunk.find(0xA2, at + 1)) < 0:
            return
        if chunk[at - 1] == 0x0F:
            yield at - 1
    while (at := chunk.find(b"\x0f\xa2", at + 1)) >= 0:  # here it is not rare
        yield at


def _marked_level(source: BoundedReader) -> int:
    """The level in the GNU_PROPERTY_X86_ISA_1_NEEDED note, or 0."""
    records = ElfRecords(source)
    for segment in records.segments() if records.is_64 else ():
        if segment.type == PT_GNU_PROPERTY:
            bits = source.peek(segment.offset, min(segment.file_size, 1024)).partition(_ISA_NEEDED)[2][:1]
            return (int.from_bytes(bits) & 15).bit_length()
    return 0


class _Code:
    """The executable sections of one binary."""

    def __init__(self, source: BoundedReader, sections: Iterable[Section]) -> None:
        self._source = source
        self._sections: list[Section] = []
        for section in sorted((s for s in sections if s.is_code), key=lambda s: s.span)[:_MAX_SECTIONS]:
            overlaps = self._sections and section.span.start < self._sections[-1].span.end
            if not overlaps and not section.name.startswith((".plt", ".init", ".fini")):
                self._sections.append(section)
        self._decodes_left = _MAX_CANDIDATES

    def has_cpuid(self) -> bool:
        """All of the code is searched, since one instruction is enough."""
        for section in self._sections:
            for start in range(*section.span, _CHUNK_BYTES):
                chunk = self._source.peek(start, min(_CHUNK_BYTES + 1, section.span.end - start))
                for at in _offsets_of_cpuid(chunk):
                    if not self._decodes_left:
                        return True  # not known, so nothing is claimed
                    if (found := self._decode(section, start + at)) and found.mnemonic == "cpuid":
                        return True
        return False

    def beyond_baseline(self, patterns: Sequence[re.Pattern[bytes]]) -> Iterator[tuple[int, x86.Instruction]]:
        """Instructions with their addresses: a few for each pattern."""
        samples = list(self._samples())
        for pattern in patterns:
            self._decodes_left = _MAX_CANDIDATES
            found = (
                (section, self._decode(section, start + match.start()))
                for section, start, data in samples
                for match in islice(pattern.finditer(data), _PER_SAMPLE * (1 + len(data) // _SAMPLE_BYTES))
            )
            known = ((section, one) for section, one in found if one and one.instruction_set in x86.LEVELS)
            for section, one in islice(known, _EXAMPLES_PER_PATTERN):
                yield section.address + one.offset, one

    def has_sse(self) -> bool:
        """Whether it has several SSE instructions in the old encoding, which `-mavx` would have replaced."""
        return sum(len(_SSE.findall(data)) for _, _, data in self._samples()) > 8

    def is_avx_throughout(self) -> bool:
        """Whether AVX is in much of the code and the old encoding in next to none of it."""
        with_avx = with_sse = total = 0
        for _, _, data in self._samples():
            for start in range(0, len(data), _SAMPLE_BYTES):
                total += 1
                with_avx += len(_AVX.findall(data, start, start + _SAMPLE_BYTES)) > 1
                with_sse += len(_SSE.findall(data, start, start + _SAMPLE_BYTES)) > 1
            if with_sse > _MIN_SAMPLES_THROUGHOUT:
                return False
        return with_avx >= max(_MIN_SAMPLES_THROUGHOUT, total // 4, 50 * with_sse)

    def _samples(self) -> Iterator[tuple[Section, int, bytes]]:
        """Pieces of the code with their offsets in the file: all of it, if it is small."""
        size = sum(section.span.end - section.span.start for section in self._sections)
        count = min((_ALWAYS_SEARCHED_BYTES + size // _SAMPLED_SHARE) // _SAMPLE_BYTES, _MAX_SAMPLES)
        step, length = (size // count, _SAMPLE_BYTES) if size > count * _SAMPLE_BYTES else (size + 1, size)
        for section in self._sections:
            for start in range(*section.span, step):
                yield section, start, self._source.peek(start, min(length, section.span.end - start))

    def _decode(self, section: Section, offset: int) -> x86.Instruction | None:
        """The instruction at an offset in the file. Its own offset counts from the section's start."""
        if not self._decodes_left:
            return None
        self._decodes_left -= 1
        whole = section.span
        part = Span(max(offset - x86.LEAD_BYTES, whole.start), min(offset + x86.TRAIL_BYTES, whole.end))
        found = x86.decode_at(
            self._source.peek(part.start, part.end - part.start),
            offset - part.start,
            starts_section=part.start == whole.start,
            ends_section=part.end == whole.end,
        )
        return found._replace(offset=part.start + found.offset - whole.start) if found else None
