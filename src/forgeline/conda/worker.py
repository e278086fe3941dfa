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
from typing import Concatenate, ParamSpec, Self, TypeVar, cast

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
    """Set if the call timed out. Its requests cannot be cancelled, so the process must be replaced."""


class Worker:
    """Runs `Operations` in a child process, one call at a time. The process starts with the first call."""

    def __init__(self, *, offline: bool = False, settings: Condarc | None = None) -> None:
        """`settings` replace the user's .condarc."""
        settings = settings or condarc.load()
        self.condarc = replace(settings, offline=offline or settings.offline)
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Return the process to the pool, unless the block failed or another thread is still in a call."""
        if any(exception) or self._lock.locked():
            self.stop()
        elif process := self._process:
            self._process = None
            _pool.release(process)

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
                timeouts=self.condarc.timeouts.with_unresponsive(),
            )
            try:
                process = self._process = self._process or _pool.acquire(self.condarc)
                reply = process.exchange(call)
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
        return (process := self._process) is not None and process.has_exited

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()


class _Process:
    """A running child process, with its stderr and its credentials file."""

    def __init__(self, settings: Condarc) -> None:
        self.settings = settings
        with ExitStack() as resources:
            self._stderr = resources.enter_context(tempfile.TemporaryFile())
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, *sys.path],
                env=os.environ | resources.enter_context(network.variables(settings)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
            )
            self._resources = resources.pop_all()

    @property
    def has_exited(self) -> bool:
        return self.child.poll() is not None

    def exchange(self, call: WorkerCall) -> Reply:
        assert self.child.stdin is not None
        assert self.child.stdout is not None
        try:
            pickle.dump(call, self.child.stdin)
            self.child.stdin.flush()
            while isinstance(message := pickle.load(self.child.stdout), Progress):
                _log.info("%s", message.message)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise self._exit_error() from None
        return cast(Reply, message)

    def kill(self) -> None:
        with self._resources, suppress(BrokenPipeError), self.child:
            self.child.kill()

    def _exit_error(self) -> BaseException:
        if (status := self.child.wait()) == -signal.SIGINT:
            return KeyboardInterrupt()
        self._stderr.seek(0)
        stderr = redact(self._stderr.read().decode(errors="replace"))[-1000:].strip()
        fix = "Run the command again. If the status is -9, the machine may have run out of memory."
        return UnavailableError(f"py-rattler ended with status {status}. {stderr}".strip(), fix=fix)


class _Pool:
    """Idle processes, with the indexes that they have read. It keeps none unless it is `open`."""

    def __init__(self) -> None:
        self._idle: list[_Process] = []
        self._users = 0
        self._lock = threading.Lock()

    @contextmanager
    def open(self) -> Iterator[None]:
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                while self._idle and not self._users:
                    self._idle.pop().kill()

    def acquire(self, settings: Condarc) -> _Process:
        """An idle process that has these settings, or else a new one."""
        with self._lock:
            for process in reversed(self._idle):
                if process.settings == settings and not process.has_exited:
                    self._idle.remove(process)
                    return process
        return _Process(settings)

    def release(self, process: _Process) -> None:
        with self._lock:
            if self._users:
                self._idle.append(process)
            else:
                process.kill()


_pool = _Pool()


@contextmanager
def reusing_workers() -> Iterator[None]:
    """Let workers reuse each other's processes. Those keep their indexes, so this is for one command only.

    The first starts now, and imports py-rattler while this process does other work.
    """
    with _pool.open():
        with suppress(InputError):  # a fault in .condarc is reported where that is needed
            _pool.release(_pool.acquire(condarc.load()))
        yield
