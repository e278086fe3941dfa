"""One pool of job slots, which bounds how many compilers all the variants run at once.

A compiler's wrapper writes a byte to the FIFO `ask`, reads a slot's name from `grant`, and keeps that slot's
FIFO open while the compiler runs. So a slot comes back however the compiler ends.
"""

import os
import selectors
import shutil
import string
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

_GIB = 2**30
_NAMES = [*(string.digits + string.ascii_letters).encode(), *range(128, 256)]
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def slot_count() -> int:
    """One for each core, and 2 GiB for each."""
    given = os.environ.get("CPU_COUNT", "")
    cores = int(given) if given.isdecimal() else len(os.sched_getaffinity(0))
    return max(min(cores, _memory() // (2 * _GIB), len(_NAMES)), 1)


def default_jobs() -> int:
    """Enough variants to keep the slots busy. Not every tool waits for a slot, so each gets 4 GiB."""
    return max(min(slot_count() + 1, _memory() // (4 * _GIB), 4), 1)


def _memory() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # there is no limit
        return min(total, int(_CONTAINER_MEMORY.read_bytes()))
    return total


@dataclass(eq=False)
class _Client:
    """One run of a builder."""

    folder: Path
    ask: int
    grant: int
    events: selectors.BaseSelector = field(default_factory=selectors.DefaultSelector)
    """Watches `ask`, and the FIFO of each slot that it holds."""
    has_ended: bool = False


class JobSlots:
    """Grants slots in the order of asking."""

    def __init__(self, count: int) -> None:
        self._free = _NAMES[:count]
        self._waiting: deque[_Client] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def serving(self, folder: Path) -> Iterator[None]:
        """Create `folder`, and serve the compilers that ask there."""
        folder.mkdir()
        ask, grant = (_open_fifo(folder / name, os.O_RDWR) for name in ("ask", "grant"))
        client = _Client(folder, ask, grant)
        client.events.register(client.ask, selectors.EVENT_READ)
        (thread := threading.Thread(target=self._serve, args=[client], daemon=True)).start()
        try:
            yield
        finally:
            client.has_ended = True
            os.write(client.ask, b".")
            thread.join()
            shutil.rmtree(folder, ignore_errors=True)

    def _serve(self, client: _Client) -> None:
        while not client.has_ended:
            ready = client.events.select()
            with self._lock:
                for key, _ in ready:
                    if key.fd == client.ask:
                        self._waiting += [client] * len(os.read(key.fd, 4096))
                    elif not os.read(key.fd, 4096):
                        self._release(client, key)
                self._grant()
        with self._lock:
            client.events.unregister(client.ask)
            for key in list(client.events.get_map().values()):
                self._release(client, key)
            self._grant()
            client.events.close()
            os.close(client.ask)
            os.close(client.grant)

    def _grant(self) -> None:
        self._waiting = deque(client for client in self._waiting if not client.has_ended)
        while self._free and self._waiting:
            client, slot = self._waiting.popleft(), self._free.pop(0)
            try:
                held = _open_fifo(_path_of(slot, client), os.O_RDONLY)
            except OSError:  # as on a full disk. The compiler goes on without a slot, and meets that itself.
                self._free.append(slot)
            else:
                client.events.register(held, selectors.EVENT_READ, slot)
            os.write(client.grant, bytes([slot]))

    def _release(self, client: _Client, key: selectors.SelectorKey) -> None:
        client.events.unregister(key.fd)
        os.close(key.fd)
        _path_of(key.data, client).unlink(missing_ok=True)
        self._free.append(key.data)


def _path_of(slot: int, client: _Client) -> Path:
    return client.folder / os.fsdecode(bytes([slot]) + b".slot")


def _open_fifo(path: Path, flags: int) -> int:
    os.mkfifo(path)
    return os.open(path, flags | os.O_NONBLOCK)
