"""Read one binary: a shared library, a program, an object, a static archive or a GPU image."""

import re
from collections.abc import Iterable
from io import BufferedReader, BytesIO
from itertools import islice
from pathlib import Path
from typing import IO

from forgeline.binary import elf, elf_records, fatbin, gpu_code, pe, static_archive
from forgeline.binary.bounded_reader import BoundedReader, Span
from forgeline.binary.cpu_code import read_cpu_code
from forgeline.binary.errors import MalformedError
from forgeline.binary.gpu_sections import FATBIN
from forgeline.binary.layout import BinaryLayout, Section
from forgeline.binary.linkage import ANY_PE, WINDOWS_SUFFIXES, Linkage
from forgeline.binary.model import Binary
from forgeline.errors import InputError
from forgeline.platforms import system_of
from forgeline.util.files import display_path

HEAD_BYTES = 8
"""How much of a file `is_binary` and `is_script` need to see."""

_LIBRARY_NAME = re.compile(rb"lib[\w+.-]{1,80}?\.so\b(?:\.\d{1,9}){0,4}")
_DRIVER_CALL = re.compile(rb"cuInit")  # some programs put the driver's file name together at run time
_DLL_SUFFIX = re.compile(rb"\.dll\0")
_DLL_STEM = re.compile(rb"(?<![\w+.%-])[\w+.-]+\Z")
_MAX_NAMES = 10_000


def open_input(path: Path) -> BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        fix = "Check the path and its permissions."
        raise InputError(f"cannot be read: {error.strerror}", fix=fix, file=display_path(path)) from error


def is_binary(path: str, head: bytes) -> bool:
    if head.startswith(pe.MAGIC):  # two letters alone prove little
        return path.lower().endswith(WINDOWS_SUFFIXES)
    return head.startswith((elf_records.MAGIC, static_archive.MAGIC, fatbin.MAGIC)) or path.endswith(".ptx")


def binaries_for(subdir: str, binaries: Iterable[Binary]) -> tuple[Binary, ...]:
    """Windows files are only data in another platform's package, as pip's launchers are."""
    return tuple(b for b in binaries if not b.linkage.is_pe or system_of(subdir).binary_format == "PE")


def is_script(path: str, head: bytes) -> bool:
    """Whether the file is a program in text form, which may open libraries by name."""
    return head.startswith(b"#!") or path.endswith((".py", ".jl", ".lua", ".rb", ".pm", ".R"))


def read_binary(path: str, stream: IO[bytes]) -> Binary:
    """Read a file for which `is_binary` holds. A malformed one gives a `Binary` with `damage`."""
    source = BoundedReader(stream)
    try:
        layout = _layout(source)
        gpu, strings = gpu_code.read_gpu_code(source, layout)
        cpu = read_cpu_code(source, layout)
        names = (_dll_names if layout.linkage.is_pe else _names)(source, strings)
    except MalformedError as error:
        stream.seek(0)
        linkage = Linkage(machine=ANY_PE if stream.read(len(pe.MAGIC)) == pe.MAGIC else "")
        return Binary(path=path, kind="object", linkage=linkage, damage=str(error))
    return Binary(path=path, kind=layout.kind, linkage=layout.linkage, gpu=gpu, cpu=cpu, names=names)


def read_linkage(path: str, stream: IO[bytes]) -> Binary | None:
    """Read only what the dynamic loader needs of a file. None if it is not a valid ELF or PE file."""
    source = BoundedReader(stream)
    try:
        if not source.peek(0, HEAD_BYTES).startswith((elf_records.MAGIC, pe.MAGIC)):
            return None
        layout = _layout(source)
    except MalformedError:
        return None
    return Binary(path=path, kind=layout.kind, linkage=layout.linkage)


def read_script(text: bytes) -> frozenset[str]:
    """The libraries that a script names."""
    if b".so" not in text and b"cuInit" not in text:
        return frozenset()
    source = BoundedReader(BytesIO(text))
    return _names(source, [source.whole])


def _layout(source: BoundedReader) -> BinaryLayout:
    head = source.peek(0, HEAD_BYTES)
    if head.startswith(elf_records.MAGIC):
        return elf.read_elf(source)
    if head.startswith(pe.MAGIC):
        return pe.read_pe(source)
    if head.startswith(fatbin.MAGIC):
        return BinaryLayout(kind="gpu-image", sections=(Section(name=FATBIN, span=source.whole),))
    if head == static_archive.MAGIC:
        static_archive.validate(source)
        return BinaryLayout(kind="archive", sections=(Section(span=source.whole),))
    return BinaryLayout(kind="gpu-image", sections=(Section(span=source.whole),))


def _names(source: BoundedReader, spans: Iterable[Span]) -> frozenset[str]:
    names: set[str] = set()
    for span in spans:
        found = (match[0].decode() for _, match in source.matches(_LIBRARY_NAME, span))
        names.update(islice(found, max(_MAX_NAMES - len(names), 0)))
        if source.find(_DRIVER_CALL, span) < span.end:
            names.add("libcuda.so")
    return frozenset(names)


def _dll_names(source: BoundedReader, spans: Iterable[Span]) -> frozenset[str]:
    ends = (offset for span in spans for offset, _ in source.matches(_DLL_SUFFIX, span))
    stems = (
        _DLL_STEM.search(source.peek(max(end - 80, 0), min(end, 80))) for end in islice(ends, _MAX_NAMES)
    )
    return frozenset(f"{stem[0].decode().lower()}.dll" for stem in stems if stem)
