"""Search files and packages for secrets, a chunk at a time."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from forgeline.binary.archive import read_members
from forgeline.conda.secret_values import Secret

_CHUNK_BYTES = 2**20


def in_chunks(chunks: Iterable[bytes], secrets: Sequence[Secret]) -> list[Secret]:
    """Reads all the chunks. A secret may lie across two of them."""
    texts = {secret: os.fsencode(secret.text) for secret in secrets}
    overlap = max(map(len, texts.values()), default=1)
    found, window = set[Secret](), b""
    for chunk in chunks:
        window = window[-overlap:] + chunk
        found.update(secret for secret, text in texts.items() if text in window)
    return [secret for secret in secrets if secret in found]


def in_file(path: Path, secrets: Sequence[Secret]) -> list[Secret]:
    with path.open("rb") as stream:
        return in_chunks(iter(partial(stream.read, _CHUNK_BYTES), b""), secrets)


def in_package(package: Path, secrets: Sequence[Secret]) -> Iterator[tuple[str, list[Secret]]]:
    """Each member that has secrets in its name, its link's target or its content."""
    for member, chunks in read_members(package) if secrets else ():
        names = os.fsencode(f"{member.name}\0{member.linkname}\0")
        if found := in_chunks(chain([names], chunks), secrets):
            yield member.name, found
