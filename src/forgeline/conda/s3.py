"""Find an S3 bucket's server and keys, where rattler-build, pixi and the AWS tools keep them.

rattler's reader, indexer and uploader each look in only some of these places. They are all given the same.
"""

import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from forgeline.errors import InputError

_KEYS = {"access_key_id": "ACCESS_KEY_ID", "secret_access_key": "SECRET_ACCESS_KEY"}
_STYLES = ("path", "virtual-host")


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    url: str
    region: str
    is_path_style: bool


def endpoint_of(address: str, configured: Mapping[str, Any]) -> Endpoint | None:
    """`configured` is rattler's `s3-options`. None leaves all to the AWS SDK, with its profiles and roles."""
    options = configured.get(urlsplit(address).netloc, {})
    from_aws = _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL") if keys() else ""
    region = _variable("S3_REGION") or options.get("region") or _variable("AWS_REGION", "AWS_DEFAULT_REGION")
    url = _variable("S3_ENDPOINT_URL") or options.get("endpoint-url") or from_aws
    if not url and _variable("S3_ACCESS_KEY_ID"):  # the SDK does not know that variable
        url = f"https://s3.{region or 'us-east-1'}.amazonaws.com"
    if not url:
        return None
    if not url.startswith(("http://", "https://")):
        raise InputError(f"the S3 endpoint {url!r} is not a URL", fix="Begin it with https:// or http://.")
    if (style := _variable("S3_ADDRESSING_STYLE")) not in ("", *_STYLES):
        raise InputError(f"S3_ADDRESSING_STYLE is {style!r}", fix=f"Set it to {' or '.join(_STYLES)}.")
    is_forced = options.get("force-path-style") or _variable("S3_FORCE_PATH_STYLE") == "true"
    is_path_style = style == "path" if style else bool(is_forced) or _has_no_subdomains(url)
    return Endpoint(url=url, region=region or "us-east-1", is_path_style=is_path_style)


def keys() -> dict[str, str]:
    """The keys in the environment, under rattler's names. Empty if there are none."""
    for prefix in ("S3", "AWS"):
        found = {name: _variable(f"{prefix}_{suffix}") for name, suffix in _KEYS.items()}
        if all(found.values()):
            return found | (
                {"session_token": token} if (token := _variable(f"{prefix}_SESSION_TOKEN")) else {}
            )
    return {}


def uploader_variables(endpoint: Endpoint | None) -> dict[str, str]:
    """What the uploader and the indexer are given, in place of any `S3_*` variables."""
    if endpoint is None:
        return {}
    return {
        "S3_ENDPOINT_URL": endpoint.url,
        "S3_REGION": endpoint.region,
        "S3_ADDRESSING_STYLE": "path" if endpoint.is_path_style else "virtual-host",
        **{f"S3_{name.upper()}": value for name, value in keys().items()},
    }


def _variable(*names: str) -> str:
    """The first that is set. An empty one is not: that is how CI services pass one that was never defined."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def _has_no_subdomains(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host
    return True
