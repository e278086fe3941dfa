"""Summarize evaluated projects as plain data, for `--inspect` and the JSON output."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from forgeline import nvcc
from forgeline.vsimport.msbuild import VsConfiguration, VsProject, paths
from forgeline.vsimport.msbuild.command_lines import compiled_items, nvcc_arguments


@dataclass(frozen=True, kw_only=True)
class ConfigurationSummary:
    """One configuration. Paths are absolute, except Windows-only ones, which stay as written."""

    kind: str
    sources: list[str]
    defines: list[str]
    include_dirs: list[str]
    libraries: list[str]
    cuda_defines: list[str]
    """The macros for nvcc only. By default nvcc also gets the host compiler's."""
    cuda_include_dirs: list[str]
    references: list[str]


@dataclass(frozen=True, kw_only=True)
class ProjectSummary:
    name: str
    kind: str
    """Application, DynamicLibrary, StaticLibrary or Utility, in the first Release configuration."""
    path: str
    configurations: dict[str, ConfigurationSummary]


def summarize_project(project: VsProject) -> ProjectSummary:
    summaries = {
        name: _summarize_configuration(configuration)
        for name, configuration in project.configurations.items()
    }
    typical = min(summaries, key=lambda name: "release" not in name.lower())
    return ProjectSummary(
        name=project.name, kind=summaries[typical].kind, path=str(project.path), configurations=summaries
    )


def _summarize_configuration(configuration: VsConfiguration) -> ConfigurationSummary:
    host, cuda = configuration.tool("ClCompile"), configuration.tool("CudaCompile")
    folder, sources = configuration.folder, compiled_items(configuration)
    flags = [flag for item in sources for flag in nvcc.parse(nvcc_arguments(item, folder) or [])]

    def nvcc_values(name: str) -> list[str]:
        return [flag.value for flag in flags if flag.name == name and flag.value]

    return ConfigurationSummary(
        kind=configuration.kind,
        sources=[str(item.path or item.identity) for item in sources],
        defines=list(host["PreprocessorDefinitions"].entries),
        include_dirs=_resolve_folders(host["AdditionalIncludeDirectories"].entries, folder),
        libraries=list(configuration.linker["AdditionalDependencies"].entries),
        cuda_defines=list(dict.fromkeys([*cuda["Defines"].entries, *nvcc_values("define-macro")])),
        cuda_include_dirs=_resolve_folders([*cuda["Include"].entries, *nvcc_values("include-path")], folder),
        references=[
            str(item.path or item.identity) for item in configuration.built_items("ProjectReference")
        ],
    )


def _resolve_folders(entries: Iterable[str], folder: Path) -> list[str]:
    return list(dict.fromkeys(str(paths.locate(entry, folder) or entry) for entry in entries))
