"""Read Windows programs and DLLs with pefile: imports, delay-loads, exports and sections."""

import mmap
from collections.abc import Iterable
from typing import Any

import pefile

from forgeline.binary.bounded_reader import BoundedReader
from forgeline.binary.errors import MalformedError
from forgeline.binary.gpu_sections import FATBIN, RELOCATABLE, WRAPPERS
from forgeline.binary.layout import BinaryKind, BinaryLayout, Section
from forgeline.binary.linkage import ANY_PE, Linkage, Symbols, dll_name

MAGIC = b"MZ"

_MACHINES = {0x8664: "PE_AMD64", 0x14C: "PE_I386", 0xAA64: "PE_ARM64"}
_LONG_NAMES = {name[:8]: name for name in (FATBIN, RELOCATABLE, WRAPPERS)}  # PE keeps eight letters
_EXPORTS, _IMPORTS, _DELAY_LOADS, _DOTNET = 0, 1, 13, 14
_MAX_EXPORTS = 2**17  # an ordinal has 16 bits
_MAX_BYTES_IN_MEMORY = 2**24

pefile.MAX_IMPORT_SYMBOLS = 2**18  # its own limit is for malware, and large C++ libraries exceed it


def read_pe(source: BoundedReader) -> BinaryLayout:
    if source.size <= _MAX_BYTES_IN_MEMORY:
        return _layout(source, source.peek(0, source.size))
    source.stream.flush()
    with mmap.mmap(source.stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _layout(source, data)


def _layout(source: BoundedReader, data: bytes | mmap.mmap) -> BinaryLayout:
    try:
        pe = pefile.PE(
            data=data, fast_load=True, max_symbol_exports=_MAX_EXPORTS, max_repeated_symbol=_MAX_EXPORTS
        )
        pe.parse_data_directories(directories=[_EXPORTS, _IMPORTS, _DELAY_LOADS])
    except Exception as error:  # pefile lets through whatever a malformed table causes
        raise MalformedError(f"it is not a valid PE file: {getattr(error, 'value', error)}") from None
    sections = tuple(_section(source, pe, section) for section in pe.sections if section.SizeOfRawData)
    has_code = any(section.is_code for section in sections) or _has_table(pe, _EXPORTS)
    if _has_table(pe, _DOTNET) or not has_code:  # .NET assemblies and resources load on any processor
        return BinaryLayout(kind="object", linkage=Linkage(machine=ANY_PE))
    kind: BinaryKind = "library" if pe.FILE_HEADER.IMAGE_FILE_DLL else "program"
    return BinaryLayout(kind=kind, linkage=_linkage(pe), sections=sections)


def _has_table(pe: Any, index: int) -> bool:
    return any(table.VirtualAddress for table in pe.OPTIONAL_HEADER.DATA_DIRECTORY[index : index + 1])


def _section(source: BoundedReader, pe: Any, section: Any) -> Section:
    name = _text(section.Name.rstrip(b"\0"))
    size = min(section.Misc_VirtualSize or section.SizeOfRawData, section.SizeOfRawData)
    return Section(
        name=_LONG_NAMES.get(name, name),
        span=source.span(section.PointerToRawData, size, f"section {name}"),
        address=pe.OPTIONAL_HEADER.ImageBase + section.VirtualAddress,
        is_code=section.IMAGE_SCN_MEM_EXECUTE,
    )


def _linkage(pe: Any) -> Linkage:
    imports = _imports(getattr(pe, "DIRECTORY_ENTRY_IMPORT", ()))
    delayed = _imports(getattr(pe, "DIRECTORY_ENTRY_DELAY_IMPORT", ()))
    table = getattr(pe, "DIRECTORY_ENTRY_EXPORT", None)
    exports = {
        name: export.forwarder
        for export in (table.symbols if table else ())
        for name in (f"#{export.ordinal}", _text(export.name or b""))
        if name
    }
    named = sum(not name.startswith("#") for name in exports)
    return Linkage(
        machine=_MACHINES.get(pe.FILE_HEADER.Machine, ANY_PE),
        needed=tuple(imports | delayed),
        imports=imports,
        delayed_imports=delayed,
        forwarders={name: _text(target) for name, target in exports.items() if target},
        symbols=Symbols(defined="\0".join(exports)),
        has_unread_exports=named < table.struct.NumberOfNames if table else _has_table(pe, _EXPORTS),
    )


def _imports(entries: Iterable[Any]) -> dict[str, str]:
    names: dict[str, list[str]] = {}
    for entry in entries:
        if entry.dll != b"*invalid*":
            names.setdefault(dll_name(_text(entry.dll)), []).extend(
                f"#{one.ordinal}" if one.import_by_ordinal else _text(one.name) for one in entry.imports
            )
    return {dll: "\0".join(symbols) for dll, symbols in names.items()}


def _text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
