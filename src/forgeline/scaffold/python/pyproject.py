"""Reads pyproject.toml."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from forgeline.errors import InputError
from forgeline.scaffold.detect.configuration import Metadata, Place, PythonMetadata, lines_of
from forgeline.util import files, toml_files

_T = TypeVar("_T", str, list[Any], dict[str, Any], bool)

_KINDS = {str: "a string", list: "a list", dict: "a table", bool: "true or false"}
_PROVIDER_PACKAGES = {
    "scikit_build_core.metadata.setuptools_scm": "setuptools-scm",
    "scikit_build_core.metadata.fancy_pypi_readme": "hatch-fancy-pypi-readme",
}


class PyProject:
    """A folder without the file counts as having an empty one."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "pyproject.toml"
        self._data = toml_files.parse(files.read_text(self.path), self.path) if self.path.is_file() else {}

    def get(self, key: str, kind: type[_T]) -> _T:
        """The value at a dotted key; an empty one if there is none."""
        value = self._find(key)
        if value is not None and not isinstance(value, kind):
            raise self._error(f"{key} must be {_KINDS[kind]}", key.rpartition(".")[2])
        return kind() if value is None else value

    def names_at(self, key: str) -> list[str]:
        """The items of a list, or the keys of a table."""
        return list(map(str, value if isinstance(value := self._find(key), dict) else self.get(key, list)))

    def requirements(self, key: str) -> tuple[str, ...]:
        texts = [text for text in self.get(key, list) if not isinstance(text, dict)]  # those include groups
        for text in texts:
            try:
                Requirement(str(text))
            except InvalidRequirement:
                raise self._error(f"{text!r} in {key} is not a requirement", str(text)) from None
        return tuple(texts)

    @property
    def backend(self) -> str:
        return self.get("build-system.build-backend", str) or "setuptools.build_meta:__legacy__"

    @property
    def build_requirements(self) -> tuple[str, ...]:
        """With those that scikit-build-core asks pip for when it builds."""
        fields = self.get("tool.scikit-build.metadata", dict).values()
        providers = (str(field.get("provider")) for field in fields if isinstance(field, dict))
        return (
            *(self.requirements("build-system.requires") or ["setuptools"]),
            *self.requirements("tool.scikit-build.build.requires"),
            *(_PROVIDER_PACKAGES[name] for name in providers if name in _PROVIDER_PACKAGES),
        )

    @property
    def test_requirements(self) -> tuple[str, ...]:
        tables = ("dependency-groups", "project.optional-dependencies")
        keys = (f"{table}.{name}" for table in tables for name in ("test", "tests", "testing"))
        return next(filter(None, map(self.requirements, keys)), ())

    @property
    def metadata(self) -> Metadata:
        urls = {name.lower(): str(url) for name, url in self.get("project.urls", dict).items()}
        stated = self._find("project.license")  # the older form is a table with free text
        return Metadata(
            name=self.get("project.name", str),
            version=self.get("project.version", str),
            summary=self.get("project.description", str),
            homepage=next((urls[name] for name in ("homepage", "repository", "source") if name in urls), ""),
            license=stated if isinstance(stated, str) else "",
        )

    @property
    def python(self) -> PythonMetadata:
        scripts = self.get("project.scripts", dict) | self.get("project.gui-scripts", dict)
        versions = self.get("project.requires-python", str)
        try:
            SpecifierSet(versions)
        except InvalidSpecifier:
            raise self._error(f"{versions!r} is not a range of versions", "requires-python") from None
        return PythonMetadata(
            requirements=self.requirements("project.dependencies"),
            requires_python=versions,
            entry_points=tuple(f"{name} = {target}" for name, target in scripts.items()),
        )

    def packages(self, named: Iterable[str] = ()) -> Iterator[str]:
        """The import names of these folders, or else of the folder that is named after the project."""
        own = self.metadata.name.replace("-", "_").replace(".", "_")
        usual = (f"{parent}/{own}" for parent in ("src", "python", ".") if own)
        folders = list(named) or [name for name in usual if (self.path.parent / name).is_dir()][:1]
        return (Path(folder).name for folder in folders)

    def place_of(self, text: str) -> Place:
        return next(
            (line.place for line in (lines_of(self.path) if self._data else ()) if text in line.text),
            Place(self.path),
        )

    def _find(self, key: str) -> Any:
        value: Any = self._data
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def _error(self, message: str, text: str) -> InputError:
        fix = "Correct the file, so that pip can read it."
        return InputError(message, fix=fix, file=files.display_path(self.path), line=self.place_of(text).line)
