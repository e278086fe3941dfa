"""Helpers for wording messages."""

import difflib
from collections.abc import Iterable


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def format_size(number: int) -> str:
    if number >= 999.5e6:
        return f"{number / 1e9:.1f} GB"
    return f"{number / 1e6:.0f} MB" if number >= 999.5e3 else f"{number / 1e3:.0f} kB"


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def join_words(items: Iterable[object], limit: int = 3, *, conjunction: str = "and") -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    words = list(dict.fromkeys(map(str, items)))
    if len(words) > limit + 1:
        words[limit:] = [f"{len(words) - limit} more"]
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def did_you_mean(name: str, known: Iterable[str], *, cutoff: float = 0.6) -> str:
    """`Did you mean X? `, to put before a fix. Empty if no known name is close or begins with it."""
    names = list(known)
    near = difflib.get_close_matches(name, names, n=1, cutoff=cutoff)
    near += (one for one in names if len(name) > 2 and one.lower().startswith(name.lower()))
    return f"Did you mean {near[0]}? " if near else ""
