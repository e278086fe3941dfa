"""Give connect and idle time-outs to HTTP clients that have none, or very long ones.

py-rattler can only limit a request's whole time, which would end a slow download, and rattler-build waits
five minutes for each try. So a thread watches the process's connections, and resets them once all are
overdue. That is harmless to one that was only kept alive, and makes the client retry a request that was
waiting, with the next mirror if there is one.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from forgeline.conda import sockets
from forgeline.conda.sockets import Connection
from forgeline.errors import UnavailableError
from forgeline.util.text import plural

STALL_FIX = (
    "Check the network, and the mirrors and proxies in .condarc; then try again. For a server that is slow "
    "to answer, raise remote_read_timeout_secs there."
)

_MAX_TOTAL_SECONDS = 100
"""Stop retrying after waiting this long in all. With the default time-outs, that is after two minutes."""
_LONGEST_BACKOFF = 15
_UNRESPONSIVE_TIMEOUT = 3
_REMEMBER_SECONDS = 300

_given_up: dict[str, float] = {}


@dataclass(frozen=True, kw_only=True)
class Timeouts:
    """The defaults are conda's."""

    connect: float = 9.15
    read: float = 60.0
    retries: int = 3
    unresponsive: frozenset[str] = frozenset()
    """Servers that timed out recently. They get one short try, so that not every variant waits in full."""

    def with_unresponsive(self) -> "Timeouts":
        recent = (peer for peer, at in _given_up.copy().items() if time.monotonic() - at < _REMEMBER_SECONDS)
        return replace(self, unresponsive=frozenset(recent))


@dataclass(frozen=True, kw_only=True)
class Stall:
    peer: str
    seconds: float
    tries: int

    def __str__(self) -> str:
        return f"no answer from {self.peer} for {self.seconds:g} s, {plural(self.tries, 'time')}"

    def remember(self) -> None:
        _given_up[self.peer] = time.monotonic()


class Watchdog:
    """Watches one process for as long as the `with` block lasts."""

    def __init__(
        self,
        pid: int,
        timeouts: Timeouts,
        *,
        give_up: Callable[[Stall], None],
        on_bytes: Callable[[int], None] = lambda _: None,
    ) -> None:
        """The callbacks run in another thread. `on_bytes` gets about how much has arrived so far."""
        self._pid, self._timeouts, self._give_up, self._on_bytes = pid, timeouts, give_up, on_bytes
        self._interval = max(0.02, min(0.5, timeouts.read / 10, timeouts.connect / 10))
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._first_seen: dict[int, float] = {}
        self._received: dict[int, int] = {}
        self._total = 0
        self._cpu = 0.0
        self._reset_at = 0.0
        self._awaits_retry = False
        self.stall: Stall | None = None
        """The latest reset of a process that had nothing else to do."""

    def __enter__(self) -> "Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        is_first = True
        while not self._stopped.wait(self._interval):
            with sockets.connections(self._pid) as connections:
                self._count_bytes(connections, is_first=is_first)
                if stall := self._check(connections, time.monotonic()):
                    self._give_up(stall)
                    return
            is_first = False

    def _count_bytes(self, connections: Sequence[Connection], *, is_first: bool) -> None:
        """The first poll counts nothing, since its connections may have served earlier requests."""
        if not is_first and (more := sum(c.received - self._received.get(c.inode, 0) for c in connections)):
            self._total += more
            self._on_bytes(self._total)
        self._received = {connection.inode: connection.received for connection in connections}

    def _check(self, connections: Sequence[Connection], now: float) -> Stall | None:
        """Reset overdue connections. Returns a stall once it is time to give up."""
        is_new = any(connection.inode not in self._first_seen for connection in connections)
        self._first_seen = {c.inode: self._first_seen.get(c.inode, now) for c in connections}
        cpu_before, self._cpu = self._cpu, sockets.cpu_seconds(self._pid)
        if is_new and self._awaits_retry:  # only a retry shows that a request was waiting
            self._awaits_retry = False
            if self.stall and now - self._reset_at < _LONGEST_BACKOFF and self._is_out_of_retries(self.stall):
                return self.stall
        if not connections or not all(self._is_overdue(connection, now) for connection in connections):
            return None
        newest = max(connections, key=lambda connection: self._first_seen[connection.inode])
        limit = self._limit(newest)
        is_repeat = not self._awaits_retry and now - self._reset_at < 2 * limit + _LONGEST_BACKOFF
        tries = self.stall.tries + 1 if self.stall and is_repeat else 1
        is_busy = self._cpu - cpu_before > max(0.025, self._interval / 4) or sockets.runs_a_command(self._pid)
        self.stall = None if is_busy else Stall(peer=newest.peer, seconds=limit, tries=tries)
        self._reset_at, self._awaits_retry = now, True
        for connection in connections:
            connection.reset()
        return None

    def _limit(self, connection: Connection) -> float:
        limit = self._timeouts.connect if connection.is_connecting else self._timeouts.read
        return min(limit, _UNRESPONSIVE_TIMEOUT) if connection.peer in self._timeouts.unresponsive else limit

    def _is_overdue(self, connection: Connection, now: float) -> bool:
        """True a little early, to come before conda-build's own time-out, whose retries take longer."""
        age = now - self._first_seen[connection.inode]
        waited = age if connection.is_connecting else min(age, connection.silent_seconds)
        return waited + 2 * self._interval >= self._limit(connection)

    def _is_out_of_retries(self, stall: Stall) -> bool:
        is_late = stall.tries > 1 and stall.tries * stall.seconds >= _MAX_TOTAL_SECONDS
        return is_late or stall.tries > self._timeouts.retries or stall.peer in self._timeouts.unresponsive


@contextmanager
def watching(tool: str, timeouts: Timeouts) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with a tool's process id. A stalled tool is killed, and the block raises."""
    stalls: list[Stall] = []

    def start(pid: int) -> None:
        def give_up(stall: Stall) -> None:
            stalls.append(stall)
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

        watchdogs.enter_context(Watchdog(pid, timeouts.with_unresponsive(), give_up=give_up))

    with ExitStack() as watchdogs:
        yield start
    for stall in stalls:
        stall.remember()
        raise UnavailableError(f"{tool} cannot download what it needs: {stall}", fix=STALL_FIX)
