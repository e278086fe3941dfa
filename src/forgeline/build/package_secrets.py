"""Take secrets out of what the builder recorded in a package, and refuse a package that has others."""

import hashlib
import io
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import zstandard

from forgeline.binary import MalformedError
from forgeline.binary.archive import read_members
from forgeline.build import secret_search
from forgeline.conda.masking import mask
from forgeline.conda.secret_values import Certainty, Secret
from forgeline.findings import Finding
from forgeline.rules.secrets import SECRET_IN_PACKAGE
from forgeline.util import files
from forgeline.util.text import join_words

# Nothing that installs or tests a package depends on the addresses and values in these.
_RECORDED = re.compile(r"info/(recipe/.*|about\.json|hash_input\.json|recipe_log\.json|git)")


def remove_recorded_secrets(package: Path, secrets: Sequence[Secret]) -> None:
    """Put placeholders into the package's copy of the recipe. One that needs none stays as it is."""
    _replace(package, package, _placeholders(secrets))


def with_recorded_secrets(package: Path, secrets: Sequence[Secret], folder: Path) -> Path:
    """The package as the builder made it, for a rebuild. If that differs, it is a copy in `folder`."""
    copy = folder / package.parent.name / package.name
    originals = {placeholder: text for text, placeholder in _placeholders(secrets).items()}
    return copy if _replace(package, copy, originals) else package


def secret_findings(packages: Iterable[Path], secrets: Sequence[Secret], variant: str) -> Iterator[Finding]:
    certain = [secret for secret in secrets if secret.certainty == Certainty.CERTAIN]
    for package in packages:
        members: dict[str, list[str]] = {}
        with suppress(MalformedError):  # the audit reports that
            for name, found in secret_search.in_package(package, certain):
                for origin in dict.fromkeys(secret.origin for secret in found):
                    members.setdefault(origin, []).append(mask(name, secrets))
        for origin, names in members.items():
            message = f"{package.name} has a secret from {origin} in {join_words(names)}"
            yield SECRET_IN_PACKAGE.finding(message, file=package.name, variants=[variant])


def _placeholders(secrets: Sequence[Secret]) -> dict[bytes, bytes]:
    """Each is a plain word in YAML, JSON and URLs, and depends on the secret's origin, not on its value."""
    placeholders, seen = {}, Counter[str]()
    for secret in (secret for secret in secrets if secret.certainty >= Certainty.HIGH):
        seen[secret.origin] += 1
        name = (
            secret.variable
            or hashlib.sha256(os.fsencode(f"{secret.origin} {seen[secret.origin]}")).hexdigest()[:8]
        )
        placeholders[os.fsencode(secret.text)] = os.fsencode(f"{secret.before}REDACTED_{name}{secret.after}")
    return placeholders


def _replace(package: Path, destination: Path, texts: Mapping[bytes, bytes]) -> bool:
    """Write the package with these replacements. If there is nothing to replace, write nothing."""
    if not texts:
        return False
    pattern = re.compile(b"|".join(map(re.escape, sorted(texts, key=len, reverse=True))))
    changed: dict[str, bytes] = {}
    with suppress(MalformedError):  # the audit reports that
        for member, chunks in read_members(package, parts=("info",)):
            if _RECORDED.fullmatch(member.name) and member.size <= files.MAX_TEXT_BYTES:
                data, count = pattern.subn(lambda found: texts[found[0]], b"".join(chunks))
                changed |= {member.name: data} if count else {}
        if changed:
            with files.atomic_path(destination) as partial:
                (_copy_conda if package.suffix == ".conda" else _copy_bz2)(package, partial, changed)
            return True
    return False


def _copy_bz2(package: Path, copy: Path, changed: Mapping[str, bytes]) -> None:
    with tarfile.open(package, "r:bz2") as old, tarfile.open(copy, "w:bz2") as new:
        _copy_tar(old, new, changed)


def _copy_conda(package: Path, copy: Path, changed: Mapping[str, bytes]) -> None:
    """The payload is not unpacked, and equal packages give equal copies."""
    with zipfile.ZipFile(package) as old, zipfile.ZipFile(copy, "w") as new:
        for entry in old.infolist():
            header = zipfile.ZipInfo(entry.filename, entry.date_time)
            header.file_size, header.external_attr = entry.file_size, entry.external_attr
            with old.open(entry) as source, new.open(header, "w") as target:
                if entry.filename.startswith("info-"):
                    _copy_info(source, target, changed)
                else:
                    shutil.copyfileobj(source, target)


def _copy_info(source: IO[bytes], target: IO[bytes], changed: Mapping[str, bytes]) -> None:
    unpacked = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
    with tempfile.TemporaryFile() as spool:
        with tarfile.open(fileobj=unpacked, mode="r|") as old, tarfile.open(fileobj=spool, mode="w") as new:
            _copy_tar(old, new, changed)
        size = spool.tell()
        spool.seek(0)
        zstandard.ZstdCompressor().copy_stream(spool, target, size=size)


def _copy_tar(old: tarfile.TarFile, new: tarfile.TarFile, changed: Mapping[str, bytes]) -> None:
    for member in old:
        if member.name in changed:
            member.size = len(changed[member.name])
            member.pax_headers = {key: text for key, text in member.pax_headers.items() if key != "size"}
            new.addfile(member, io.BytesIO(changed[member.name]))
        else:
            new.addfile(member, old.extractfile(member) if member.isfile() else None)
