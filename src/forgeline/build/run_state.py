"""What the variants of one `build` share while they run side by side."""

import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path


class CompileSlots:
    """Limits how many builders run at once, and starts none after an interrupt."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self.cancelled = False

    def __enter__(self) -> None:
        self._free.acquire()
        if self.cancelled:
            self._free.release()
            raise CancelledError

    def __exit__(self, *exception: object) -> None:
        self._free.release()


@dataclass(frozen=True, kw_only=True)
class RunState:
    compile_slots: CompileSlots
    publishing: threading.Lock = field(default_factory=threading.Lock)
    """Held from testing a variant's dependents until it is published, so that no combination is missed."""
    finished: set[str] = field(default_factory=set)
    """The ids of the variants whose packages will not change any more."""
    built: set[Path] = field(default_factory=set)
    """The packages that this run has published."""
