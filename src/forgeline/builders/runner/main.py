"""Run one script of a recipe: with our variables, in the sandbox or watched, and with its output as UTF-8."""

import codecs
import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, TypedDict

from forgeline.builders.runner import compiler_wrappers, exec_watch, last_script, project_versions
from forgeline.builders.runner.tool_log import UNWATCHED, ToolLog

LOADER_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD")
"""Our Python needs its own values, so the script's arrive under other names."""
SAVED = "FORGELINE_SAVED_"

_DRAIN_SECONDS = 2


class Settings(TypedDict):
    folder: str
    variables: dict[str, str]
    """Each is set unless the recipe has set it."""
    not_on_path: list[str]
    sandbox: list[str]
    """The words to put before the command."""
    tool_log: str | None
    waits_for_output: bool
    """Whether the script counts as running while a process that it left behind holds its output."""
    stop_before: str | None
    """The package whose script is not run. The builder is killed there, so that it removes nothing."""


def main(settings_file: str, *command: str) -> int:
    settings: Settings = json.loads(Path(settings_file).read_bytes())
    variables = settings["variables"] | _script_environment()
    for folder in settings["not_on_path"]:
        _take_off_path(folder, variables)
    if compiler_wrappers.SLOTS_VARIABLE in settings["variables"]:
        compiler_wrappers.install(Path.cwd(), Path(settings["folder"]))
    if settings["stop_before"] and last_script.is_script_of(settings["stop_before"], command, variables):
        last_script.write(Path(settings["folder"]), command, variables)
        os.killpg(0, signal.SIGKILL)
    log = ToolLog(Path(settings["tool_log"]), Path(settings["folder"])) if settings["tool_log"] else None
    source = Path.cwd()
    output, script_output = os.pipe()
    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        _exec_script([*settings["sandbox"], *command], variables, script_output, theirs if log else None)
    os.close(script_output)
    theirs.close()
    listener = None
    if log:
        reason, descriptors, _, _ = socket.recv_fds(ours, 1024, 1)
        if (listener := next(iter(descriptors), None)) is None:
            log.add(UNWATCHED, reason.decode())
    status = _supervise(pid, output, listener, log, waits=settings["waits_for_output"])
    if listener is not None:
        exec_watch.release(listener)
    project_versions.write(source, Path(settings["folder"]))
    if status:
        with suppress(OSError):  # the disk may be full, or the script may have removed its folder
            last_script.write(Path(settings["folder"]), command, variables)
    return status if status >= 0 else 128 - status


def _script_environment() -> dict[str, str]:
    variables = dict(os.environ)
    with suppress(OSError):  # Python sets LC_CTYPE for itself
        if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
            variables.pop("LC_CTYPE", None)
    for name in LOADER_VARIABLES:
        variables.pop(name, None)
        if SAVED + name in variables:
            variables[name] = variables.pop(SAVED + name)
    return variables


def _take_off_path(folder: str, variables: dict[str, str]) -> None:
    if "PATH" in variables:
        variables["PATH"] = variables["PATH"].replace(f"{folder}:", "", 1)
    for file in filter(Path.is_file, map(Path, last_script.ACTIVATION_FILES)):
        file.write_bytes(file.read_bytes().replace(os.fsencode(f"{folder}:"), b""))


def _exec_script(
    command: list[str], variables: dict[str, str], output: int, watcher: socket.socket | None
) -> NoReturn:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if watcher:
            try:
                listener = exec_watch.install()
            except OSError as error:
                watcher.send(str(error).encode())
            else:
                socket.send_fds(watcher, [b"."], [listener])
                os.close(listener)
        os.execvpe(command[0], command, variables)
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))
    finally:
        os._exit(127)


def _supervise(pid: int, output: int, listener: int | None, log: ToolLog | None, *, waits: bool) -> int:
    """Pass on the script's output and let its programs start, until it ends. Returns its status."""
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    events, is_open = select.poll(), True
    for descriptor in (output, listener):
        if descriptor is not None:
            events.register(descriptor, select.POLLIN)
    status, deadline = None, float("inf")
    while status is None or is_open:
        for descriptor, event in events.poll(200 if is_open else 10):
            if descriptor == output:
                is_open = bool(data := os.read(output, 2**20))
                text = decoder.decode(data, final=not is_open).replace("\0", r"\x00")
                sys.stdout.buffer.write(text.encode())
                sys.stdout.buffer.flush()
                if not is_open:
                    events.unregister(output)
            elif log and event & select.POLLIN:
                with exec_watch.next_call(descriptor) as call:
                    if call:
                        log.observe(call)
            else:
                events.unregister(descriptor)
        if time.monotonic() > deadline:
            break
        if status is None and (ended := os.waitpid(pid, os.WNOHANG))[0]:
            status = os.waitstatus_to_exitcode(ended[1])
            deadline = deadline if waits else time.monotonic() + _DRAIN_SECONDS
    assert status is not None
    return status
