"""Read an ELF file's dynamic symbols. The tables are unpacked in bulk, since they can be very long."""

import struct
from collections.abc import Callable, Iterator, Mapping

from forgeline.binary.bounded_reader import BoundedReader
from forgeline.binary.errors import MalformedError
from forgeline.binary.linkage import Symbols

MAX_SYMBOLS = 2_000_000
MAX_TABLE_BYTES = 256 * 2**20

_LOCAL, _WEAK = 0, 2
_IFUNC = 10
_NOT_EXPORTED = (1, 2)  # STV_INTERNAL, STV_HIDDEN
_HIDDEN_VERSION = 0x8000
_FIRST_VERSION = 2
_BIND_NOW_FLAGS = {"DT_FLAGS": 0x8, "DT_FLAGS_1": 0x1}
# The relocation types that copy a library's variable into a program, and that call an IFUNC resolver.
_COPY_AND_IRELATIVE = {
    "EM_X86_64": (5, 37), "EM_386": (5, 42), "EM_AARCH64": (1024, 1032), "EM_PPC64": (19, 248),
    "EM_S390": (9, 61), "EM_RISCV": (4, 58), "EM_ARM": (20, 160),
}  # fmt: skip


class SymbolReader:
    """`tags` is the dynamic table, and `offset_of` turns an address into an offset in the file."""

    def __init__(
        self,
        source: BoundedReader,
        tags: Mapping[str, int],
        offset_of: Callable[[int], int],
        *,
        machine: str,
        bits: int,
        is_little_endian: bool,
    ) -> None:
        self._source, self._tags, self._offset_of = source, tags, offset_of
        self._order, self._is_64 = "<" if is_little_endian else ">", bits == 64
        self._copy, self._irelative = _COPY_AND_IRELATIVE.get(machine, (-1, -1))

    def read(self, versions: Mapping[int, str]) -> Symbols:
        """`versions` are the names of the needed and the defined versions, by index."""
        tags = self._tags
        if "DT_SYMTAB" not in tags:
            return Symbols()
        eager, lazy = (
            self._relocations("DT_RELA") | self._relocations("DT_REL"),
            self._relocations("DT_JMPREL"),
        )
        if "DT_BIND_NOW" in tags or any(tags.get(tag, 0) & flag for tag, flag in _BIND_NOW_FLAGS.items()):
            eager |= lazy
        # The loader looks up only the symbols that a relocation names.
        is_eager = {index: False for index, _ in lazy} | {index: True for index, _ in eager}
        copied = {index for index, kind in eager if kind == self._copy}
        has_ifunc = any(kind == self._irelative for _, kind in eager | lazy)
        defined: list[str] = []
        undefined: dict[bool, list[str]] = {True: [], False: []}
        count = max(self._hashed_count(), max(is_eager, default=0) + 1)
        for index, name, info, visibility, section, version in self._symbols(count):
            label = versions.get(version & ~_HIDDEN_VERSION)
            if not section or index in copied:
                if index in is_eager and info >> 4 != _WEAK:
                    undefined[is_eager[index]].append(f"{name}@{label}" if label else name)
            elif visibility & 3 not in _NOT_EXPORTED:
                has_ifunc |= info & 15 == _IFUNC
                # A reference without a version also binds to the oldest version, even if that is hidden.
                is_default = not version & _HIDDEN_VERSION or version & ~_HIDDEN_VERSION == _FIRST_VERSION
                defined.append(f"{name}{'@@' if is_default else '@'}{label}" if label else name)
        return Symbols(
            defined="\0".join(defined),
            immediate="\0".join(undefined[True]),
            lazy="\0".join(undefined[False]),
            has_ifunc=has_ifunc,
        )

    def _symbols(self, count: int) -> Iterator[tuple[int, str, int, int, int, int]]:
        """Index, name, info, visibility, section and version index of each symbol that is not local."""
        if count > MAX_SYMBOLS:
            raise MalformedError(f"it has more symbols than the limit of {MAX_SYMBOLS:,}")
        entries = self._unpack("IBBH16x" if self._is_64 else "I8xBBH", self._tags["DT_SYMTAB"], count)
        versions = (
            [v for (v,) in self._unpack("H", self._tags["DT_VERSYM"], count)]
            if "DT_VERSYM" in self._tags
            else [0] * count
        )
        # Latin-1 keeps the offsets, and names are only ever compared.
        strings = self._bytes(self._tags["DT_STRTAB"], self._tags.get("DT_STRSZ", 0)).decode("latin-1") + "\0"
        room = MAX_TABLE_BYTES
        for index, (start, info, visibility, section) in enumerate(entries):
            if info >> 4 != _LOCAL and (name := strings[start : strings.find("\0", start)]):
                if (room := room - len(name)) < 0:
                    raise MalformedError(f"its symbols' names exceed {MAX_TABLE_BYTES // 2**20} MiB")
                yield index, name, info, visibility, section, versions[index]

    def _relocations(self, table: str) -> set[tuple[int, int]]:
        """The symbol index and the type of each relocation in a table."""
        tags = self._tags
        if table not in tags:
            return set()
        has_addend = table == "DT_RELA" or (table == "DT_JMPREL" and tags.get("DT_PLTREL") == 7)
        word = 8 if self._is_64 else 4
        size = word * (2 + has_addend)
        # The relative relocations come first, name no symbol, and are most of a large table.
        skipped = tags.get(f"{table}COUNT", 0)
        count = tags.get("DT_PLTRELSZ" if table == "DT_JMPREL" else f"{table}SZ", 0) // size - skipped
        layout = f"{word}x{'Q' if self._is_64 else 'I'}{word * has_addend}x"
        split = 2**32 if self._is_64 else 2**8
        return {
            divmod(info, split) for (info,) in set(self._unpack(layout, tags[table] + skipped * size, count))
        }

    def _hashed_count(self) -> int:
        """The number of symbols up to the last one that can be looked up. No header states it."""
        if "DT_GNU_HASH" not in self._tags:
            return next(self._unpack("4xI", self._tags["DT_HASH"], 1))[0] if "DT_HASH" in self._tags else 0
        [(buckets, first, bloom_words)] = self._unpack("III", self._tags["DT_GNU_HASH"], 1)
        table = self._tags["DT_GNU_HASH"] + 16 + bloom_words * (8 if self._is_64 else 4)
        [last] = max(self._unpack("I", table, buckets), default=(0,))
        if last < first:
            return 0
        while not next(self._unpack("I", table + 4 * (buckets + last - first), 1))[0] & 1:  # the chain's end
            last += 1
        return last + 1

    def _unpack(self, layout: str, address: int, count: int) -> Iterator[tuple[int, ...]]:
        entry = struct.Struct(self._order + layout)
        return entry.iter_unpack(self._bytes(address, entry.size * count))

    def _bytes(self, address: int, size: int) -> bytes:
        if size > MAX_TABLE_BYTES:
            raise MalformedError(
                f"a dynamic table is larger than the limit of {MAX_TABLE_BYTES // 2**20} MiB"
            )
        return self._source.read(self._offset_of(address), size, "a dynamic table") if size > 0 else b""
