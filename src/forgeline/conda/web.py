"""Read files from any address, with the certificates, proxies and time-outs of .condarc."""

from collections.abc import Iterator

import requests

from forgeline.conda import condarc
from forgeline.errors import InputError, UnavailableError
from forgeline.util.files import path_of_url

_CHUNK = 2**20


def read_chunks(url: str, *, fix: str) -> Iterator[bytes]:
    """The content at an `http:`, `https:` or `file:` address. `fix` is the advice if it cannot be read."""
    if url.startswith("file:"):
        path = path_of_url(url)
        if not path.is_file():
            raise InputError("the address names no file", fix=fix, file=path)
        with path.open("rb") as stream:
            yield from iter(lambda: stream.read(_CHUNK), b"")
        return
    settings = condarc.load()
    try:
        with requests.get(
            url,
            stream=True,
            headers={"Accept-Encoding": "identity"},  # as the builders ask, so that checksums agree
            timeout=(settings.timeouts.connect, settings.timeouts.read),
            verify=settings.verify_tls and (settings.ca_bundle or True),
            proxies=dict(settings.proxies),
        ) as answer:
            answer.raise_for_status()
            yield from answer.iter_content(_CHUNK)
    except requests.RequestException as error:
        cause = f"status {error.response.status_code}" if error.response is not None else type(error).__name__
        raise UnavailableError(f"cannot download {url}: {cause}", fix=fix) from error
