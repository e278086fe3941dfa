"""CMake's syntax: quoting, and commands that hold in some slots only."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from forgeline.vsimport.cmake_model import BuildType, Slot

_WIDTH = 110
_IN_GENERATOR_EXPRESSION = {">": "$<ANGLE-R>", ",": "$<COMMA>"}


@dataclass(frozen=True)
class Command:
    """`name(head values tail)`, in which all words are CMake already."""

    name: str
    head: str
    values: tuple[str, ...] = ()
    is_whole: bool = True
    """If false, each value stands by itself, and those that all slots share are written once."""
    tail: str = ""

    def lines(self, indent: str = "") -> list[str]:
        values = [*self.values, self.tail] if self.tail else self.values
        line = f"{indent}{self.name}({' '.join(filter(None, (self.head, *values)))})"
        if len(line) <= _WIDTH or not self.values:
            return [line]
        return [f"{indent}{self.name}({self.head}", *(f"{indent}  {value}" for value in values), f"{indent})"]


def each(name: str, head: str, values: Iterable[str]) -> list[Command]:
    return [Command(name, head, (value,), is_whole=False) for value in values]


def escaped(text: str) -> str:
    """Text for the inside of a quoted argument."""
    return re.sub(r'[\\"$;]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")


def quoted(cmake: str) -> str:
    """One argument, from `escaped` text and our own variables and expressions."""
    return cmake if re.fullmatch(r"[\w.+:=/,-]+", cmake, re.ASCII) else f'"{cmake}"'


def word(text: str) -> str:
    return quoted(escaped(text))


def guarded(cmake: str, conditions: Iterable[str]) -> str:
    """An argument that counts only where generator expressions' conditions hold."""
    conditions = [condition for condition in conditions if condition]
    if conditions:
        cmake = re.sub(r"[>,]", lambda match: _IN_GENERATOR_EXPRESSION[match.group()], cmake)
    for condition in conditions:
        cmake = f"$<{condition}:{cmake}>"
    return quoted(cmake)


def comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else "?" for character in text)


def merged(commands: Mapping[Slot, Sequence[Command]], indent: str = "") -> list[str]:
    """The commands of several slots: what all share, then the rest under its conditions."""
    slots_of: dict[Command, set[Slot]] = {}
    for slot, own in commands.items():
        for command in own:
            slots_of.setdefault(command, set()).add(slot)
    blocks: dict[str, list[Command]] = {"": []}
    for command, slots in slots_of.items():
        blocks.setdefault(condition(slots, set(commands)), []).append(command)
    lines = []
    for test, block in blocks.items():
        inner = [line for command in _joined(block) for line in command.lines(indent + "  " * bool(test))]
        lines += under(test, inner, indent)
    return lines


def under(test: str, lines: list[str], indent: str = "") -> list[str]:
    return [f"{indent}if({test})", *lines, f"{indent}endif()"] if test else lines


def condition(slots: set[Slot], among: set[Slot]) -> str:
    """The test for `if()` that tells some slots from the others. Empty if there are no others."""

    def types(group: set[Slot], cuda: bool) -> set[BuildType]:
        return {slot.build_type for slot in group if slot.cuda == cuda}

    backends = sorted({slot.cuda for slot in slots})
    tests = {cuda: _build_type_test(types(slots, cuda), types(among, cuda)) for cuda in backends}
    if len(set(tests.values())) == 1 and set(tests) == {slot.cuda for slot in among}:
        return next(iter(tests.values()))
    terms = [
        " AND ".join(filter(None, ("WITH_CUDA" if cuda else "NOT WITH_CUDA", test)))
        for cuda, test in tests.items()
    ]
    return terms[0] if len(terms) == 1 else " OR ".join(f"({term})" for term in terms)


def _build_type_test(types: set[BuildType], among: set[BuildType]) -> str:
    """A build type that the projects do not know, such as RelWithDebInfo, gets what Release gets."""
    if types == among:
        return ""
    negated = "Release" in types
    named = sorted(among - types if negated else types)
    test = f'STREQUAL "{named[0]}"' if len(named) == 1 else f'MATCHES "^({"|".join(named)})$"'
    return f"{'NOT ' * negated}CMAKE_BUILD_TYPE {test}"


def _joined(commands: list[Command]) -> Iterator[Command]:
    groups: dict[Command, list[str]] = {}
    for command in commands:
        key = command if command.is_whole else replace(command, values=())
        groups.setdefault(key, []).extend(command.values)
    return (replace(command, values=tuple(values)) for command, values in groups.items())
