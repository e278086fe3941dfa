"""Find out which CUDA toolkit a package was built with."""

from contextlib import suppress

from forgeline.binary import Metadata, Package
from forgeline.conda.match_specs import lower_bound_on
from forgeline.cuda import TOOLKIT_PINS, Toolkit, Version, find_toolkit, majors_of_soname, toolkit_of_ptx
from forgeline.errors import InputError
from forgeline.model.flavors import says_cuda
from forgeline.model.specs import HasRequirements


def built_without_cuda(metadata: Metadata) -> bool:
    return metadata.variant.get("cuda_compiler_version") == "None" and not says_cuda(metadata.build)


def _built_with(metadata: Metadata) -> Version | None:
    """The CUDA version in its variant."""
    with suppress(InputError):
        return Version.parse(metadata.variant.get("cuda_compiler_version", ""))
    return None


def pinned_toolkit(package: HasRequirements) -> Toolkit | None:
    """The oldest toolkit that a package's requirements admit."""
    version = lower_bound_on(package, *TOOLKIT_PINS)
    return find_toolkit(version) if version else None


def toolkit_of(package: Package) -> Toolkit | None:
    """The toolkit that made it: by its variant, its pins, its PTX, or else the CUDA libraries it links."""
    if version := _built_with(package.metadata):
        return find_toolkit(version)
    if pinned := pinned_toolkit(package.metadata):
        return pinned
    if isas := [image.ptx_isa for binary in package.binaries for image in binary.images if image.ptx_isa]:
        return toolkit_of_ptx(max(isas))
    majors = {major for found in map(majors_of_soname, package.needed) if len(found) == 1 for major in found}
    return find_toolkit(Version(max(majors), 0)) if majors else None
