"""The records of an evaluated Visual Studio project. Both file formats use MSBuild's names here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from forgeline.errors import InputError
from forgeline.util.files import display_path
from forgeline.vsimport.msbuild.escaping import split_list, unescape

EXPRESSION_FIX = "Correct it, or the values that it reads; -p NAME=VALUE overrides a property."

NoteKind = Literal[
    "applied",  # It took effect through other values, as an import does.
    "inactive",  # It has no effect in this configuration.
    "stubbed",  # A Visual Studio or CUDA import that a stub replaces.
    "not-imported",  # An import that only a Windows machine has.
    "target",  # A <Target>, with its tasks as the detail. It is never run.
    "unsupported",  # An element or a function that we cannot evaluate.
    "switch",  # An unset property that a false condition reads.
]


@dataclass(frozen=True, order=True)
class FileLine:
    file: Path
    line: int

    def error(self, message: str, *, fix: str) -> InputError:
        return InputError(message, fix=fix, file=display_path(self.file), line=self.line)

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Turn a ValueError from an expression into an InputError at this line."""
        try:
            yield
        except ValueError as error:
            raise self.error(str(error), fix=EXPRESSION_FIX) from error


@dataclass(frozen=True, kw_only=True, eq=False)
class VsValue:
    """The expanded value of a property or tool setting, linked to the earlier assignments to it."""

    name: str
    escaped: str
    location: FileLine | None = None
    """None for what Visual Studio or the command line supplies."""
    condition: str = ""
    unset: tuple[str, ...] = ()
    """The unset properties that it refers to."""
    previous: "VsValue | None" = field(default=None, repr=False)

    @cached_property
    def text(self) -> str:
        return unescape(self.escaped).strip()

    @cached_property
    def entries(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(unescape(entry) for entry in split_list(self.escaped)))

    def history(self) -> Iterator["VsValue"]:
        """This assignment and the earlier ones, newest first."""
        value: VsValue | None = self
        while value:
            yield value
            value = value.previous

    def origin(self, part: str) -> "VsValue":
        """The assignment that added one entry of a list, or one word of a command line."""
        history = list(self.history())[::-1]
        holders = [value for value in history if part in value.entries]
        holders = holders or [value for value in history if part in value.text]
        written = (value for value in holders if value.location and not value._only_inherits(part))
        return next(written, holders[0] if holders else self)

    def _only_inherits(self, part: str) -> bool:
        inherited = self.previous.text if self.previous else ""
        return inherited in self.text and self.text.count(part) == inherited.count(part)


@dataclass(frozen=True, eq=False)
class VsSettings:
    """Properties, or one tool's settings. Names ignore case, and what is not set is empty."""

    values: Mapping[str, VsValue] = field(default_factory=dict)
    """By lower-case name."""

    def __iter__(self) -> Iterator[VsValue]:
        return iter(self.values.values())

    def __getitem__(self, name: str) -> VsValue:
        return self.values.get(name.lower()) or VsValue(name=name, escaped="")

    def is_true(self, name: str) -> bool:
        return self[name].text.lower() == "true"

    def is_false(self, name: str) -> bool:
        return self[name].text.lower() == "false"


@dataclass(frozen=True, kw_only=True)
class VsItem:
    type: str
    identity: str
    path: Path | None
    """With the letter case found on disk. None for a Windows-only path."""
    metadata: VsSettings
    location: FileLine

    def is_a(self, *types: str) -> bool:
        return self.type.lower() in (name.lower() for name in types)

    @property
    def excluded(self) -> bool:
        return self.metadata.is_true("ExcludedFromBuild")


@dataclass(frozen=True, kw_only=True)
class ExecTask:
    """A command that an <Exec> in one of the project's targets would run."""

    command: VsValue
    folder: Path | None
    item: VsItem | None
    """The item that it runs for, if it runs once for each of a type."""


@dataclass(frozen=True, kw_only=True)
class EvaluationNote:
    """An element that produced no value, kept so that the import report can still list it."""

    kind: NoteKind
    name: str
    detail: str = ""
    location: FileLine


@dataclass(frozen=True, kw_only=True)
class VsConfiguration:
    name: str
    """Such as `Release|x64`."""
    folder: Path
    location: FileLine
    properties: VsSettings
    tools: Mapping[str, VsSettings]
    """The item definitions, by lower-case item type."""
    items: tuple[VsItem, ...]
    tasks: tuple[ExecTask, ...] = ()
    used_properties: frozenset[str]
    """Lower-case names of the properties that some expression reads."""
    notes: tuple[EvaluationNote, ...]

    def tool(self, name: str) -> VsSettings:
        return self.tools.get(name.lower(), VsSettings())

    def built_items(self, *types: str) -> list[VsItem]:
        return [item for item in self.items if item.is_a(*types) and not item.excluded]

    @property
    def kind(self) -> str:
        return self.properties["ConfigurationType"].text or "Application"

    @property
    def sources(self) -> list[VsItem]:
        return self.built_items("ClCompile", "CudaCompile")

    @property
    def linker(self) -> VsSettings:
        return self.tool("Lib" if self.kind.lower() == "staticlibrary" else "Link")


@dataclass(frozen=True, kw_only=True)
class VsProject:
    path: Path
    name: str
    configurations: Mapping[str, VsConfiguration]


@dataclass(frozen=True, kw_only=True)
class MSBuildEnvironment:
    """The properties that a project gets from outside. Environment variables are never among them."""

    properties: Mapping[str, str] = field(default_factory=dict)
    """Global properties, which override the project files."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """Properties that the project files may override. `VsWorkspace` sets them."""
    is_installed: Callable[[str], bool] = lambda name: False
    """Whether a property such as OPENCV_PATH names a library that is to count as installed.
    Unless the files set it, its value is then `<OPENCV_PATH>`, a folder in which everything exists."""
