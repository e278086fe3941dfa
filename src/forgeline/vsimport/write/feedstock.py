"""Derive the feedstock's sources, requirements, variant axes, version and licence from the CMake plans."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from forgeline.scaffold.cmake.settings import blas_vendor_parts, library_definitions
from forgeline.scaffold.libraries import Library, known_libraries
from forgeline.scaffold.licenses import find_license_files, identify_license
from forgeline.scaffold.project import CPU, DEFAULT_BLAS, FeedstockSpec, RecipeSource, VariantPart, is_version
from forgeline.util.files import read_text_or_empty
from forgeline.vsimport.cmake_model import BuildMode, CMakePlan
from forgeline.vsimport.translate.configurations import ProjectBuild
from forgeline.vsimport.write.source_tree import SourceTree

_SOURCE_FOLDER = "imported"
_LICENSE_COPY = "LICENSE.txt"


def recipe_sources(tree: SourceTree, output: Path) -> tuple[RecipeSource, ...]:
    """The recipe's sources: the feedstock, and only those of the user's folders that the build reads."""
    if tree.root.is_relative_to(output):
        return (RecipeSource(),)
    copies = (
        RecipeSource(
            path=os.path.relpath(folder, output), target=str(_SOURCE_FOLDER / folder.relative_to(tree.root))
        )
        for folder in tree.folders
    )
    return (RecipeSource(path="CMakeLists.txt"), *copies)


def recipe_parts(
    plans: Mapping[BuildMode, CMakePlan], tree: SourceTree, output: Path
) -> Iterator[VariantPart]:
    """Yield the libraries, files and CMake definitions of all variants, then of CPU and CUDA alone."""
    packaged = {mode.cuda: plan for mode, plan in plans.items() if mode.build_type == "Release"}
    needs = {cuda: (_host_libraries(plan), _installed_files(plan)) for cuda, plan in packaged.items()}
    first_libraries, first_files = next(iter(needs.values()))
    common = VariantPart(
        libraries=tuple(
            library for library in first_libraries if all(library in own for own, _ in needs.values())
        ),
        files=tuple(file for file in first_files if all(file in own for _, own in needs.values())),
        definitions={} if tree.root.is_relative_to(output) else {"SOURCE_ROOT": _SOURCE_FOLDER},
    )
    yield common
    for cuda, (own_libraries, own_files) in needs.items() if len(needs) == 2 else ():
        yield VariantPart(
            when="cuda" if cuda else "cpu",
            libraries=tuple(library for library in own_libraries if library not in common.libraries),
            files=tuple(file for file in own_files if file not in common.files),
            definitions={"WITH_CUDA": "ON" if cuda else "OFF"},
        )


def cuda_axis(plans: Mapping[BuildMode, CMakePlan], releases: list[str]) -> tuple[str, ...]:
    if not any(mode.cuda for mode in plans):
        return ()
    return tuple(releases) if all(mode.cuda for mode in plans) else (CPU, *releases)


def blas_axis(plans: Mapping[BuildMode, CMakePlan]) -> tuple[str, ...]:
    """Both BLAS vendors, unless the sources include one vendor's own headers unconditionally."""
    needed = frozenset().union(*(plan.blas_headers for plan in plans.values()))
    return tuple(vendor for vendor in DEFAULT_BLAS if vendor in needed) or DEFAULT_BLAS


def find_version(builds: list[ProjectBuild], package: str) -> str | None:
    names = (f"{package}Version", "ProductVersion", "LibraryVersion", "Version", "VersionPrefix")
    texts = (build.configuration.properties[name].text for name in names for build in builds)
    return next(filter(is_version, texts), None)


def _host_libraries(plan: CMakePlan) -> list[Library]:
    return [*plan.libraries, known_libraries()["protobuf"]] if plan.runs_protoc else plan.libraries


def _installed_files(plan: CMakePlan) -> list[str]:
    binaries = [target.binary for target in plan.targets if target.sources]
    modules = [module.installed_as for target in plan.targets for module in target.modules]
    installed = sorted(name for target in plan.targets for name in target.installed)
    return list(dict.fromkeys([*binaries, *modules, *installed]))


def add_library_settings(project: FeedstockSpec) -> FeedstockSpec:
    """Add the CMake settings that its libraries need, and a run export if it has a shared library."""
    parts = (
        replace(part, definitions={**library_definitions(part.libraries), **part.definitions})
        for part in project.parts
    )
    has_shared_library = any(file.endswith(".so") for part in project.parts for file in part.files)
    return replace(project, parts=(*parts, *blas_vendor_parts()), run_export="x.x" * has_shared_library)


def add_license(project: FeedstockSpec, tree: SourceTree) -> tuple[FeedstockSpec, dict[str, str]]:
    """Return the project with its source tree's licence, and a copy of that file for the recipe."""
    if not (found := find_license_files(tree.root)):
        return project, {}
    licensed = replace(project, license=identify_license(found), license_files=(_LICENSE_COPY,))
    return licensed, {f"recipe/{_LICENSE_COPY}": "\n".join(map(read_text_or_empty, found))}
