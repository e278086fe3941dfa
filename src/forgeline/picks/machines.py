"""Parse `--machine`."""

from collections.abc import Collection, Iterable, Sequence

from forgeline.cuda import MACHINES, Machine
from forgeline.errors import InputError
from forgeline.util.text import did_you_mean

_FORM = "Write any of cuda=12.4,gpu=9.0,glibc=2.28."


def select_machines(texts: Iterable[str], profiles: Sequence[Machine] = ()) -> tuple[Machine, ...]:
    """A machine for each text: the name of one of `profiles` or of a built-in one, or `KEY=VALUE,...`."""
    named = {machine.name: machine for machine in (*MACHINES, *profiles)}
    return tuple(named.get(text) or _parse_machine(text, named) for text in dict.fromkeys(texts))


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
