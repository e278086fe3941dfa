"""Time several commands in turns, and print each one's speed-up over the first."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of all its processes together, sampled, or of the largest one if that is more."""


def measure(command: list[str]) -> Cost:
    start, done, samples = time.perf_counter(), Event(), [0]

    def sample(group: int) -> None:
        while not done.wait(0.25):
            samples.append(_resident_bytes(group))

    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
    ) as child:
        Thread(target=sample, args=[child.pid]).start()
        _, status, usage = os.wait4(child.pid, 0)
        done.set()
    if os.waitstatus_to_exitcode(status) != 0:
        sys.exit(f"failed: {command}")
    peak = max(*samples, usage.ru_maxrss * 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6)


def compare(sides: Mapping[str, list[str]], rounds: int) -> None:
    measured = [[measure(command) for command in sides.values()] for _ in range(rounds)]
    costs = [_summary(side) for side in zip(*measured, strict=True)]
    for name, cost in zip(sides, costs, strict=True):
        wall, cpu = costs[0].seconds / cost.seconds, costs[0].cpu_seconds / cost.cpu_seconds
        print(
            f"{name:12} {cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} CPU s {cost.megabytes:6.0f} MB"
            f"  {wall:.2f} times as fast, {cpu:.2f} in CPU time"
        )


def _summary(costs: Iterable[Cost]) -> Cost:
    seconds, cpu_seconds, megabytes = zip(*costs, strict=True)
    return Cost(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes))


def _resident_bytes(group: int) -> int:
    pages = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            fields = path.read_text().rpartition(")")[2].split()
            pages += int(fields[21]) if int(fields[2]) == group else 0
    return pages * os.sysconf("SC_PAGE_SIZE")
