"""What a project links: its siblings, outside libraries, and options of the linker."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.rules.import_ import UNKNOWN_LIBRARY
from forgeline.scaffold.libraries import libraries
from forgeline.vsimport import external_libraries
from forgeline.vsimport.msbuild import Workspace
from forgeline.vsimport.msbuild.command_lines import split_command
from forgeline.vsimport.outcomes import Subject
from forgeline.vsimport.translate import settings_table
from forgeline.vsimport.translate.configurations import Build, library_stem, referenced_project
from forgeline.vsimport.translate.context import Context

_WINDOWS_SWITCH = re.compile(
    r"machine|nodefaultlib|ignore|subsystem|debug\w*|ltcg|incremental|manifest\w*|nologo|delay\w*|safeseh|opt"
    r"|dynamicbase|nxcompat|largeaddressaware|pdb\w*|map|verbose|wx|profile|libpath|guard|def|export|brepro"
)


@dataclass
class Links:
    """Gathers what one project links. Outside libraries go to the context."""

    context: Context
    build: Build
    siblings: Mapping[Path, Build]
    """The projects that are built as libraries."""
    projects: dict[Path, None] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    runtime: str = ""
    """The CUDA runtime that it names: Shared or Static."""

    def read(self, workspace: Workspace) -> None:
        configuration, ledger = self.context.configuration, self.context.ledger
        # A static library's Link settings have no effect on Windows, but they do say what its code needs.
        for tool in dict.fromkeys(
            (configuration.linker, configuration.tool("Link"), configuration.tool("CudaLink"))
        ):
            for subject in ledger.each(tool["AdditionalDependencies"]):
                for name in re.split(r'(?<=\.lib)"?\s+', subject.value):
                    self.library(name, subject)
            for subject in ledger.each(tool["AdditionalLibraryDirectories"]):
                subject.translated("the libraries are found as CMake targets instead")
        for subject in ledger.each(configuration.properties["LibraryPath"]):
            subject.translated("the libraries are found as CMake targets instead")
        for subject, words in settings_table.switches("Link", configuration.linker, ledger):
            self._switch(words[0], subject)
        free = ledger.of(configuration.linker["AdditionalOptions"])
        for word in split_command(free.value, configuration.folder):
            self._switch(word, free.part(word))
        self._read_references(workspace)

    def library(self, name: str, subject: Subject) -> None:
        stem = library_stem(name)
        sibling = next((path for path, other in self.siblings.items() if stem in other.library_stems), None)
        if sibling:
            self._link(sibling, subject)
        elif external_libraries.is_system_library(stem):
            subject.dropped("Windows only: a system library")
        elif stem in ("cudart", "cudart_static", "cudadevrt"):
            self.context.use(libraries()["cuda"], subject)
            if subject.place and stem != "cudadevrt":
                self.runtime = self.runtime or ("Shared" if stem == "cudart" else "Static")
        elif library := external_libraries.by_file(stem):
            self.context.use(library, subject)
        else:
            subject.needs_person(
                "no imported project builds it, and no known package has it", UNKNOWN_LIBRARY
            )

    def _link(self, project: Path, subject: Subject) -> None:
        if project != self.build.project.path:
            self.projects[project] = None
            subject.translated(f"links the target of {project.name}")

    def _switch(self, word: str, subject: Subject) -> None:
        name = word[1:].partition(":")[0].lower()
        if word.lower().rstrip('"').endswith(".lib") and not _WINDOWS_SWITCH.fullmatch(name):
            self.library(word.rpartition(":")[2], subject)
        elif word[1:].lower().startswith("opt:ref"):
            self.options.append("LINKER:--gc-sections")
            subject.translated("--gc-sections")
        elif name == "stack":
            subject.needs_person("on Linux whoever runs a program sets its stack size, with ulimit -s")
        elif _WINDOWS_SWITCH.fullmatch(name):
            subject.dropped("Windows only: a switch of Microsoft's linker")
        else:
            subject.needs_person("this switch of the linker is not known")

    def _read_references(self, workspace: Workspace) -> None:
        for item in self.context.configuration.built("ProjectReference"):
            subject = self.context.ledger.at(item.place, item.type, item.identity)
            if item.metadata.is_false("LinkLibraryDependencies"):
                subject.dropped("it only orders the build, which CMake does")
            elif item.path and item.path in self.siblings:
                self._link(item.path, subject)
            elif referenced_project(item):
                subject.dropped("that project builds no library in this configuration")
            else:
                subject.needs_person("it is missing, or not a C++ project", UNKNOWN_LIBRARY)
        # Before MSBuild, a dependency in the solution also linked.
        member = workspace.members.get(self.build.project.path)
        if member and member.path.suffix.lower() == ".vcproj":
            for path in filter(self.siblings.__contains__, member.dependencies):
                self._link(path, self.context.ledger.at(member.place, "ProjectDependencies", path.name))
