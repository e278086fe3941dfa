"""What `publish` needs of a target."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from forgeline.conda.worker import Worker


@dataclass(frozen=True, kw_only=True)
class Attestation:
    """The attestation options of `rattler-build upload prefix`."""

    file: Path | None = None
    generate: bool = False
    store_on_github: bool = False

    @property
    def arguments(self) -> list[str]:
        return [
            *([f"--attestation={self.file.absolute()}"] if self.file else []),
            *["--generate-attestation"] * self.generate,
            *["--store-github-attestation"] * self.store_on_github,
        ]


class Target(Protocol):
    @property
    def channel(self) -> str:
        """The name, URL or folder at which clients read it."""

    @property
    def logins(self) -> Mapping[str, Any]:
        """The credentials to read it with, beside the stored ones, as entries of rattler's file."""

    @property
    def indexes_itself(self) -> bool:
        """Whether the server writes the index, in its own time."""

    @property
    def access_advice(self) -> str:
        """What to do if it cannot be read or written."""

    def lock(self) -> AbstractContextManager[None]:
        """Keep other publishers out, where that can be done."""

    def sha256_of(self, name: str, worker: Worker) -> str | None:
        """The hash of the file SUBDIR/NAME, whether it is in the index or not. None if it is absent."""

    def upload(self, package: Path, worker: Worker) -> None:
        """Add a package, which is in a folder named after its subdir. No file is ever replaced."""

    def upload_records(self, records: Sequence[Path], worker: Worker) -> None:
        """Put build records beside their packages. Not for a target that indexes itself."""

    def index(self, subdir: str, added: Sequence[str], worker: Worker) -> None:
        """Write a subdir's index, which must then list the files `added`."""
