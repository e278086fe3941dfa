"""Read users' text files, and write files atomically."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from forgeline.errors import InputError

MAX_TEXT_BYTES = 16 * 2**20

# The last one accepts every byte, so a comment in some other code page does not make a file unreadable.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1256"]


def decode(data: bytes) -> str:
    """Decode by the BOM, else as UTF-8, else as Windows-1252, and turn line ends into `\\n`."""
    from charset_normalizer import from_bytes  # late, to keep `--help` fast

    # With a sample of one character there is nothing to guess from: the first encoding that is valid wins.
    matches = from_bytes(
        data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(matches.best()).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """Read a user's text file of at most `MAX_TEXT_BYTES`."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        fix = "Check the path, and the file's permissions."
        raise InputError(f"cannot be read: {error.strerror}", file=display_path(path), fix=fix) from error
    if len(data) > MAX_TEXT_BYTES:
        fix = "Check that it is the file that you meant."
        raise InputError(
            f"is larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB", file=display_path(path), fix=fix
        )
    text = decode(data)
    if "\0" in text:
        raise InputError("is not text: it holds NUL bytes", fix="Save it as UTF-8.", file=display_path(path))
    return text


@contextmanager
def atomic_path(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` only if the block succeeds.

    A cache whose damaged entries count as absent need not be `durable`, and so need not wait for the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        if durable:
            with partial.open("rb") as stream:
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    with atomic_path(path, durable=durable) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def rewrite(path: Path, data: bytes) -> None:
    """Replace a file's contents atomically, and keep its mode."""
    with atomic_path(path) as partial:
        partial.write_bytes(data)
        partial.chmod(path.stat().st_mode)


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as stream:  # `file_digest` clears a large buffer for each small file
        while block := stream.read(2**16):
            digest.update(block)
    return digest.hexdigest()


def repository_root(path: Path) -> Path | None:
    """The root of the git work tree that holds a path, if any. It does not run git."""
    path = path.resolve()
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def display_path(path: Path) -> str:
    """A path as the user would type it: relative if it is below the working directory."""
    absolute = path.absolute()
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else absolute)


def read_text_or_empty(path: Path) -> str:
    """Empty if the file is unreadable, too large or not text, like a self-extracting installer."""
    try:
        return read_text(path)
    except InputError:
        return ""


def path_of_url(url: str) -> Path:
    """The path of a `file:` URL."""
    return Path(unquote(urlsplit(url).path))
