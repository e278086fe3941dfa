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
        with suppress(IndexError):
            spare = _spares.pop()
            if spare.condarc == self.condarc and spare._child:
                self._child, self._stderr, self._resources = spare._child, spare._stderr, spare._resources
                return spare._child
            spare.stop()
        self._stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *sys.path],
            env=os.environ | self._resources.enter_context(network.variables(self.condarc)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
        )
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


_spares: list[Worker] = []


@contextmanager
def started_early() -> Iterator[None]:
    """Start the next worker's process now, so that it imports py-rattler while this one does other work."""
    with suppress(InputError):  # a fault in .condarc is reported where that is needed
        (spare := Worker())._start()
        _spares.append(spare)
    try:
        yield
    finally:
        while _spares:
            _spares.pop().stop()
