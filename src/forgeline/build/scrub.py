"""Take the secrets out of a work folder that is kept."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from forgeline.binary import MalformedError
from forgeline.build import secret_search, work_folders
from forgeline.conda.secret_values import Certainty, Secret
from forgeline.model.records import PACKAGE_SUFFIXES
from forgeline.util import files


def scrub(folder: Path, secrets: Sequence[Secret], *, since: float) -> None:
    """Mask them in text files, and delete whatever else has one. If that fails, the whole folder goes.

    Nothing is written through a link. Hard links to files from before `since`, which are the bulk of the
    environments, are not read.
    """
    if secrets:
        try:
            _scrub_folder(folder, secrets, since)
        except BaseException as error:
            work_folders.remove(folder)
            if not isinstance(error, OSError):
                raise


def _scrub_folder(folder: Path, secrets: Sequence[Secret], since: float) -> None:
    folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
    for path in list(folder.iterdir()):
        status = path.lstat()
        names = f"{path.name}\0{path.readlink() if stat.S_ISLNK(status.st_mode) else ''}"
        is_named = any(secret.text in names for secret in secrets)
        if stat.S_ISDIR(status.st_mode):
            work_folders.remove(path) if is_named else _scrub_folder(path, secrets, since)
        elif is_named:
            path.unlink()
        elif stat.S_ISREG(status.st_mode) and (status.st_nlink == 1 or status.st_mtime >= since):
            _scrub_file(path, secrets)


def _scrub_file(path: Path, secrets: Sequence[Secret]) -> None:
    if not os.access(path, os.R_OK) or (path.name.endswith(PACKAGE_SUFFIXES) and _is_unsafe(path, secrets)):
        path.unlink()
    elif not path.name.endswith(PACKAGE_SUFFIXES) and (found := secret_search.in_file(path, secrets)):
        if path.stat().st_size > files.MAX_TEXT_BYTES or b"\0" in (data := path.read_bytes()):
            path.unlink()
            return
        for secret in found:
            data = data.replace(os.fsencode(secret.text), os.fsencode(f"{secret.before}***{secret.after}"))
        files.rewrite(path, data)


def _is_unsafe(package: Path, secrets: Sequence[Secret]) -> bool:
    """A package that could be published stays, so that a retry need only test it."""
    try:
        return any(secret_search.in_package(package, [s for s in secrets if s.certainty >= Certainty.HIGH]))
    except MalformedError:
        return True
