"""Publish to a folder, such as one that a web server serves or that is shared over the network."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forgeline.build.channel import link_or_copy
from forgeline.conda.worker import Worker
from forgeline.publish.targets import indexer
from forgeline.util import files
from forgeline.util.file_lock import file_lock

_INDEX = "repodata.json"
# Another indexer may have left these, and some clients would prefer them to ours.
_NOT_WRITTEN = ("repodata.json.bz2", "current_repodata.json", "repodata.jlap")


@dataclass(frozen=True)
class FolderTarget:
    path: Path
    logins: Mapping[str, Any] = field(default_factory=dict)
    indexes_itself: bool = False
    access_advice: str = "Check the folder's permissions, and its repodata.json files."

    @property
    def channel(self) -> str:
        return self.path.as_uri()

    @contextmanager
    def lock(self) -> Iterator[None]:
        (self.path / ".forgeline").mkdir(parents=True, exist_ok=True)
        with file_lock(self.path / ".forgeline/lock", waiting=f"Waiting for another publish to {self.path}"):
            for left_by_a_kill in [*self.path.glob("*/.*.partial"), *self.path.glob("*/shards/.*.partial")]:
                left_by_a_kill.unlink()
            yield

    def sha256_of(self, name: str, worker: Worker) -> str | None:
        return files.sha256(self.path / name) if (self.path / name).exists() else None

    def upload(self, package: Path, worker: Worker) -> None:
        if (place := self.path / package.parent.name / package.name).exists():
            raise FileExistsError(place)
        _copy(package, place)

    def upload_records(self, records: Sequence[Path], worker: Worker) -> None:
        for record in records:
            _copy(record, self.path / record.parent.name / record.name)

    def index(self, subdir: str, added: Sequence[str], worker: Worker) -> None:
        """Index a stand-in for the subdir, and then copy its index in, shards first.

        The indexer takes in every file that it sees. The stand-in has only what is listed already and what
        is `added`, so that a withdrawn package stays out, as does half of another, interrupted release.
        """
        folder, stand_in = self.path / subdir, self.path / ".forgeline/next" / subdir
        shutil.rmtree(stand_in.parent, ignore_errors=True)
        stand_in.mkdir(parents=True)
        try:
            if (folder / _INDEX).exists():
                shutil.copyfile(folder / _INDEX, stand_in / _INDEX)
                for name in _listed(folder):
                    (stand_in / name).touch()  # it does not read these again
            for name in added:
                link_or_copy(folder / name, stand_in / name)
            indexer.write_index(str(stand_in.parent), subdir, os.environ)
            for shard in stand_in.glob("shards/*"):
                if not (folder / "shards" / shard.name).exists():
                    _copy(shard, folder / "shards" / shard.name)
            for name in _NOT_WRITTEN:
                (folder / name).unlink(missing_ok=True)
            for index in sorted(stand_in.glob("repodata*"), key=lambda path: path.name == _INDEX):
                _copy(index, folder / index.name)
        finally:
            shutil.rmtree(stand_in.parent, ignore_errors=True)


def _listed(folder: Path) -> list[str]:
    repodata = json.loads((folder / _INDEX).read_bytes())
    names = {*repodata.get("packages", ()), *repodata.get("packages.conda", ())}
    names.update(f"{stem}.{suffix}" for suffix, stems in repodata.get("v3", {}).items() for stem in stems)
    return [path.name for path in folder.iterdir() if path.name in names]


def _copy(source: Path, destination: Path) -> None:
    with files.atomic_path(destination) as partial:
        shutil.copyfile(source, partial)
