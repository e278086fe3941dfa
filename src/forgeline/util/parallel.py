"""Spread pure Python work over the cores."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from forgeline.errors import UnavailableError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MAX_PROCESSES = 4
_ITEMS_WORTH_A_PROCESS = 20
_allowed = threading.Event()


def allow_processes() -> None:
    """Only a program's own entry point may call this, since each new process imports its main module."""
    _allowed.set()


def map_in_processes(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    count = min(os.cpu_count() or 1, _MAX_PROCESSES, len(items) // _ITEMS_WORTH_A_PROCESS)
    if count < 2 or not _allowed.is_set():
        return list(map(function, items))
    import multiprocessing  # slow to import, and every command imports this module
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), initializer=_end_with_parent)
    try:
        return list(pool.map(function, items))
    except BrokenProcessPool as error:
        raise UnavailableError("a worker process was killed", fix="Check the free memory.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    import multiprocessing

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
