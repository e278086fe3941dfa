"""The process in which py-rattler lives.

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
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Self

from forgeline.conda import condarc, network
from forgeline.conda.credentials import redact
from forgeline.errors import UnavailableError

_log = logging.getLogger(__name__)

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from forgeline.conda._rattler.serve import main; main()"


class Worker:
    """Runs the jobs of `conda._rattler`, one call at a time. The process starts with the first call."""

    def __init__(self, *, offline: bool = False) -> None:
        settings = condarc.load()
        self.condarc = replace(settings, offline=offline or settings.offline)
        self._child: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def call(self, job: str, *arguments: object) -> Any:
        """The result of `module.function(session, *arguments)` in the worker, or its error, raised here."""
        with self._turn:
            try:
                kind, value = self._exchange(self._child or self._start(), (self.condarc, job, arguments))
            except BaseException:
                self._stop()
                raise
        if kind == "error":
            raise value
        return value

    def _start(self) -> "subprocess.Popen[bytes]":
        self._complaints = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *sys.path],
            env=os.environ | self._resources.enter_context(network.variables(self.condarc)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
        )
        return self._child

    def _exchange(self, child: "subprocess.Popen[bytes]", question: object) -> tuple[str, Any]:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            pickle.dump(question, child.stdin)
            child.stdin.flush()
            while (answer := pickle.load(child.stdout))[0] == "progress":
                _log.info("%s", answer[1])
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise self._death(child) from None
        return answer[0], answer[1]

    def _death(self, child: "subprocess.Popen[bytes]") -> BaseException:
        if (status := child.wait()) == -signal.SIGINT:
            return KeyboardInterrupt()
        self._complaints.seek(0)
        last_words = redact(self._complaints.read().decode(errors="replace"))[-1000:].strip()
        fix = "Run the command again. If the status is -9, the machine may have run out of memory."
        return UnavailableError(f"py-rattler ended with status {status}. {last_words}".strip(), fix=fix)

    def _stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            with suppress(BrokenPipeError), child:
                child.kill()
        self._resources.close()
