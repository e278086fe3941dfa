"""Translate .condarc into the configuration and environment variables of rattler and rattler-build."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from forgeline.conda import credentials
from forgeline.conda.condarc import Condarc
from forgeline.conda.package_cache import rattler_cache
from forgeline.conda.s3 import Endpoint


@contextmanager
def variables(condarc: Condarc, logins_of: Sequence[str] = ()) -> Iterator[dict[str, str]]:
    """Variables for the cache, certificates, proxies and credentials, valid inside the block."""
    found = {"RATTLER_CACHE_DIR": str(rattler_cache())}
    if condarc.ca_bundle:
        found["SSL_CERT_DIR" if Path(condarc.ca_bundle).is_dir() else "SSL_CERT_FILE"] = condarc.ca_bundle
    for scheme in condarc.proxies.keys() & {"http", "https"}:
        found[f"{scheme}_proxy"] = found[f"{scheme.upper()}_PROXY"] = condarc.proxies[scheme]
    if not (logins := credentials.stored_credentials([*condarc.urls, *logins_of], condarc.logins)):
        yield found
        return
    with private_file(json.dumps(logins)) as path:
        yield found | {"RATTLER_AUTH_FILE": str(path)}


def config(
    condarc: Condarc, mirrors: Mapping[str, Sequence[str]], buckets: Mapping[str, Endpoint] | None = None
) -> str:
    """rattler's TOML configuration. Logins in the mirrors' URLs are passed by `variables` instead."""
    lines = [] if condarc.verify_tls else ["tls-no-verify = true"]
    lines.append("[mirrors]")
    for address, others in mirrors.items():
        urls = [credentials.without_login(f"{url}/") for url in (address, *others)]
        lines.append(
            f"{json.dumps(urls[0], ensure_ascii=False)} = {json.dumps(urls[1:], ensure_ascii=False)}"
        )
    for bucket, endpoint in (buckets or {}).items():
        options = {
            "endpoint-url": endpoint.url,
            "region": endpoint.region,
            "force-path-style": endpoint.is_path_style,
        }
        lines.append(f"[s3-options.{json.dumps(bucket)}]")
        lines += (f"{key} = {json.dumps(value)}" for key, value in options.items())
    return "\n".join(lines) + "\n"


@contextmanager
def private_file(text: str) -> Iterator[Path]:
    """A file that only this user can read. On Linux it has no name on disk, so no crash leaves it behind."""
    own_files = Path(f"/proc/{os.getpid()}/fd")
    make = tempfile.TemporaryFile if own_files.is_dir() else tempfile.NamedTemporaryFile
    with make("w", encoding="utf-8") as stream:
        stream.write(text)
        stream.flush()
        yield own_files / str(stream.fileno()) if own_files.is_dir() else Path(stream.name)
