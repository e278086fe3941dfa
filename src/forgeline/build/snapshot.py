"""Copy a variant's inputs to where the builder reads them, so that an edit cannot reach a running build.

The copy has the same layout as the original, below another root, so relative paths work. Beside the folders
that lead down to the recipe, every entry that is no input is a link to the original. Following a link sets
its access time, which shows afterwards that the build read more than was copied.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from forgeline.errors import InputError
from forgeline.feedstock import Variant
from forgeline.feedstock.inputs import InputFiles
from forgeline.feedstock.sources import local_sources, remote_sources
from forgeline.util import files
from forgeline.util.line_ends import normalize_script

# The builders and git look for these in every folder above the one that they work in.
_LOOKED_FOR = (".git", ".gitignore", ".ignore", ".condapackageignore", ".hg", ".jj", "HEAD")


class Snapshot:
    def __init__(
        self, root: Path, variant: Variant, inputs: Iterable[InputFiles], without: Iterable[Path]
    ) -> None:
        """`without` are folders that get no link."""
        self.root, self._variant = root, variant
        self._folder = variant.recipe.folder.resolve()
        self._inputs = list(inputs)
        self._links: list[Path] = []
        self._copy_inputs()
        self._link_repositories()
        self._link_surroundings(set(without))

    @property
    def recipe(self) -> Path:
        return self.copy_of(self._folder) / self._variant.recipe.file.name

    def copy_of(self, path: Path) -> Path:
        return Path(f"{self.root}{path}")

    def normalize_text(self) -> list[Path]:
        """Make the recipe and the shell scripts readable to the builder. Returns the scripts that changed."""
        if self._variant.recipe_text is not None:
            self.recipe.unlink()  # it may be a link to the user's file
            files.write_text(self.recipe, self._variant.recipe_text)
        recipe = self.recipe.resolve()
        if (
            recipe.is_relative_to(self.root)
            and (text := files.read_text(recipe)).encode() != recipe.read_bytes()
        ):
            files.write_text(recipe, text)
        folder = self.recipe.parent
        named = {
            folder / s.file for part in self._variant.parts for s in part.scripts if s.file and s.is_bash
        }
        normalized = []
        for script in filter(Path.is_file, sorted({*folder.glob("*.sh"), *named})):
            if copy := self._own_copy(script):
                normalized += [self._folder / os.path.relpath(script, folder)] * normalize_script(copy)
                if script in named:
                    _wrap_unless_utf8(copy, folder)
        return normalized

    def watch_links(self) -> None:
        """Where the file system keeps no access times, the links go, and a build fails on what it lacks."""
        for path in self._links:
            os.utime(self.copy_of(path), (0, 1), follow_symlinks=False)
        if self._links and not self._keeps_access_times(self.copy_of(self._links[0])):
            while self._links:
                self.copy_of(self._links.pop()).unlink()

    def undeclared_reads(self, output: Iterable[str]) -> set[Path]:
        """The paths that the build read through a link, or that its `output` names and the copy lacks."""
        found = {path for path in self._links if self._was_followed(self.copy_of(path))}
        for line in output:
            for rest in line.split(f"{self.root}/")[1:]:
                name = rest.replace("'", " ").replace('"', " ").replace(": ", " ").partition(" ")[0]
                path = Path(os.path.normpath(f"/{name}"))
                if os.path.lexists(path) and not os.path.lexists(self.copy_of(path)):
                    found.add(path)
        return found

    def _own_copy(self, script: Path) -> Path | None:
        """The file behind a script's path, if it may be changed."""
        if script.is_symlink() and not (original := script.resolve()).is_relative_to(self.root):
            if not script.parent.resolve().is_relative_to(self.root):
                return None
            script.unlink()
            shutil.copy2(original, script)
        return script.resolve() if script.resolve().is_relative_to(self.root) else None

    def _copy_inputs(self) -> None:
        inputs = self._inputs
        paths = {
            path
            for one in inputs
            for path in (one.declared | one.undeclared | one.link_targets)
            if path not in one.by_absolute_path
            or path.is_relative_to(self._folder)
            or self._is_relative(path)
        }
        folders = {folder for path in paths for folder in path.parents}
        folders.update(source.path for source in local_sources(self._variant) if source.path.is_dir())
        for folder in sorted(folders):
            self.copy_of(folder).mkdir(parents=True, exist_ok=True)
        for path in paths - folders:
            self._copy(path)
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # its owner has to be able to delete the snapshot
                self.copy_of(folder).chmod(folder.stat().st_mode | 0o700)
        for top in {top for one in inputs for top in one.repositories}:
            _copy_repository(top / ".git", self.copy_of(top) / ".git")

    def _is_relative(self, path: Path) -> bool:
        """Whether the build may also reach it from the recipe's folder."""
        return path.is_relative_to(self._folder.parent)

    def _copy(self, path: Path) -> None:
        try:
            if path.is_dir() and not path.is_symlink():
                self.copy_of(path).mkdir(exist_ok=True)
            else:
                shutil.copy2(path, self.copy_of(path), follow_symlinks=False)
        except FileNotFoundError:  # it counts as absent
            return
        except PermissionError as error:
            fix = "Check its permissions, or leave it out of the source."
            raise InputError("cannot be read", file=files.display_path(path), fix=fix) from error

    def _link_repositories(self) -> None:
        """A repository that is cloned, and a folder too large to copy, are read where they are."""
        cloned = (s.address for s in remote_sources(self._variant) if s.is_local_repository)
        for top in (Path(os.path.normpath(self._folder / address)) for address in cloned):
            self._link(top / ".git" if self.copy_of(top).is_dir() else top)
        for folder in {folder for one in self._inputs for folder in one.unlisted}:
            self._link(folder)
        # rattler-build heeds .gitignore only below a folder that has a .git.
        if top_ := files.repository_root(self._folder):
            (self.copy_of(top_.parent) / ".git").mkdir(exist_ok=True)

    def _link_surroundings(self, without: set[Path]) -> None:
        listed = {folder for one in self._inputs for folder in one.whole_folders}
        for folder in self._folder.parents:
            # In a source, a link would be copied into the build.
            if not any(folder.is_relative_to(top) for top in listed):
                with suppress(OSError):
                    entries = (p for p in folder.iterdir() if p.name not in _LOOKED_FOR and p not in without)
                    self._links += filter(self._link, entries)

    def _link(self, path: Path) -> bool:
        if os.path.lexists(place := self.copy_of(path)):
            return False
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(path)
        return True

    def _keeps_access_times(self, link: Path) -> bool:
        link.readlink()
        is_kept = self._was_followed(link)
        os.utime(link, (0, 1), follow_symlinks=False)
        return is_kept

    @staticmethod
    def _was_followed(link: Path) -> bool:
        return not link.is_symlink() or link.lstat().st_atime != 0


def _wrap_unless_utf8(script: Path, recipe_folder: Path) -> None:
    """The builders read only UTF-8, but bash reads any bytes. So it sources the script from another file."""
    try:
        (data := script.read_bytes()).decode()
    except UnicodeDecodeError:
        moved = script.rename(script.with_name(f"{script.name}.original"))
        variables = sorted(set(re.findall(rb"\$\{?\w+\}?", data)))  # conda-build looks for variant keys
        call = f'. "$RECIPE_DIR"/{shlex.quote(os.path.relpath(moved, recipe_folder))}\n'
        script.write_bytes(os.fsencode(call) + b"".join(b"# %s\n" % name for name in variables))
        shutil.copymode(moved, script)


def _copy_repository(original: Path, copy: Path) -> None:
    """Objects never change, so they are shared."""

    def copy_file(source: str, destination: str) -> None:
        if "/objects/" in source:
            with suppress(OSError):
                os.link(source, destination)
                return
        shutil.copy2(source, destination)

    copy.parent.mkdir(parents=True, exist_ok=True)
    if original.is_dir():
        shutil.copytree(
            original,
            copy,
            symlinks=True,
            dirs_exist_ok=True,
            copy_function=copy_file,
            ignore=shutil.ignore_patterns("*.ipc"),
        )
    else:
        copy.write_text(f"gitdir: {read_gitdir(original)}\n", errors="surrogateescape")


def read_gitdir(file: Path) -> Path:
    """The folder that the `.git` file of a worktree or a submodule names."""
    return (file.parent / file.read_text(errors="surrogateescape").partition(":")[2].strip()).resolve()
