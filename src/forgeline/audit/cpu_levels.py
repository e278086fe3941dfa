"""Decide which of a package's binaries need a newer processor. One may check on another's behalf."""

import re

from forgeline.audit import libraries
from forgeline.binary import Binary, Package
from forgeline.model.microarch import names_instruction_set

_HWCAPS = re.compile(r"(?:^|/)glibc-hwcaps/x86-64-v([2-4])/")


def unguarded_binaries(package: Package) -> list[Binary]:
    """The binaries that need more than the baseline, and that nothing keeps off an older processor."""
    loadable = libraries.loadable_binaries(package)
    checkers = [binary for binary in loadable if binary.cpu.checks_processor]
    return [
        binary
        for binary in loadable
        if binary.cpu.required_level > 1 and not _is_guarded(binary, checkers, loadable)
    ]


def _is_guarded(binary: Binary, checkers: list[Binary], loadable: list[Binary]) -> bool:
    if folder := _HWCAPS.search(binary.path):
        return binary.cpu.required_level <= int(folder[1])
    if names_instruction_set(binary.path):
        return True
    if binary.cpu.is_marked or binary.cpu.checks_processor:
        return False
    name = binary.linkage.soname or binary.name
    # A checker that itself needs a newer processor shows that the whole package was compiled for one.
    portable = [other for other in checkers if other.cpu.required_level == 1]
    users = [other for other in loadable if name in other.linkage.needed]
    if users:
        return all(user in portable or names_instruction_set(user.name) for user in users)
    if binary.cpu.is_mixed and binary.cpu.required_level > 2:
        return any((other.linkage.soname or other.name) in binary.linkage.needed for other in portable)
    opened = (text for other in portable for text in other.names)
    return binary.kind == "library" and libraries.stem(binary.name) in map(libraries.stem, opened)
