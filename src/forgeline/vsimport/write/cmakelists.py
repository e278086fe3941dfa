"""Render one CMakeLists.txt that covers all build modes."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from forgeline.cuda import TOOLKITS, Arch, Toolkit, fit_archs, to_cudaarchs
from forgeline.scaffold.libraries import known_libraries
from forgeline.scaffold.project import Language
from forgeline.scaffold.templating import render_template
from forgeline.vsimport.cmake_model import BuildMode, CMakePlan, CMakeTarget, TreePath
from forgeline.vsimport.translate.source_repairs import MAX_SHIM_DEPTH
from forgeline.vsimport.write import cmake_syntax as cmake
from forgeline.vsimport.write.cmake_syntax import GeneratedCommand
from forgeline.vsimport.write.cmake_targets import TargetWriter
from forgeline.vsimport.write.source_tree import SourceTree

_HELPERS = ("write_header", "forward_header", "ignore_declspec")


def render_cmakelists(
    plans: Mapping[BuildMode, CMakePlan],
    tree: SourceTree,
    *,
    name: str,
    origin: Path,
    output: Path,
    oldest: Toolkit,
    blas: str,
) -> str:
    """Render the file. `oldest` is the first toolkit to get architectures; `blas` the default vendor."""
    targets = [target for plan in plans.values() for target in plan.targets]
    writer = TargetWriter(tree=tree, arch_lists=_arch_lists(targets), shared_files=_shared_files(targets))
    sections = [
        _render_target(name, plans, writer) for name in dict.fromkeys(target.name for target in targets)
    ]
    called = {line.strip().partition("(")[0] for section in sections for line in section}
    backends = {mode.cuda for mode in plans}
    has_blas = any(library.axis == "blas" for target in targets for library in target.libraries)
    root = os.path.relpath(tree.root, output)
    values = {
        "name": name,
        "origin": cmake.comment(f"Imported by forgeline from {origin.name}."),
        "languages": [language.upper() for language in host_languages(plans)],
        "source_root": "" if root == "." else f"/{cmake.escape(root)}",
        "cuda": "optional" if len(backends) == 2 else "required" if True in backends else "none",
        "blas": has_blas and ("OpenBLAS" if blas == "openblas" else "Intel10_64_dyn"),
        "configurations": [
            cmake.comment(f"  {_mode_label(mode, backends)}: {plan.configuration}")
            for mode, plan in plans.items()
        ],
        "has_no_opt": any(mode.build_type == "ReleaseNoOpt" for mode in plans),
        "arch_lists": [
            line
            for key, variable in writer.arch_lists.items()
            for line in _render_arch_variable(variable, *key, oldest)
        ],
        "packages": cmake.merge_modes({mode: _find_package_commands(plan) for mode, plan in plans.items()}),
        "helpers": [helper for helper in _HELPERS if helper in called],
        "forwarding_depth": MAX_SHIM_DEPTH,
        "steps": cmake.merge_modes(
            {
                mode: [c for step in plan.steps for c in writer.step_commands(step)]
                for mode, plan in plans.items()
            }
        ),
        "runs_protoc": any(plan.runs_protoc for plan in plans.values()),
        "targets": sections,
    }
    return render_template("CMakeLists.txt", values, package=__package__)


def host_languages(plans: Mapping[BuildMode, CMakePlan]) -> tuple[Language, ...]:
    """The host languages to enable. C is always one, since CMake's find modules test with it."""
    targets = [target for plan in plans.values() for target in plan.targets]
    is_plain_c = all(source.language == "C" for target in targets for source in target.sources)
    needs_cxx = any(
        target.modules or any(lib.name != "threads" for lib in target.libraries) for target in targets
    )
    return ("c",) if is_plain_c and not needs_cxx else ("c", "cxx")


def _mode_label(mode: BuildMode, backends: set[bool]) -> str:
    return mode.build_type + (f", WITH_CUDA={'ON' if mode.cuda else 'OFF'}" if len(backends) == 2 else "")


def _find_package_commands(plan: CMakePlan) -> list[GeneratedCommand]:
    finds = [library.find for library in plan.libraries if library.find not in ("", "CUDAToolkit")]
    if plan.runs_protoc:
        finds.append(known_libraries()["protobuf"].find)
    return [GeneratedCommand("find_package", f"{find} REQUIRED") for find in finds]


def _render_target(name: str, plans: Mapping[BuildMode, CMakePlan], writer: TargetWriter) -> list[str]:
    by_mode = {mode: target for mode, plan in plans.items() for target in plan.targets if target.name == name}
    test = cmake.mode_condition(set(by_mode), set(plans))
    indent = "  " * bool(test)
    declarations = {mode: writer.declarations(target) for mode, target in by_mode.items()}
    body = {
        mode: list(writer.target_commands(target, after_steps=plans[mode].runs_protoc))
        for mode, target in by_mode.items()
    }
    title = cmake.comment(os.path.relpath(next(iter(by_mode.values())).project, writer.tree.root))
    return [
        title,
        *cmake.wrap_in_if(test, [*cmake.merge_modes(declarations, indent), *cmake.merge_modes(body, indent)]),
    ]


def _shared_files(targets: list[CMakeTarget]) -> frozenset[TreePath]:
    users = {(source.file, target.name) for target in targets for source in target.sources}
    users |= {(module.source.file, module.installed_as) for target in targets for module in target.modules}
    return frozenset(file for file, count in Counter(file for file, _ in users).items() if count > 1)


def _arch_lists(targets: list[CMakeTarget]) -> dict[tuple[tuple[Arch, ...], str], str]:
    keys = [(target.archs, "") for target in targets if target.has_device_code]
    keys += [(module.archs, module.format) for target in targets for module in target.modules]
    numbered = enumerate(dict.fromkeys(keys), 1)
    return {key: "ARCHITECTURES" if number == 1 else f"ARCHITECTURES_{number}" for number, key in numbered}


def _render_arch_variable(
    variable: str, archs: tuple[Arch, ...], module_format: str, oldest: Toolkit
) -> Iterator[str]:
    """Set a variable to the project's architectures, fitted to each toolkit, unless the user set it."""
    since: list[tuple[Toolkit, str]] = []
    for toolkit in (oldest, *(known for known in TOOLKITS if known.version > oldest.version)):
        fitted = fit_archs(archs, toolkit) or toolkit.default_archs
        one = {"ptx": fitted[0].ptx, "optix-ir": fitted[0].ptx, "cubin": fitted[0].sass}.get(module_format)
        text = to_cudaarchs([one] if one else fitted)
        if not since or since[-1][1] != text:
            since.append((toolkit, text))
    yield f"if(DEFINED {variable})"
    yield f"  # -D{variable}=... replaces the list that the project asks for: {to_cudaarchs(archs) or 'none'}"
    for toolkit, text in reversed(since):
        yield (
            "else()" if toolkit is oldest else f"elseif(CUDA_RELEASE VERSION_GREATER_EQUAL {toolkit.version})"
        )
        yield f"  set({variable} {text.replace(';', ' ')})"
    yield "endif()"
