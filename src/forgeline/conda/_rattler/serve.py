"""The worker's main loop: read pickled calls, write pickled replies."""

import asyncio
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NoReturn

from forgeline.conda._rattler import archives, info_files, matching, publishing
from forgeline.conda._rattler.install import install
from forgeline.conda._rattler.session import Session, default_alias, locate
from forgeline.conda._rattler.solve import names, preload, search, solve
from forgeline.conda.credentials import redact
from forgeline.conda.operations import Operations
from forgeline.conda.progress import Transfer
from forgeline.conda.timeouts import STALL_FIX, Stall, Watchdog
from forgeline.conda.worker import Progress, Reply, WorkerCall
from forgeline.errors import ForgelineError, UnavailableError


class _Rattler(Session):
    """Implements `Operations`: each function takes the session as its first argument."""

    solve = solve
    search = search
    names = names
    preload = preload
    locate = locate
    default_alias = default_alias
    parse_spec = matching.parse_spec
    matches = matching.matches
    version_ranks = matching.version_ranks
    detected_virtual_packages = matching.detected_virtual_packages
    install = install
    download = archives.download
    read_member = info_files.read_member
    index_entries = archives.index_entries
    read_records = publishing.read_records
    read_afresh = publishing.read_afresh
    served_sha256 = publishing.served_sha256
    fetch_file = publishing.fetch_file
    s3_endpoint = publishing.s3_endpoint


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _serve()
    except BaseException:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)


def _serve() -> NoReturn:
    # The pipes move aside, so that packages' link scripts can neither read calls nor garble replies.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[WorkerCall] = queue.SimpleQueue()
    sending = threading.Lock()

    def listen() -> NoReturn:
        try:
            while True:
                calls.put(pickle.load(incoming))
        finally:
            os._exit(0)

    def send(message: Reply | Progress) -> None:
        with sending:
            outgoing.write(pickle.dumps(message))
            outgoing.flush()

    threading.Thread(target=listen, daemon=True).start()
    loop, session = asyncio.new_event_loop(), None
    while True:
        call = calls.get()
        session = session or _Rattler(call.condarc, progress=lambda text: send(Progress(text)))
        send(_run_watched(loop, session, call, send))


def _run_watched(
    loop: asyncio.AbstractEventLoop, session: _Rattler, call: WorkerCall, send: Callable[[Reply], None]
) -> Reply:
    def give_up(stall: Stall) -> None:
        error = UnavailableError(f"cannot download {session.transfer.what}: {stall}", fix=STALL_FIX)
        send(Reply(error=error, stall=stall))

    def on_bytes(received: int) -> None:
        if line := session.transfer.progress_line(received):
            session.progress(line)

    session.transfer = Transfer("packages")
    with Watchdog(os.getpid(), call.timeouts, give_up=give_up, on_bytes=on_bytes) as watchdog:
        reply = loop.run_until_complete(_answer(session, call))
    if watchdog.stall and isinstance(reply.error, UnavailableError):  # rattler gave up first
        return Reply(error=UnavailableError(f"{reply.error} ({watchdog.stall})", fix=STALL_FIX))
    return reply


async def _answer(session: Operations, call: WorkerCall) -> Reply:
    try:
        return Reply(result=await getattr(session, call.operation)(*call.args, **call.kwargs))
    except (ForgelineError, OSError) as error:
        return Reply(error=error)
    except Exception:
        return Reply(error=RuntimeError(redact(traceback.format_exc())))
