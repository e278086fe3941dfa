"""Packages that no builder would write, and the parts of real ones that `add_package` has no keyword for."""

import io
import json
import struct
import tarfile


def member(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for key, value in fields.items():
        setattr(info, key, value)
    return info, data


def rewrite(package, *members, drop=()):
    """Add or replace members of a .tar.bz2 package, leaving its paths.json as it is."""
    with tarfile.open(package) as old:
        kept = {
            m.name: (m, old.extractfile(m).read() if m.isfile() else b"") for m in old if m.name not in drop
        }
    with tarfile.open(package, "w:bz2") as new:
        for info, data in (kept | {info.name: (info, data) for info, data in members}).values():
            new.addfile(info, io.BytesIO(data))
    return package


def add_links(package, links):
    """Add {path: target} to a .tar.bz2 package as symbolic links, and list them."""
    with tarfile.open(package) as old:
        listed = json.load(old.extractfile("info/paths.json"))
    listed["paths"] += [{"_path": path, "path_type": "softlink"} for path in links]
    members = [member(path, type=tarfile.SYMTYPE, linkname=target) for path, target in links.items()]
    return rewrite(package, member("info/paths.json", json.dumps(listed).encode()), *members)


def container(*names, isa=(8, 7), payload=b"\1" * 8):
    """A GPU container with one entry for each name such as `sm_90a`. Its payloads are not real code."""
    entries = b""
    for name in names:
        kind, _, target = name.partition("_")
        flags = {"a": 0x100000, "f": 0x200000}.get(target[-1], 0)
        fields = (2 if kind == "sm" else 1, 64, len(payload), isa[1], isa[0], int(target.rstrip("af")), flags)
        entries += struct.pack("<H2xIQ8xHHI8xQ16x", *fields) + payload
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
