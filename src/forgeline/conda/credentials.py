"""Find stored credentials, and remove credentials from whatever is written or shown."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import platformdirs

from forgeline.errors import InputError
from forgeline.util import files

_USER = re.compile(r"(?<=://)[^/\s\"']+@")
_TOKEN = re.compile(r"(https?://[^\s\"']*?)/t/[^/\s\"']+")
_SIGNATURE = re.compile(r"(?i)([?&][\w-]*(?:token|signature|sig|credential|key)=)[^&\s\"')]+")


def redact(text: str) -> str:
    """Mask the passwords and tokens in the URLs of a text."""
    if "://" not in text:
        return text
    return _SIGNATURE.sub(r"\1***", _TOKEN.sub(r"\1/t/***", _USER.sub("***@", text)))


def without_credentials(url: str) -> str:
    return _TOKEN.sub(r"\1", without_login(url))


def without_login(url: str) -> str:
    return _USER.sub("", url)


def stored_credentials(urls: Iterable[str]) -> dict[str, Any]:
    """The credentials that rattler would not find itself, and the logins in `urls`, by host.

    rattler itself reads its own credentials file, the system's keyring and .netrc.
    """
    found = _conda_tokens()
    for parts in map(urlsplit, urls):
        if parts.hostname and parts.username:
            login = {"username": unquote(parts.username), "password": unquote(parts.password or "")}
            found[parts.hostname] = {"BasicHTTP": login}
    return found | _rattler_auth_file() if found else {}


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


def _rattler_auth_file() -> dict[str, Any]:
    """Read the user's RATTLER_AUTH_FILE, since ours replaces it."""
    path = Path(os.environ.get("RATTLER_AUTH_FILE", ""))
    try:
        return dict(json.loads(files.read_text(path))) if path.is_file() else {}
    except (ValueError, TypeError):
        fix = "Write it with `rattler-build auth login`, or unset RATTLER_AUTH_FILE."
        raise InputError("is not a JSON object of credentials by host", file=path, fix=fix) from None
