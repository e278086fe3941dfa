"""GPU containers whose images hold kernel names but no code."""

import struct

import zstandard


def image(arch, kernels):
    if arch.startswith("compute"):
        entries = "".join(f".visible .entry {name}() {{ ret; }}\n" for name in kernels)
        return f".version 8.0\n.target sm_{arch.partition('_')[2]}\n{entries}".encode()
    sections = "".join(f".text.{name}\0.nv.constant0.{name}\0" for name in kernels)
    return b"\x7fELF".ljust(64, b"\1") + f"\0.shstrtab\0{sections}\0".encode()


def unit(archs, *kernels, zstd=False, payload=None):
    """The container of one source file, compiled for `archs` such as "sm_80 compute_80"."""
    entries = b""
    for arch in archs.split():
        kind, _, target = arch.partition("_")
        plain = image(arch, kernels)
        data = payload or (zstandard.compress(plain) if zstd else plain)
        flags = {"a": 0x100000, "f": 0x200000}.get(target[-1], 0) | 0x8000 * zstd
        fields = (2 if kind == "sm" else 1, 64, len(data), 0, 8, int(target.rstrip("af")), flags, len(plain))
        entries += struct.pack("<H2xIQ8xHHI8xQ8xQ", *fields) + data
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
