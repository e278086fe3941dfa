"""Hash what a package is built from on this machine: its files, variables and git revisions."""

import hashlib
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from os.path import relpath
from pathlib import Path

from forgeline.build.record import UNKNOWN, Inputs, digest_of
from forgeline.conda.credentials import redact, without_credentials
from forgeline.errors import UnavailableError
from forgeline.feedstock import Feedstock, Output, Variant
from forgeline.feedstock.inputs import MAX_OTHER_FILES, InputFiles, InputLister, passed_variables
from forgeline.feedstock.sources import RemoteSource, remote_sources
from forgeline.util import files, git

_COMMIT = re.compile(r"[0-9a-f]{7,64}")


class Fingerprinter:
    """Reads each file, and asks each repository, only once. Use a new one to see later changes."""

    def __init__(self, feedstock: Feedstock, without: Iterable[Path]) -> None:
        self._lister = InputLister(feedstock, without)
        self._digest: Callable[[Path], str] = cache(file_digest)
        self._digests: Callable[[frozenset[Path], Path], dict[str, str]] = cache(self._digests_from)
        self._reading = threading.Lock()
        """Variants read the same files, so the others wait for the first."""
        self._state: Callable[[Path], str] = cache(_repository_digest)
        self.commit: Callable[[Path, RemoteSource], str] = cache(_commit)

    def listing(self, variant: Variant, output: Output, also_read: Sequence[str]) -> InputFiles:
        with self._reading:
            return self._lister.inputs(replace(variant, outputs=(output,)), also_read)

    def _digests_from(
        self, paths: Iterable[Path], folder: Path, place: Callable[[Path], Path] = lambda path: path
    ) -> dict[str, str]:
        """Each file's digest, by its path relative to `folder`. `place` maps a path to the file to read."""
        start = cache(lambda parent: f"{relpath(parent or '/', folder)}/".removeprefix("./"))
        digests, above = {}, {*map(str, (folder, *folder.parents))}
        for text, path in sorted((str(path), path) for path in paths):
            parent, _, name = text.rpartition("/")
            relative = relpath(path, folder) if text in above else start(parent) + name
            digests[relative] = self._digest(place(path))
        return digests

    def inputs(
        self,
        variant: Variant,
        output: Output,
        also_read: Sequence[str] = (),
        *,
        listing: InputFiles | None = None,
        copy_of: Callable[[Path], Path] | None = None,
    ) -> Inputs:
        """All but the builder and the dependencies. With `copy_of`, the files are read from a snapshot."""
        alone, folder = replace(variant, outputs=(output,)), variant.recipe.folder.resolve()
        listed = listing or self.listing(variant, output, also_read)

        def digests(paths: Iterable[Path]) -> dict[str, str]:
            with self._reading:
                if copy_of is None:
                    return self._digests(frozenset(paths), folder)
                in_place = listed.by_absolute_path
                return self._digests_from(paths, folder, lambda p: p if p in in_place else copy_of(p))

        sources = remote_sources(alone)
        commits = {_label(s): self.commit(folder, s) for s in sources if s.revision is not None}
        commits |= {relpath(top / ".git", folder): self._state(top) for top in sorted(listed.repositories)}
        moving = (s for s in sources if not s.checksum and commits.get(_label(s), UNKNOWN) == UNKNOWN)
        large = (relpath(path, folder) for path in sorted(listed.unlisted))
        return Inputs(
            builder="",
            recipe=digest_of([part.recipe for part in reversed(output.parts) if not part.is_staging]),
            pins={key: redact(value) for key, value in output.config.items()},
            files=digests(listed.declared),
            dependencies={},
            other_files=digests(listed.undeclared),
            also_read=sorted(also_read),
            variables={
                name: _variable_digest(name, os.environ.get(name))
                for name in sorted(passed_variables(alone, listed.scripts))
            },
            commits=commits,
            unpinned=[
                *(f"its source {_label(source)} is not pinned" for source in moving),
                *(
                    f"it reads {name}, which is unreadable or has over {MAX_OTHER_FILES:,} files"
                    for name in large
                ),
            ],
        )


def source_digest(inputs: Inputs) -> str:
    """A digest that is the same for every checkout of one commit, whatever its machine and umask."""
    contents = {
        name: re.sub(r"\+x| mode \d+", "", digest)
        for name, digest in inputs.files.items()
        if not digest.startswith("folder")
    }
    remote = {name: commit for name, commit in inputs.commits.items() if not name.endswith(".git")}
    return digest_of([contents, inputs.pins, remote])


def file_digest(path: Path) -> str:
    """For a link, both its target's name and its content count: a script may read through it."""
    is_link = False
    try:
        if is_link := stat.S_ISLNK(mode := os.lstat(path).st_mode):
            mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            permissions = stat.S_IMODE(mode)
            content = files.sha256(path) + {0o644: "", 0o755: "+x"}.get(permissions, f" mode {permissions:o}")
        else:
            content = "folder" if stat.S_ISDIR(mode) else "special"
    except OSError:
        content = "absent"
    if not is_link:
        return content
    # What is in a linked folder is listed too.
    return f"{content.replace('folder', 'absent')}, link {hashlib.sha256(bytes(path.readlink())).hexdigest()}"


def change_times(paths: Iterable[Path]) -> Mapping[Path, object]:
    """Each path's ctime, which shows even an edit that was undone."""
    times: dict[Path, object] = {}
    for path in paths:
        try:
            times[path] = path.lstat().st_ctime_ns, path.stat().st_ctime_ns
        except OSError:
            times[path] = None
    return times


def _label(source: RemoteSource) -> str:
    """The last part of its address, and its revision: a build record names no host."""
    name = redact(without_credentials(source.address)).partition("?")[0].rstrip("/").rpartition("/")[2]
    return f"{name} {source.revision}" if source.revision else name


def _commit(folder: Path, source: RemoteSource) -> str:
    revision = source.revision or ""
    if _COMMIT.fullmatch(revision) and len(revision) >= 40:
        return revision
    try:
        commit = git.remote_commit(os.path.expanduser(source.address), revision, folder)  # noqa: PTH111
    except UnavailableError:
        return UNKNOWN
    return commit or (revision if _COMMIT.fullmatch(revision) else UNKNOWN)


def _repository_digest(top: Path) -> str:
    try:
        return digest_of(git.state_of(top))
    except UnavailableError:  # then the build cannot ask git either
        return "no git"


@cache
def _variable_digest(name: str, value: str | None) -> str:
    """The value may be a password, so its hash is a slow one."""
    if value is None:
        return "unset"
    return hashlib.scrypt(os.fsencode(value), salt=os.fsencode(name), n=2**14, r=8, p=1, dklen=16).hex()
