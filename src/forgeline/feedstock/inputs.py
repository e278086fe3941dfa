"""List what a variant's build may read from this machine.

Where in doubt a file is counted: that costs a rebuild, while a missed one could change the package.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from forgeline.feedstock import mentions
from forgeline.feedstock.layout import VARIANT_FILES, Feedstock
from forgeline.feedstock.matrix import Variant
from forgeline.feedstock.sources import LocalSource, local_sources, recipe_sections, remote_sources
from forgeline.model.recipes import RECIPE_FILES
from forgeline.util import files

MAX_OTHER_FILES = 20_000
"""For a folder that is not a source, but that a link or a script leads to."""

_MAX_LINKS = 40
_JUNK_FILES = re.compile(r".*/__pycache__/.*|.*/\.[^/]*\.sw[op]|.*~|.*/\.DS_Store")
_READ_BY_TOOLS = re.compile(
    r"\w*FLAGS|CC|CXX|FC|CUDA(CXX|HOSTCXX|ARCHS|_HOME|_PATH)|CMAKE_(?!BUILD_PARALLEL)\w+|NVCC_\w+|CPATH|LANG|LC_ALL"
    r"|(C_INCLUDE|CPLUS_INCLUDE|LIBRARY|LD_LIBRARY|LD_RUN|PKG_CONFIG)_PATH|SOURCE_DATE_EPOCH|BUILD"
)
_SET_BY_THE_BUILD = re.compile(r"PATH|HOME|PWD|OLDPWD|SHLVL|TMPDIR|CPU_COUNT|CONDA_\w+|CCACHE_\w+|_")
_NOT_FILES = ("package", "requirements", "extra")


@dataclass(kw_only=True)
class InputFiles:
    """Each path is a file, a link or an empty folder, and no folder above it is a link."""

    declared: set[Path] = field(default_factory=set)
    """The recipe's folder, its local sources, and what the recipe, its scripts and its links name."""
    undeclared: set[Path] = field(default_factory=set)
    """What its scripts name by an absolute path, which need not exist, or were seen to read."""
    link_targets: set[Path] = field(default_factory=set)
    """Files that count only as the content of a link."""
    by_absolute_path: set[Path] = field(default_factory=set)
    """Those of the above that the build reaches where they are, and not through the recipe's folder."""
    whole_folders: set[Path] = field(default_factory=set)
    """The folders whose content is listed."""
    absolute_folders: set[Path] = field(default_factory=set)
    """Those of them that the build reaches where they are."""
    repositories: set[Path] = field(default_factory=set)
    """The work trees whose commit and tags the build may ask for."""
    unlisted: set[Path] = field(default_factory=set)
    """Folders with too many files to list."""
    scripts: str = ""
    """The text of the build scripts."""


class InputLister:
    """Lists each folder only once. Use a new one to see later changes."""

    def __init__(self, feedstock: Feedstock, without: Iterable[Path] = ()) -> None:
        """`without` are folders that are never inputs, such as the output channel."""
        self.feedstock, self._without = feedstock, frozenset(without)
        self.entries: Callable[[LocalSource, frozenset[Path], int | None], _Entries] = cache(self._entries)

    def inputs(self, variant: Variant, also: Iterable[str] = ()) -> InputFiles:
        """`also` are more paths, from the recipe's folder."""
        return _Listing(self, variant).run(also)

    def _entries(self, source: LocalSource, without: frozenset[Path], limit: int | None) -> "_Entries":
        return _Entries(islice(source.entries(without | self._without), limit))


class _Entries:
    """A folder's listing, with cached searches of it that all variants share."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = frozenset(paths)
        self.names_in: Callable[[frozenset[str], Path | None], set[str]] = cache(self._names_in)

    @cached_property
    def links(self) -> list[Path]:
        return sorted(filter(os.path.islink, self.paths))

    @cached_property
    def repositories(self) -> list[Path]:
        return [path.parent for path in self.paths if path.name == ".git" and path.is_dir()]

    @cached_property
    def asks_git(self) -> bool:
        return any(mentions.asks_git(mentions.read_head(path)) for path in self.paths)

    def _names_in(self, names: frozenset[str], outside: Path | None) -> set[str]:
        """The names that some file mentions. Only files outside the given folder count, and no recipes."""
        found, encoded = set[str](), {name: os.fsencode(name) for name in names}
        for path in self.paths:
            text = mentions.read_head(path)
            mentioned = [name for name, data in encoded.items() if data in text]
            if mentioned and path.name not in RECIPE_FILES.values() and outside not in path.parents:
                found.update(mentioned)
        return found


def input_files(variant: Variant, feedstock: Feedstock) -> list[Path]:
    """The declared inputs.

    Other recipes are left out, and so are variant files: a variant depends on its own pins, not on the file.
    """
    return sorted(InputLister(feedstock).inputs(variant).declared)


class _Listing:
    def __init__(self, lister: InputLister, variant: Variant) -> None:
        self._lister, self._variant, self._found = lister, variant, InputFiles()
        recipe = variant.recipe
        self._folder = recipe.folder.resolve()
        nested = (other.folder for other in lister.feedstock.recipes if other.folder.parent == recipe.folder)
        beside = (self._folder / name for name in (*VARIANT_FILES, *RECIPE_FILES.values()))
        others = {*(self._folder / folder.name for folder in nested), *beside, *recipe.variant_files}
        self._of_other_variants = frozenset(others - {self._folder / recipe.file.name})
        self._seen: set[tuple[Path, bool]] = set()

    def run(self, also: Iterable[str]) -> InputFiles:
        found, folder, sources = self._found, self._folder, local_sources(self._variant)
        # A folder that is the whole project also holds build folders and virtual environments.
        is_project = folder == self._lister.feedstock.root and (
            (folder / ".git").exists() or any(source.path == folder for source in sources)
        )
        own = self._lister.entries(
            LocalSource(path=folder, use_gitignore=is_project), self._of_other_variants, None
        )
        kept = _Entries(path for path in own.paths if not _JUNK_FILES.fullmatch(str(path)))
        self._add_all(folder, kept, found.declared)
        self._add(Path(self._variant.recipe.file.name), found.declared)
        for source in sources:
            path, is_absolute = self._follow(source.written, found.declared)
            entries = self._lister.entries(source, self._of_other_variants, None)
            self._add_all(path, entries, found.declared, is_absolute=is_absolute)
        self._add_named()
        for source in sources:
            self._add_mentioned(source)
        for name in also:
            self._add(Path(name), found.undeclared)
        self._add_repositories(sources)
        found.undeclared -= found.declared
        found.link_targets -= found.declared | found.undeclared
        return found

    def _add_named(self) -> None:
        found, variant = self._found, self._variant
        sections = [
            {k: v for k, v in part.items() if k not in _NOT_FILES} for part in recipe_sections(variant)
        ]
        strings = dict.fromkeys(mentions.strings_in(sections))
        for name in (*strings, *mentions.paths_in_jinja(files.read_text(variant.recipe.file))):
            with suppress(OSError, ValueError):  # most strings are no path at all
                if not name.startswith(("/", "~")) and (self._folder / name).is_file():
                    self._add(Path(name), found.declared)
        scripts = [script for part in variant.parts for script in part.scripts]
        texts = [text for script in scripts for text in (script.text, *script.env.values())]
        waiting = [script.file for script in scripts if script.file]
        waiting += (name for text in texts for name in mentions.paths_from_recipe_dir(text))
        for name in waiting:  # it grows meanwhile, as scripts name others
            if os.path.lexists(path := self._folder / name):
                self._add(Path(name), found.declared)
                if (text := os.fsdecode(mentions.read_head(path))) and text not in texts:
                    texts.append(text)
                    waiting += mentions.paths_from_recipe_dir(text)
        found.scripts = "\n".join(texts)
        for path in mentions.absolute_paths(found.scripts):
            if os.access(path.parent, os.R_OK):
                self._add(path, found.undeclared)

    def _add_mentioned(self, source: LocalSource) -> None:
        """Add the variant files and other recipes in a source, if its build files mention them."""
        inside = (path for path in self._of_other_variants if source.path in path.parents and path.exists())
        if not (
            names := {
                path: str(path.relative_to(source.path)) if path.is_dir() else path.name for path in inside
            }
        ):
            return
        entries = self._lister.entries(source, self._of_other_variants, None)
        used = {name for name in names.values() if name in self._found.scripts}
        used |= entries.names_in(
            frozenset(names.values()), self._folder if self._folder != source.path else None
        )
        if wanted := {path for path, name in names.items() if name in used}:
            self._add_all(
                source.path,
                self._lister.entries(source, self._of_other_variants - wanted, None),
                self._found.declared,
            )

    def _add_repositories(self, sources: Iterable[LocalSource]) -> None:
        found = self._found
        recipe_asks = mentions.asks_git(
            os.fsencode(found.scripts + files.read_text(self._variant.recipe.file))
        )
        for source in sources:
            entries = self._lister.entries(source, self._of_other_variants, None)
            tops = [*entries.repositories, *[source.path] * (source.path / ".git").exists()]
            if tops and (recipe_asks or entries.asks_git):
                found.repositories.update(tops)
        lines = (os.fsencode(line) for line in found.scripts.splitlines() if "RECIPE_DIR" in line)
        is_asked = any(map(mentions.asks_git, lines)) or (recipe_asks and not remote_sources(self._variant))
        if is_asked and (root := files.repository_root(self._folder)):
            found.repositories.add(root)

    def _add(self, written: Path, into: set[Path]) -> None:
        """Add a file or a whole folder, by its path from the recipe's folder."""
        self._add_real(*self._follow(written, into), into)

    def _add_real(self, path: Path, is_absolute: bool, into: set[Path]) -> None:
        if (path, is_absolute) in self._seen or (is_absolute and mentions.is_system_path(path)):
            return
        self._seen.add((path, is_absolute))
        is_project = self._lister.feedstock.root.is_relative_to(path)
        try:
            source = LocalSource(path=path, use_gitignore=is_project)
            entries = self._lister.entries(source, frozenset(), MAX_OTHER_FILES + 1)
        except PermissionError:
            entries = None
        if entries is None or len(entries.paths) > MAX_OTHER_FILES:
            self._found.unlisted.add(path)
        else:
            self._add_all(path, entries, into, is_absolute=is_absolute)

    def _add_all(self, top: Path, entries: _Entries, into: set[Path], *, is_absolute: bool = False) -> None:
        found = self._found
        if top.is_dir():
            found.whole_folders.add(top)
            found.absolute_folders.update([top] * is_absolute)
        into |= entries.paths
        if is_absolute:
            found.by_absolute_path |= entries.paths
        for path in entries.links:
            target, leaves = self._follow(path.readlink(), into, start=path.parent)
            if target.is_dir() and not target.is_relative_to(top):
                self._add_real(target, is_absolute or leaves, into)
            elif target.is_file():
                (found.by_absolute_path if is_absolute or leaves else found.link_targets).add(target)

    def _follow(self, written: Path, into: set[Path], start: Path | None = None) -> tuple[Path, bool]:
        """Where a path leads, and whether an absolute path is on the way. Links on the way are added."""
        reached, ahead, is_absolute, links = start or self._folder, [*reversed(written.parts)], False, 0
        while ahead and links <= _MAX_LINKS:
            part = ahead.pop()
            is_absolute |= part == "/"
            if part == "..":
                reached = reached.parent
            elif (step := reached / part).is_symlink():
                links += 1
                ahead += reversed(step.readlink().parts)
                if not (is_absolute and mentions.is_system_path(step)):
                    into.add(step)
                    self._found.by_absolute_path.update([step] * is_absolute)
            else:
                reached = step
        return reached, is_absolute


def passed_variables(variant: Variant, scripts: str) -> Iterator[str]:
    """The names of this process's environment variables that reach the build scripts and may matter."""
    for section in recipe_sections(variant):
        build = section.get("build") or {}
        script = build.get("script")
        secrets = script.get("secrets", ()) if isinstance(script, dict) else ()
        yield from (name for name in (*(build.get("script_env") or ()), *secrets) if "=" not in name)
    if variant.recipe.builder.quirks.passes_environment:
        named = set(re.findall(r"""(?:\$\{?|env\w*\W+(?:get\W+)?)(\w+)""", scripts))
        yield from (
            name
            for name in os.environ
            if _READ_BY_TOOLS.fullmatch(name) or (name in named and not _SET_BY_THE_BUILD.fullmatch(name))
        )
