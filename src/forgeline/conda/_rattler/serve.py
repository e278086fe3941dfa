"""The worker's main loop: pickled questions in, pickled answers out."""

import asyncio
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any, NoReturn

from forgeline.conda._rattler.session import Session
from forgeline.conda.credentials import redact
from forgeline.errors import ForgelineError


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _serve()
    except BaseException:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(1)


def _serve() -> NoReturn:
    # The pipes move aside, so that packages' link scripts can neither read questions nor garble answers.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    questions: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> NoReturn:
        try:
            while True:
                questions.put(pickle.load(incoming))
        finally:
            os._exit(0)

    def send(kind: str, value: object) -> None:
        outgoing.write(pickle.dumps((kind, value)))
        outgoing.flush()

    threading.Thread(target=listen, daemon=True).start()
    loop, session = asyncio.new_event_loop(), None
    while True:
        condarc, job, arguments = questions.get()
        session = session or Session(condarc, progress=lambda text: send("progress", text))
        send(*loop.run_until_complete(_answer(session, job, arguments)))


async def _answer(session: Session, job: str, arguments: tuple[object, ...]) -> tuple[str, object]:
    module, function = job.split(".")
    try:
        run = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        return "result", await run(session, *arguments)
    except (ForgelineError, OSError) as error:
        return "error", error
    except Exception:
        return "error", RuntimeError(redact(traceback.format_exc()))
