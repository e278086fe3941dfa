"""Read the user's .condarc: where channels are, and how to reach them.

rattler reads no .condarc. This module does, and hands the result to our worker and to rattler-build.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from forgeline.conda.condarc_files import FALSE, TRUE, is_well_formed, merged_settings
from forgeline.conda.credentials import redact, without_credentials
from forgeline.conda.timeouts import Timeouts
from forgeline.errors import InputError


@dataclass(frozen=True, kw_only=True, repr=False)
class Condarc:
    """The settings that forgeline honours. Addresses may hold credentials."""

    alias: str = ""
    """`channel_alias`. Empty for conda's default, which rattler knows."""
    addresses: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The URLs of the channels that are not below the alias, or that have mirrors, by name."""
    multichannels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    channels: tuple[str, ...] = ()
    proxies: Mapping[str, str] = field(default_factory=dict)
    ca_bundle: str = ""
    verify_tls: bool = True
    offline: bool = False
    timeouts: Timeouts = field(default_factory=Timeouts)
    logins: Mapping[str, Any] = field(default_factory=dict)
    """Entries for rattler's credentials file, which no .condarc has but a command may add."""

    @property
    def urls(self) -> list[str]:
        """The alias and all of `addresses`."""
        return [self.alias, *(url for urls in self.addresses.values() for url in urls)]

    def expand(self, channels: Iterable[str]) -> tuple[str, ...]:
        """Replace each multichannel by its members."""
        members = (member for name in channels for member in self.multichannels.get(name, (name,)))
        return tuple(dict.fromkeys(name for name in members if name not in ("defaults", "nodefaults")))

    def address(self, channel: str, default_alias: str) -> str:
        """The URL of a channel given by name, URL or path, with no slash at its end."""
        if "://" in (channel := folder_as_url(channel)):
            return channel.rstrip("/")
        for name in sorted(self.addresses, key=len, reverse=True):
            if f"{channel}/".startswith(f"{name}/"):
                return self.addresses[name][0] + channel.removeprefix(name).rstrip("/")
        return f"{self.alias or default_alias}/{channel.rstrip('/')}"

    def name(self, channel: str) -> str:
        """A channel's name in a lock: its name, the path of its URL, or the name of its folder."""
        if "://" not in _validated(channel):
            return _folder(channel).name if is_local(channel) else channel.rstrip("/")
        url = without_credentials(channel).rstrip("/") + "/"
        bases = [(address, name) for name, addresses in self.addresses.items() for address in addresses]
        for address, name in [*bases, (self.alias, "")]:
            if address and url.startswith(base := without_credentials(address) + "/"):
                return f"{name}/{url.removeprefix(base)}".strip("/") or "channel"
        path = unquote(urlsplit(url).path)
        return (Path(path).name if url.startswith("file:") else path.strip("/")) or "channel"


def is_local(channel: str) -> bool:
    """Whether a channel is a folder. A bare word is one only if it holds a channel's index."""
    if "://" in channel:
        return channel.startswith("file://")
    return channel.startswith(("/", ".", "~")) or os.path.isfile(f"{channel}/noarch/repodata.json")  # noqa: PTH113


def folder_as_url(channel: str) -> str:
    """Turn a folder into a file URL. Names and URLs are unchanged."""
    is_folder = "://" not in _validated(channel) and is_local(channel)
    return _folder(channel).as_uri() if is_folder else channel


def _folder(channel: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(channel)))  # noqa: PTH111


def _validated(channel: str) -> str:
    if "://" in channel and not is_well_formed(channel):
        raise InputError(
            f"the channel {redact(channel)!r} is not a valid URL", fix="Check its host and port."
        )
    return channel


def load() -> Condarc:
    """Load the configuration files and the CONDA_* variables."""
    settings, usual = merged_settings(), Timeouts()
    alias, verify = settings.get("channel_alias", ""), settings.get("ssl_verify", "true")
    groups = {"defaults": settings.get("default_channels", ()), **settings.get("custom_multichannels", {})}
    from_environment = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE", "")
    condarc = Condarc(
        alias=alias and folder_as_url(alias),
        addresses=_addresses(alias, groups, settings.get("custom_channels", {})),
        multichannels=groups,
        channels=settings.get("channels", ()),
        proxies=settings.get("proxy_servers", {}),
        ca_bundle=verify if verify.startswith("/") else from_environment,
        verify_tls=verify.lower() not in FALSE,
        offline=settings.get("offline", "").lower() in TRUE,
        timeouts=Timeouts(
            connect=settings.get("remote_connect_timeout_secs", usual.connect),
            read=settings.get("remote_read_timeout_secs", usual.read),
            retries=settings.get("remote_max_retries", usual.retries),
        ),
    )
    return _with_mirrors(condarc, settings.get("mirrored_channels", {}))


def _addresses(
    alias: str, groups: Mapping[str, Iterable[str]], bases: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    """As in conda, a URL in a multichannel also says where the channel with the name of its path is."""
    urls = (url for members in groups.values() for url in members if "://" in url and not is_local(url))
    found: dict[str, tuple[str, ...]] = {Condarc(alias=alias).name(url): (url,) for url in urls}
    for name, base in bases.items():
        if "://" in base or base.startswith("/"):
            found[name.strip("/")] = (f"{folder_as_url(base)}/{name.strip('/')}",)
    return found


def _with_mirrors(condarc: Condarc, mirrored: Mapping[str, tuple[str, ...]]) -> Condarc:
    """conda ignores mamba's `mirrored_channels`, so they never move a channel that conda's own keys place.

    Miniforge ships a list of public mirrors, which a user behind a company's mirror may not even reach.
    """
    addresses = dict(condarc.addresses)
    for name, urls in mirrored.items():
        placed = condarc.address(name, default_alias="")
        if urls and "://" not in placed:
            addresses[name] = urls
        elif placed in urls:
            addresses[name] = tuple(dict.fromkeys([placed, *urls]))
    return replace(condarc, addresses=addresses)
