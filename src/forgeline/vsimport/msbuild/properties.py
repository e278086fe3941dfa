"""Store one evaluation's properties. Global ones override the files, which override the defaults."""

import re
from pathlib import Path

from forgeline.vsimport.msbuild import paths
from forgeline.vsimport.msbuild.escaping import escape
from forgeline.vsimport.msbuild.model import MSBuildEnvironment, VsValue

MAX_EXPANDED_CHARACTERS = 2**25


class PropertyTable:
    def __init__(self, environment: MSBuildEnvironment, global_properties: dict[str, str]) -> None:
        self.values = {
            name.lower(): VsValue(name=name, escaped=text) for name, text in environment.defaults.items()
        }
        self.used: set[str] = set()
        self.declared: set[str] = set()
        """Lower-case names that the files may set. These get no placeholder, so their defaults apply."""
        self._is_installed = environment.is_installed
        self._installed_folders: list[str] = []
        self._characters_left = MAX_EXPANDED_CHARACTERS
        global_properties = {**environment.properties, **global_properties}
        self._global_names = {name.lower() for name in global_properties}
        self.values |= {
            name.lower(): VsValue(name=name, escaped=text) for name, text in global_properties.items()
        }

    def read(self, name: str) -> str | None:
        """The escaped value, or None if there is none."""
        self.used.add(name.lower())
        if value := self.values.get(name.lower()):
            return value.escaped
        return f"<{name}>" if name.lower() not in self.declared and self._is_installed(name) else None

    def is_global(self, name: str) -> bool:
        return name.lower() in self._global_names

    def assign(self, value: VsValue) -> None:
        self.values[value.name.lower()] = value
        if re.match(r"[A-Za-z]:\\", value.text) and self._is_installed(value.name):
            self._installed_folders.append(value.text.lower())

    def exists(self, text: str, folder: Path) -> bool:
        if text.strip().lower().startswith(("<", *self._installed_folders)):
            return True
        return paths.exists(paths.locate(text, folder))

    def count_expansion(self, expanded: str) -> str:
        """Count expanded text against a total limit: many values of legal length can also fill memory."""
        self._characters_left -= len(expanded)
        if self._characters_left < 0:
            raise ValueError(f"the project expands to more than {MAX_EXPANDED_CHARACTERS} characters")
        return expanded


def file_properties(path: Path, prefix: str) -> dict[str, str]:
    """The properties that Visual Studio derives from a path, such as SolutionDir and SolutionName."""
    parts = {
        "Dir": f"{path.parent}/",
        "Path": path,
        "FileName": path.name,
        "Name": path.stem,
        "Ext": path.suffix,
    }
    return {prefix + name: escape(str(text)) for name, text in parts.items()}
