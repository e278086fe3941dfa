"""Resolve the sources' #include lines as MSVC does, to find those that will fail on Linux."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from forgeline.util.files import read_text_or_empty
from forgeline.vsimport.cmake_model import CMakeSource, TreePath
from forgeline.vsimport.msbuild import FileLine
from forgeline.vsimport.sources.preprocessor import Directive, parse_directives

# Windows projects bundle ports of these, which must not hide the real ones.
POSIX_HEADERS = frozenset({"pthread.h", "unistd.h", "dirent.h", "stdint.h", "inttypes.h"})

_INCLUDE = re.compile(r'"([^"]+)"|<([^>]+)>')
_LIBRARY = re.compile(r'comment\s*\(\s*lib\s*,\s*"([^"]+)"\s*\)')
_EXPORT = re.compile(r"_?_declspec\s*\(\s*dll(ex|im)port")


@dataclass(frozen=True, kw_only=True)
class SourceMention:
    """A header, library or __declspec that a source file names, and where."""

    text: str
    location: FileLine
    directive: Directive


@dataclass
class IncludeScan:
    """What a target's sources and their headers include, link and export."""

    headers: dict[TreePath, None] = field(default_factory=dict)
    external: list[SourceMention] = field(default_factory=list)
    """The includes that are not in the project, whether or not Linux reaches them."""
    misspelled: list[tuple[SourceMention, TreePath]] = field(default_factory=list)
    """The includes that resolve only on Windows, each with its file."""
    libraries: list[SourceMention] = field(default_factory=list)
    exports: list[SourceMention] = field(default_factory=list)
    """The reached lines with __declspec(dllexport) or dllimport."""
    extra_include_dirs: dict[TreePath, None] = field(default_factory=dict)
    """Folders to add to the include path, because generated headers move to the build folder."""


class IncludeScanner:
    """Scans sources, caching files and folder listings across all projects and configurations."""

    def __init__(self) -> None:
        self._directives: dict[Path, list[Directive]] = {}
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._found: dict[tuple[Path, str], Path | None] = {}

    def scan(
        self, sources: Iterable[CMakeSource], generated: Mapping[str, Path], copied: Mapping[Path, Path]
    ) -> IncludeScan:
        """Scan the sources and their headers. `copied` maps each copy that a step makes to its original."""
        scan, seen = IncludeScan(), set[TreePath]()
        for source in sources:
            files = [
                (option.kind, option.value) for option in source.options if isinstance(option.value, TreePath)
            ]
            folders = [file.path for kind, file in files if kind != "forced-include"]
            pending = [source.file, *(file for kind, file in files if kind == "forced-include")]
            while pending:
                if (file := pending.pop()) not in seen:
                    seen.add(file)
                    readable = copied.get(file.path) if file.generated else file.path
                    if readable:
                        search = _IncludeSearch(self, generated, file, folders, source.file.path.parent)
                        pending += self._scan_file(readable, search, scan)
        return scan

    def find(self, folder: Path, name: str) -> Path | None:
        """Find the file that Windows would open, ignoring case."""
        if (folder, name) not in self._found:
            current: str | None = str(folder)
            for part in re.split(r"[\\/]+", name):
                current = current and self._resolve_part(current, part)
            self._found[folder, name] = Path(current) if current and Path(current).is_file() else None
        return self._found[folder, name]

    def _resolve_part(self, folder: str, part: str) -> str | None:
        if part in (".", ".."):
            return os.path.normpath(f"{folder}/{part}")
        if folder not in self._listings:
            self._listings[folder] = {}
            for entry in sorted(Path(folder).glob("*")):
                self._listings[folder].setdefault(entry.name.lower(), []).append(entry.name)
        names = self._listings[folder].get(part.lower())
        return f"{folder}/{part if part in names else names[0]}" if names else None

    def _scan_file(self, path: Path, search: "_IncludeSearch", scan: IncludeScan) -> list[TreePath]:
        """Add a file's directives to `scan`, and return the project headers that it includes."""
        headers = []
        for directive in self._directives_of(path):
            location = FileLine(path, directive.line)
            if directive.name == "include" and (include := _INCLUDE.match(directive.text)):
                mention = SourceMention(text=include[1] or include[2], location=location, directive=directive)
                headers += search.resolve(mention, scan, is_quoted=bool(include[1]))
            elif directive.name == "pragma" and (library := _LIBRARY.match(directive.text)):
                scan.libraries.append(SourceMention(text=library[1], location=location, directive=directive))
            elif directive.reached is not False and _EXPORT.search(directive.text):
                scan.exports.append(
                    SourceMention(text=directive.text, location=location, directive=directive)
                )
        return headers

    def _directives_of(self, path: Path) -> list[Directive]:
        if path not in self._directives:
            text = read_text_or_empty(path)  # The compiler will report an unreadable file.
            wanted = (
                d for d in parse_directives(text) if d.name in ("include", "pragma") or _EXPORT.search(d.text)
            )
            self._directives[path] = [*wanted, *_exports_in_code(text)]
        return self._directives[path]


@dataclass(frozen=True)
class _IncludeSearch:
    """The search path for one file's includes."""

    scanner: IncludeScanner
    generated: Mapping[str, Path]
    includer: TreePath
    folders: list[Path]
    source_folder: Path

    def resolve(self, mention: SourceMention, scan: IncludeScan, *, is_quoted: bool) -> list[TreePath]:
        name, beside = mention.text, self.includer.path.parent
        # Unlike GCC, MSVC also looks beside the files that included this one.
        folders = [beside, *self.folders, self.source_folder] if is_quoted else self.folders
        is_posix = name in POSIX_HEADERS and not is_quoted
        for folder in () if is_posix or mention.directive.reached is False else folders:
            as_written = Path(os.path.normpath(folder / name.replace("\\", "/")))
            written = self.generated.get(str(as_written).lower())
            if path := written or self.scanner.find(folder, name):
                header = TreePath(path, generated=bool(written))
                scan.headers[header] = None
                if path != as_written or "\\" in name or (folder != beside and folder not in self.folders):
                    scan.misspelled.append((mention, header))
                elif header.generated or (self.includer.generated and folder == beside):
                    scan.extra_include_dirs[TreePath(folder, generated=header.generated)] = None
                return [header]
        scan.external.append(mention)
        return []


def _exports_in_code(text: str) -> list[Directive]:
    """Find the first declaration that uses __declspec directly rather than through a macro."""
    marked = (
        re.sub(r"(?m)^(?![ \t]*(?:#|//|/?\*))(?=.*_declspec)", "#code ", text) if "_declspec" in text else ""
    )
    found = (d for d in parse_directives(marked) if d.name == "code" and d.reached is not False)
    return [replace(directive, condition="") for directive in found if _EXPORT.search(directive.text)][:1]
