"""The sources that a recipe lists, and the files of those that are on this machine."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forgeline.feedstock.globs import IgnoreRule, matches_filter, read_ignore_file
from forgeline.feedstock.matrix import Variant
from forgeline.util import files

ADDRESSES = ("url", "git", "git_url", "hg_url", "svn_url", "path")
CHECKSUMS = ("sha256", "sha224", "sha384", "sha512", "sha1", "md5")


@dataclass(frozen=True, kw_only=True)
class LocalSource:
    """A file or folder, and the part of it that the builder copies."""

    path: Path
    """With links resolved."""
    written: Path = Path()
    """As the recipe has it, so absolute or relative to the recipe's folder."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    use_gitignore: bool = True

    def entries(self, without: Collection[Path] = ()) -> Iterator[Path]:
        """Its files, links and empty folders. Its `.git` is left out, and any other counts as empty."""
        if not self.path.is_dir():
            yield self.path
            return
        use_gitignore = self.use_gitignore and files.repository_root(self.path) is not None
        names = (".git/info/exclude", ".gitignore") * use_gitignore + (".condapackageignore",)
        start = len(str(self.path / "_")) - 1
        for path in _walk(self.path, names, (), {*map(str, without), str(self.path / ".git")}):
            name = path[start:] or "."
            is_included = not self.include or any(matches_filter(name, glob) for glob in self.include)
            if is_included and not any(matches_filter(name, glob) for glob in self.exclude):
                yield Path(path)


@dataclass(frozen=True, kw_only=True)
class RemoteSource:
    address: str
    checksum: str = ""
    revision: str | None = None
    """For a git repository: a commit, a branch or tag, or `HEAD`."""
    mirrors: tuple[str, ...] = ()

    @property
    def is_local_repository(self) -> bool:
        return self.revision is not None and not re.match(r"[^/]+:", self.address)


def local_sources(variant: Variant) -> list[LocalSource]:
    found = []
    for source in source_entries(variant):
        if path := source.get("path"):
            globs = source.get("filter") or {}
            globs = globs if isinstance(globs, dict) else {"include": globs}
            written = Path(path).expanduser()
            found.append(
                LocalSource(
                    path=Path(os.path.realpath(variant.recipe.folder / written)),
                    written=written,
                    include=tuple(globs.get("include", ())),
                    exclude=tuple(globs.get("exclude", ())),
                    use_gitignore=variant.recipe.builder.quirks.honours_gitignore
                    and source.get("use_gitignore", True),
                )
            )
    return list(dict.fromkeys(found))


def remote_sources(variant: Variant) -> list[RemoteSource]:
    """Archives and repositories. Mercurial and Subversion count as an address with no checksum."""
    found = []
    for source in source_entries(variant):
        if repository := source.get("git") or source.get("git_url"):
            found.append(RemoteSource(address=str(repository), revision=revision_of(source)))
        elif address := source.get("url") or source.get("hg_url") or source.get("svn_url"):
            checksum = next((str(source[name]) for name in CHECKSUMS if source.get(name)), "")
            first, *mirrors = map(str, address if isinstance(address, list) else [address])
            found.append(RemoteSource(address=first, checksum=checksum, mirrors=tuple(mirrors)))
    return list(dict.fromkeys(found))


def revision_of(source: Mapping[str, Any]) -> str:
    for key, prefix in (("tag", "refs/tags/"), ("branch", "refs/heads/")):
        if source.get(key):
            return f"{prefix}{source[key]}"
    keys = ("rev", "git_rev", "git_tag", "git_branch")  # conda-build takes its three for the same
    return next((str(source[key]) for key in keys if source.get(key)), "HEAD")


def recipe_sections(variant: Variant) -> Iterator[Mapping[str, Any]]:
    """The rendered recipe of each output, and of whatever is built before it."""
    return (part.recipe for part in variant.parts)


def source_entries(variant: Variant) -> Iterator[Mapping[str, Any]]:
    return (entry for section in recipe_sections(variant) for entry in sources_in(section))


def distinct_sources(*variants: Variant) -> list[Mapping[str, Any]]:
    """Their `source_entries`, without those that several outputs repeat."""
    return list({repr(entry): entry for variant in variants for entry in source_entries(variant)}.values())


def target_folder(source: Mapping[str, Any]) -> str:
    """Where the builder puts a source, relative to the work folder."""
    return str(source.get("target_directory") or source.get("folder") or "")


def sources_in(section: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    listed = section.get("source") or []
    return [listed] if isinstance(listed, dict) else listed


def _walk(
    folder: Path, ignore_files: Sequence[str], rules: Sequence[IgnoreRule], without: set[str]
) -> Iterator[str]:
    """`rules` are in order of precedence."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    if not entries:
        yield str(folder)
    present = {entry.name for entry in entries}
    for name in ignore_files:
        if name.partition("/")[0] in present and (folder / name).is_file():
            rules = [*reversed([*read_ignore_file(folder / name, folder)]), *rules]
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        rule = next((rule for rule in rules if rule.matches(entry.path, is_folder=is_folder)), None)
        if entry.path in without or (rule and not rule.keeps):
            continue
        if is_folder and entry.name != ".git":
            yield from _walk(Path(entry.path), ignore_files, rules, without)
        elif is_folder or entry.is_symlink() or entry.is_file():  # not a socket or a pipe
            yield entry.path
