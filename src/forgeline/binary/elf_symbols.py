"""Read an ELF file's dynamic symbols. The tables are unpacked in bulk, since they can be very long."""

import struct
import sys
from array import array
from collections.abc import Callable, Iterator, Mapping

from forgeline.binary.elf_records import ElfRecords, machine_name
from forgeline.binary.errors import MalformedError
from forgeline.binary.linkage import Symbols

MAX_SYMBOLS = 2_000_000
MAX_TABLE_BYTES = 256 * 2**20

_LOCAL, _GLOBAL, _WEAK = 0, 1, 2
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

    def __init__(self, records: ElfRecords, tags: Mapping[str, int], offset_of: Callable[[int], int]) -> None:
        self._source, self._tags, self._offset_of = records.source, tags, offset_of
        self._order, self._is_64 = records.order, records.is_64
        self._copy, self._irelative = _COPY_AND_IRELATIVE.get(machine_name(records.header.machine), (-1, -1))

    def read(self, versions: Mapping[int, str]) -> Symbols:
        """`versions` are the names of the needed and the defined versions, by index."""
        tags = self._tags
        if "DT_SYMTAB" not in tags:
            return Symbols()
        eager = self._relocations("DT_RELA") | self._relocations("DT_REL")
        lazy = self._relocations("DT_JMPREL")
        if "DT_BIND_NOW" in tags or any(tags.get(tag, 0) & flag for tag, flag in _BIND_NOW_FLAGS.items()):
            eager, lazy = eager | lazy, set()
        # The loader looks up only the symbols that a relocation names.
        shift, mask = (32, 2**32 - 1) if self._is_64 else (8, 255)
        eager_indexes, lazy_indexes = ({info >> shift for info in table} for table in (eager, lazy))
        copied = {info >> shift for info in eager if info & mask == self._copy}
        count = max(self._hashed_count(), max(eager_indexes | lazy_indexes, default=0) + 1)
        if count > MAX_SYMBOLS:
            raise MalformedError(f"it has more symbols than the limit of {MAX_SYMBOLS:,}")

        # Latin-1 keeps the offsets, and names are only ever compared.
        strings = self._bytes(tags["DT_STRTAB"], tags.get("DT_STRSZ", 0)).decode("latin-1") + "\0"
        entries = self._unpack("IBBH16x" if self._is_64 else "I8xBBH", tags["DT_SYMTAB"], count)
        suffixes, find, room = _suffixes(versions), strings.find, MAX_TABLE_BYTES
        has_ifunc = self._irelative in eager or self._irelative in lazy
        defined, weak, immediate, on_first_call = [], [], [], []
        for index, (start, info, visibility, section), version in zip(
            range(count), entries, self._version_indexes(count), strict=True
        ):
            if info >> 4 == _LOCAL or not (name := strings[start : find("\0", start)]):
                continue
            if (room := room - len(name)) < 0:
                raise MalformedError(f"its symbols' names exceed {MAX_TABLE_BYTES // 2**20} MiB")
            if section and index not in copied:
                if visibility & 3 not in _NOT_EXPORTED:
                    has_ifunc = has_ifunc or info & 15 == _IFUNC
                    defined.append(name + suffixes[version] if version in suffixes else name)
                    if info >> 4 != _GLOBAL:
                        weak.append(defined[-1])
            elif info >> 4 != _WEAK:
                label = versions.get(version & ~_HIDDEN_VERSION)
                if index in eager_indexes:
                    immediate.append(f"{name}@{label}" if label else name)
                elif index in lazy_indexes:
                    on_first_call.append(f"{name}@{label}" if label else name)
        return Symbols(
            defined="\0".join(defined),
            weak="\0".join(weak),
            immediate="\0".join(immediate),
            lazy="\0".join(on_first_call),
            has_ifunc=has_ifunc,
        )

    def _version_indexes(self, count: int) -> tuple[int, ...]:
        if "DT_VERSYM" not in self._tags:
            return (0,) * count
        return next(self._unpack(f"{count}H", self._tags["DT_VERSYM"], 1))

    def _relocations(self, table: str) -> set[int]:
        """The `r_info` of each relocation in a table: its symbol's index, and its type in the low bits."""
        tags = self._tags
        if table not in tags:
            return set()
        has_addend = table == "DT_RELA" or (table == "DT_JMPREL" and tags.get("DT_PLTREL") == 7)
        words, word = 2 + has_addend, "Q" if self._is_64 else "I"
        size = words * struct.calcsize(word)
        # The relative relocations come first, name no symbol, and are most of a large table.
        skipped = tags.get(f"{table}COUNT", 0)
        count = tags.get("DT_PLTRELSZ" if table == "DT_JMPREL" else f"{table}SZ", 0) // size - skipped
        values = array(word, self._bytes(tags[table] + skipped * size, count * size))[1::words]
        if (self._order == "<") != (sys.byteorder == "little"):
            values.byteswap()
        return set(values)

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


def _suffixes(versions: Mapping[int, str]) -> dict[int, str]:
    """What follows a defined symbol's name, by its version index."""
    # A reference without a version also binds to the oldest version, even if that is hidden.
    return {index: f"@@{name}" for index, name in versions.items()} | {
        index | _HIDDEN_VERSION: f"@@{name}" if index == _FIRST_VERSION else f"@{name}"
        for index, name in versions.items()
    }
