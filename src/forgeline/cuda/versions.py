"""Two-part versions: of a toolkit, a driver's CUDA level, glibc, or a GPU's compute capability."""

import re
from typing import NamedTuple

from forgeline.errors import InputError

_VERSION = re.compile(r"(\d{1,4})(?:\.(\d{1,4}))?(?:\.\d+)*(?:\.?\*)?", re.ASCII)


class Version(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> "Version":
        """Read `12.8`, `12.8.1`, `12.8.*` or `12`, which is 12.0."""
        match = _VERSION.fullmatch(text.strip())
        if not match:
            raise InputError(f"{text!r} is not a version", fix="Write it as MAJOR.MINOR, such as 12.8.")
        return cls(int(match[1]), int(match[2] or 0))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"
