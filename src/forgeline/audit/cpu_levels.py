"""Decide which of a package's binaries need a newer processor. One may check on another's behalf."""

import re
from collections.abc import Sequence

from forgeline.audit import libraries
from forgeline.binary import Binary, Package
from forgeline.model.microarch import names_instruction_set

_HWCAPS = re.compile(r"(?:^|/)glibc-hwcaps/x86-64-v([2-4])/")


def unguarded_binaries(package: Package) -> list[Binary]:
    """The binaries that need more than the baseline, and that nothing keeps off an older processor."""
    loadable = libraries.loadable_binaries(package)
    if not (demanding := [binary for binary in loadable if binary.cpu.required_level > 1]):
        return []
    siblings = _Siblings(loadable)
    return [binary for binary in demanding if not (_is_chosen_by_path(binary) or siblings.guard(binary))]


def _is_chosen_by_path(binary: Binary) -> bool:
    if folder := _HWCAPS.search(binary.path):
        return binary.cpu.required_level <= int(folder[1])
    return names_instruction_set(binary.path)


def _link_name(binary: Binary) -> str:
    return binary.linkage.soname or binary.name


def _is_dispatcher(binary: Binary) -> bool:
    """Whether it checks the processor and runs on any. If it needs a newer one, its check guards nothing."""
    return binary.cpu.checks_processor and binary.cpu.required_level == 1


class _Siblings:
    """How the binaries of one package load each other."""

    def __init__(self, binaries: Sequence[Binary]) -> None:
        dispatchers = list(filter(_is_dispatcher, binaries))
        without_check = (b for b in binaries if not _is_dispatcher(b) and not names_instruction_set(b.name))
        self._dispatchers = set(map(_link_name, dispatchers))
        self._opened_after_check = {libraries.stem(name) for b in dispatchers for name in b.names}
        self._linked = {name for binary in binaries for name in binary.linkage.needed}
        self._linked_without_check = {name for binary in without_check for name in binary.linkage.needed}

    def guard(self, binary: Binary) -> bool:
        """Whether another binary checks the processor before this one's code runs."""
        cpu, name = binary.cpu, _link_name(binary)
        if cpu.is_marked or cpu.checks_processor:
            return False
        if cpu.is_mixed and cpu.required_level > 2 and self._dispatchers.intersection(binary.linkage.needed):
            return True
        if name in self._linked:
            return name not in self._linked_without_check
        return binary.kind == "library" and libraries.stem(binary.name) in self._opened_after_check
