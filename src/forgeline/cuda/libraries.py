"""Which libraries and conda packages belong to which major version of CUDA.

Most are numbered like the toolkit. cuFFT, cuRAND, cuSOLVER and cuSPARSE have had numbers of their own since
CUDA 11, and keep one across several majors, so the answer is a set. It is empty where nothing is known.
"""

import re

TOOLKIT_PINS = ("cuda-version", "cudatoolkit")
"""Whatever uses CUDA on conda-forge depends on one of these, and so names its toolkit."""

_SONAME = re.compile(r"(lib[\w-]+)\.so(?:\.(\d+)(\.\d+)?[.\d]*)?", re.ASCII)
_DLL = re.compile(r"([a-z-]+)(?:64)?_(\d+)[\d._]*\.dll", re.ASCII)

_DRIVER_LIBRARY = re.compile(
    r"lib(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-(?:ml|ptxjitcompiler|fatbinaryloader|nvvm|encode|opencl"
    r"|opticalflow|gpucomp))\.so[.\d]*"
    r"|nv(cuda|cudadebugger|ml|cuvid|optix|api64|encodeapi64|ofapi64|fatbinaryloader)\.dll"
)

# The conda package that has held each library since CUDA 12. Before, all were in `cudatoolkit`.
_PACKAGES = {
    "libcudart": "cuda-cudart",
    "libcupti": "cuda-cupti",
    **dict.fromkeys(("libnvrtc", "libnvrtc-builtins"), "cuda-nvrtc"),
    **dict.fromkeys(("libcublas", "libcublasLt", "libnvblas"), "libcublas"),
    **dict.fromkeys(("libcufft", "libcufftw"), "libcufft"),
    "libcufile": "libcufile",
    "libcurand": "libcurand",
    **dict.fromkeys(("libcusolver", "libcusolverMg"), "libcusolver"),
    "libcusparse": "libcusparse",
    "libnvfatbin": "libnvfatbin",
    "libnvJitLink": "libnvjitlink",
    "libnvjpeg": "libnvjpeg",
    **{
        f"libnpp{part}": "libnpp"
        for part in ("c", "ial", "icc", "idei", "if", "ig", "im", "ist", "isu", "itc", "s")
    },
}

# Package: {its own major version: the CUDA majors that shipped it}
_OWN_NUMBERS: dict[str, dict[int, tuple[int, ...]]] = {
    "libcufft": {10: (10, 11), 11: (12,), 12: (13,)},
    "libcufile": {},
    "libcurand": {10: (10, 11, 12, 13)},
    "libcusolver": {10: (10, 11), 11: (11, 12), 12: (13,)},
    "libcusparse": {10: (10,), 11: (11,), 12: (12, 13)},
}

_NUMBERED_LIKE_THE_TOOLKIT = re.compile(
    r"cudatoolkit|nvcc|cuda(-(version|toolkit|runtime|compiler|libraries|tools|cccl|crt|cudart|cuobjdump|cupti"
    r"|driver|nvcc|nvdisasm|nvml|nvprune|nvrtc|nvtx|nvvm|profiler-api))?"
)
_PACKAGE_PART = re.compile(r"(-(dev|static|impl|tools))*(_(linux|win)-\w+)?$")


def is_driver_library(name: str) -> bool:
    """Whether a file or soname belongs to the NVIDIA driver, which a package may need but must not ship."""
    return _DRIVER_LIBRARY.fullmatch(name) is not None


def package_of_soname(soname: str) -> str | None:
    """The conda package with this toolkit library, or `None` if it is not one."""
    match = _SONAME.fullmatch(_as_soname(soname))
    if not match or match[1] not in _PACKAGES:
        return None
    return "cudatoolkit" if max(majors_of_soname(soname), default=12) < 12 else _PACKAGES[match[1]]


def majors_of_soname(soname: str) -> frozenset[int]:
    """The CUDA majors that provide a library: `libcufft.so.11` gives {12}, and so does `cufft64_11.dll`."""
    match = _SONAME.fullmatch(soname := _as_soname(soname))
    if not match or match[1] not in _PACKAGES or not match[2]:
        return frozenset()
    number = int(match[2])
    if number == 9 or soname.endswith(".so.10.0"):  # up to 10.0, every soname ended in the toolkit's version
        return frozenset({number})
    return _majors(_PACKAGES[match[1]], number)


def is_toolkit_package(name: str) -> bool:
    """Whether a conda package is part of the toolkit itself, rather than something built with it."""
    stem = _PACKAGE_PART.sub("", name)
    return stem in _PACKAGES.values() or _NUMBERED_LIKE_THE_TOOLKIT.fullmatch(stem) is not None


def majors_of_package(name: str, version: str) -> frozenset[int]:
    """The CUDA majors that a toolkit package at a version (`12`, `12.8.4.1`, `12.*`) belongs to."""
    number = re.match(r"\d{1,4}", version, re.ASCII)
    if not number or not is_toolkit_package(name):
        return frozenset()
    return _majors(_PACKAGE_PART.sub("", name), int(number[0]))


def _as_soname(name: str) -> str:
    """The Linux name of a toolkit's DLL. A long number has a minor version, as in `cudart64_110.dll`."""
    if not (match := _DLL.fullmatch(name)):
        return name
    stem, number = next((s for s in _PACKAGES if s.lower() == f"lib{match[1]}"), ""), int(match[2][:5])
    if number > 999:  # CUPTI is numbered by the year
        return f"{stem}.so"
    return f"{stem}.so.{number if number < 50 else f'{number // 10}.{number % 10}'}"


def _majors(package: str, number: int) -> frozenset[int]:
    return frozenset(_OWN_NUMBERS[package].get(number, ()) if package in _OWN_NUMBERS else {number})
