"""Translate one project in one configuration to a CMake target."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.rules.import_ import MISSING_SOURCE
from forgeline.scaffold.libraries import known_libraries
from forgeline.vsimport.cmake_model import (
    CMakeSource,
    CMakeTarget,
    CompileOption,
    GpuModule,
    TargetKind,
    TreePath,
)
from forgeline.vsimport.msbuild import VsItem, VsValue, paths
from forgeline.vsimport.msbuild.command_lines import compiled_items
from forgeline.vsimport.sources import wizard_files
from forgeline.vsimport.sources.includes import IncludeScan, IncludeScanner
from forgeline.vsimport.translate import source_repairs
from forgeline.vsimport.translate.compile_options import OptionCollector, macro_name
from forgeline.vsimport.translate.compile_settings import read_compile_settings
from forgeline.vsimport.translate.context import TranslationContext
from forgeline.vsimport.translate.link_settings import LinkCollector
from forgeline.vsimport.translate.public_headers import find_public_headers

TARGET_KINDS: dict[str, TargetKind] = {
    "application": "executable",
    "dynamiclibrary": "shared",
    "staticlibrary": "static",
}

_UNSAFE_CHARACTER = re.compile(r"[^\w.+ -]")


@dataclass(frozen=True)
class _Compilation:
    file: TreePath
    options: OptionCollector

    def source(self, dropped_macros: set[str], extra_include_dirs: list[TreePath]) -> CMakeSource:
        kept = (option for option in self.options.found if _defined_macro(option) not in dropped_macros)
        added = (CompileOption("include", folder) for folder in extra_include_dirs)
        return CMakeSource(
            file=self.file, language=self.options.language, options=tuple(dict.fromkeys([*added, *kept]))
        )


def select_source_files(context: TranslationContext) -> list[tuple[VsItem, TreePath]]:
    """Select the files to compile, leaving out missing and Windows-only ones."""
    found: dict[tuple[TreePath, str], VsItem] = {}
    for item in compiled_items(context.configuration):
        setting, file = context.log.track_at(item.location, item.type, item.identity), context.file(item.path)
        if file is None:
            setting.mark_needs_person("the file does not exist, so it is left out", MISSING_SOURCE)
        elif not _fits_in_cmake_list(str(file.path)):
            setting.mark_needs_person("CMake cannot take a file of this name, so it is left out: rename it")
        elif wizard_files.is_only_boilerplate(file.path):
            setting.mark_dropped("Windows only: it holds just DllMain, or makes the precompiled header")
        elif wizard_files.has_dll_main(file.path):
            setting.mark_needs_person("it is left out for its DllMain: move its other code to another file")
        else:
            is_recased = file.path.name != paths.file_name(item.identity)
            setting.mark_translated(f"compiled, as {file.path.name}" if is_recased else "compiled")
            found.setdefault((file, item.metadata["CompileOut"].text), item)
    return [(item, file) for (file, _), item in found.items()]


def translate_target(
    links: LinkCollector,
    files: list[tuple[VsItem, TreePath]],
    names: Mapping[Path, str],
    scanner: IncludeScanner,
    copied: Mapping[Path, Path],
) -> tuple[CMakeTarget, IncludeScan]:
    """Create the target. `names` maps projects to target names; `copied` maps copies to originals."""
    context, build = links.context, links.build
    compilations = _read_compilations(files, context)
    macros = {
        name
        for compilation in compilations
        for name in map(_defined_macro, compilation.options.found)
        if name
    }
    scan = scanner.scan([each.source(set(), []) for each in compilations], context.generated, copied)
    declspec_macros, needs_declspec = source_repairs.find_declspec_macros(scan, macros, context.log)
    _record_macros(compilations, declspec_macros)
    source_repairs.report_windows_headers(scan, macros, context.log)
    system = source_repairs.use_included_libraries(scan, context, macros)
    for mention in scan.libraries:
        if mention.directive.reached:
            links.add_library(
                mention.text, context.log.track_at(mention.location, "#pragma comment", mention.text)
            )
    linked = [each for each in compilations if not each.options.module_format]
    kind = TARGET_KINDS[context.configuration.kind.lower()]
    properties = _target_properties(kind, [each.options for each in linked], links)
    target = CMakeTarget(
        name=names[build.project.path],
        project=build.project.path,
        kind=kind,
        output_name=_output_name(build.output_stem, kind),
        sources=tuple(each.source(declspec_macros, list(scan.extra_include_dirs)) for each in linked),
        modules=tuple(
            _make_module(each, each.source(declspec_macros, list(scan.extra_include_dirs)))
            for each in compilations
            if each.options.module_format
        ),
        archs=tuple(sorted({arch for each in linked for arch in each.options.archs})),
        features=tuple(sorted({feature for each in linked for feature in each.options.features})),
        properties=properties,
        links=(*(names[path] for path in links.projects), *system),
        libraries=tuple(context.libraries),
        link_options=tuple(dict.fromkeys(links.options)),
        shim_headers=source_repairs.plan_shim_headers(scan.misspelled, context.log),
        needs_declspec=needs_declspec,
        installed={} if kind == "executable" else find_public_headers(context, scan),
        folders=frozenset(header.path.parent for header in scan.headers if not header.generated),
    )
    return target, scan


def _fits_in_cmake_list(path: str) -> bool:
    """Whether a path can be an entry of a CMake list, where quoting does not protect it."""
    return not re.search(r'[;"\\]|\$[<({]', path) and path.count("[") == path.count("]")


def _read_compilations(
    files: list[tuple[VsItem, TreePath]], context: TranslationContext
) -> list[_Compilation]:
    """Read each file's options. Most files have no settings of their own and share one result."""
    known: dict[tuple[str, str, tuple[VsValue, ...]], OptionCollector] = {}
    compilations = []
    for item, file in files:
        key = (item.type, file.path.suffix, tuple(item.metadata))
        if key not in known:
            known[key] = read_compile_settings(item, context)
        compilations.append(_Compilation(file, known[key]))
    return compilations


def _defined_macro(option: CompileOption) -> str | None:
    return macro_name(str(option.value)) if option.kind == "define" else None


def _record_macros(compilations: list[_Compilation], declspec_macros: set[str]) -> None:
    defines = {(o, s) for each in compilations for o, s in each.options.found.items() if o.kind == "define"}
    for option, setting in sorted(defines, key=lambda pair: str(pair[0])):
        if _defined_macro(option) in declspec_macros:
            setting.mark_repaired("left out: it switches on __declspec, which GCC lacks")
        elif option.guard:
            setting.mark_translated(f"defines {option.value} in the variants that it applies to")
        else:
            setting.mark_translated("a compile definition")


def _output_name(stem: str, kind: TargetKind) -> str:
    """Make a safe file name. A library loses its `lib` prefix, since CMake adds one."""
    name = _UNSAFE_CHARACTER.sub("_", stem).lstrip(".- ") or "output"
    return name if kind == "executable" else name.removeprefix("lib") or name


def _make_module(compilation: _Compilation, source: CMakeSource) -> GpuModule:
    options = compilation.options
    name = options.output or f"{source.file.path.stem}.{options.module_format.replace('-', '')}"
    return GpuModule(
        source=source,
        format=options.module_format,
        archs=tuple(sorted(options.archs)),
        installed_as=f"share/{options.context.package}/{_UNSAFE_CHARACTER.sub('_', name)}",
    )


def _target_properties(
    kind: TargetKind, options: list[OptionCollector], links: LinkCollector
) -> dict[str, str]:
    context = links.context
    device_link, log = context.configuration.tool("CudaLink"), context.log
    has_kernels = any(each.language == "CUDA" for each in options)
    properties = (
        _cuda_runtime(kind, options, links)
        if has_kernels or known_libraries()["cuda"] in context.libraries
        else {}
    )
    if any(each.relocatable for each in options):
        properties["CUDA_SEPARABLE_COMPILATION"] = "ON"
        if kind == "static" and device_link.is_true("PerformDeviceLink"):
            properties["CUDA_RESOLVE_DEVICE_SYMBOLS"] = "ON"
        asks_for_lto = any(each.link_time for each in options)
        if asks_for_lto or device_link.is_true("PerformDeviceLinkTimeOptimization"):
            properties["INTERPROCEDURAL_OPTIMIZATION"] = "ON"
    for name in ("PerformDeviceLink", "PerformDeviceLinkTimeOptimization", "GPUDebugInfo", "Optimization"):
        log.track(device_link[name]).mark_translated("CMake links device code where it is relocatable")
    for settings in (context.configuration.properties, context.configuration.tool("ClCompile")):
        setting = log.track(settings["WholeProgramOptimization"])
        if not settings.is_true("WholeProgramOptimization"):
            setting.mark_translated("needs no option")
        elif kind == "static" or has_kernels:
            setting.mark_dropped(
                "GCC's link-time objects would tie an archive to one compiler, and nvcc has its own"
            )
        else:
            properties["INTERPROCEDURAL_OPTIMIZATION"] = "ON"
            setting.mark_translated("INTERPROCEDURAL_OPTIMIZATION")
    return properties


def _cuda_runtime(kind: TargetKind, options: list[OptionCollector], links: LinkCollector) -> dict[str, str]:
    """Choose the CUDA runtime. Only a target with CUDA sources gets it from CMake; others link it."""
    runtime = next((each.runtime for each in options if each.runtime), links.runtime or "Static")
    used, toolkit = links.context.libraries, known_libraries()["cuda"]
    used[toolkit] = None
    if runtime == "Shared":
        used[known_libraries()["cudart"]] = None
    elif runtime == "Static" and kind != "static" and all(each.language != "CUDA" for each in options):
        used[replace(toolkit, targets=("CUDA::cudart_static",))] = None
    return {"CUDA_RUNTIME_LIBRARY": runtime}
