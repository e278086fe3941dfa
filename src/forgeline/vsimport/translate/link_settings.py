"""Translate a project's link settings: other projects, external libraries and linker options."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.rules.import_ import UNKNOWN_LIBRARY
from forgeline.scaffold.libraries import known_libraries
from forgeline.vsimport import external_libraries
from forgeline.vsimport.msbuild import VsWorkspace
from forgeline.vsimport.msbuild.command_lines import split_command
from forgeline.vsimport.outcomes import TrackedSetting
from forgeline.vsimport.translate import settings_table
from forgeline.vsimport.translate.configurations import ProjectBuild, library_stem, referenced_project
from forgeline.vsimport.translate.context import TranslationContext

_WINDOWS_SWITCH = re.compile(
    r"machine|nodefaultlib|ignore|subsystem|debug\w*|ltcg|incremental|manifest\w*|nologo|delay\w*|safeseh|opt"
    r"|dynamicbase|nxcompat|largeaddressaware|pdb\w*|map|verbose|wx|profile|libpath|guard|def|export|brepro"
)


@dataclass
class LinkCollector:
    """Collects what one project links. External libraries are added to the context."""

    context: TranslationContext
    build: ProjectBuild
    siblings: Mapping[Path, ProjectBuild]
    """The projects that are built as libraries."""
    projects: dict[Path, None] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    runtime: str = ""
    """The CUDA runtime that the project links: Shared or Static."""

    def read(self, workspace: VsWorkspace) -> None:
        configuration, log = self.context.configuration, self.context.log
        # A static library's Link settings have no effect on Windows, but they do say what its code needs.
        for tool in dict.fromkeys(
            (configuration.linker, configuration.tool("Link"), configuration.tool("CudaLink"))
        ):
            for setting in log.track_entries(tool["AdditionalDependencies"]):
                for name in re.split(r'(?<=\.lib)"?\s+', setting.value):
                    self.add_library(name, setting)
            for setting in log.track_entries(tool["AdditionalLibraryDirectories"]):
                setting.mark_translated("the libraries are found as CMake targets instead")
        for setting in log.track_entries(configuration.properties["LibraryPath"]):
            setting.mark_translated("the libraries are found as CMake targets instead")
        for setting, words in settings_table.read_switches("Link", configuration.linker, log):
            self._translate_switch(words[0], setting)
        free_text = log.track(configuration.linker["AdditionalOptions"])
        for word in split_command(free_text.value, configuration.folder):
            self._translate_switch(word, free_text.part(word))
        self._read_references(workspace)

    def add_library(self, name: str, setting: TrackedSetting) -> None:
        stem = library_stem(name)
        sibling = next((path for path, other in self.siblings.items() if stem in other.library_stems), None)
        if sibling:
            self._link_sibling(sibling, setting)
        elif external_libraries.is_system_library(stem):
            setting.mark_dropped("Windows only: a system library")
        elif stem in ("cudart", "cudart_static", "cudadevrt"):
            self.context.use(known_libraries()["cuda"], setting)
            if setting.location and stem != "cudadevrt":
                self.runtime = self.runtime or ("Shared" if stem == "cudart" else "Static")
        elif library := external_libraries.by_file(stem):
            self.context.use(library, setting)
        else:
            setting.mark_needs_person(
                "no imported project builds it, and no known package has it", UNKNOWN_LIBRARY
            )

    def _link_sibling(self, project: Path, setting: TrackedSetting) -> None:
        if project != self.build.project.path:
            self.projects[project] = None
            setting.mark_translated(f"links the target of {project.name}")

    def _translate_switch(self, word: str, setting: TrackedSetting) -> None:
        name = word[1:].partition(":")[0].lower()
        if word.lower().rstrip('"').endswith(".lib") and not _WINDOWS_SWITCH.fullmatch(name):
            self.add_library(word.rpartition(":")[2], setting)
        elif word[1:].lower().startswith("opt:ref"):
            self.options.append("LINKER:--gc-sections")
            setting.mark_translated("--gc-sections")
        elif name == "stack":
            setting.mark_needs_person("on Linux the stack size is set at run time, with ulimit -s")
        elif _WINDOWS_SWITCH.fullmatch(name):
            setting.mark_dropped("Windows only: a switch of Microsoft's linker")
        else:
            setting.mark_needs_person("this switch of the linker is not known")

    def _read_references(self, workspace: VsWorkspace) -> None:
        for item in self.context.configuration.built_items("ProjectReference"):
            setting = self.context.log.track_at(item.location, item.type, item.identity)
            if item.metadata.is_false("LinkLibraryDependencies"):
                setting.mark_dropped("it only orders the build, which CMake does")
            elif item.path and item.path in self.siblings:
                self._link_sibling(item.path, setting)
            elif referenced_project(item):
                setting.mark_dropped("that project builds no library in this configuration")
            else:
                setting.mark_needs_person("it is missing, or not a C++ project", UNKNOWN_LIBRARY)
        # Before MSBuild, a dependency in the solution also linked.
        member = workspace.members.get(self.build.project.path)
        if member and member.path.suffix.lower() == ".vcproj":
            for path in filter(self.siblings.__contains__, member.dependencies):
                self._link_sibling(
                    path, self.context.log.track_at(member.location, "ProjectDependencies", path.name)
                )
