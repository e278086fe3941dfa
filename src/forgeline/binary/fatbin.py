"""Read the headers of nvcc's fatbin containers. A container holds the images of one compilation unit."""

import struct
from functools import lru_cache
from typing import Literal, NamedTuple

from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.errors import MalformedError
from forgeline.binary.gpu_model import GpuImage, Images
from forgeline.cuda import Arch, Version

MAGIC = b"\x50\xed\x55\xba"
ARCHITECTURES = range(10, 1000)

_CONTAINER = struct.Struct("<4sHHQ")  # magic, version, header size, payload size
# kind, header size, payload size, compressed size, minor, major, architecture, flags, size before compression
_ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")
_SHORTEST_ENTRY = 48
_PTX, _SASS, _LTO = 1, 2, 8
_LZ4, _ZSTD, _SUFFIX_A, _SUFFIX_F = 0x2000, 0x8000, 0x100000, 0x200000


class Entry(NamedTuple):
    image: GpuImage
    payload: Span
    compression: Literal["lz4", "zstd", None]
    size: int
    """Its size when decompressed."""


class Container(NamedTuple):
    span: Span
    entries: tuple[Entry, ...]
    """Its machine code and PTX."""
    lto: tuple[Arch, ...]
    """The virtual architectures of its LTO code, which only the device link can compile."""

    @property
    def images(self) -> Images:
        return frozenset(entry.image for entry in self.entries)


def read_container(source: BoundedReader, span: Span, *, embedded: bool) -> Container:
    """The container at the start of a span."""
    where = f"the GPU container at byte {span.start:,}"
    magic, version, header_size, size = _CONTAINER.unpack(source.read(span.start, _CONTAINER.size, where))
    if magic != MAGIC or not 0 < version < 16 or header_size < _CONTAINER.size:
        raise MalformedError(f"{where} has no valid header")
    position, end = span.start + header_size, span.start + header_size + size
    if end > span.end:
        raise MalformedError(f"{where} is cut short by {end - span.end:,} bytes")
    entries, lto = [], []
    while position < end:
        header = source.peek(position, _ENTRY.size).ljust(_ENTRY.size, b"\0")
        kind, header_size, size, packed, minor, major, number, flags, full_size = _ENTRY.unpack(header)
        payload = Span(position + header_size, position + header_size + size)
        position = payload.end
        is_code = kind in (_PTX, _SASS)
        if header_size < _SHORTEST_ENTRY or position > end or (is_code and number not in ARCHITECTURES):
            raise MalformedError(f"{where} has a malformed entry")
        image = _image(number, flags, None if kind == _SASS else (major, minor), embedded)
        if kind == _LTO:
            lto.append(image.arch)
        elif is_code and flags & (_LZ4 | _ZSTD):
            payload = Span(payload.start, payload.start + min(packed or size, size))  # without its padding
            entries.append(Entry(image, payload, "zstd" if image.zstd else "lz4", full_size))
        elif is_code:
            entries.append(Entry(image, payload, None, size))
    return Container(Span(span.start, end), tuple(entries), tuple(lto))


@lru_cache(maxsize=1024)  # a large library repeats a few dozen images thousands of times
def _image(number: int, flags: int, isa: tuple[int, int] | None, embedded: bool) -> GpuImage:
    suffix = "a" if flags & _SUFFIX_A else "f" if flags & _SUFFIX_F else ""
    return GpuImage(
        arch=Arch(number=number, suffix=suffix, kind="ptx" if isa else "sass"),
        ptx_isa=Version(*isa) if isa else None,
        embedded=embedded,
        zstd=bool(flags & _ZSTD),
    )
