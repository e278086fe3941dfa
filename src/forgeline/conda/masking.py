"""Mask the secrets that this process has come across, in whatever it logs or reports."""

import threading
from collections.abc import Iterable

from forgeline.conda import secret_values
from forgeline.conda.credentials import redact
from forgeline.conda.secret_values import Secret

_known: tuple[Secret, ...] = ()
_lock = threading.Lock()


def remember(secrets: Iterable[Secret]) -> None:
    global _known
    with _lock:
        _known = secret_values.distinct([*_known, *secrets])


def forget() -> None:
    global _known
    _known = ()


def mask(text: str, secrets: Iterable[Secret] | None = None) -> str:
    """Mask the credentials in URLs, and these secrets or else all that are remembered.

    The text must be a plain value: in JSON or XML, this could take an escape apart.
    """
    for secret in _known if secrets is None else secrets:
        text = text.replace(secret.text, f"{secret.before}***{secret.after}")
    return redact(text)
