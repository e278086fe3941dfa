"""Bounds-checked reading of a file whose offsets and lengths cannot be trusted."""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

from forgeline.binary.errors import MalformedError

# The largest CUDA libraries take some tens of thousands of reads. Only a crafted file comes near this.
MAX_READS = 1_000_000

_SMALLEST_CHUNK = 2**12
_LARGEST_CHUNK = 2**21
_LONGEST_MATCH = 512


class Span(NamedTuple):
    start: int
    end: int


class BoundedReader:
    """A seekable stream that is read in small pieces, and only a limited number of times."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.size = stream.seek(0, io.SEEK_END)
        self._reads = 0

    @property
    def whole(self) -> Span:
        return Span(0, self.size)

    def span(self, start: int, length: int, what: str) -> Span:
        """A range given in the file's headers, checked against its size."""
        if start + length > self.size:
            raise MalformedError(
                f"{what} ends at byte {start + length:,}, but the file has only {self.size:,}"
            )
        return Span(start, start + length)

    def peek(self, start: int, length: int) -> bytes:
        """Up to `length` bytes: fewer at the end of the file."""
        self._reads += 1
        if self._reads > MAX_READS:
            raise MalformedError(f"it has more than {MAX_READS:,} parts")
        self.stream.seek(min(start, self.size))
        return self.stream.read(length)

    def read(self, start: int, length: int, what: str) -> bytes:
        self.span(start, length, what)
        return self.peek(start, length)

    def matches(self, pattern: re.Pattern[bytes], span: Span) -> Iterator[tuple[int, re.Match[bytes]]]:
        """Each match with its offset in the file. Chunks start small, so that a near match is cheap."""
        start, length = span.start, _SMALLEST_CHUNK
        while start < span.end:
            chunk = self.peek(start, min(length + _LONGEST_MATCH, span.end - start))
            for match in pattern.finditer(chunk):
                if match.start() < length:
                    yield start + match.start(), match
            start, length = start + length, min(2 * length, _LARGEST_CHUNK)

    def find(self, pattern: re.Pattern[bytes], span: Span) -> int:
        """The offset of the first match, or the end of the span."""
        return next((offset for offset, _ in self.matches(pattern, span)), span.end)
