"""Parse `--machine`."""

import logging
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from forgeline.cuda import MACHINES, Machine
from forgeline.cuda.machines import OTHER_MACHINES
from forgeline.errors import InputError
from forgeline.picks.host import THIS, this_host
from forgeline.platforms import DEFAULT_PLATFORM, current_platform
from forgeline.util.text import did_you_mean

_log = logging.getLogger(__name__)

_FORM = "Write any of cuda=12.4,gpu=9.0,glibc=2.28,cpu-level=3."


def select_machines(texts: Iterable[str], profiles: Sequence[Machine] = ()) -> tuple[Machine, ...]:
    """The machines for each text: `this`, the name of a profile or a built-in one, or `KEY=VALUE,...`."""
    # Where platforms share a name, linux-64's machine counts.
    named = {machine.name: machine for machine in (*chain(*OTHER_MACHINES.values()), *MACHINES, *profiles)}
    machines: list[Machine] = []
    for text in dict.fromkeys(texts):
        if text == THIS and text not in named:
            machines += _this_machine()
        else:
            machines.append(named.get(text) or _parse_machine(text, [THIS, *named]))
    return tuple(machines)


def default_platform(texts: Collection[str]) -> str:
    return current_platform() if THIS in texts else DEFAULT_PLATFORM


def _this_machine() -> tuple[Machine, ...]:
    host = this_host()
    if host.driver.fault:
        _log.warning("On this machine, %s", host.driver.fault)
    return host.machines


def _parse_machine(text: str, names: Collection[str]) -> Machine:
    if "=" not in text:
        fix = f"{did_you_mean(text, names)}{_FORM} Or name one of: {', '.join(names)}."
        raise InputError(f"no machine is named {text!r}", fix=fix)
    fields: dict[str, str] = {}
    for part in text.removeprefix("cpu,").split(","):
        key, _, value = map(str.strip, part.partition("="))
        if key not in Machine.KEYS or key in fields or not value:
            raise InputError(f"cannot use {part!r} in machine {text!r}", fix=_FORM)
        fields[key] = value
    return Machine.from_fields(text, fields)
