"""Let rattler reach private channels by addresses that hold no credentials.

rattler writes a channel's address into its cache of indexes, into conda-meta and into packages. So it gets a
clean address, with a mirror that has the token and a credentials file that has the login.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from forgeline.conda import credentials, secret_values
from forgeline.conda.condarc import Condarc
from forgeline.conda.package_cache import rattler_cache

_HEADER_BYTES = 2**14


class PrivateChannels:
    def __init__(self, condarc: Condarc, addresses: Iterable[str] = ()) -> None:
        self.mirrors: dict[str, list[str]] = {}
        """For a clean address, the one with its token."""
        self.logins: list[str] = []
        """The addresses whose logins rattler needs to be given."""
        self._configured = condarc.urls
        self._public: dict[str, str] = {}
        for address in addresses:
            self.public(address)

    def public(self, address: str) -> str:
        """The address to give rattler. It keeps its credentials if rattler could mix them up with others."""
        if address not in self._public:
            self._public[address] = self._separate(address)
        return self._public[address]

    def private(self, url: str) -> str:
        """Put the credentials back into the URL of a channel's package."""
        channel = url.rsplit("/", 2)[0]
        given = (address for address, public in self._public.items() if public == channel != address)
        return credentials.without_signature(next(given, channel)).rstrip("/") + url.removeprefix(channel)

    def drop_exposed_indexes(self, also: Iterable[str] = ()) -> None:
        """Delete the cached indexes that name a credential. `also` are addresses that rattler read itself."""
        given = " ".join([*self._public.values(), *also])
        texts = [os.fsencode(secret.text) for secret in secret_values.in_addresses(given, "channel")]
        for pattern in ("*.info.json", "*.shards-cache-*") if texts else ():
            for path in (rattler_cache() / "repodata").glob(pattern):
                with suppress(OSError), path.open("rb") as stream:
                    header = stream.read(_HEADER_BYTES)
                    if any(text in header for text in texts):
                        path.unlink()

    def _separate(self, address: str) -> str:
        clean = credentials.without_credentials(address).rstrip("/")
        if clean == address.rstrip("/") or not address.startswith(("http:", "https:")):
            return address
        # rattler never sends a channel's query.
        with_token = credentials.without_signature(credentials.without_login(address)).rstrip("/")
        login = credentials.login_in(address)
        if login and any(self._login_for(host) not in (None, entry) for host, entry in login.items()):
            return address  # rattler keeps one login for each host
        if with_token != clean and not self._add_mirror(clean, with_token):
            return address
        self.logins += [address] * bool(login)
        return clean

    def _add_mirror(self, clean: str, with_token: str) -> bool:
        """Returns whether it worked. A mirror of a whole host would also catch other channels and sources."""
        return bool(urlsplit(clean).path) and self.mirrors.setdefault(clean, [with_token]) == [with_token]

    def _login_for(self, host: str) -> Any:
        given = credentials.stored_credentials([*self._configured, *self.logins])
        stores = [given, *credentials.credential_stores().values()]
        return next((store[host] for store in stores if host in store), None)
