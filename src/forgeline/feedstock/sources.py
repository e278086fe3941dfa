"""List the local files that a variant is built from.

Where in doubt a file is counted: that costs a rebuild, while a missed one would leave a stale package.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from forgeline.feedstock.layout import VARIANT_FILES, Feedstock
from forgeline.feedstock.matrix import Variant
from forgeline.model.recipes import RECIPE_FILES
from forgeline.util import files

_Rules = Sequence[tuple[Path, GitIgnoreSpec]]

# A commit, or a tag that names a release. `1.x` and `2.0-dev` are branches.
_FIXED_REVISION = re.compile(
    r"refs/tags/.+|[0-9a-f]{7,}|v?\d+([._-]\d+)*([.-]?(a|b|rc|alpha|beta|post)\.?\d*)?"
)


@dataclass(frozen=True, kw_only=True)
class LocalSource:
    """A file or folder, and the part of it that the builder copies."""

    path: Path
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    use_gitignore: bool = True

    def files(self, without: frozenset[Path]) -> Iterator[Path]:
        if not self.path.is_dir():
            yield self.path
            return
        in_git = files.repository_root(self.path) is not None
        names = (".gitignore",) * (self.use_gitignore and in_git) + (".condapackageignore",)
        for path in _walk(self.path, names, (), without):
            name = path.relative_to(self.path).as_posix()
            included = not self.include or any(
                "{" in glob or _matches_glob(name, glob) for glob in self.include
            )
            if included and not any(_matches_glob(name, glob) for glob in self.exclude):
                yield path


def local_sources(variant: Variant) -> list[LocalSource]:
    found = []
    for source in _sources(variant):
        if path := source.get("path"):
            globs = source.get("filter") or {}
            globs = globs if isinstance(globs, dict) else {"include": globs}
            found.append(
                LocalSource(
                    path=(variant.recipe.folder / Path(path).expanduser()).resolve(),
                    include=tuple(globs.get("include", ())),
                    exclude=tuple(globs.get("exclude", ())),
                    use_gitignore=variant.recipe.builder.quirks.honours_gitignore
                    and source.get("use_gitignore", True),
                )
            )
    return list(dict.fromkeys(found))


def input_files(variant: Variant, feedstock: Feedstock) -> list[Path]:
    """Its recipe folder, the scripts and patches that it names, and its local sources.

    Other recipes are left out, and so are variant files: a variant depends on its own pins, not on the file.
    """
    recipe = variant.recipe
    nested = {other.folder for other in feedstock.recipes if other.folder.parent == recipe.folder}
    beside = {recipe.folder / name for name in (*VARIANT_FILES, *RECIPE_FILES.values())} - {recipe.file}
    without = frozenset({*nested, *beside, *recipe.variant_files})
    sources = [LocalSource(path=recipe.folder), *local_sources(variant)]
    found = {path for source in sources for path in source.files(without)}
    named = {
        (recipe.folder / name).resolve() for output in variant.outputs for name in _named_files(output.recipe)
    }
    return sorted(found | {recipe.file} | {path for path in named if path.is_file()})


def unpinned_sources(variant: Variant) -> list[str]:
    """Remote sources that can change while the recipe stays the same: a branch, or a URL with no checksum."""
    moving = []
    for source in _sources(variant):
        if repository := source.get("git") or source.get("git_url"):
            revision = str(source.get("rev") or source.get("git_rev") or "")
            if not (source.get("tag") or source.get("git_tag") or _FIXED_REVISION.fullmatch(revision)):
                moving.append(str(repository))
        elif source.get("url") and not any(source.get(digest) for digest in ("sha256", "sha1", "md5")):
            moving.append(str(source["url"]))
    return list(dict.fromkeys(moving))


def _sources(variant: Variant) -> Iterator[Mapping[str, Any]]:
    for output in variant.outputs:
        for section in (output.recipe, *output.recipe.get("staging_caches", ())):
            listed = section.get("source") or []
            yield from [listed] if isinstance(listed, dict) else listed


def _named_files(node: object) -> Iterator[str]:
    """The paths anywhere in a recipe that point outside its folder."""
    if isinstance(node, str) and re.fullmatch(r"\.\./[^\n\0]{1,200}", node):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _named_files(child)


def _walk(
    folder: Path, ignore_files: Sequence[str], rules: _Rules, without: frozenset[Path]
) -> Iterator[Path]:
    for name in ignore_files:
        if (folder / name).is_file():
            rules = [(folder, GitIgnoreSpec.from_lines(files.read_text(folder / name).split("\n"))), *rules]
    for path in sorted(folder.iterdir()):
        is_folder = path.is_dir() and not path.is_symlink()
        if path.name == ".git" or path in without or _is_ignored(path, "/" * is_folder, rules):
            continue
        yield from _walk(path, ignore_files, rules, without) if is_folder else [path]


def _is_ignored(path: Path, slash: str, rules: _Rules) -> bool:
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + slash).include for base, spec in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _matches_glob(name: str, glob: str) -> bool:
    glob = glob.removeprefix("./").rstrip("/")
    forms = {glob, glob.replace("**/", ""), f"{glob}/*"}
    return any(fnmatchcase(name, form) for form in forms)
