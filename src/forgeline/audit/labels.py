"""What a package is labelled as: by its build string, which users see, and by its variant."""

import re
from contextlib import suppress

from forgeline.binary import Metadata, Package
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import TOOLKIT_PINS, Toolkit, Version, find_toolkit, majors_of_soname, toolkit_of_ptx
from forgeline.errors import InputError

BLAS_NAMES = {"mkl": "MKL", "openblas": "OpenBLAS", "blis": "BLIS"}

_CUDA_IN_BUILD = re.compile(
    r"(?<![a-z])(?<!no_)(?<!non_)(?<!without_)cuda(?!_?(?:none|off|free))", re.IGNORECASE
)


def _has_word(build: str, word: str) -> bool:
    """Words run into digits and into the hash: `py312cpuh1a2b3c4_0`. `nomkl` is not `mkl`."""
    pattern = rf"(?<![a-z])(?<!no_){word}(?:only)?(?:h[0-9a-f]{{7}}|(?![a-z]))"
    return re.search(pattern, build.lower()) is not None


def says_cuda(build: str) -> bool:
    return _CUDA_IN_BUILD.search(build) is not None


def says_cpu(build: str) -> bool:
    return (_has_word(build, "cpu") or _has_word(build, "(?:no_?cuda|cuda_?none)")) and not says_cuda(build)


def blas_of(build: str) -> str | None:
    """The key in `BLAS_NAMES` that a build string names.

    The variant is not asked: its `blas_impl` is often set for builds that use no BLAS, or another.
    """
    named = [name for name in BLAS_NAMES if _has_word(build, name)]
    return named[0] if len(named) == 1 else None


def built_without_cuda(metadata: Metadata) -> bool:
    return metadata.variant.get("cuda_compiler_version") == "None" and not says_cuda(metadata.build)


def _built_with(metadata: Metadata) -> Version | None:
    """The CUDA version in its variant."""
    with suppress(InputError):
        return Version.parse(metadata.variant.get("cuda_compiler_version", ""))
    return None


def toolkit_of(package: Package) -> Toolkit | None:
    """The toolkit that made it: by its variant, its pins, its PTX, or else the CUDA libraries it links."""
    if version := _built_with(package.metadata) or lower_bound_on(package.metadata, *TOOLKIT_PINS):
        return find_toolkit(version)
    if isas := [image.ptx_isa for binary in package.binaries for image in binary.images if image.ptx_isa]:
        return toolkit_of_ptx(max(isas))
    majors = {major for found in map(majors_of_soname, package.needed) if len(found) == 1 for major in found}
    return find_toolkit(Version(max(majors), 0)) if majors else None
