"""Find GPU code in its three forms: nvcc's fatbin containers, bare cubins, and PTX text.

Only headers are read. Nothing is decompressed, so the time depends on the number of images, not their size.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from itertools import chain

from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.errors import MalformedError
from forgeline.binary.gpu_model import GpuCode, GpuImage
from forgeline.binary.layout import BinaryLayout, merge_spans
from forgeline.cuda import Arch, Version

CONTAINER_MAGIC = b"\x50\xed\x55\xba"

_CONTAINER = struct.Struct("<4sHHQ")  # magic, version, header size, payload size
_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")  # kind, header size, payload size, minor, major, architecture, flags
_PTX_ENTRY, _SASS_ENTRY = 1, 2
_SUFFIX_FLAGS = {0x100000: "a", 0x200000: "f"}
_ARCHITECTURES = range(10, 1000)
_MAX_DISTINCT_IMAGES = 1000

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
    images: set[GpuImage] = set()
    data = [s for s in layout.sections if not s.is_code and s.name != "__nv_relfatbin"]
    for span in merge_spans(s.span for s in data if s.name == ".nv_fatbin"):
        add_images(images, section_images(source, span))
    strings: list[Span] = []
    for span in merge_spans(s.span for s in data if s.name != ".nv_fatbin"):
        found, rest = find_images(source, span, embedded=layout.kind in ("library", "program"))
        add_images(images, found)
        strings += rest
    return GpuCode(images=frozenset(images)), strings


def section_images(source: BoundedReader, section: Span) -> set[GpuImage]:
    """The images in a section that holds nothing but containers and padding."""
    images: set[GpuImage] = set()
    start = section.start
    while (start := source.find(_NOT_PADDING, Span(start, section.end))) < section.end:
        found, start = _container(source, Span(start, section.end), embedded=False)
        add_images(images, found)
    return images


def find_images(source: BoundedReader, span: Span, *, embedded: bool) -> tuple[set[GpuImage], list[Span]]:
    """The images anywhere in a stretch of data, and the parts of it that are not containers."""
    images: set[GpuImage] = set()
    rest = []
    start = position = span.start
    while (position := source.find(_CONTAINER_START, Span(position, span.end))) < span.end:
        try:
            found, end = _container(source, Span(position, span.end), embedded=embedded)
        except MalformedError:  # four bytes that only look like the magic number
            position += 1
            continue
        add_images(images, found)
        rest.append(Span(start, position))
        start = position = end
    rest.append(Span(start, span.end))
    for part in rest:
        add_images(images, chain(_cubins(source, part), _ptx_modules(source, part)))
    return images, rest


def add_images(images: set[GpuImage], found: Iterable[GpuImage]) -> None:
    for image in found:
        images.add(image)
        if len(images) > _MAX_DISTINCT_IMAGES:
            raise MalformedError(f"it claims to hold more than {_MAX_DISTINCT_IMAGES} kinds of GPU code")


def _container(source: BoundedReader, span: Span, *, embedded: bool) -> tuple[set[GpuImage], int]:
    """The images in the container at the start of a span, and where it ends."""
    where = f"the GPU container at byte {span.start:,}"
    magic, version, header_size, size = _CONTAINER.unpack(source.read(span.start, _CONTAINER.size, where))
    if magic != CONTAINER_MAGIC or not 0 < version < 16 or header_size < _CONTAINER.size:
        raise MalformedError(f"{where} has no valid header")
    position, end = span.start + header_size, span.start + header_size + size
    if end > span.end:
        raise MalformedError(f"{where} is cut short by {end - span.end:,} bytes")
    images: set[GpuImage] = set()
    while position < end:
        entry = _ENTRY.unpack(source.read(position, _ENTRY.size, where))
        kind, header_size, size, minor, major, number, flags = entry
        position += header_size + size
        is_code = kind in (_PTX_ENTRY, _SASS_ENTRY)  # others, such as LTO code, serve no GPU until linked
        if header_size < _ENTRY.size or position > end or (is_code and number not in _ARCHITECTURES):
            raise MalformedError(f"{where} has a malformed entry")
        arch = Arch(number=number, suffix=next((s for bit, s in _SUFFIX_FLAGS.items() if flags & bit), ""))
        if kind == _PTX_ENTRY:
            add_images(images, [GpuImage(arch=arch.ptx, ptx_isa=Version(major, minor), embedded=embedded)])
        elif kind == _SASS_ENTRY:
            add_images(images, [GpuImage(arch=arch, embedded=embedded)])
    return images, end


def _cubins(source: BoundedReader, span: Span) -> Iterator[GpuImage]:
    start = span.start
    while (start := source.find(_CUBIN_START, Span(start, span.end))) + _CUBIN.size < span.end:
        abi, segments, sections, flags, *tables = _CUBIN.unpack(source.peek(start, _CUBIN.size))
        size = max(segments + tables[0] * tables[1], sections + tables[2] * tables[3])
        number = (flags >> 8 if abi >= 8 else flags) & 0xFF
        if number not in _ARCHITECTURES or not _CUBIN.size < size <= span.end - start:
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
