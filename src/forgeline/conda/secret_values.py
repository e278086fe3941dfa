"""Recognize the tokens and passwords in addresses, variables and credential stores."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from urllib.parse import quote, unquote

from forgeline.conda.credentials import SIGNED_PARAMETER, credential_stores
from forgeline.errors import InputError

_URL = re.compile(r"(?:https?|s?ftp|socks5h?)://(?:([^/\s\"']+)@)?([^/\s\"'?,]+)([^\s\"',]*)")
_SECRET_NAME = re.compile(
    r"(?i)(TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL|(API|ACCESS|PRIVATE|LICEN[CS]E|SIGNING|DEPLOY)_?KEY)"
    r"S?(?![a-z])|(^|_)(PASS|PAT|AUTH)$|_PWD$"
)
_HARMLESS_NAME = re.compile(
    r"(?i)PUBLIC|_(FILE|PATH|DIR|URL|URI|HOST|NAME|USER|USERNAME|ID|TYPE|VERSION|HELPER|BACKEND|PROVIDER)$"
)
_COMMON = re.compile(
    r"(?i)(pass(word|wd|w0rd)?|secret|token|changeme|admin|test(ing)?|dummy|example|qwerty|abcd?|sha|base)"
    r"[\W_]?\d{0,4}|relwithdebinfo|minsizerel|x-oauth-basic"
    r"|[a-z_-]*\d+(\.\d+)+\w{0,4}|[\d:.TZ-]{,20}"  # a version, a number or a date
    r"|(x86_64|aarch64|arm64|ppc64le|linux|osx|win)[\w-]*|\w+://.*|(~|\.\.?)?(/[\w.-]+)+/?"
    r"|[\w.+-]+@[\w-]+(\.[a-z]+)+"  # the password of an anonymous login
)


class Certainty(IntEnum):
    """How sure it is that a text which holds the value holds the secret."""

    LIKELY = 1
    """Enough to mask it in logs, reports and work folders."""
    HIGH = 2
    """Enough to take it out of the copy of the recipe in a package."""
    CERTAIN = 3
    """Enough to refuse a package."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Secret:
    """One spelling of a secret. A short or common value is known only with the text around it."""

    value: str
    origin: str
    """Where it comes from, such as `the variable API_TOKEN`. It may be shown."""
    certainty: Certainty = Certainty.CERTAIN
    before: str = ""
    after: str = ""
    variable: str = ""
    """The environment variable that has exactly this value."""

    @property
    def text(self) -> str:
        return self.before + self.value + self.after

    def at_most(self, certainty: Certainty) -> "Secret":
        return replace(self, certainty=min(self.certainty, certainty))


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def in_variable(name: str, value: str) -> Iterator[Secret]:
    origin, value = f"the variable {name}", value.strip()
    for secret in _spellings(value, origin):
        yield replace(secret, variable=name) if secret.value == os.environ.get(name) else secret
    if "\n" in value:  # two keys may well share a line
        lines = (line.strip() for line in value.splitlines() if not line.startswith("-----"))
        found = (secret for line in lines if len(line) >= 16 for secret in _spellings(line, origin))
        yield from (secret.at_most(Certainty.HIGH) for secret in found)
    elif value and _certainty(value) is None:
        for mark in ("", '"', "'"):
            before = f"{name}={mark}"
            yield Secret(value=value, origin=origin, certainty=Certainty.LIKELY, before=before, after=mark)


def in_environment() -> Iterator[Secret]:
    """The variables that are named like a secret, and the logins in any, as in a proxy's address."""
    for name, value in sorted(os.environ.items()):
        if is_secret_name(name):
            yield from in_variable(name, value)
        for login, host, _ in _URL.findall(value):
            yield from _in_login(login, host, f"the variable {name}")


def in_addresses(text: str, what: str) -> Iterator[Secret]:
    """The credentials of each URL in a text. `what` is their role, such as `channel`."""
    for login, host, rest in _URL.findall(text):
        origin = f"the address of a {what} on {host}"
        yield from _in_login(login, host, origin)
        if token := re.match(r"([^?]*?/t/)([^/?]+)", rest):
            yield from _spellings(token[2], origin)
            after = "/" * rest.startswith("/", token.end())
            yield Secret(value=token[2], origin=origin, before=host + token[1], after=after)
        for found in re.finditer(rf"[?&]{SIGNED_PARAMETER}=([^&#]+)", rest):
            if _certainty(found[1]) == Certainty.CERTAIN:
                yield from _spellings(found[1], origin)
            else:
                yield Secret(value=found[1], origin=origin, before=host + rest[: found.start(1)])


def in_stores() -> Iterator[Secret]:
    with suppress(InputError):  # whoever needs the store reports that
        for store, entries in credential_stores().items():
            for host, entry in entries.items():
                for value in _stored_values(entry):
                    yield from _spellings(value, f"the entry for {host} in {store}")


def distinct(secrets: Iterable[Secret]) -> tuple[Secret, ...]:
    """One for each text, the longest first, so that none is replaced in part."""
    by_text: dict[str, Secret] = {}
    for secret in sorted(secrets, key=lambda secret: -secret.certainty):
        by_text.setdefault(secret.text, secret)
    return tuple(sorted(by_text.values(), key=lambda secret: -len(secret.text)))


def _in_login(login: str, host: str, origin: str) -> Iterator[Secret]:
    user, _, password = login.partition(":")
    if password in ("", "x-oauth-basic"):  # then a long user name is a token
        yield from _spellings(user, origin) if len(user) >= 20 else ()
        return
    yield from _spellings(password, origin)
    header = Secret(value=base64.b64encode(os.fsencode(unquote(login))).decode(), origin=origin)
    if _certainty(password) == Certainty.CERTAIN:
        yield header
    else:  # manuals are full of user:password@localhost
        for form in _forms(password):
            yield Secret(
                value=form, origin=origin, certainty=Certainty.HIGH, before=f"{user}:", after=f"@{host}"
            )
        yield replace(header, before="Basic ").at_most(Certainty.LIKELY)


def _stored_values(entry: object) -> Iterator[str]:
    for key, value in entry.items() if isinstance(entry, Mapping) else ():
        if isinstance(value, str) and re.search(r"(?i)(token|password|secret_access_key)$", key):
            yield value
        yield from _stored_values(value)


def _spellings(value: str, origin: str) -> Iterator[Secret]:
    """The value as it is written in plain text, in a URL and in JSON."""
    if certainty := _certainty(value):
        for form in _forms(value):
            yield Secret(value=form, origin=origin, certainty=certainty)


def _forms(value: str) -> Iterable[str]:
    plain = unquote(value)
    quoted = (quote(os.fsencode(plain), safe=safe) for safe in ("", "!$&'()*+,"))  # conda's and rattler's way
    return dict.fromkeys([value, plain, *quoted, json.dumps(value)[1:-1]])


def _certainty(value: str) -> Certainty | None:
    """None for a value that may turn up anywhere by chance."""
    if len(value) < 6 or len(set(value)) < 5 or _COMMON.fullmatch(value):
        return None
    if re.fullmatch(r"[A-Z]?[a-z]+([ _.-][a-z]+)*|[A-Z_]+", value):  # words
        return Certainty.CERTAIN if len(value) >= 16 else Certainty.LIKELY if len(value) >= 12 else None
    return Certainty.CERTAIN if len(value) >= 8 else Certainty.LIKELY
