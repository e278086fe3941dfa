"""Find the binaries of a package that need a newer processor than a machine has."""

import re

from forgeline.audit.libraries import is_meant_to_run, loadable_binaries
from forgeline.binary import Binary, Package

# A program picks one of libk.so and libk_avx2.so for itself, as the loader does with glibc-hwcaps/.
_NAMED_FOR_A_PROCESSOR = re.compile(
    r"avx|sse[234]|ssse3|(?<![a-z])(?:fma|amx|x86.64.v[234]|mc3|znver|zen\d|sandybridge|ivybridge|haswell"
    r"|skylake|(?:cannon|cascade|cooper|ice|alder)lake|sapphirerapids|piledriver)",
    re.IGNORECASE,
)


def beyond_level(package: Package, level: int | None) -> list[Binary]:
    """Those that would die of an illegal instruction at this x86-64 level, the most demanding first."""
    found = (
        binary
        for binary in loadable_binaries(package)
        if level
        and binary.cpu.required_level > level
        and is_meant_to_run(package, binary)
        and not _NAMED_FOR_A_PROCESSOR.search(binary.path)
    )
    return sorted(found, key=lambda binary: -binary.cpu.required_level)
