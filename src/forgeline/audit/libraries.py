"""Helpers for shared libraries: their names, their links, and which binaries need them."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from forgeline.audit.samples import is_sample
from forgeline.audit.system_dlls import is_system_dll
from forgeline.binary import Binary, Package, PackageFile
from forgeline.binary.linkage import name_key
from forgeline.cuda import (
    is_driver_library,
    package_of_soname,
)
from forgeline.platforms import DEFAULT_PLATFORM, binary_machine, system_of

_SYSTEM = re.compile("|".join(system_of(DEFAULT_PLATFORM).system_libraries))
_OTHER_C_LIBRARY = re.compile(r"libc\.musl-.*|ld-musl-.*|libc\.so(?:\.(?!6$).*)?")
_BUILT_ON_CUDA = re.compile(
    r"(lib|(?=.*\.dll$))(cudnn|nccl|cutensor|cudss|cusparseLt|custatevec|nvinfer|nvshmem|nvcomp|nvvm)"
)

_DLL_VERSION = re.compile(r"((64)?[-._]\d[\d._]{0,20})?\.dll$")
_LINK_TIME_FOLDERS = frozenset({"sysroot", "stubs"})
_MAX_LINK_DEPTH = 16


@lru_cache(maxsize=4096)
def is_system_library(name: str) -> bool:
    """Whether it is part of glibc, Windows or the NVIDIA driver, which come from the machine."""
    return _SYSTEM.fullmatch(name) is not None or is_system_dll(name) or is_driver_library(name)


def stem(name: str) -> str:
    """`libcublas` for `libcublas.so.12`, and `cublas` for `cublas64_12.dll`."""
    name = name_key(name.rpartition("/")[2])
    return _DLL_VERSION.sub("", name) if name.endswith(".dll") else name.partition(".so")[0]


def folders_of(path: str) -> set[str]:
    return set(path.split("/")[:-1])


def is_for_link_time(path: str) -> bool:
    """Whether it is in a sysroot or among stubs, and so is never loaded."""
    return bool(folders_of(path) & _LINK_TIME_FOLDERS)


def loadable_binaries(package: Package) -> list[Binary]:
    """The programs and libraries that are meant to run on the package's own platform."""
    subdir = package.metadata.subdir
    machine = binary_machine(DEFAULT_PLATFORM if subdir == "noarch" else subdir)
    return [
        binary
        for binary in package.binaries
        if binary.kind in ("program", "library")
        and machine in (None, binary.linkage.machine)
        and not is_for_link_time(binary.path)
        and not any(map(_OTHER_C_LIBRARY.fullmatch, binary.linkage.needed))
    ]


def is_meant_to_run(package: Package, binary: Binary) -> bool:
    """False for what may be only a sample, or a noarch package's payload for a cross-compiler."""
    return package.metadata.subdir != "noarch" and not is_sample(binary.path)


def needed_libraries(binaries: Iterable[Binary]) -> dict[str, list[Binary]]:
    """Each library that is not the system's, with the binaries that need it."""
    users: dict[str, list[Binary]] = {}
    for binary in binaries:
        for name in binary.linkage.needed:
            if not is_system_library(name):
                users.setdefault(name, []).append(binary)
    return users


def resolve_links(path: str, files: Mapping[str, PackageFile]) -> str:
    """Follow symbolic links. The result may be outside these files."""
    for _ in range(_MAX_LINK_DEPTH):
        if not (link := files.get(path, PackageFile()).link):
            break
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
    return path


def by_name(files: Iterable[str]) -> dict[str, list[str]]:
    """The paths of each file name, by its `name_key`."""
    paths: dict[str, list[str]] = {}
    for path in files:
        paths.setdefault(name_key(path.rpartition("/")[2]), []).append(path)
    return paths


def external_needs(package: Package) -> dict[str, list[Binary]]:
    """The libraries that must come from its dependencies.

    A symbolic link provides a name only together with its target, which is then needed in its place.
    """
    own = by_name(package.files)
    outside: dict[str, list[Binary]] = {}
    for name, users in needed_libraries(loadable_binaries(package)).items():
        targets = [resolve_links(path, package.files) for path in own.get(posixpath.basename(name), ())]
        if not any(target in package.files or posixpath.basename(target) in own for target in targets):
            outside.setdefault(posixpath.basename(targets[0] if targets else name), []).extend(users)
    return outside


def is_cuda_library(name: str) -> bool:
    return bool(package_of_soname(name) or is_driver_library(name) or _BUILT_ON_CUDA.match(name))
