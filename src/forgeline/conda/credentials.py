"""Find stored credentials, and remove credentials from URLs."""

import json
import netrc
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import platformdirs

from forgeline.errors import InputError
from forgeline.util import files

SIGNED_PARAMETER = r"(?i:[\w-]*(?:token|signature|sig|credential|key|password|secret|auth))"

_USER = re.compile(r"(?<=://)[^/\s\"']+@")
_TOKEN = re.compile(r"(https?://[^\s\"']*?)(?<!/source)/t/[^/\s\"',]+")  # PyPI sorts by first letter
_SIGNATURE = re.compile(rf"([?&]{SIGNED_PARAMETER}=)[^&\s\"')]+")


def redact(text: str) -> str:
    """Mask the passwords and tokens in the URLs of a text."""
    if "://" not in text:
        return text
    return _SIGNATURE.sub(r"\1***", _TOKEN.sub(r"\1/t/***", _USER.sub("***@", text)))


def without_credentials(url: str) -> str:
    return _TOKEN.sub(r"\1", without_signature(without_login(url)))


def without_login(url: str) -> str:
    return _USER.sub("", url)


def without_signature(url: str) -> str:
    return url.partition("?")[0] if "://" in url and _SIGNATURE.search(url) else url


def login_in(url: str) -> dict[str, Any]:
    """A URL's `user:password@` as an entry of rattler's credentials file. Empty if it has none."""
    parts = urlsplit(url)
    if not (parts.hostname and (parts.username or parts.password)):
        return {}
    login = {"username": unquote(parts.username or ""), "password": unquote(parts.password or "")}
    return {parts.hostname: {"BasicHTTP": login}}


def stored_credentials(urls: Iterable[str], logins: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The credentials file to give rattler, with `logins` and those in `urls`. Empty if it needs none.

    Given such a file, rattler-build reads no other, so this one includes them.
    """
    found = _conda_tokens()
    for url in urls:
        found |= login_in(url)
    if not (found or logins):
        return {}
    return _netrc() | _rattler_default_file() | found | _rattler_auth_file() | dict(logins or {})


def credential_stores() -> dict[str, dict[str, Any]]:
    """The entries of each store by host, in the form of rattler's credentials file."""
    return {
        ".netrc": _netrc(),
        "rattler's credentials.json": _rattler_default_file(),
        "conda's token files": _conda_tokens(),
        "RATTLER_AUTH_FILE": _rattler_auth_file(),
    }


def _conda_tokens() -> dict[str, Any]:
    """The tokens of `anaconda login`: one file for each server, named after its API's URL."""
    own = os.environ.get("BINSTAR_CONFIG_DIR")
    folders = [Path(own, "data")] if own else [platformdirs.user_config_path("binstar")]
    folders.append(Path.home() / ".continuum/anaconda-client/tokens")
    tokens: dict[str, Any] = {}
    for path in (path for folder in folders for path in sorted(folder.glob("*.token"))):
        host = urlsplit(unquote(path.stem)).hostname or ""
        tokens.setdefault(re.sub(r"^api\.", "conda.", host), {"CondaToken": files.read_text(path).strip()})
    return tokens


def _netrc() -> dict[str, Any]:
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        hosts = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").hosts
        return {
            host: {"BasicHTTP": {"username": user, "password": password or ""}}
            for host, (user, _, password) in hosts.items()
        }
    return {}


def _rattler_default_file() -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return dict(json.loads((Path.home() / ".rattler/credentials.json").read_bytes()))
    return {}


def _rattler_auth_file() -> dict[str, Any]:
    """Read the user's RATTLER_AUTH_FILE, since ours replaces it."""
    path = Path(os.environ.get("RATTLER_AUTH_FILE", ""))
    try:
        return dict(json.loads(files.read_text(path))) if path.is_file() else {}
    except (ValueError, TypeError):
        fix = "Write it with `rattler-build auth login`, or unset RATTLER_AUTH_FILE."
        raise InputError("is not a JSON object of credentials by host", file=path, fix=fix) from None
