"""Describes a CMake project from the interpreter's calls, without running CMake."""

import re
from collections.abc import Iterator
from pathlib import Path

from forgeline.errors import InputError
from forgeline.scaffold.cmake.calls import Call
from forgeline.scaffold.cmake.downloads import check_downloads
from forgeline.scaffold.cmake.trace import PROJECT_KEYWORDS, CMakeTrace
from forgeline.scaffold.cmake.variables import is_known
from forgeline.scaffold.detect.configuration import Compilation, Configuration, Metadata, Settings
from forgeline.util.files import display_path

_FLAGS_VARIABLE = re.compile(r"CMAKE_(C|CXX|CUDA|Fortran)_FLAGS(_RELEASE)?|CUDA_NVCC_FLAGS")
_ADDS_OPTIONS = ("add_compile_options", "add_definitions", "target_compile_options", "set_target_properties")


def describe(trace: CMakeTrace, build_file: Path, settings: Settings, *, has_cuda: bool) -> Configuration:
    if not (projects := trace.calls_to("project")):
        fix = "Name the folder of the top CMakeLists.txt."
        raise InputError("has no project() call", fix=fix, file=display_path(build_file))
    call = projects[0]
    name, version, summary, homepage = (
        text if call.certain and is_known(text) and text not in PROJECT_KEYWORDS else ""
        for text in (call.arguments[0], *map(call.after, PROJECT_KEYWORDS[:3]))
    )
    uses = [use for use, _ in trace.uses()]
    needed = (use.library for use in uses if use.library and use.kind != "optional")
    needs_cuda = "cuda" in trace.languages or any(library.axis == "cuda" for library in needed)
    return Configuration(
        place=call.place,
        error="it needs CUDA" if needs_cuda and not has_cuda else "",
        metadata=Metadata(name=name, version=version, summary=summary, homepage=homepage),
        languages=trace.languages,
        options=trace.options(settings),
        uses=uses,
        blas_vendor=trace.blas_vendor,
        statements=trace.statements,
        compilations=[one for call in trace.calls for one in _compilations(call)],
        findings=tuple(
            check_downloads(trace, "fetchcontent_declare", "externalproject_add", "cpmaddpackage")
        ),
    )


def _compilations(call: Call) -> Iterator[Compilation]:
    """Each call that sets flags for at least a whole target counts as one."""
    text = " ".join(call.arguments)
    match call.name, *call.arguments:
        case "set", "CMAKE_CUDA_ARCHITECTURES", *values if "CACHE" not in values or "FORCE" in values:
            yield _for_architectures(values)
        case "set_property" | "set_target_properties", *words if "CUDA_ARCHITECTURES" in words:
            yield _for_architectures(words[words.index("CUDA_ARCHITECTURES") + 1 :])
        case ("set", name, *_) | ("string" | "list", "APPEND" | "PREPEND", name, *_):
            if _FLAGS_VARIABLE.fullmatch(name):
                yield Compilation(target="", flags=text, is_cuda="CUDA" in name)
        case name, *_ if name.startswith("cuda_add_") or (name == "enable_language" and text == "CUDA"):
            yield Compilation(target="", flags=text, is_cuda=True)
        case name, *_ if name in _ADDS_OPTIONS or ("=native" in text and name.startswith("set_")):
            yield Compilation(target="", flags=text)


def _for_architectures(values: list[str]) -> Compilation:
    numbers = re.findall(r"(?<![\w.])(\d{2,3}[af]?|native)\b", " ".join(values))
    flags = ("-arch=native" if one == "native" else f"-arch=sm_{one}" for one in numbers)
    return Compilation(target="", flags=" ".join(flags), is_cuda=True)
