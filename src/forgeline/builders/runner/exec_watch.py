"""See each program that a process or its descendants start, with seccomp's user notifications.

Unlike wrappers on PATH, this changes nothing that a build finds. Unlike ptrace, it leaves debuggers and
sanitizers working.
"""

import ctypes
import fcntl
import os
import re
import select
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import NamedTuple

# The audit architecture, and the numbers of seccomp and execve.
_PROCESSORS = {"x86_64": (0xC000003E, 317, 59), "aarch64": (0xC00000B7, 277, 221)}
_OLDEST_KERNEL = [5, 9]

_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NOTIFY, _ALLOW = 0x7FC00000, 0x7FFF0000
_SET_FILTER, _NEW_LISTENER, _ALLOW_SPECULATION = 1, 8, 4
_SET_NO_NEW_PRIVILEGES = 38
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_REQUEST = struct.Struct("QIIiIQ6Q")
_CHUNK = 256


class Call(NamedTuple):
    """A process that waits in `execve`."""

    pid: int
    path_address: int
    argv_address: int

    def path(self) -> str:
        with self._memory() as memory:
            return _string(memory, self.path_address)

    def arguments(self) -> list[str]:
        with self._memory() as memory:
            words = []
            for address in count(self.argv_address, 8):
                if not (pointer := int.from_bytes(os.pread(memory, 8, address), sys.byteorder)):
                    break
                words.append(_string(memory, pointer))
            return words[1:]

    @contextmanager
    def _memory(self) -> Iterator[int]:
        memory = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
        try:
            yield memory
        finally:
            os.close(memory)


def install() -> int:
    """From now on, each `execve` of this process and its descendants waits for the returned listener."""
    system = os.uname()
    if system.sysname != "Linux" or system.machine not in _PROCESSORS:
        raise OSError(f"this is {system.sysname} on {system.machine}")
    if [int(number) for number in re.findall(r"\d+", system.release)[:2]] < _OLDEST_KERNEL:
        raise OSError("that takes Linux 5.9 or later")
    architecture, seccomp, execve = _PROCESSORS[system.machine]
    steps = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, 3, architecture),
        (_LOAD, 0, 0, 0),
        (_JUMP_IF_EQUAL, 0, 1, execve),
        (_RETURN, 0, 0, _NOTIFY),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    words = map(ctypes.c_long, (seccomp, _SET_FILTER, _NEW_LISTENER | _ALLOW_SPECULATION))
    if (listener := int(libc.syscall(*words, program))) < 0:
        raise OSError(f"seccomp failed: {os.strerror(ctypes.get_errno())}")
    return listener


@contextmanager
def next_call(listener: int) -> Iterator[Call | None]:
    """The call goes on when the block ends. None if its process was interrupted."""
    request = bytearray(_REQUEST.size)
    try:
        fcntl.ioctl(listener, _RECEIVE, request)
    except OSError:
        yield None
        return
    id_, pid, _, _, _, _, path, argv, *_ = _REQUEST.unpack(request)
    try:
        yield Call(pid, path, argv)
    finally:
        with suppress(OSError):
            fcntl.ioctl(listener, _SEND, bytearray(struct.pack("QqiI", id_, 0, 0, _CONTINUE)))


def release(listener: int) -> None:
    """A server that a script left running could start no program without a listener, so one stays with it."""
    events = select.poll()
    events.register(listener, select.POLLIN)
    if any(event & select.POLLHUP for _, event in events.poll(0)) or os.fork():
        return
    os.setsid()
    os.chdir("/")
    os.closerange(0, listener)
    while not events.poll()[0][1] & ~select.POLLIN:
        with next_call(listener):
            pass
    os._exit(0)


def _string(memory: int, address: int) -> str:
    data = b""
    while chunk := os.pread(memory, _CHUNK - (address + len(data)) % _CHUNK, address + len(data)):
        text, end, _ = chunk.partition(b"\0")
        data += text
        if end:
            break
    return os.fsdecode(data)
