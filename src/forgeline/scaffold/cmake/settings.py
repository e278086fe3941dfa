"""The CMake settings that a project needs in a conda build, beside its own options."""

import re
from collections.abc import Iterable, Iterator, Mapping

from forgeline.scaffold.cmake.conditions import is_on
from forgeline.scaffold.cmake.trace import CMakeTrace
from forgeline.scaffold.detect.compile_flags import NVCC_WRAPPER
from forgeline.scaffold.libraries import Library
from forgeline.scaffold.project import BLA_VENDORS, VariantPart
from forgeline.scaffold.quoting import FromVariable, Value
from forgeline.scaffold.templating import render_template

ARCHITECTURES = "CMAKE_CUDA_ARCHITECTURES"

OLD_POLICIES = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"}  # CMake 4 refuses a lower minimum
WRAPPED_FINDCUDA = {"CUDA_NVCC_EXECUTABLE": NVCC_WRAPPER}
NO_NATIVE_GPU = {"CMAKE_PROJECT_INCLUDE": FromVariable("RECIPE_DIR", "/no_native_gpu.cmake")}
NO_STATIC_LIBRARIES = {
    "CMAKE_PROJECT_TOP_LEVEL_INCLUDES": FromVariable("RECIPE_DIR", "/no_static_libraries.cmake")
}

_PYTHON = dict.fromkeys(
    ("Python_EXECUTABLE", "Python3_EXECUTABLE", "PYTHON_EXECUTABLE"), FromVariable("PYTHON")
)
_BEFORE_3_5 = re.compile(r"[12]\.[\d.]+|3(\.[0-4](\.\d+)*)?")


def needed_by(trace: CMakeTrace, libraries: Iterable[Library], *, has_cuda: bool) -> VariantPart:
    minimums = (call.after("VERSION") for call in trace.calls_to("cmake_minimum_required", "cmake_policy"))
    static = (
        call.arguments[1:2]
        for call in trace.calls_to("set")
        if call.arguments[0].endswith("_USE_STATIC_LIBS")
    )
    return VariantPart(
        definitions={
            **(OLD_POLICIES if any(map(_BEFORE_3_5.fullmatch, minimums)) else {}),
            **(NO_STATIC_LIBRARIES if any(is_on("".join(value)) for value in static) else {}),
            **library_definitions(libraries),
            **({ARCHITECTURES: FromVariable("CUDAARCHS")} if has_cuda and not trace.uses_findcuda else {}),
        }
    )


def library_definitions(libraries: Iterable[Library]) -> dict[str, Value]:
    definitions: dict[str, Value] = {}
    for library in libraries:
        definitions |= {**library.definitions, **(_PYTHON if library.axis == "python" else {})}
    return definitions


def included_files(definitions: Mapping[str, Value]) -> dict[str, str]:
    """The recipe's files that these settings make CMake read."""
    hooks = (
        value for value in (NO_NATIVE_GPU | NO_STATIC_LIBRARIES).values() if value in definitions.values()
    )
    return {name: render_template(name, {}) for name in (hook.suffix.lstrip("/") for hook in hooks)}


def blas_vendor_parts() -> Iterator[VariantPart]:
    return (
        VariantPart(when=blas, definitions={"BLA_VENDOR": vendor}) for blas, vendor in BLA_VENDORS.items()
    )
