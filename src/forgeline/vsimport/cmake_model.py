"""The result of translation: CMake targets and build steps for each build mode."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from forgeline.cuda import Arch
from forgeline.scaffold.libraries import Library

CMakeLanguage = Literal["C", "CXX", "CUDA"]
TargetKind = Literal["executable", "shared", "static"]
BuildType = Literal["Release", "Debug", "ReleaseNoOpt"]


@dataclass(frozen=True, kw_only=True)
class BuildMode:
    """CPU or CUDA, and a CMake build type. Each mode comes from one Visual Studio configuration."""

    cuda: bool
    build_type: BuildType


@dataclass(frozen=True, order=True)
class TreePath:
    """A file or folder in the user's source tree."""

    path: Path
    generated: bool = False
    """True if a build step writes it. CMake writes it to the same path below the build folder instead."""


@dataclass(frozen=True)
class CompileOption:
    """A macro definition, include folder, forced include or flag."""

    kind: Literal["define", "include", "late-include", "forced-include", "flag"]
    value: str | TreePath
    guard: str = ""
    """A generator-expression condition, if the option applies to some variants only."""


@dataclass(frozen=True, kw_only=True)
class CMakeSource:
    file: TreePath
    language: CMakeLanguage
    options: tuple[CompileOption, ...]


@dataclass(frozen=True, kw_only=True)
class GpuModule:
    """GPU code that is loaded at run time rather than linked."""

    source: CMakeSource
    format: str
    """ptx, cubin, fatbin or optix-ir."""
    archs: tuple[Arch, ...]
    installed_as: str


@dataclass(frozen=True, kw_only=True)
class CMakeTarget:
    name: str
    project: Path
    kind: TargetKind
    output_name: str
    sources: tuple[CMakeSource, ...]
    modules: tuple[GpuModule, ...]
    archs: tuple[Arch, ...]
    """The project's GPU architectures, before they are fitted to a toolkit."""
    features: tuple[str, ...]
    properties: Mapping[str, str]
    links: tuple[str, ...]
    """Other targets of the import, and the system's libraries."""
    libraries: tuple[Library, ...]
    link_options: tuple[str, ...]
    shim_headers: Mapping[str, TreePath]
    """The real header for each #include that resolves only on Windows, by its spelling."""
    needs_declspec: bool
    installed: Mapping[str, TreePath]
    """Headers and data, by their path below the prefix."""
    folders: frozenset[Path]
    """The folders of the headers that it reads."""
    links_device_code: bool = False
    """True if it does the device link for a static library's relocatable code."""

    @property
    def has_device_code(self) -> bool:
        return self.links_device_code or any(source.language == "CUDA" for source in self.sources)

    @property
    def binary(self) -> str:
        pattern = {"executable": "bin/{}", "shared": "lib/lib{}.so", "static": "lib/lib{}.a"}[self.kind]
        return pattern.format(self.output_name)


@dataclass(frozen=True, kw_only=True)
class ProtocStep:
    proto: Path
    proto_paths: tuple[Path, ...]
    out: Path

    @property
    def outputs(self) -> tuple[Path, ...]:
        base = next(folder for folder in self.proto_paths if self.proto.is_relative_to(folder))
        stem = self.out / self.proto.relative_to(base)
        return stem.with_suffix(".pb.cc"), stem.with_suffix(".pb.h")


@dataclass(frozen=True, kw_only=True)
class CopyStep:
    source: Path
    destination: Path

    @property
    def outputs(self) -> tuple[Path, ...]:
        return (self.destination,)


@dataclass(frozen=True, kw_only=True)
class CMakePlan:
    """The targets and build steps of one build mode."""

    configuration: str
    steps: tuple[ProtocStep | CopyStep, ...]
    targets: tuple[CMakeTarget, ...]
    blas_headers: frozenset[str] = frozenset()
    """The BLAS vendors whose own headers the sources always include."""

    @property
    def libraries(self) -> list[Library]:
        return list(dict.fromkeys(library for target in self.targets for library in target.libraries))

    @property
    def runs_protoc(self) -> bool:
        return any(isinstance(step, ProtocStep) for step in self.steps)
