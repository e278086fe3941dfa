"""Decompress a stream on another core, ahead of its reader."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, Queue
from typing import IO

CHUNK_BYTES = 2**20

_CHUNKS_AHEAD = 96  # enough to go on while a binary is parsed


class ForwardStream:
    """What `tarfile` needs of a stream that is read from front to back."""

    def __init__(self, chunks: "Queue[bytes | Exception]") -> None:
        self._chunks, self._chunk, self._used, self._position, self._has_ended = chunks, b"", 0, 0, False

    def read(self, size: int) -> bytes:
        parts = []
        while size > 0 and (part := self.read1(size)):
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def read1(self, size: int) -> bytes:
        """At most `size` bytes, and none only at the end."""
        if self._used == len(self._chunk) and not self._has_ended:
            chunk = self._chunks.get()
            self._has_ended = not chunk or isinstance(chunk, Exception)
            if isinstance(chunk, Exception):
                raise chunk
            self._chunk, self._used = chunk, 0
        part = self._chunk[self._used : self._used + size]
        self._used, self._position = self._used + len(part), self._position + len(part)
        return part

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> int:
        if position < self._position:
            raise OSError("a header points backwards")
        while self._position < position and self.read1(position - self._position):
            pass
        return self._position


@contextmanager
def read_ahead(stream: IO[bytes]) -> Iterator[ForwardStream]:
    """An error of the stream is raised to the reader, when it gets that far."""
    chunks: Queue[bytes | Exception] = Queue(_CHUNKS_AHEAD)
    is_closed = threading.Event()

    def fill() -> None:
        try:
            while (chunk := stream.read(CHUNK_BYTES)) and not is_closed.is_set():
                chunks.put(chunk)
            chunks.put(b"")
        except Exception as error:
            chunks.put(error)

    thread = threading.Thread(target=fill, daemon=True)
    thread.start()
    try:
        yield ForwardStream(chunks)
    finally:
        is_closed.set()
        with suppress(Empty):
            while True:
                chunks.get_nowait()
        thread.join()
