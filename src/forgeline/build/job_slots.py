"""One pool of job slots, which bounds how many compilers all the variants run at once.

A compiler's wrapper makes a FIFO, names it in the FIFO `ask`, and waits for a line in it. It keeps it open
while the compiler runs, so a slot comes back however the compiler ends.
"""

import os
import select
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_GIB = 2**30
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def slot_count() -> int:
    """One slot for each core, and at most one for each 2 GiB of memory."""
    given = os.environ.get("CPU_COUNT", "")
    cores = int(given) if given.isdecimal() else len(os.sched_getaffinity(0))
    return max(min(cores, _memory() // (2 * _GIB)), 1)


def default_jobs() -> int:
    """Enough variants to keep the slots busy. Not every tool waits for a slot, so each gets 4 GiB."""
    return max(min(slot_count() + 1, _memory() // (4 * _GIB), 4), 1)


def _memory() -> int:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # there is no limit
        return min(total, int(_CONTAINER_MEMORY.read_bytes()))
    return total


@dataclass
class _Request:
    fifo: Path
    work: bytes
    """The compiler, the source file and the flags."""
    is_granted: bool = False


class JobSlots:
    """Grants slots in the order of asking.

    A compilation that another variant is doing waits for that to end, and so finds it in the compiler cache.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._requests: dict[int, _Request] = {}
        """By the descriptor of each one's FIFO."""
        self._lock = threading.Lock()

    @contextmanager
    def serving(self, folder: Path) -> Iterator[None]:
        """Create `folder`, and serve the compilers that ask there."""
        folder.mkdir()
        os.mkfifo(folder / "ask")
        ask, ended = os.open(folder / "ask", os.O_RDWR), threading.Event()
        (thread := threading.Thread(target=self._serve, args=[folder, ask, ended], daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            os.write(ask, b".")
            thread.join()
            shutil.rmtree(folder, ignore_errors=True)
            os.close(ask)

    def _serve(self, folder: Path, ask: int, ended: threading.Event) -> None:
        events, unread = select.poll(), b""
        events.register(ask, select.POLLIN)
        while not ended.is_set():
            ready = [descriptor for descriptor, _ in events.poll()]
            with self._lock:
                for descriptor in ready:
                    if descriptor != ask:
                        events.unregister(descriptor)
                        self._release(descriptor)
                        continue
                    *messages, unread = (unread + os.read(ask, 2**16)).split(b"\0")
                    for message in messages:
                        with suppress(OSError, ValueError):  # it was killed meanwhile
                            events.register(self._add(folder, message), select.POLLERR)  # when it closes
                self._grant()
        with self._lock:
            for descriptor in [key for key, one in self._requests.items() if one.fifo.parent == folder]:
                self._release(descriptor)
            self._grant()

    def _add(self, folder: Path, message: bytes) -> int:
        number, _, work = message.partition(b" ")
        descriptor = os.open(fifo := folder / str(int(number)), os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
        self._requests[descriptor] = _Request(fifo, work)
        return descriptor

    def _grant(self) -> None:
        running = [request for request in self._requests.values() if request.is_granted]
        for descriptor, request in self._requests.items():
            if len(running) >= self._count:
                return
            others = (other for other in running if other.fifo.parent != request.fifo.parent)
            if not (request.is_granted or any(other.work == request.work for other in others)):
                request.is_granted = True
                running.append(request)
                with suppress(BrokenPipeError):
                    os.write(descriptor, b"\n")

    def _release(self, descriptor: int) -> None:
        with suppress(OSError):
            self._requests.pop(descriptor).fifo.unlink()
        os.close(descriptor)
