"""Format the progress of a long download as whole lines, few enough for a CI log."""

import time

from forgeline.util.text import format_size

_FIRST_SECONDS, _MOST_SECONDS = 5, 30


class Transfer:
    def __init__(self, what: str, size: int = 0) -> None:
        """`size` is in bytes, and zero if it is unknown."""
        self.what, self._size = what, size
        self._start = time.monotonic()
        self._due: float = _FIRST_SECONDS

    def progress_line(self, received: int) -> str:
        """A line after 5, 10, 20 and 40 seconds and then twice a minute. Empty in between."""
        if (elapsed := time.monotonic() - self._start) < self._due:
            return ""
        self._due = elapsed + min(elapsed, _MOST_SECONDS)
        of_all = f" of {format_size(self._size)}" if received <= self._size else ""
        speed = format_size(int(received / elapsed))
        return f"Downloading {self.what}: {format_size(received)}{of_all}, {speed}/s"
