"""The machines to solve for, as `--machine` names them."""

import difflib
from collections.abc import Iterable, Sequence

from forgeline.cuda import MACHINES, Machine
from forgeline.errors import InputError

_FORM = "Write cpu, or any of cuda=12.4,gpu=9.0,glibc=2.28."


def select_machines(texts: Iterable[str], profiles: Sequence[Machine] = ()) -> tuple[Machine, ...]:
    """A machine for each text: the name of one of `profiles` or of a built-in one, or `KEY=VALUE,...`."""
    named = {machine.name: machine for machine in (*MACHINES, *profiles)}
    return tuple(named.get(text) or _described(text, named) for text in dict.fromkeys(texts))


def _described(text: str, names: Iterable[str]) -> Machine:
    if "=" not in text:
        hint = "".join(f"Did you mean {near}? " for near in difflib.get_close_matches(text, list(names), n=1))
        raise InputError(f"no machine is named {text!r}", fix=hint + _FORM)
    fields: dict[str, str] = {}
    for part in text.removeprefix("cpu,").split(","):
        key, _, value = map(str.strip, part.partition("="))
        if key not in Machine.KEYS or key in fields or not value:
            raise InputError(f"cannot use {part!r} in machine {text!r}", fix=_FORM)
        fields[key] = value
    return Machine.from_fields(text, fields)
