"""Check that a package's use of CUDA matches its build string and its pins."""

import posixpath
from collections.abc import Iterator

from forgeline.audit import libraries
from forgeline.audit.checks._messages import paths_of
from forgeline.audit.context import AuditContext
from forgeline.audit.libraries import is_cuda_library
from forgeline.audit.providers import Provider, non_virtual_names
from forgeline.audit.toolkit import built_without_cuda
from forgeline.binary import Package
from forgeline.conda.match_specs import parse_spec
from forgeline.cuda import (
    TOOLKIT_PINS,
    is_toolkit_package,
    majors_of_soname,
)
from forgeline.findings import Finding
from forgeline.model import flavors
from forgeline.model.specs import specs_on
from forgeline.rules.audit import CUDA_IN_CPU_PACKAGE, CUDA_MAJOR_MISMATCH, NO_GPU_CODE
from forgeline.util.text import join_words


def cuda_in_cpu_package(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    metadata = package.metadata
    says_cpu = flavors.says_cpu(metadata.build)
    if not says_cpu and not built_without_cuda(metadata):
        return
    needed = {name for binary in libraries.loadable_binaries(package) for name in binary.linkage.needed}
    linked = sorted(filter(is_cuda_library, needed))
    gpu_binaries = [binary for binary in package.binaries if binary.images]
    toolkit = [
        name
        for name in non_virtual_names(metadata.depends)
        if is_toolkit_package(name) and name != "cuda-version"
    ]
    signs = {
        f"links {join_words(linked)}": linked,
        f"has GPU code in {paths_of(gpu_binaries)}": gpu_binaries,
        f"depends on {join_words(toolkit)}": toolkit,
    }
    if found := [sign for sign, evidence in signs.items() if evidence]:
        compiled = any(not image.embedded for binary in gpu_binaries for image in binary.images)
        said = "the build string says CPU" if says_cpu else "cuda_compiler_version was None"
        yield CUDA_IN_CPU_PACKAGE.finding(
            f"{said}, but the package {join_words(found)}",
            severity="error" if says_cpu and (linked or compiled) else "warning",
        )


def no_gpu_code(context: AuditContext) -> Iterator[Finding]:
    package, dependencies = context.package, context.dependencies
    metadata, binaries = package.metadata, libraries.loadable_binaries(package)
    says_cuda = flavors.says_cuda(metadata.build)
    if not binaries or not (says_cuda or flavors.needs_driver(metadata.depends)):
        return
    if _shows_cuda(package) or any(map(_may_hold_gpu_code, dependencies.required)):
        return
    if any(flavors.says_cuda(spec.partition(" ")[2]) for spec in metadata.depends):
        return
    said = "the build string says CUDA" if says_cuda else "the package depends on __cuda"
    yield NO_GPU_CODE.finding(
        f"{said}, but no file holds GPU code, or links or names a CUDA library\n"
        f"Looked at {paths_of(binaries)}.",
        severity="error" if says_cuda and not dependencies.unread else "warning",
    )


def cuda_major_mismatch(context: AuditContext) -> Iterator[Finding]:
    package = context.package
    pins = specs_on(package.metadata, (*TOOLKIT_PINS, "cuda-cudart", "cuda-nvrtc", "libcublas"))
    for name, users in libraries.external_needs(package).items():
        if against := _ruled_out_by(name, pins):
            certain = any(libraries.is_meant_to_run(package, user) for user in users)
            yield CUDA_MAJOR_MISMATCH.finding(
                f"{name} belongs to CUDA {_majors(name)}, but the package requires {against}\n"
                f"Needed by {paths_of(users)}.",
                severity="error" if certain else "warning",
            )
    # A program may try several names in turn, and only one of them has to exist.
    versioned = sorted(name for name in package.names if majors_of_soname(name))
    for stem in dict.fromkeys(map(libraries.stem, versioned)):
        names = [name for name in package.names if libraries.stem(name) == stem]
        if all(_ruled_out_by(name, pins) for name in names) and not _links_or_ships(package, stem):
            yield CUDA_MAJOR_MISMATCH.finding(
                f"{min(names)} of CUDA {_majors(min(names))} is opened by name, "
                f"but the package requires {_ruled_out_by(min(names), pins)}",
                severity="warning",
            )


def _ruled_out_by(soname: str, pins: list[str]) -> str | None:
    majors = majors_of_soname(soname)
    return next((pin for pin in pins if majors and majors.isdisjoint(parse_spec(pin).majors)), None)


def _majors(soname: str) -> str:
    return " or ".join(map(str, sorted(majors_of_soname(soname))))


def _links_or_ships(package: Package, stem: str) -> bool:
    return stem in map(libraries.stem, (*package.needed, *package.files))


def _shows_cuda(package: Package) -> bool:
    names = (*package.needed, *package.names, *map(posixpath.basename, package.files))
    return (
        any(binary.images or binary.damage for binary in package.binaries)
        or any(map(is_cuda_library, names))
        or any(path.endswith((".cu", ".cuh")) for path in package.files)
    )


def _may_hold_gpu_code(provider: Provider) -> bool:
    """Whether a dependency may do the package's GPU work. The toolkit does none by itself."""
    name = provider.about.name
    return flavors.uses_cuda(provider.about) and not (
        is_toolkit_package(name) or name in ("cudnn", "libcudnn", "nccl")
    )
