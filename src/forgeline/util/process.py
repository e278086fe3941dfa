"""Run external programs. No child outlives this process."""

import logging
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forgeline.errors import UnavailableError

Argv = Sequence[str | Path]

_log = logging.getLogger(__name__)
_running: set["subprocess.Popen[str]"] = set()
_running_lock = threading.Lock()

# Runs the command in its own process group beside a watcher that holds the read end of a pipe. The write
# end is ours alone, so however we end, by `kill -9` too, the watcher sees it close and kills the group.
_KILL_WITH_PARENT = (
    'fd=$1; shift; (read _ <"/dev/fd/$fd"; kill -KILL 0) </dev/null >/dev/null 2>&1 & exec "$@"'
)


@dataclass(frozen=True, kw_only=True)
class Completed:
    status: int
    stdout: str
    stderr: str


def run(
    argv: Argv, *, cwd: Path | None = None, env: Mapping[str, str] | None = None, stdin: str = ""
) -> Completed:
    """Run a command and capture its output. The caller checks the exit status."""
    with _start(argv, cwd, env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        stdout, stderr = child.communicate(stdin)
    return Completed(status=child.returncode, stdout=stdout, stderr=stderr)


def stream(
    argv: Argv,
    on_line: Callable[[str], None],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_start: Callable[[int], None] = lambda pid: None,
) -> int:
    """Run a command, passing each line of its stdout and stderr to `on_line`. Returns its status."""
    with _start(argv, cwd, env, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT) as child:
        on_start(child.pid)
        assert child.stdout is not None
        for line in child.stdout:
            on_line(line.rstrip("\n"))
        return child.wait()


def kill_all() -> None:
    """Kill the commands that other threads are waiting for."""
    with _running_lock:
        for child in _running:
            _kill_group(child)


def _kill_group(child: "subprocess.Popen[str]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


@contextmanager
def _start(
    argv: Argv, cwd: Path | None, env: Mapping[str, str] | None, **streams: Any
) -> Iterator["subprocess.Popen[str]"]:
    words = [str(word) for word in argv]
    _log.debug("$ %s", shlex.join(words))
    watched, held = os.pipe()
    try:
        child = subprocess.Popen(
            ["/bin/sh", "-c", _KILL_WITH_PARENT, "forgeline", str(watched), *words],
            cwd=cwd,
            env=env,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            pass_fds=[watched],
            process_group=0,
            **streams,
        )
    except OSError as error:
        os.close(held)
        fix = "Check the free memory and the limit on processes, then run the command again."
        raise UnavailableError(f"cannot start {words[0]}: {error}", fix=fix) from error
    finally:
        os.close(watched)
    with child:
        with _running_lock:
            _running.add(child)
        try:
            yield child
        finally:
            with _running_lock:
                _running.discard(child)
            _kill_group(child)
            os.close(held)
