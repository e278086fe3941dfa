"""The worker's shared state: the user's configuration, one HTTP client and one repodata gateway."""

import asyncio
import json
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import rattler
from rattler import Channel, Client, Config, Gateway, RepoDataRecord, SourceConfig
from rattler.exceptions import ConfigError

from forgeline.conda import network, s3
from forgeline.conda.condarc import Condarc
from forgeline.conda.credentials import redact, without_login, without_signature
from forgeline.conda.package_cache import rattler_cache
from forgeline.conda.private_channels import PrivateChannels
from forgeline.conda.progress import Transfer
from forgeline.errors import InputError
from forgeline.model.records import PackageRecord

DEFAULT_ALIAS = Channel("name").base_url.removesuffix("/name/")
NETWORK_FIX = "Check the network, and the channels, mirrors and credentials in .condarc; then try again."


class Session:
    def __init__(self, condarc: Condarc, progress: Callable[[str], None]) -> None:
        self.condarc = condarc
        self.progress = progress
        self.transfer = Transfer("packages")
        """What the present call downloads. Operations set it, for progress lines and errors."""
        self.private_channels = PrivateChannels(condarc)
        self.background: set[asyncio.Task[None]] = set()
        self._served: set[str] = set()
        self._buckets: dict[str, s3.Endpoint] = {}
        self._uncached: set[str] = set()
        self._credential_files = ExitStack()

    @cached_property
    def client(self) -> Client:
        return self.client_with(None)

    def client_with(self, headers: dict[str, str] | None) -> Client:
        """A new client, which adds these headers to every request."""
        mirrors: dict[str, Sequence[str]] = dict(self.private_channels.mirrors)
        for urls in (urls for urls in self.condarc.addresses.values() if len(urls) > 1):
            mirrors |= {without_login(url): urls for url in (urls[0], self.private_channels.public(urls[0]))}
        try:
            ours = Config.from_toml(network.config(self.condarc, mirrors, self._buckets))
            config = Config.load_from_default_locations("forgeline").merge(ours)
            return Client.from_config(config, self.condarc.timeouts.retries, headers)
        except ConfigError as error:
            fix = "Check the addresses in .condarc, and rattler's own config.toml if you have one."
            raise InputError(
                f"the conda configuration is not usable: {describe_error(error)}", fix=fix
            ) from None

    @cached_property
    def gateway(self) -> Gateway:
        source = SourceConfig(cache_action="force-cache-only" if self.condarc.offline else "cache-or-fetch")
        uncached = {f"{address}/": SourceConfig(cache_action="no-cache") for address in self._uncached}
        return Gateway(rattler_cache() / "repodata", source, uncached, client=self.client)

    def never_cache(self, address: str) -> bool:
        """Bypass the cache for this channel's index. Returns False if that was so already."""
        if address in self._uncached:
            return False
        self._uncached.add(address)
        vars(self).pop("gateway", None)
        return True

    def endpoint_of(self, address: str) -> s3.Endpoint | None:
        configured: dict[str, Any] = {}
        for tool in ("pixi", "rattler-build", "forgeline"):
            with suppress(ConfigError):  # `client` reports a fault in ours
                configured |= Config.load_from_default_locations(tool).s3_options
        return s3.endpoint_of(address, configured)

    def address(self, channel: str) -> str:
        return self.condarc.address(channel, DEFAULT_ALIAS)

    def public(self, address: str) -> str:
        """A channel's address without its credentials, which `client` and `gateway` add from now on."""
        public = self.private_channels.public(address)
        if address not in self._served and (public != address or self._add_bucket(address)):
            self._served.add(address)
            keys = {bucket: {"S3Credentials": s3.keys()} for bucket in self._buckets if s3.keys()}
            settings = replace(self.condarc, logins={**self.condarc.logins, **keys})
            variables = network.variables(settings, self.private_channels.logins)
            os.environ.update(self._credential_files.enter_context(variables))
            vars(self).pop("client", None)
            vars(self).pop("gateway", None)
        return public

    def _add_bucket(self, address: str) -> bool:
        if not (address.startswith("s3://") and (endpoint := self.endpoint_of(address))):
            return False
        self._buckets[urlsplit(address).netloc] = endpoint
        return True


async def default_alias(session: Session) -> str:
    return DEFAULT_ALIAS


async def locate(
    session: Session, records: Sequence[PackageRecord], channels: Sequence[str]
) -> list[PackageRecord]:
    """Give each record its URL. Its channel is looked up by name in `channels` and in .condarc."""
    known = session.condarc.expand([*channels, *session.condarc.channels])
    by_name = {session.condarc.name(channel): channel for channel in reversed(known)}
    names = {record.channel for record in records}
    addresses = {name: without_signature(session.address(by_name.get(name, name))) for name in names}
    return [
        replace(record, url=record.url or f"{addresses[record.channel]}/{record.subdir}/{record.file_name}")
        for record in records
    ]


def describe_error(error: BaseException) -> str:
    """rattler's chain of causes on one line, without credentials."""
    lines = (line.strip().removeprefix("Caused by:").strip() for line in str(error).splitlines())
    return redact(": ".join(dict.fromkeys(line for line in lines if line)))


def from_rattler(record: RepoDataRecord, channel: str) -> PackageRecord:
    entry: dict[str, Any] = json.loads(record.to_json())
    return PackageRecord(
        name=entry["name"],
        version=entry["version"],
        build=entry["build"],
        build_number=entry["build_number"],
        subdir=entry["subdir"],
        file_name=record.file_name,
        channel=channel,
        url=record.url,
        sha256=entry.get("sha256") or "",
        md5=entry.get("md5") or "",
        size=entry.get("size") or 0,
        depends=tuple(entry.get("depends", ())),
        constrains=tuple(entry.get("constrains", ())),
        track_features=tuple(record.track_features),
        timestamp=entry.get("timestamp") or 0,
        noarch="generic" if entry.get("noarch") is True else entry.get("noarch") or "",
        python_site_packages_path=entry.get("python_site_packages_path") or "",
    )


def to_package_record(record: PackageRecord) -> rattler.PackageRecord:
    noarch: Any = record.noarch or None
    package = rattler.PackageRecord(
        record.name,
        record.version,
        record.build,
        record.build_number,
        record.subdir,
        noarch=noarch,
        depends=list(record.depends),
        constrains=list(record.constrains),
        sha256=bytes.fromhex(record.sha256) or None,
        md5=bytes.fromhex(record.md5) or None,
        size=record.size or None,
        python_site_packages_path=record.python_site_packages_path or None,
    )
    package.track_features = list(record.track_features)
    if record.timestamp:
        package.timestamp = datetime.fromtimestamp(record.timestamp / 1000, UTC)
    return package


def with_public_url(session: Session, record: PackageRecord) -> PackageRecord:
    channel, subdir, name = record.url.rsplit("/", 2)
    return replace(record, url=f"{session.public(channel)}/{subdir}/{name}")


def to_rattler(record: PackageRecord) -> RepoDataRecord:
    """rattler's form of a record that has its URL."""
    channel = record.url.rsplit("/", 2)[0] + "/"
    return RepoDataRecord(to_package_record(record), record.file_name, record.url, channel)
