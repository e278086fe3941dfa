"""One CMakeLists.txt for the plans of all slots."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from forgeline.cuda import TOOLKITS, Arch, Toolkit, fit_archs, to_cudaarchs
from forgeline.scaffold.libraries import libraries
from forgeline.scaffold.project import Language
from forgeline.scaffold.templating import rendered
from forgeline.vsimport.cmake_model import File, Plan, Slot, Target
from forgeline.vsimport.translate.source_repairs import FORWARDING_DEPTH
from forgeline.vsimport.write import cmake_syntax as cmake
from forgeline.vsimport.write.cmake_syntax import Command
from forgeline.vsimport.write.cmake_targets import Writer
from forgeline.vsimport.write.source_tree import Layout

_HELPERS = ("write_header", "forward_header", "ignore_declspec")


def cmakelists(
    plans: Mapping[Slot, Plan],
    layout: Layout,
    *,
    name: str,
    origin: Path,
    output: Path,
    oldest: Toolkit,
    blas: str,
) -> str:
    """`oldest` is the first toolkit to write architectures for; `blas` is the vendor to use by default."""
    targets = [target for plan in plans.values() for target in plan.targets]
    writer = Writer(layout=layout, arch_lists=_arch_lists(targets), shared_files=_shared_files(targets))
    sections = [_section(name, plans, writer) for name in dict.fromkeys(target.name for target in targets)]
    called = {line.strip().partition("(")[0] for section in sections for line in section}
    backends = {slot.cuda for slot in plans}
    has_blas = any(library.axis == "blas" for target in targets for library in target.libraries)
    root = os.path.relpath(layout.root, output)
    values = {
        "name": name,
        "origin": cmake.comment(f"Imported by forgeline from {origin.name}."),
        "languages": [language.upper() for language in host_languages(plans)],
        "source_root": "" if root == "." else f"/{cmake.escaped(root)}",
        "cuda": "optional" if len(backends) == 2 else "required" if True in backends else "none",
        "blas": has_blas and ("OpenBLAS" if blas == "openblas" else "Intel10_64_dyn"),
        "configurations": [
            cmake.comment(f"  {_label(slot, backends)}: {plan.configuration}") for slot, plan in plans.items()
        ],
        "has_no_opt": any(slot.build_type == "ReleaseNoOpt" for slot in plans),
        "arch_lists": [
            line for key, variable in writer.arch_lists.items() for line in _archs(variable, *key, oldest)
        ],
        "packages": cmake.merged({slot: _packages(plan) for slot, plan in plans.items()}),
        "helpers": [helper for helper in _HELPERS if helper in called],
        "forwarding_depth": FORWARDING_DEPTH,
        "steps": cmake.merged(
            {slot: [c for step in plan.steps for c in writer.step(step)] for slot, plan in plans.items()}
        ),
        "runs_protoc": any(plan.runs_protoc for plan in plans.values()),
        "targets": sections,
    }
    return rendered("CMakeLists.txt", values, package=__package__)


def host_languages(plans: Mapping[Slot, Plan]) -> tuple[Language, ...]:
    """C always, since CMake's find modules try their libraries with it."""
    targets = [target for plan in plans.values() for target in plan.targets]
    is_plain_c = all(source.language == "C" for target in targets for source in target.sources)
    needs_cxx = any(
        target.modules or any(lib.name != "threads" for lib in target.libraries) for target in targets
    )
    return ("c",) if is_plain_c and not needs_cxx else ("c", "cxx")


def _label(slot: Slot, backends: set[bool]) -> str:
    return slot.build_type + (f", WITH_CUDA={'ON' if slot.cuda else 'OFF'}" if len(backends) == 2 else "")


def _packages(plan: Plan) -> list[Command]:
    finds = [library.find for library in plan.libraries if library.find not in ("", "CUDAToolkit")]
    if plan.runs_protoc:
        finds.append(libraries()["protobuf"].find)
    return [Command("find_package", f"{find} REQUIRED") for find in finds]


def _section(name: str, plans: Mapping[Slot, Plan], writer: Writer) -> list[str]:
    own = {slot: target for slot, plan in plans.items() for target in plan.targets if target.name == name}
    test = cmake.condition(set(own), set(plans))
    indent = "  " * bool(test)
    declarations = {slot: writer.declarations(target) for slot, target in own.items()}
    body = {
        slot: list(writer.target(target, after_steps=plans[slot].runs_protoc)) for slot, target in own.items()
    }
    title = cmake.comment(os.path.relpath(next(iter(own.values())).project, writer.layout.root))
    return [title, *cmake.under(test, [*cmake.merged(declarations, indent), *cmake.merged(body, indent)])]


def _shared_files(targets: list[Target]) -> frozenset[File]:
    users = {(source.file, target.name) for target in targets for source in target.sources}
    users |= {(module.source.file, module.installed_as) for target in targets for module in target.modules}
    return frozenset(file for file, count in Counter(file for file, _ in users).items() if count > 1)


def _arch_lists(targets: list[Target]) -> dict[tuple[tuple[Arch, ...], str], str]:
    keys = [(target.archs, "") for target in targets if target.has_device_code]
    keys += [(module.archs, module.format) for target in targets for module in target.modules]
    numbered = enumerate(dict.fromkeys(keys), 1)
    return {key: "ARCHITECTURES" if number == 1 else f"ARCHITECTURES_{number}" for number, key in numbered}


def _archs(variable: str, archs: tuple[Arch, ...], module_format: str, oldest: Toolkit) -> Iterator[str]:
    """Set a variable to the project's architectures as each toolkit can build them, unless the user has."""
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
