"""Defines `Call`: a CMake command with its arguments expanded, as it runs at configure time."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from forgeline.scaffold.detect.configuration import Place


@dataclass(frozen=True, kw_only=True)
class Call:
    name: str
    """In lower case."""
    arguments: tuple[str, ...]
    file: Path
    place: Place
    """The line of the user's files that is, or that led to, this call."""
    is_users: bool = True
    """False in a file that was downloaded or generated."""
    certain: bool = True
    """False under a condition that only running CMake could decide."""

    def after(self, keyword: str) -> str:
        """Return the argument that follows a keyword, if any."""
        return next((value for word, value in pairwise(self.arguments) if word == keyword), "")
