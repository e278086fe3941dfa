"""Find the glibc version that binaries need, whatever their package declares."""

import re

from forgeline.audit import libraries
from forgeline.binary import Binary, Package
from forgeline.cuda import Version

_NUMBERED = re.compile(r"GLIBC_(\d{1,4})\.(\d{1,4})", re.ASCII)
_NAMED = {"GLIBC_ABI_DT_RELR": Version(2, 36)}


def beyond_glibc(package: Package, glibc: Version) -> list[Binary]:
    """The binaries that this glibc cannot load, the most demanding first."""
    if any(binary.linkage.soname == "libc.so.6" for binary in package.binaries):  # it brings its own
        return []
    too_new = (binary for binary in libraries.loadable_binaries(package) if glibc_needed(binary) > glibc)
    return sorted(too_new, key=glibc_needed, reverse=True)


def glibc_needed(binary: Binary) -> Version:
    versions = [Version(0, 0)]
    for library, names in binary.linkage.symbol_versions.items():
        if libraries.is_system_library(library):  # libgcc_s has versions named GLIBC_ too
            versions += [_NAMED[name] for name in names if name in _NAMED]
            versions += [
                Version(int(match[1]), int(match[2])) for match in map(_NUMBERED.match, names) if match
            ]
    return max(versions)
