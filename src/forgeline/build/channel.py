"""The local channel that built packages are published into."""

import ctypes
import json
import logging
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from forgeline.build.record import BuildRecord, read_record, record_path
from forgeline.conda import indexer
from forgeline.conda.indexer import packages_in, subdirs_of
from forgeline.errors import InputError
from forgeline.model.outputs import Output
from forgeline.util import files
from forgeline.util.file_lock import file_lock

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2

_log = logging.getLogger(__name__)


class LocalChannel:
    """A channel folder whose index always matches its packages, even if a writer is killed."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._outputs: dict[tuple[str, str], list[Path]] = {}
        self._output_of: dict[tuple[Path, int, int], str] = {}
        self._recorded_hashes: dict[tuple[Path, int, int], str] = {}
        self._listed_at: object = None
        self._listing = threading.Lock()

    def packages(self) -> list[Path]:
        return packages_in(self.path)

    def find(self, output: Output) -> tuple[Path, BuildRecord] | tuple[None, None]:
        """The newest package of an output that has a readable record."""
        for package in self._packages_of(output):
            with suppress(InputError):
                return package, read_record(package)
        return None, None

    def _packages_of(self, output: Output) -> list[Path]:
        """Only a record says which output a package is, since conda-build decides some build strings late."""
        with self._listing:
            if (state := [_identity(subdir) for subdir in subdirs_of(self.path)]) != self._listed_at:
                self._outputs, self._listed_at = {}, state
                for package in sorted(self.packages(), key=lambda path: -_identity(path)[2]):
                    if (key := _identity(record_path(package))) not in self._output_of:
                        with suppress(InputError):
                            self._output_of[key] = read_record(package).output
                    if key in self._output_of:
                        self._outputs.setdefault((package.parent.name, self._output_of[key]), []).append(
                            package
                        )
            return self._outputs.get((output.subdir, output.stem), [])

    def publish(self, packages: Sequence[Path] = ()) -> list[Path]:
        """Add packages and their build records. Each must be in a folder named after its subdir.

        A package that replaces another needs a new index at the same instant. So the new state is assembled
        from hard links and indexed, and then swapped in subdir by subdir. With no packages, this creates the
        channel or repairs its index.
        """
        with self._writing() as next_state:
            links = {
                link: link.readlink()
                for subdir in subdirs_of(self.path)
                for link in _clone(subdir, next_state / subdir.name)
            }
            with suppress(FileNotFoundError):
                link_or_copy(self.path / indexer.CACHE_FILE, next_state / indexer.CACHE_FILE)
            for package in packages:
                place = next_state / package.parent.name / package.name
                link_or_copy(package, place)
                record_path(place).unlink(missing_ok=True)
                if record_path(package).exists():
                    link_or_copy(record_path(package), record_path(place))
                _flush(place)
            indexer.index(next_state)
            if altered := list(self._altered(next_state)):
                self._quarantine(altered)
                indexer.index(next_state)
            for link, target in links.items():
                if (copy := next_state / link.relative_to(self.path)).is_symlink():
                    copy.unlink()
                    copy.symlink_to(target)
            for subdir in subdirs_of(next_state):
                _exchange(subdir, self.path / subdir.name)
            (next_state / indexer.CACHE_FILE).replace(self.path / indexer.CACHE_FILE)
        return [self.path / package.parent.name / package.name for package in packages]

    def stage(self, packages: Sequence[Path], staging: Path) -> None:
        """Link some of its packages into another channel, with their cached index entries."""
        staging.mkdir(parents=True, exist_ok=True)
        with self._lock() if self.path.exists() else nullcontext():  # `debug` makes no channel
            with suppress(FileNotFoundError):
                link_or_copy(self.path / indexer.CACHE_FILE, staging / indexer.CACHE_FILE)
            for package in packages:
                link_or_copy(package, staging / package.parent.name / package.name)

    def _altered(self, channel: Path) -> Iterator[Path]:
        """The packages of a freshly indexed channel whose hash differs from their build record's."""
        for subdir in subdirs_of(channel):
            repodata = json.loads((subdir / "repodata.json").read_bytes())
            for name, entry in (repodata["packages"] | repodata["packages.conda"]).items():
                with suppress(InputError):
                    if (key := _identity(record_path(subdir / name))) not in self._recorded_hashes:
                        self._recorded_hashes[key] = read_record(subdir / name).sha256
                    if self._recorded_hashes[key] != entry["sha256"]:
                        yield subdir / name

    def _quarantine(self, packages: Sequence[Path]) -> None:
        """Move packages to a hidden folder. They are kept, since another tool may have made them."""
        for package in packages:
            place = self.path / ".broken" / package.parent.name / package.name
            _log.warning(
                "%s is damaged or was altered: moved to %s", package.name, files.display_path(place.parent)
            )
            link_or_copy(package, place)
            package.unlink()
            record_path(package).unlink()

    def _lock(self) -> AbstractContextManager[None]:
        with suppress(FileExistsError):
            self.path.mkdir(parents=True)
            (self.path / ".gitignore").write_text("*\n")  # only at first, so it can be deleted for good
        (self.path / ".forgeline").mkdir(exist_ok=True)
        return file_lock(self.path / ".forgeline" / "lock")

    @contextmanager
    def _writing(self) -> Iterator[Path]:
        next_state = self.path / ".forgeline" / "next"
        with self._lock():
            # Keeps the channel out of a `source: path:` that holds it.
            (self.path / ".condapackageignore").write_text("*\n")
            shutil.rmtree(next_state, ignore_errors=True)
            try:
                yield next_state
            finally:
                shutil.rmtree(next_state, ignore_errors=True)


def package_name(package: Path) -> str:
    return package.name.rsplit("-", 2)[0]


def link_or_copy(source: Path, destination: Path) -> None:
    """A hard link, or a copy where there can be none."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.unlink(missing_ok=True)
    try:
        destination.hardlink_to(source.resolve())
    except OSError:
        shutil.copy2(source, destination)


def _identity(path: Path) -> tuple[Path, int, int]:
    """A cache key that changes with a file's content, or with a folder's entries."""
    try:
        status = path.stat()
    except OSError:
        return path, 0, 0
    return path, status.st_ino, status.st_mtime_ns


def _clone(folder: Path, copy: Path) -> Iterator[Path]:
    """Copy a folder by hard links, with its modes and groups.

    Yields its symbolic links. Their copies have absolute targets, so that they work where they are.
    """
    copy.mkdir(parents=True)
    with suppress(PermissionError):
        os.chown(copy, folder.stat().st_uid if os.geteuid() == 0 else -1, folder.stat().st_gid)
    for entry in folder.iterdir():
        if entry.is_symlink():
            (copy / entry.name).symlink_to(folder / entry.readlink())
            yield entry
        elif entry.is_dir():
            yield from _clone(entry, copy / entry.name)
        else:
            link_or_copy(entry, copy / entry.name)
    shutil.copystat(folder, copy)


def _flush(path: Path) -> None:
    with path.open("rb") as stream:
        os.fsync(stream.fileno())


def _exchange(new: Path, old: Path) -> None:
    if not old.exists():
        new.rename(old)
        return
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if old.is_symlink() or not swap or swap(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(old), _RENAME_EXCHANGE):
        # Some file systems, NFS among them, cannot. There the index follows its packages by an instant.
        dropped = [path for path in old.iterdir() if not os.path.lexists(new / path.name)]
        for path in sorted(new.iterdir(), key=lambda path: path.name == "repodata.json"):
            place = old / path.name
            if not (path.is_symlink() or path.is_dir() or (place.exists() and place.samefile(path))):
                with files.atomic_path(place) as partial:  # the subdir may be on another file system
                    link_or_copy(path, partial)
        for path in dropped:
            path.unlink()
