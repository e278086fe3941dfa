"""`build --reuse`: take packages from another channel, where they were built from the same inputs."""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from forgeline.build.built_packages import name_in_channel
from forgeline.build.cache_status import (
    CacheStatus,
    changes,
    inputs_to_compare,
    up_to_date,
    with_built_against,
)
from forgeline.build.channel import LocalChannel
from forgeline.build.plan import BuildPlan
from forgeline.build.record import BuildRecord, read_record
from forgeline.conda import condarc
from forgeline.conda.credentials import redact
from forgeline.conda.operations import Operations
from forgeline.conda.solver import Solver
from forgeline.errors import ForgelineError, InputError
from forgeline.feedstock import Output, Variant
from forgeline.model.records import BUILD_RECORD_SUFFIX, PACKAGE_SUFFIXES
from forgeline.util import files

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Reusable:
    records: dict[str, BuildRecord]
    """By the package's path in the channel."""
    needs_testing: bool
    """Whether one of their dependencies from the feedstock differs from the channel's copy."""


class ReuseChannel:
    """The channel of `--reuse`. If it cannot be read, that is a warning, and what is missing is built."""

    def __init__(self, channel: str) -> None:
        self._channel = channel
        address = condarc.folder_as_url(channel)
        is_folder = address.startswith("file:")
        self._folder = LocalChannel(files.path_of_url(address)) if is_folder else None
        self._is_unreadable = False
        if self._folder and not self._folder.path.is_dir():
            self._give_up("there is no such folder")

    def find(
        self, variant: Variant, statuses: Sequence[CacheStatus], siblings: Sequence[Path], plan: BuildPlan
    ) -> Reusable | None:
        """All the outdated packages of a variant, or none."""
        with Solver() as solver:
            found, chosen = {}, []
            for status in statuses:
                if status.reasons:
                    offers = self._records(status.output, variant, solver)
                    if not (record := next((r for r in offers if _fits(r, status, variant, plan)), None)):
                        return None
                    name = f"{status.output.subdir}/{record.package}"
                    found[name] = replace(
                        record, variant=variant.id, matrix=plan.order.outputs, platform=variant.platform
                    )
                    status = replace(status, inputs=record.inputs, record=record, reasons=())
                chosen.append(status)
            for status in with_built_against(chosen, plan.solved[variant.id]):
                if status.record and status.record.inputs.built_against != status.inputs.built_against:
                    return None
            beside = [*siblings, *up_to_date(statuses)]
            theirs = (self._record(name_in_channel(path), solver) for path in beside)
            pairs = zip(beside, theirs, strict=True)
            is_same = all(record and record.sha256 == files.sha256(path) for path, record in pairs)
        return Reusable(records=found, needs_testing=not is_same)

    def fetch(self, reusable: Reusable, destination: Path) -> dict[Path, BuildRecord] | None:
        """Copy the packages into another channel's folder. None unless all have their recorded hashes."""
        with Solver() as solver:
            for name, record in reusable.records.items():
                copy = destination / name
                if not (self._copy(name, copy, solver) and files.sha256(copy) == record.sha256):
                    _log.warning("%s is not reused: it is missing, or differs from its build record", name)
                    return None
        return {destination / name: record for name, record in reusable.records.items()}

    def _records(self, output: Output, variant: Variant, solver: Solver) -> Iterator[BuildRecord]:
        if self._folder:
            package, record = self._folder.find(output)
            if package and record and record.package == package.name:
                yield record
            return
        for name in self._file_names(output, variant, solver):
            record = self._record(f"{output.subdir}/{name}", solver)
            if record and (record.package, record.output) == (name, output.stem):
                yield record

    def _file_names(self, output: Output, variant: Variant, solver: Solver) -> Iterator[str]:
        """The index is read last, since only conda-build decides some build strings late."""
        yield from (usual := [output.stem + suffix for suffix in PACKAGE_SUFFIXES])
        with suppress(ForgelineError):
            spec = f"{output.name} =={output.version}"
            listed = [] if self._is_unreadable else solver.search([spec], [self._channel], variant.platform)
            names = (record.file_name for record in listed if record.build_number == output.build_number)
            yield from (name for name in names if name not in usual)

    def _record(self, name: str, solver: Solver) -> BuildRecord | None:
        with tempfile.TemporaryDirectory(prefix="forgeline-") as folder, suppress(InputError):
            if self._copy(name + BUILD_RECORD_SUFFIX, Path(folder, f"package{BUILD_RECORD_SUFFIX}"), solver):
                return read_record(Path(folder, "package"))
        return None

    def _copy(self, name: str, destination: Path, solver: Solver) -> bool:
        if self._is_unreadable:
            return False
        destination.parent.mkdir(parents=True, exist_ok=True)
        if self._folder:
            if is_there := (source := self._folder.path / name).is_file():
                shutil.copyfile(source, destination)
            return is_there
        try:
            return solver.worker.call(Operations.fetch_file, self._channel, name, destination)
        except ForgelineError as error:
            self._give_up(error.message)
            return False

    def _give_up(self, cause: str) -> None:
        if not self._is_unreadable:
            _log.warning("Nothing more is reused from %s: %s", redact(self._channel), cause)
        self._is_unreadable = True


def _fits(record: BuildRecord, status: CacheStatus, variant: Variant, plan: BuildPlan) -> bool:
    now = inputs_to_compare(record, status, variant, plan)
    return (record.isolated or not plan.isolate) and not any(changes(record.inputs, now))
