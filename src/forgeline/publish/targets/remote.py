"""Publish to S3 or to a package server, with `rattler-build upload`."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from forgeline.builders import tools
from forgeline.conda import masking, s3, timeouts
from forgeline.conda.operations import Operations
from forgeline.conda.worker import Worker
from forgeline.errors import UnavailableError
from forgeline.publish.targets import indexer
from forgeline.publish.targets.errors import plain_cause
from forgeline.util import process

# Each would change where a package goes, or let it replace another.
_OVERRULED = re.compile(r"S3_.*|ANACONDA_(FORCE|CHANNEL)")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, repr=False)
class RemoteTarget:
    channel: str
    arguments: Sequence[str]
    """Those that follow `rattler-build upload`."""
    secrets: Sequence[str]
    """The variables from which the uploader takes its credentials."""
    logins: Mapping[str, Any] = field(default_factory=dict)

    @property
    def indexes_itself(self) -> bool:
        return self.arguments[0] != "s3"

    @property
    def access_advice(self) -> str:
        names = " and ".join(self.secrets)
        return f"Check the address, and your credentials: set {names}, or run `rattler-build auth login`."

    def lock(self) -> AbstractContextManager[None]:
        """There is none. On S3, rattler's writes are conditional, and it indexes again if overtaken."""
        return nullcontext()

    def sha256_of(self, name: str, worker: Worker) -> str | None:
        return worker.call(Operations.served_sha256, self.channel, name)

    def upload(self, package: Path, worker: Worker) -> None:
        lines: list[str] = []
        with (
            self._invocation(worker) as how,
            timeouts.watching("rattler-build", worker.condarc.timeouts) as watch,
        ):
            options = [*how.arguments, "--log-style=plain", "--color=never", *self.arguments]
            argv: process.Argv = [tools.executable("rattler-build"), "upload", *options, package.absolute()]
            status = process.stream(argv, lines.append, env=how.environment, on_start=watch)
        if status:
            fix = f"{self.access_advice} Then publish again, which skips what is there."
            raise UnavailableError(f"cannot upload {package.name}: {_cause(lines)}", fix=fix)

    def upload_records(self, records: Sequence[Path], worker: Worker) -> None:
        with self._invocation(worker) as how:
            indexer.put_files(self.channel, records, how.environment)

    def index(self, subdir: str, added: Sequence[str], worker: Worker) -> None:
        if not self.indexes_itself:
            with self._invocation(worker) as how:
                indexer.write_index(self.channel, subdir, how.environment)

    @contextmanager
    def _invocation(self, worker: Worker) -> Iterator[tools.Invocation]:
        """With the user's own credentials file, since our merged one would hide the keychain."""
        with tools.rattler_build_invocation() as invocation:
            given = invocation.environment | {"RATTLER_AUTH_FILE": os.environ.get("RATTLER_AUTH_FILE", "")}
            variables = {
                name: text for name, text in given.items() if text and not _OVERRULED.fullmatch(name)
            }
            if not self.indexes_itself:
                variables |= s3.uploader_variables(worker.call(Operations.s3_endpoint, self.channel))
            yield replace(invocation, environment=variables)


def _cause(lines: Sequence[str]) -> str:
    """The uploader's error on one line, without the frame that it draws."""
    start = next((number for number, line in enumerate(lines) if re.match(r"\s*[Ee]rror", line)), -5)
    text = re.sub(r"^\s*[Ee]rror:|[\u00d7\u2500-\u25ff]", " ", " ".join(lines[start:]))
    cause = " ".join(text.split())
    _log.debug("%s", cause)
    return plain_cause(cause) or masking.mask(cause)[:600]
