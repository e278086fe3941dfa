"""What the py-rattler worker can do. `Worker.call` takes one of these methods; `_rattler` implements them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from forgeline.conda.s3 import Endpoint
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.model.specs import MatchSpec


class Operations(Protocol):
    async def solve(self, requests: Sequence[SolveRequest], /) -> list[Solution | Unsolvable]: ...

    async def search(
        self, specs: Sequence[str], channels: Sequence[str], platform: str, /
    ) -> list[PackageRecord]: ...

    async def preload(self, channels: Sequence[str], platform: str, /) -> None:
        """Start to read the indexes, and return at once. The call that needs them reports any error."""

    async def names(self, channels: Sequence[str], platform: str, /) -> list[str]: ...

    async def locate(
        self, records: Sequence[PackageRecord], channels: Sequence[str], /
    ) -> list[PackageRecord]: ...

    async def default_alias(self) -> str: ...

    async def parse_spec(self, text: str, /) -> MatchSpec | None: ...

    async def matches(self, pairs: Sequence[tuple[str, PackageRecord]], /) -> list[bool]: ...

    async def version_ranks(self, versions: Sequence[str], /) -> dict[str, int]: ...

    async def detected_virtual_packages(self) -> tuple[str, ...]: ...

    async def install(
        self, records: Sequence[PackageRecord], channels: Sequence[str], prefix: Path, *, link_scripts: bool
    ) -> None: ...

    async def download(self, record: PackageRecord, destination: Path, /) -> None: ...

    async def read_member(
        self, records: Sequence[PackageRecord], member: str, /
    ) -> list[bytes | str | None]: ...

    async def index_entries(self, paths: Sequence[Path], /) -> list[dict[str, Any] | str]: ...

    async def read_records(self, paths: Sequence[Path], /) -> list[PackageRecord | str]:
        """For each package its record, with a `file:` URL, or why it cannot be read."""

    async def read_afresh(self, channel: str, /) -> None:
        """Have the next solve or search read this channel's index from its server, not from a cache."""

    async def served_sha256(self, channel: str, path: str, /) -> str | None:
        """Download and hash a file of a channel, listed in its index or not. None if it is absent."""

    async def fetch_file(self, channel: str, path: str, destination: Path, /) -> bool:
        """Download a file of a channel. Returns whether it is there."""

    async def s3_endpoint(self, address: str, /) -> Endpoint | None: ...
