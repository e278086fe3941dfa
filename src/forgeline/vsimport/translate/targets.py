"""From one project in one configuration to a CMake target."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.rules.import_ import MISSING_SOURCE
from forgeline.scaffold.libraries import libraries
from forgeline.vsimport.cmake_model import File, Kind, Module, Option, Source, Target
from forgeline.vsimport.msbuild import Item, Value, paths
from forgeline.vsimport.msbuild.command_lines import compiled
from forgeline.vsimport.sources import wizard_files
from forgeline.vsimport.sources.includes import Scan, Scanner
from forgeline.vsimport.translate import source_repairs
from forgeline.vsimport.translate.compile_options import Options, macro_name
from forgeline.vsimport.translate.compile_settings import options_of
from forgeline.vsimport.translate.context import Context
from forgeline.vsimport.translate.link_settings import Links
from forgeline.vsimport.translate.public_headers import public_headers

KINDS: dict[str, Kind] = {"application": "executable", "dynamiclibrary": "shared", "staticlibrary": "static"}

_ODD_CHARACTER = re.compile(r"[^\w.+ -]")


@dataclass(frozen=True)
class _Compilation:
    file: File
    options: Options

    def source(self, dropped_macros: set[str], search_too: list[File]) -> Source:
        kept = (option for option in self.options.found if _macro(option) not in dropped_macros)
        added = (Option("include", folder) for folder in search_too)
        return Source(
            file=self.file, language=self.options.language, options=tuple(dict.fromkeys([*added, *kept]))
        )


def source_files(context: Context) -> list[tuple[Item, File]]:
    """The files to compile, less those that are missing or mean nothing on Linux."""
    found: dict[tuple[File, str], Item] = {}
    for item in compiled(context.configuration):
        subject, file = context.ledger.at(item.place, item.type, item.identity), context.file(item.path)
        if file is None:
            subject.needs_person("the file does not exist, so it is left out", MISSING_SOURCE)
        elif not _fits_in_cmake_list(str(file.path)):
            subject.needs_person("CMake cannot take a file of this name, so it is left out: rename it")
        elif wizard_files.is_all_of(file.path):
            subject.dropped("Windows only: it holds just DllMain, or makes the precompiled header")
        elif wizard_files.has_dll_main(file.path):
            subject.needs_person("it is left out for its DllMain: move its other code to another file")
        else:
            is_recased = file.path.name != paths.file_name(item.identity)
            subject.translated(f"compiled, as {file.path.name}" if is_recased else "compiled")
            found.setdefault((file, item.metadata["CompileOut"].text), item)
    return [(item, file) for (file, _), item in found.items()]


def translate_target(
    links: Links,
    files: list[tuple[Item, File]],
    names: Mapping[Path, str],
    scanner: Scanner,
    copied: Mapping[Path, Path],
) -> tuple[Target, Scan]:
    """`names` gives each project's target; `copied`, the original of each file that a step copies."""
    context, build = links.context, links.build
    compilations = _compilations(files, context)
    macros = {name for compilation in compilations for name in map(_macro, compilation.options.found) if name}
    scan = scanner.scan([each.source(set(), []) for each in compilations], context.generated, copied)
    harmful, needs_declspec = source_repairs.harmful_macros(scan, macros, context.ledger)
    _record_macros(compilations, harmful)
    source_repairs.report_windows_headers(scan, macros, context.ledger)
    system = source_repairs.use_included_libraries(scan, context, macros)
    for sighting in scan.libraries:
        if sighting.directive.reached:
            links.library(sighting.text, context.ledger.at(sighting.place, "#pragma comment", sighting.text))
    linked = [each for each in compilations if not each.options.module_format]
    kind = KINDS[context.configuration.kind.lower()]
    properties = _properties(kind, [each.options for each in linked], links)
    target = Target(
        name=names[build.project.path],
        project=build.project.path,
        kind=kind,
        output_name=_output_name(build.output_stem, kind),
        sources=tuple(each.source(harmful, list(scan.search_too)) for each in linked),
        modules=tuple(
            _module(each, each.source(harmful, list(scan.search_too)))
            for each in compilations
            if each.options.module_format
        ),
        archs=tuple(sorted({arch for each in linked for arch in each.options.archs})),
        features=tuple(sorted({feature for each in linked for feature in each.options.features})),
        properties=properties,
        links=(*(names[path] for path in links.projects), *system),
        libraries=tuple(context.libraries),
        link_options=tuple(dict.fromkeys(links.options)),
        forwarded=source_repairs.forwarded_headers(scan.misspelt, context.ledger),
        needs_declspec=needs_declspec,
        installed={} if kind == "executable" else public_headers(context, scan),
        folders=frozenset(header.path.parent for header in scan.headers if not header.generated),
    )
    return target, scan


def _fits_in_cmake_list(path: str) -> bool:
    """Whether a path survives as an entry of a CMake list, which no quoting protects."""
    return not re.search(r'[;"\\]|\$[<({]', path) and path.count("[") == path.count("]")


def _compilations(files: list[tuple[Item, File]], context: Context) -> list[_Compilation]:
    """Most files have no settings of their own, and share one translation."""
    known: dict[tuple[str, str, tuple[Value, ...]], Options] = {}
    compilations = []
    for item, file in files:
        key = (item.type, file.path.suffix, tuple(item.metadata))
        if key not in known:
            known[key] = options_of(item, context)
        compilations.append(_Compilation(file, known[key]))
    return compilations


def _macro(option: Option) -> str | None:
    return macro_name(str(option.value)) if option.kind == "define" else None


def _record_macros(compilations: list[_Compilation], harmful: set[str]) -> None:
    defines = {(o, s) for each in compilations for o, s in each.options.found.items() if o.kind == "define"}
    for option, subject in sorted(defines, key=lambda pair: str(pair[0])):
        if _macro(option) in harmful:
            subject.repaired("left out: it switches on __declspec, which GCC lacks")
        elif option.guard:
            subject.translated(f"defines {option.value} in the variants that it applies to")
        else:
            subject.translated("a compile definition")


def _output_name(stem: str, kind: Kind) -> str:
    """CMake gives a library its `lib` itself."""
    name = _ODD_CHARACTER.sub("_", stem).lstrip(".- ") or "output"
    return name if kind == "executable" else name.removeprefix("lib") or name


def _module(compilation: _Compilation, source: Source) -> Module:
    options = compilation.options
    name = options.output or f"{source.file.path.stem}.{options.module_format.replace('-', '')}"
    return Module(
        source=source,
        format=options.module_format,
        archs=tuple(sorted(options.archs)),
        installed_as=f"share/{options.context.package}/{_ODD_CHARACTER.sub('_', name)}",
    )


def _properties(kind: Kind, options: list[Options], links: Links) -> dict[str, str]:
    context = links.context
    device_link, ledger = context.configuration.tool("CudaLink"), context.ledger
    has_kernels = any(each.language == "CUDA" for each in options)
    properties = (
        _cuda_runtime(kind, options, links) if has_kernels or libraries()["cuda"] in context.libraries else {}
    )
    if any(each.relocatable for each in options):
        properties["CUDA_SEPARABLE_COMPILATION"] = "ON"
        if kind == "static" and device_link.is_true("PerformDeviceLink"):
            properties["CUDA_RESOLVE_DEVICE_SYMBOLS"] = "ON"
        asks_for_lto = any(each.link_time for each in options)
        if asks_for_lto or device_link.is_true("PerformDeviceLinkTimeOptimization"):
            properties["INTERPROCEDURAL_OPTIMIZATION"] = "ON"
    for name in ("PerformDeviceLink", "PerformDeviceLinkTimeOptimization", "GPUDebugInfo", "Optimization"):
        ledger.of(device_link[name]).translated("CMake links device code where it is relocatable")
    for settings in (context.configuration.properties, context.configuration.tool("ClCompile")):
        subject = ledger.of(settings["WholeProgramOptimization"])
        if not settings.is_true("WholeProgramOptimization"):
            subject.translated("needs no option")
        elif kind == "static" or has_kernels:
            subject.dropped(
                "GCC's link-time objects would tie an archive to one compiler, and nvcc has its own"
            )
        else:
            properties["INTERPROCEDURAL_OPTIMIZATION"] = "ON"
            subject.translated("INTERPROCEDURAL_OPTIMIZATION")
    return properties


def _cuda_runtime(kind: Kind, options: list[Options], links: Links) -> dict[str, str]:
    """CMake links the runtime itself only where it has CUDA sources; elsewhere it is one more library."""
    runtime = next((each.runtime for each in options if each.runtime), links.runtime or "Static")
    used, toolkit = links.context.libraries, libraries()["cuda"]
    used[toolkit] = None
    if runtime == "Shared":
        used[libraries()["cudart"]] = None
    elif runtime == "Static" and kind != "static" and all(each.language != "CUDA" for each in options):
        used[replace(toolkit, targets=("CUDA::cudart_static",))] = None
    return {"CUDA_RUNTIME_LIBRARY": runtime}
