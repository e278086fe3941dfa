"""Fetches what a project would download into the scratch copy, and pins it as a source of the recipe."""

import hashlib
import logging
import re
import shutil
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from forgeline.conda import web
from forgeline.conda.masking import mask
from forgeline.errors import InputError
from forgeline.scaffold.detect.workspace import Workspace
from forgeline.scaffold.project import RecipeSource
from forgeline.util import files, git
from forgeline.util.text import format_size

FOLDER = "_downloads"
FILE_NAME = "download"
"""It has no suffix, so that no builder unpacks the file."""

MAX_BYTES = 2 * 10**9

_ARCHIVE = re.compile(r".*(\.zip|\.tar(\.(gz|bz2|xz))?|\.tgz)")
_BRANCH_ARCHIVE = re.compile(r"(https://github\.com/[^/]+/[^/]+)/archive/refs/heads/(.+)\.(?:zip|tar\.gz)")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Download:
    name: str
    url: str
    revision: str | None = None
    """For a git repository."""
    checksum: str = ""
    """As the project states it: `ALGORITHM=DIGITS`."""
    unpack: bool = True

    @property
    def folder(self) -> str:
        """Below the build's source folder."""
        return f"{FOLDER}/{re.sub(r'[^a-z0-9_+-]+', '-', self.name.lower()).strip('-') or 'file'}"


def pin(download: Download, workspace: Workspace) -> RecipeSource:
    """Raises a ForgelineError that says why, if it cannot be fetched or must not go into a recipe."""
    url, folder = download.url, workspace.source / download.folder
    if mask(url) != url or urlsplit(url).password:
        raise InputError("its address holds a password or token")
    if not folder.resolve().is_relative_to(workspace.source):
        raise InputError(f"{FOLDER} is a link that leads out of the project")
    _log.info("Downloading %s", url)
    shutil.rmtree(folder, ignore_errors=True)
    if download.unpack and (
        branch := _BRANCH_ARCHIVE.fullmatch(url)
    ):  # its checksum changes with each commit
        url, download = f"{branch[1]}.git", replace(download, revision=branch[2])
    if download.revision is not None:
        return RecipeSource(url=url, commit=git.clone(url, download.revision, folder), target=download.folder)
    url = Path(url).as_uri() if url.startswith("/") else url
    archive = _ARCHIVE.fullmatch(urlsplit(url).path)
    if download.unpack and not archive:
        raise InputError("its address does not end in the suffix of an archive that both builders unpack")
    with tempfile.TemporaryDirectory(dir=workspace.source.parents[1]) as scratch:
        file = Path(scratch, FILE_NAME + (archive[1] if archive and download.unpack else ""))
        _save(url, file, download.checksum)
        sha256 = files.sha256(file)
        folder.parent.mkdir(exist_ok=True)
        (_unpack(file) if download.unpack else _into_folder(file)).rename(folder)
    return RecipeSource(
        url=url, sha256=sha256, file_name="" if download.unpack else FILE_NAME, target=download.folder
    )


def _save(url: str, file: Path, checksum: str) -> None:
    with file.open("wb") as stream:
        for chunk in web.read_chunks(url, fix=""):
            if stream.write(chunk) and stream.tell() > MAX_BYTES:
                raise InputError(f"it is larger than the limit of {format_size(MAX_BYTES)}")
    algorithm, _, expected = checksum.lower().partition("=")
    if algorithm in hashlib.algorithms_guaranteed:
        with file.open("rb") as stream:
            if (actual := hashlib.file_digest(stream, algorithm).hexdigest()) != expected:
                raise InputError(f"its {algorithm} is {actual}, but the project expects {expected}")


def _into_folder(file: Path) -> Path:
    (folder := file.with_name("folder")).mkdir()
    file.rename(folder / file.name)
    return folder


def _unpack(file: Path) -> Path:
    """Like CMake and the builders, this leaves out an archive's only top folder."""
    folder = file.with_name("folder")
    try:
        if file.suffix == ".zip":
            shutil.unpack_archive(file, folder)
        else:
            shutil.unpack_archive(file, folder, "tar", filter="data")
    except (shutil.ReadError, tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InputError("it is not a sound archive") from error
    entries = list(folder.glob("*"))
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder
