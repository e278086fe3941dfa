"""The state shared while one project is translated in one configuration."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from forgeline.cuda import Toolkit
from forgeline.scaffold.libraries import Library
from forgeline.vsimport.cmake_model import BuildMode, TreePath
from forgeline.vsimport.msbuild import VsConfiguration, paths
from forgeline.vsimport.outcomes import OutcomeLog, TrackedSetting


@dataclass(frozen=True, kw_only=True)
class TranslationContext:
    configuration: VsConfiguration
    mode: BuildMode
    log: OutcomeLog
    package: str
    toolkits: tuple[Toolkit, ...]
    excluded: frozenset[str]
    """The names of the libraries given to --without."""
    generated: Mapping[str, Path]
    """The files that all projects' build steps write, by lower-case path."""
    libraries: dict[Library, None] = field(default_factory=dict)
    """The libraries that the project uses, as found so far."""

    def locate(self, text: str) -> Path | None:
        """Resolve a path in the user's tree. None for `/include`, as left by `$(Unset)/include`."""
        folder = self.configuration.folder
        path = paths.locate(text, folder)
        return path if path and os.path.commonpath([path, folder]) != folder.anchor else None

    def file(self, path: Path | None) -> TreePath | None:
        """The file, if it exists or a build step writes it."""
        if written := self.generated.get(str(path).lower()):
            return TreePath(written, generated=True)
        return TreePath(path) if path and paths.is_file(path) and self.locate(str(path)) else None

    def use(self, library: Library, setting: TrackedSetting) -> None:
        """Add a library to the project unless it is excluded, and record the setting's outcome."""
        if library.name in self.excluded:
            setting.mark_dropped(f"--without {library.name}")
        elif library.axis == "cuda" and not self.mode.cuda:
            setting.mark_dropped("the CPU build uses no CUDA library")
        else:
            self.libraries[library] = None
            packages = ", ".join(dict.fromkeys(spec.split()[0] for spec in library.host))
            origin = packages or (f"the variant's {library.axis.upper()}" if library.axis else "the compiler")
            setting.mark_translated(f"{' '.join(library.targets) or library.name}, from {origin}")
