"""Solve and search."""

import asyncio
import functools
import json
import re
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, TypeVar

import rattler
from rattler import (
    Channel,
    GenericVirtualPackage,
    MatchSpec,
    PackageName,
    RepoDataRecord,
    Version,
    exceptions,
)

from forgeline.conda._rattler.matching import to_match_spec
from forgeline.conda._rattler.session import (
    NETWORK_FIX,
    Session,
    describe_error,
    from_rattler,
    locate,
    to_package_record,
    to_rattler,
)
from forgeline.conda.credentials import redact, without_credentials
from forgeline.conda.progress import Transfer
from forgeline.conda.solver import MissingChannelError
from forgeline.errors import ForgelineError, InputError, UnavailableError
from forgeline.model.records import PackageRecord
from forgeline.model.solutions import Solution, SolveRequest, Unsolvable
from forgeline.util import files
from forgeline.util.text import join_words

_CHANNEL_FIX = "Give a name such as conda-forge, a URL, or a folder such as ./output."
_NO_SUCH_CHANNEL = re.compile(r"could not find subdir 'noarch' in channel '(.+?)'.*\(404 ")
_BARE_304 = re.compile(r"\(304 Not Modified\) when fetching (\S+)/[^/]+/repodata_shards")

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _reading_channels(
    operation: Callable[Concatenate[Session, _P], Awaitable[_R]],
) -> Callable[Concatenate[Session, _P], Coroutine[Any, Any, _R]]:
    """Turn rattler's errors into ours.

    rattler fails on a cached shard index if a server's "304 Not Modified" lacks a date, as that of Python's
    http.server does. Such a channel is read again without the cache.
    """

    @functools.wraps(operation)
    async def call(session: Session, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        # A query that joins a failing one gets an error without the cause.
        if asyncio.current_task() not in session.background:
            await asyncio.gather(*session.background)
        while True:
            try:
                return await operation(session, *args, **kwargs)
            except exceptions.ParsePlatformError as error:
                raise InputError(
                    describe_error(error), fix="Name a conda platform, such as linux-64."
                ) from None
            except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
                if not ((found := _BARE_304.search(str(error))) and session.never_cache(found[1])):
                    raise _unreadable(session, describe_error(error)) from None
            finally:
                session.private_channels.drop_exposed_indexes()

    return call


@_reading_channels
async def solve(session: Session, requests: Sequence[SolveRequest]) -> list[Solution | Unsolvable]:
    batch = _Batch(session, (channel for request in requests for channel in request.channels))
    return await asyncio.gather(*map(batch.solve, requests))


@_reading_channels
async def search(
    session: Session, specs: Sequence[str], channels: Sequence[str], platform: str
) -> list[PackageRecord]:
    batch = _Batch(session, channels)
    found = await session.gateway.query(
        batch.sources(channels), _platforms(platform), map(batch.spec, specs), recursive=False
    )
    return [batch.record(record) for records in found for record in sorted(records, reverse=True)]


@_reading_channels
async def names(session: Session, channels: Sequence[str], platform: str) -> list[str]:
    sources = _Batch(session, channels).sources(channels)
    found = await session.gateway.names(sources, _platforms(platform))
    return [name.normalized for name in found]


async def preload(session: Session, channels: Sequence[str], platform: str) -> None:
    """Start reading the indexes. rattler's threads continue between calls."""

    async def read() -> None:
        with suppress(Exception):
            await search(session, ["__none"], channels, platform)

    session.background.add(task := asyncio.create_task(read()))
    task.add_done_callback(session.background.discard)
    await asyncio.sleep(0)


class _Batch:
    """Translates one call's channels and records to rattler's and back."""

    def __init__(self, session: Session, channels: Iterable[str]) -> None:
        self._session = session
        self._channels = {name: _channel(session, name) for name in session.condarc.expand(channels)}
        self._names = {_key(source.base_url): session.condarc.name(n) for n, source in self._channels.items()}
        session.transfer = Transfer(f"the index of {join_words(self._names.values())}")
        self._records: dict[str, PackageRecord] = {}
        self._unbuilt_channels: dict[tuple[PackageRecord, ...], rattler.SparseRepoData] = {}

    def sources(self, channels: Iterable[str]) -> list[Any]:
        return [self._channels[name] for name in self._session.condarc.expand(channels)]

    def spec(self, text: str) -> MatchSpec:
        channel, separator, rest = text.partition("::")
        address = separator and self._session.public(self._session.address(channel))
        return to_match_spec(f"{address}::{rest}" if separator else text)

    def record(self, record: RepoDataRecord) -> PackageRecord:
        if (url := record.url) not in self._records:
            name = self._names.get(_key(record.channel)) or self._session.condarc.name(record.channel)
            self._records[url] = replace(
                from_rattler(record, name), url=self._session.private_channels.private(url)
            )
        return self._records[url]

    async def solve(self, request: SolveRequest) -> Solution | Unsolvable:
        replaced = {record.name for record in request.unbuilt}
        kept = [record for record in request.preferred if record.file_name and record.name not in replaced]
        try:
            records = await rattler.solve(
                [*self._unbuilt_channel(request), *self.sources(request.channels)],
                [self.spec(text) for text in request.specs],
                gateway=self._session.gateway,
                platforms=_platforms(request.platform),
                constraints=[self.spec(text) for text in request.constraints],
                locked_packages=list(map(to_rattler, await locate(self._session, kept, request.channels))),
                strategy="lowest-direct" if request.lowest else "highest",
                virtual_packages=list(map(_virtual, request.virtual_packages)),
            )
        except exceptions.SolverError as error:
            return Unsolvable(explanation=redact(str(error)).strip())
        except (InputError, exceptions.InvalidVersionError, exceptions.InvalidPackageNameError) as error:
            return Unsolvable(explanation=describe_error(error))
        return Solution(records=tuple(sorted(map(self.record, records), key=lambda record: record.name)))

    def _unbuilt_channel(self, request: SolveRequest) -> list[rattler.SparseRepoData]:
        """The unbuilt packages as a channel. It comes first, and channel priority is strict."""
        if not request.unbuilt:
            return []
        if request.unbuilt not in self._unbuilt_channels:
            channel, entries = Channel(f"file:///not-built/{len(self._unbuilt_channels)}"), {}
            for number, record in enumerate(request.unbuilt):
                file_name = f"{record.name}-{number}-0.conda"  # their own names may collide
                entries[file_name] = json.loads(to_package_record(record).to_json())
                self._records[f"{channel.base_url}noarch/{file_name}"] = record
            with tempfile.NamedTemporaryFile("w", suffix=".json") as stream:
                json.dump({"packages.conda": entries}, stream)
                stream.flush()
                self._unbuilt_channels[request.unbuilt] = rattler.SparseRepoData(
                    channel, "noarch", stream.name
                )
        return [self._unbuilt_channels[request.unbuilt]]


def _key(url: str) -> str:
    return without_credentials(url).rstrip("/")


def _channel(session: Session, name: str) -> Channel:
    address = session.public(session.address(name))
    try:
        channel = Channel(address)
    except exceptions.InvalidChannelError as error:
        raise InputError(
            f"{redact(name)} is not a channel: {describe_error(error)}", fix=_CHANNEL_FIX
        ) from None
    if address.startswith("file://"):
        folder = files.path_of_url(address)
        if not any((folder / "noarch").glob("repodata*")):
            lack = "has no noarch/repodata.json" if folder.is_dir() else "is no folder"
            fix = "Run `forgeline build` first, or name the folder that it built into."
            raise MissingChannelError(
                f"is not a channel: it {lack}", file=files.display_path(folder), fix=fix
            )
        session.gateway.clear_repodata_cache(channel)  # a build may have published into it meanwhile
    return channel


def _platforms(platform: str) -> list[rattler.Platform]:
    names: dict[Any, None] = dict.fromkeys([platform, "noarch"])
    return [rattler.Platform(name) for name in names]


def _virtual(text: str) -> GenericVirtualPackage:
    name, version, build = [*text.split("="), "0", "0"][:3]
    return GenericVirtualPackage(PackageName(name), Version(version), build)


def _unreadable(session: Session, cause: str) -> ForgelineError:
    if absent := _NO_SUCH_CHANNEL.search(cause):
        fix = "Check its name and, if it is private, your credentials. Write a folder as ./NAME."
        return MissingChannelError(f"there is no channel at {absent[1]}", fix=fix)
    fix = "Run the command once with the network." if session.condarc.offline else NETWORK_FIX
    return UnavailableError(f"cannot read a channel's index: {cause}", fix=fix)
