"""Write CMake syntax: quote arguments, and merge the commands of several build modes under `if()`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from forgeline.vsimport.cmake_model import BuildMode, BuildType

_WIDTH = 110
_IN_GENERATOR_EXPRESSION = {">": "$<ANGLE-R>", ",": "$<COMMA>"}


@dataclass(frozen=True)
class GeneratedCommand:
    """The command `name(head values tail)`. All its parts are already quoted for CMake."""

    name: str
    head: str
    values: tuple[str, ...] = ()
    is_atomic: bool = True
    """If false, the values are independent, and those that all build modes share are written once."""
    tail: str = ""

    def render(self, indent: str = "") -> list[str]:
        values = [*self.values, self.tail] if self.tail else self.values
        line = f"{indent}{self.name}({' '.join(filter(None, (self.head, *values)))})"
        if len(line) <= _WIDTH or not self.values:
            return [line]
        return [f"{indent}{self.name}({self.head}", *(f"{indent}  {value}" for value in values), f"{indent})"]


def per_value(name: str, head: str, values: Iterable[str]) -> list[GeneratedCommand]:
    """Make one command for each value. `merge_modes` joins them again where it can."""
    return [GeneratedCommand(name, head, (value,), is_atomic=False) for value in values]


def escape(text: str) -> str:
    """Escape text for use inside a quoted argument."""
    return re.sub(r'[\\"$;]', r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")


def quote(cmake: str) -> str:
    """Quote an argument if needed. It may hold escaped text, variables and generator expressions."""
    return cmake if re.fullmatch(r"[\w.+:=/,-]+", cmake, re.ASCII) else f'"{cmake}"'


def argument(text: str) -> str:
    """Turn plain text into one argument."""
    return quote(escape(text))


def guard_argument(cmake: str, conditions: Iterable[str]) -> str:
    """Wrap an argument in generator expressions, so that it applies only if all conditions hold."""
    conditions = [condition for condition in conditions if condition]
    if conditions:
        cmake = re.sub(r"[>,]", lambda match: _IN_GENERATOR_EXPRESSION[match.group()], cmake)
    for condition in conditions:
        cmake = f"$<{condition}:{cmake}>"
    return quote(cmake)


def comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else "?" for character in text)


def merge_modes(commands: Mapping[BuildMode, Sequence[GeneratedCommand]], indent: str = "") -> list[str]:
    """Render the commands that all build modes share, then the others under their conditions."""
    modes_of: dict[GeneratedCommand, set[BuildMode]] = {}
    for mode, mode_commands in commands.items():
        for command in mode_commands:
            modes_of.setdefault(command, set()).add(mode)
    blocks: dict[str, list[GeneratedCommand]] = {"": []}
    for command, modes in modes_of.items():
        blocks.setdefault(mode_condition(modes, set(commands)), []).append(command)
    lines = []
    for test, block in blocks.items():
        inner = [
            line for command in _join_values(block) for line in command.render(indent + "  " * bool(test))
        ]
        lines += wrap_in_if(test, inner, indent)
    return lines


def wrap_in_if(test: str, lines: list[str], indent: str = "") -> list[str]:
    return [f"{indent}if({test})", *lines, f"{indent}endif()"] if test else lines


def mode_condition(modes: set[BuildMode], among: set[BuildMode]) -> str:
    """The `if()` condition that selects `modes` from `among`. Empty if they are the same."""

    def types(group: set[BuildMode], cuda: bool) -> set[BuildType]:
        return {mode.build_type for mode in group if mode.cuda == cuda}

    backends = sorted({mode.cuda for mode in modes})
    tests = {cuda: _build_type_test(types(modes, cuda), types(among, cuda)) for cuda in backends}
    if len(set(tests.values())) == 1 and set(tests) == {mode.cuda for mode in among}:
        return next(iter(tests.values()))
    terms = [
        " AND ".join(filter(None, ("WITH_CUDA" if cuda else "NOT WITH_CUDA", test)))
        for cuda, test in tests.items()
    ]
    return terms[0] if len(terms) == 1 else " OR ".join(f"({term})" for term in terms)


def _build_type_test(types: set[BuildType], among: set[BuildType]) -> str:
    """The condition that selects `types`. Unknown ones, such as RelWithDebInfo, count as Release."""
    if types == among:
        return ""
    negated = "Release" in types
    named = sorted(among - types if negated else types)
    test = f'STREQUAL "{named[0]}"' if len(named) == 1 else f'MATCHES "^({"|".join(named)})$"'
    return f"{'NOT ' * negated}CMAKE_BUILD_TYPE {test}"


def _join_values(commands: list[GeneratedCommand]) -> Iterator[GeneratedCommand]:
    groups: dict[GeneratedCommand, list[str]] = {}
    for command in commands:
        key = command if command.is_atomic else replace(command, values=())
        groups.setdefault(key, []).extend(command.values)
    return (replace(command, values=tuple(values)) for command, values in groups.items())
