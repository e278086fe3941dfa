"""Look at a process's TCP connections through Linux's kernel, and reset them."""

import ctypes
import fcntl
import os
import socket
import struct
import termios
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_ESTABLISHED, _SYN_SENT = 1, 2
_TCP_INFO = struct.Struct("B43xI4xI72xQ")  # tcpi_state, last_data_sent, last_data_recv and bytes_received
_SO_PEERNAME = 28  # unlike getpeername, it answers while connecting
_SYS_PIDFD_OPEN, _SYS_PIDFD_GETFD = 434, 438

_libc = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True, kw_only=True)
class Connection:
    handle: socket.socket
    inode: int
    peer: str
    is_connecting: bool
    silent_seconds: float
    """Zero while data waits to be read: then the process is slow, and not its peer."""
    received: int

    def reset(self) -> None:
        """Fail the connection's request. A plain shutdown could pass for the end of a complete answer."""
        unspecified = bytes(16)
        _libc.connect(self.handle.fileno(), unspecified, len(unspecified))


@contextmanager
def connections(pid: int) -> Iterator[list[Connection]]:
    """The open connections of this process or of a child. Empty where the system does not show them."""
    with ExitStack() as handles:
        found: list[Connection] = []
        for link in _entries(f"/proc/{pid}/fd"):
            with suppress(OSError, struct.error):  # it was closed meanwhile, or is not TCP
                if str(link.readlink()).startswith("socket:"):
                    handle = handles.enter_context(_duplicate(pid, int(link.name)))
                    found += filter(None, [_describe(handle)])
        yield found


def cpu_seconds(pid: int) -> float:
    with suppress(OSError):
        user, system = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    return 0


def runs_a_command(pid: int) -> bool:
    """Whether the process has a child other than the silent one that `util.process` gives it."""
    for thread in _entries(f"/proc/{pid}/task"):
        with suppress(OSError):
            for child in (thread / "children").read_text().split():
                if Path(f"/proc/{child}/fd/1").readlink() != Path(os.devnull):
                    return True
    return False


def _entries(folder: str) -> list[Path]:
    with suppress(OSError):
        return list(Path(folder).iterdir())
    return []


def _duplicate(pid: int, number: int) -> socket.socket:
    if pid == os.getpid():
        copy = os.dup(number)
    else:
        process = _libc.syscall(_SYS_PIDFD_OPEN, pid, 0)  # conda-forge builds Python without os.pidfd_open
        copy = _libc.syscall(_SYS_PIDFD_GETFD, process, number, 0)
        os.close(process)
        if copy < 0:
            raise OSError(ctypes.get_errno(), "pidfd_getfd")
    try:
        return socket.socket(fileno=copy)
    except OSError:
        os.close(copy)
        raise


def _describe(handle: socket.socket) -> Connection | None:
    state, since_sent, since_received, received = _TCP_INFO.unpack(
        handle.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
    )
    if state not in (_ESTABLISHED, _SYN_SENT):
        return None
    is_v4 = handle.family == socket.AF_INET
    address = handle.getsockopt(socket.SOL_SOCKET, _SO_PEERNAME, 16 if is_v4 else 28)
    host = socket.inet_ntop(handle.family, address[4:8] if is_v4 else address[8:24])
    has_unread = any(fcntl.ioctl(handle, termios.FIONREAD, bytes(4)))
    return Connection(
        handle=handle,
        inode=os.fstat(handle.fileno()).st_ino,
        peer=f"{host} port {int.from_bytes(address[2:4])}",
        is_connecting=state == _SYN_SENT,
        silent_seconds=0 if has_unread else min(since_sent, since_received) / 1000,
        received=received,
    )
