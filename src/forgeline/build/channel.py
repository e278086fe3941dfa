"""The local channel that built packages are published into."""

import ctypes
import json
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from forgeline.build.record import BuildRecord, read_record, record_path
from forgeline.conda import indexer
from forgeline.conda.indexer import packages_in, subdirs_of
from forgeline.errors import InputError
from forgeline.util import files
from forgeline.util.file_lock import file_lock

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2

_log = logging.getLogger(__name__)


class Channel:
    """Whenever it is read, and however a writer ends, its index and its packages agree."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def packages(self) -> list[Path]:
        return packages_in(self.path)

    def records(self) -> Iterator[tuple[Path, BuildRecord]]:
        """The packages that have a readable record."""
        for package in self.packages():
            with suppress(InputError):
                yield package, read_record(package)

    def publish(self, packages: Sequence[Path] = ()) -> list[Path]:
        """Add packages, each from a folder named for its subdir and with the record beside it, if it has one.

        A package that replaces another needs a new index in the same instant. So the new state of the channel
        is laid out in hard links and indexed, and each subdir then trades places with its successor. With no
        packages, this makes the channel or mends its index.
        """
        with self._writing() as successor:
            for file in (file for subdir in subdirs_of(self.path) for file in subdir.rglob("*")):
                if file.is_file():
                    link(file, successor / file.relative_to(self.path))
            with suppress(FileNotFoundError):
                link(self.path / indexer.MEMORY, successor / indexer.MEMORY)
            for package in packages:
                place = successor / package.parent.name / package.name
                link(package, place)
                record_path(place).unlink(missing_ok=True)
                if record_path(package).exists():
                    link(record_path(package), record_path(place))
                _flush(place)
            indexer.index(successor)
            if altered := list(_altered(successor)):
                self._set_aside(altered)
                indexer.index(successor)
            for subdir in subdirs_of(successor):
                _exchange(subdir, self.path / subdir.name)
            (successor / indexer.MEMORY).replace(self.path / indexer.MEMORY)
        return [self.path / package.parent.name / package.name for package in packages]

    def stage(self, packages: Sequence[Path], staging: Path) -> None:
        """Lay some of its packages into another channel, which need not read them again to index them."""
        staging.mkdir(parents=True, exist_ok=True)
        with self._lock():
            with suppress(FileNotFoundError):
                link(self.path / indexer.MEMORY, staging / indexer.MEMORY)
            for package in packages:
                link(package, staging / package.parent.name / package.name)

    def _set_aside(self, packages: Sequence[Path]) -> None:
        """Kept, as another tool may have made the file on purpose; hidden, or it would pass for a channel."""
        for package in packages:
            place = self.path / ".broken" / package.parent.name / package.name
            _log.warning("%s is damaged or was altered: moved to %s", package.name, files.shown(place.parent))
            link(package, place)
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
        successor = self.path / ".forgeline" / "next"
        with self._lock():
            # Keeps the channel out of a `source: path:` that holds it.
            (self.path / ".condapackageignore").write_text("*\n")
            shutil.rmtree(successor, ignore_errors=True)
            try:
                yield successor
            finally:
                shutil.rmtree(successor, ignore_errors=True)


def package_name(package: Path) -> str:
    return package.name.rsplit("-", 2)[0]


def link(source: Path, destination: Path) -> None:
    """A hard link, or a copy where there can be none."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.unlink(missing_ok=True)
    try:
        destination.hardlink_to(source)
    except OSError:
        shutil.copy2(source, destination)


def _altered(channel: Path) -> Iterator[Path]:
    """The packages of a freshly indexed channel that are not the ones their records vouch for."""
    for subdir in subdirs_of(channel):
        repodata = json.loads((subdir / "repodata.json").read_bytes())
        for name, entry in (repodata["packages"] | repodata["packages.conda"]).items():
            with suppress(InputError):
                if read_record(subdir / name).sha256 != entry["sha256"]:
                    yield subdir / name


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
        dropped = [path for path in old.glob("*.*") if path.is_file() and not (new / path.name).exists()]
        for path in sorted(new.glob("*.*"), key=lambda path: path.name == "repodata.json"):
            path.replace(old / path.name)
        for path in dropped:
            path.unlink()
