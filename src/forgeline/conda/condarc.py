"""Read the user's .condarc: where channels are, and how to reach them.

rattler reads no .condarc. This module does, and hands the result to our worker and to rattler-build.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from forgeline.conda.credentials import without_credentials
from forgeline.errors import InputError
from forgeline.util.yaml_files import read_mapping

_KINDS: dict[str, type] = {
    "channel_alias": str, "ssl_verify": str, "offline": str, "channels": list, "default_channels": list,
    "custom_channels": dict, "custom_multichannels": dict, "mirrored_channels": dict, "proxy_servers": dict,
}  # fmt: skip
_TRUE, _FALSE = ("true", "yes", "on", "y", "1"), ("false", "no", "off", "n", "0")


@dataclass(frozen=True, kw_only=True, repr=False)
class Condarc:
    """The settings that forgeline honours. Addresses may hold credentials."""

    alias: str = ""
    """`channel_alias`. Empty for conda's default, which rattler knows."""
    addresses: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """`custom_channels` and `mirrored_channels`: each channel's URLs, by name."""
    multichannels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    channels: tuple[str, ...] = ()
    proxies: Mapping[str, str] = field(default_factory=dict)
    ca_bundle: str = ""
    verify_tls: bool = True
    offline: bool = False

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
        if "://" not in channel:
            return Path(channel).expanduser().resolve().name if is_local(channel) else channel.rstrip("/")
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
    is_folder = "://" not in channel and is_local(channel)
    return Path(channel).expanduser().resolve().as_uri() if is_folder else channel


def load() -> Condarc:
    """Load the configuration files in conda's order, then the CONDA_* variables. Later ones win."""
    settings: dict[str, Any] = {}
    for path in _files():
        for key, value in _read(path).items():
            if isinstance(value, dict):
                value = {**settings.get(key, {}), **value}
            elif isinstance(value, list):
                value = [*value, *settings.get(key, [])]
            settings[key] = value
    for key, kind in _KINDS.items():
        if kind is not dict and (text := os.environ.get(f"CONDA_{key.upper()}")):
            settings[key] = text.split(",") if kind is list else text
    return _condarc(settings)


def _files() -> Iterator[Path]:
    home, variable = Path.home(), os.environ.get
    roots = [variable("CONDA_ROOT") or conda_root(), variable("MAMBA_ROOT_PREFIX")]
    own = [Path(variable("XDG_CONFIG_HOME") or home / ".config", "conda"), home / ".conda"]
    folders = ["/etc/conda", "/var/lib/conda", *roots, *own]
    names = (".condarc", "condarc", "condarc.d")
    places = [Path(folder, name) for folder in folders if folder for name in names]
    places += [home / ".condarc", home / ".mambarc"]
    places += [Path(variable("CONDA_PREFIX") or sys.prefix, name) for name in names]
    places += [Path(named).expanduser() for key in ("CONDARC", "MAMBARC") if (named := variable(key))]
    for place in places:
        if os.access(place, os.R_OK):
            yield from sorted(place.glob("*.y*ml")) if place.is_dir() else [place]


def conda_root() -> Path | None:
    program = os.environ.get("CONDA_EXE")
    return Path(program).parent.parent if program else None


def _read(path: Path) -> dict[str, Any]:
    document = read_mapping(path)
    settings = {key: document[key] for key in _KINDS if document.get(key) not in (None, "", "null", "~")}
    for key, value in settings.items():
        if not isinstance(value, _KINDS[key]):
            names: dict[type, str] = {str: "a single value", list: "a list", dict: "a mapping"}
            fix = "Correct it, or remove the key."
            raise InputError(f"{key} must be {names[_KINDS[key]]}", file=path, fix=fix)
    return settings


def _condarc(settings: Mapping[str, Any]) -> Condarc:
    bases = settings.get("custom_channels", {})
    custom = {name: (f"{_url(base)}/{name}",) for name, base in bases.items() if base}
    mirrored = {name: _urls(urls) for name, urls in settings.get("mirrored_channels", {}).items() if urls}
    groups = {"defaults": settings.get("default_channels", []), **settings.get("custom_multichannels", {})}
    verify = settings.get("ssl_verify", "true")
    return Condarc(
        alias=_url(settings.get("channel_alias", "")),
        addresses=custom | mirrored,
        multichannels={name: _urls(members) for name, members in groups.items()},
        channels=_urls(settings.get("channels", [])),
        proxies={scheme: _url(url) for scheme, url in settings.get("proxy_servers", {}).items()},
        ca_bundle=_ca_bundle(verify),
        verify_tls=verify.lower() not in _FALSE,
        offline=settings.get("offline", "").lower() in _TRUE,
    )


def _url(value: object) -> str:
    return os.path.expandvars(str(value).strip()).rstrip("/")


def _urls(values: object) -> tuple[str, ...]:
    return tuple(map(_url, values if isinstance(values, list) else [values]))


def _ca_bundle(ssl_verify: str) -> str:
    if ssl_verify.lower() in (*_TRUE, *_FALSE, "truststore", "<system>", "<false>"):
        return os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE", "")
    bundle = Path(os.path.expandvars(ssl_verify)).expanduser().absolute()
    if not bundle.exists():
        raise InputError(f"ssl_verify names {bundle}, which does not exist", fix="Correct it in .condarc.")
    return str(bundle)
