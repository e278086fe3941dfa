"""Read the names of the kernels, device functions and variables in a GPU image.

A cubin starts with the names of its sections, and each function has sections that are named after it. So only
the start of an image is searched.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import lz4.block
import zstandard

from forgeline.binary.bounded_reader import BoundedReader
from forgeline.binary.fatbin import Container, Entry

_READS = (2**9, 2**12, 2**15, 2**17, 2**19)  # how much of an image is tried, until the names end
_BUDGET = 2**25  # bytes searched in one binary
_MAX_LZ4_BLOCK, _LZ4_BUDGET = 2**26, 2**31
_ZSTD_BLOCK, _ZSTD_WINDOW = 2**17, 2**27

_CUBIN_START = re.compile(rb"\x7fELF.{60}\0\.shstrtab\0", re.DOTALL)
_CUBIN_HEADER = 64
_TABLE_END = b"\0\0"  # the names of the symbols come next, and each table starts with an empty name
_CUBIN_FUNCTION = re.compile(rb"\0\.text\.([\w$]+)(?=\0)")
_CUBIN_KERNEL = re.compile(rb"\0\.nv\.(?:shared|constant0)\.([\w$]+)(?=\0)")
_PTX_KERNEL = re.compile(rb"\.entry\s+([\w$]+)")
_PTX_FUNCTION = re.compile(rb"(?<!\.extern )\.func\s+(?:\([^()]{0,200}\)\s*)?([\w$]+)")
_PTX_VARIABLE = rb"\.(?:global|const)\s+(?:\.[\w(.)]+\s+(?:\d+\s+)?){1,5}([\w$]+)"
_PTX_EXPORTED_VARIABLE = re.compile(rb"\.visible\s+" + _PTX_VARIABLE)
_PTX_IMPORTS = (
    re.compile(rb"\.extern\s+" + _PTX_VARIABLE),
    re.compile(rb"\.extern\s+\.(?:func|entry)\s+(?:\([^()]{0,200}\)\s*)?([\w$]+)"),
)

_SECTION_TABLE = struct.Struct("<40xQ12xHH")  # in the header: its offset and length, the index of its names
_SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, linked section
_SYMBOL = struct.Struct("<IBxH16x")  # name, binding and type, section
_SYMBOL_TABLE, _GLOBAL = 2, 1

_MANGLED = re.compile(r"_Z(N?)L?(?=\d)")
_LENGTH = re.compile(r"L?(\d{1,4})")
_LONGEST_NAME, _LONGEST_SYMBOL = 100, 1000


@dataclass(frozen=True, kw_only=True)
class GpuSymbols:
    kernels: tuple[bytes, ...] = ()
    functions: frozenset[bytes] = frozenset()
    """All that it defines, kernels included."""
    is_complete: bool = False
    """False if the image was too long, or could not be read."""

    @property
    def has_no_kernel(self) -> bool:
        return self.is_complete and not self.kernels


@dataclass(frozen=True, kw_only=True)
class UnitLinkage:
    """The device functions and variables that a relocatable unit defines, and those that it needs."""

    exports: frozenset[bytes]
    imports: frozenset[bytes]
    is_complete: bool


class GpuSymbolReader:
    """Reads the images of one binary. Once its budget is spent, all answers are incomplete."""

    def __init__(self, source: BoundedReader) -> None:
        self._source = source
        self._budget, self._lz4_budget = _BUDGET, _LZ4_BUDGET
        self._block: tuple[Entry | None, bytes] = None, b""
        self._zstd = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)

    def of_container(self, container: Container) -> GpuSymbols:
        return self.of_entry(_fullest(container)) if container.entries else GpuSymbols()

    def of_entry(self, entry: Entry) -> GpuSymbols:
        if entry.image.arch.kind == "ptx":
            return _ptx_symbols(self._start(entry, _READS[-1]), entry.size)
        names, is_complete = self._section_names(entry)
        functions = frozenset(_CUBIN_FUNCTION.findall(names))
        kernels = dict.fromkeys(name for name in _CUBIN_KERNEL.findall(names) if name in functions)
        return GpuSymbols(kernels=tuple(kernels), functions=functions, is_complete=is_complete)

    def linkage(self, container: Container) -> UnitLinkage:
        """A relocatable unit's exports and imports. Long machine code without PTX gives only functions."""
        symbols = self.of_container(container)
        entry = min(container.entries, key=lambda entry: (entry.image.arch.kind == "sass", entry.size))
        is_short = entry.size <= _READS[-1]
        defined, needed = [], []
        if entry.image.arch.kind == "ptx":
            text = self._start(entry, _READS[-1])
            defined = _PTX_EXPORTED_VARIABLE.findall(text)
            needed = [name for pattern in _PTX_IMPORTS for name in pattern.findall(text)]
        elif is_short:
            for name, is_defined in _global_symbols(self._start(entry, entry.size)):
                (defined if is_defined else needed).append(name)
        return UnitLinkage(
            exports=symbols.functions.union(defined),
            imports=frozenset(needed) - symbols.functions,
            is_complete=is_short and symbols.is_complete,
        )

    def _section_names(self, cubin: Entry) -> tuple[bytes, bool]:
        """The names of its sections, and whether those are all."""
        names = b""
        for length in _READS:
            start = self._start(cubin, length)
            if _CUBIN_START.match(start):
                names, end, _ = start[_CUBIN_HEADER:].partition(_TABLE_END)
                if end:
                    return names + b"\0", True
            elif not _has_early_section_table(start):
                break
            elif names := _names_by_section_table(start):
                return names, True
            if len(start) < length:
                break
        return names, False

    def _start(self, entry: Entry, length: int) -> bytes:
        """Up to `length` bytes of an image: fewer if it is short or malformed."""
        length = min(length, entry.size)
        if not 0 < length <= self._budget:
            return b""
        self._budget -= length
        start, end = entry.payload
        if entry.compression is None:
            return self._source.peek(start, length)
        if entry.compression == "lz4":
            return self._lz4_block(entry)[:length]
        try:
            data = self._source.peek(start, min(end - start, length + 2 * _ZSTD_BLOCK))
            return self._zstd.stream_reader(data).read(length)
        except zstandard.ZstdError:
            return b""

    def _lz4_block(self, entry: Entry) -> bytes:
        """LZ4 can only be decompressed whole, so the last block is kept."""
        if entry != self._block[0]:
            self._block, (start, end) = (entry, b""), entry.payload
            if (cost := max(entry.size, end - start)) <= min(_MAX_LZ4_BLOCK, self._lz4_budget):
                self._lz4_budget -= cost
                with suppress(lz4.block.LZ4BlockError):
                    self._block = (
                        entry,
                        lz4.block.decompress(self._source.peek(start, end - start), entry.size),
                    )
        return self._block[1]


def demangle(symbol: bytes) -> str:
    """`ns::fill` for `_ZN2ns4fillIfEEvPT_`: the qualified name, without template arguments or parameters."""
    name = symbol.decode()
    parts = []
    if start := _MANGLED.search(name):  # nvcc puts a prefix before a static kernel's name
        position = start.end()
        while length := _LENGTH.match(name, position):
            position = length.end() + int(length[1])
            parts.append(name[length.end() : position])
            if not start[1]:
                break
    named = (part for part in parts if not part.startswith(("_GLOBAL__N", "_INTERNAL_")))
    return ("::".join(named) or name)[:_LONGEST_NAME]


def _fullest(container: Container) -> Entry:
    """The image that is likeliest to have every kernel. Machine code is quicker to read than PTX."""
    return max(container.entries, key=lambda entry: (entry.image.arch.kind == "sass", entry.size))


def _has_early_section_table(start: bytes) -> bool:
    """NVIDIA's libraries hold cubins that ptxas did not write. There the section table comes first."""
    if not start.startswith(b"\x7fELF") or len(start) < _CUBIN_HEADER:
        return False
    return bool(_SECTION_TABLE.unpack_from(start)[0] == _CUBIN_HEADER)


def _sections(cubin: bytes) -> list[tuple[int, int, int, int]]:
    """Its section table. Empty if that is not within these bytes."""
    if len(cubin) < _CUBIN_HEADER:
        return []
    offset, count, _ = _SECTION_TABLE.unpack_from(cubin)
    table = cubin[offset : offset + count * _SECTION.size]
    return list(_SECTION.iter_unpack(table)) if len(table) == count * _SECTION.size else []


def _names_by_section_table(cubin: bytes) -> bytes:
    sections, index = _sections(cubin), _SECTION_TABLE.unpack_from(cubin)[2]
    if index >= len(sections):
        return b""
    _, offset, size, _ = sections[index]
    return cubin[offset : offset + size] if offset + size <= len(cubin) else b""


def _global_symbols(cubin: bytes) -> Iterator[tuple[bytes, bool]]:
    """The symbols of a whole cubin, except local and weak ones, and whether it defines each."""
    sections = _sections(cubin)
    _, offset, size, link = next((s for s in sections if s[0] == _SYMBOL_TABLE), (0, 0, 0, 0))
    table = cubin[offset : offset + size]
    if link >= len(sections) or len(table) % _SYMBOL.size:
        return
    for name, info, section in _SYMBOL.iter_unpack(table):
        if info >> 4 == _GLOBAL:
            start = sections[link][1] + name
            if symbol := cubin[start : start + _LONGEST_SYMBOL].partition(b"\0")[0]:
                yield symbol, section != 0


def _ptx_symbols(text: bytes, size: int) -> GpuSymbols:
    kernels = tuple(dict.fromkeys(_PTX_KERNEL.findall(text)))
    return GpuSymbols(
        kernels=kernels,
        functions=frozenset((*kernels, *_PTX_FUNCTION.findall(text))),
        is_complete=len(text) == size and b".target" in text,
    )
