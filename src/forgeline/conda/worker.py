"""Run py-rattler in a child process.

py-rattler can crash an interpreter that exits in the ordinary way, so only this worker imports it. The worker
leaves by `os._exit` as soon as its input closes, which also happens when its parent is killed.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO, Concatenate, ParamSpec, Self, TypeVar, cast

from forgeline.conda import condarc, network
from forgeline.conda.condarc import Condarc
from forgeline.conda.credentials import redact
from forgeline.conda.operations import Operations
from forgeline.conda.timeouts import Stall, Timeouts
from forgeline.errors import InputError, UnavailableError

_log = logging.getLogger(__name__)

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from forgeline.conda._rattler.serve import main; main()"


_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True, kw_only=True)
class WorkerCall:
    condarc: Condarc
    operation: str
    args: tuple[object, ...]
    kwargs: Mapping[str, object]
    timeouts: Timeouts


@dataclass(frozen=True)
class Progress:
    message: str


@dataclass(frozen=True, kw_only=True)
class Reply:
    result: object = None
    error: Exception | None = None
    stall: Stall | None = None
    """Set if the call was given up. Its requests cannot be called back, so the process must be replaced."""


class Worker:
    """Runs `Operations` in a child process, one call at a time. The process starts with the first call."""

    def __init__(self, *, offline: bool = False, settings: Condarc | None = None) -> None:
        """`settings` replace the user's .condarc."""
        settings = settings or condarc.load()
        self.condarc = replace(settings, offline=offline or settings.offline)
        self._child: subprocess.Popen[bytes] | None = None
        self._stderr: IO[bytes]
        self._resources = ExitStack()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._child and not any(exception) and not self._lock.locked():
            (spare := Worker(settings=self.condarc))._take_over(self)
            _spares.put(spare)
        self.stop()

    def call(
        self,
        operation: Callable[Concatenate[Operations, _P], Awaitable[_R]],
        /,
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> _R:
        """Run a method of `Operations` in the worker. Its error, if any, is raised here."""
        with self._lock:
            call = WorkerCall(
                condarc=self.condarc,
                operation=operation.__name__,
                args=args,
                kwargs=kwargs,
                timeouts=self.condarc.timeouts.with_suspects(),
            )
            try:
                reply = self._exchange(self._child or self._start(), call)
            except BaseException:
                self.stop()
                raise
            if reply.stall:
                reply.stall.remember()
                self.stop()
        if reply.error:
            raise reply.error
        return cast(_R, reply.result)

    @property
    def has_exited(self) -> bool:
        """Whether the process was started and has since ended by itself."""
        return self._child is not None and self._child.poll() is not None

    def _start(self) -> "subprocess.Popen[bytes]":
        if spare := _spares.take(self.condarc):
            return self._take_over(spare)
        self._stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *sys.path],
            env=os.environ | self._resources.enter_context(network.variables(self.condarc)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
        )
        return self._child

    def _take_over(self, other: "Worker") -> "subprocess.Popen[bytes]":
        assert other._child
        self._child, other._child = other._child, None
        self._stderr, self._resources = other._stderr, other._resources.pop_all()
        return self._child

    def _exchange(self, child: "subprocess.Popen[bytes]", call: WorkerCall) -> Reply:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            pickle.dump(call, child.stdin)
            child.stdin.flush()
            while isinstance(message := pickle.load(child.stdout), Progress):
                _log.info("%s", message.message)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise self._exit_error(child) from None
        return cast(Reply, message)

    def _exit_error(self, child: "subprocess.Popen[bytes]") -> BaseException:
        if (status := child.wait()) == -signal.SIGINT:
            return KeyboardInterrupt()
        self._stderr.seek(0)
        stderr = redact(self._stderr.read().decode(errors="replace"))[-1000:].strip()
        fix = "Run the command again. If the status is -9, the machine may have run out of memory."
        return UnavailableError(f"py-rattler ended with status {status}. {stderr}".strip(), fix=fix)

    def stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(BrokenPipeError), child:
                child.kill()
        self._resources.close()


class _Spares:
    """Idle workers, with the indexes that they have read. They are kept only within `reusing_workers`."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._users = 0
        self._lock = threading.Lock()

    def put(self, worker: Worker) -> None:
        with self._lock:
            self._idle.append(worker)
        self.add_users(0)

    def take(self, settings: Condarc) -> Worker | None:
        with self._lock:
            for worker in reversed(self._idle):
                if worker.condarc == settings and not worker.has_exited:
                    self._idle.remove(worker)
                    return worker
        return None

    def add_users(self, count: int) -> None:
        with self._lock:
            self._users += count
            while self._idle and not self._users:
                self._idle.pop().stop()


_spares = _Spares()


@contextmanager
def reusing_workers() -> Iterator[None]:
    """Hand each worker's process on to the next. It keeps the indexes, so this is for one command.

    The first starts now, and imports py-rattler while this process does other work.
    """
    _spares.add_users(1)
    try:
        with suppress(InputError), Worker() as first:  # a fault in .condarc is reported where that is needed
            first._start()
        yield
    finally:
        _spares.add_users(-1)
