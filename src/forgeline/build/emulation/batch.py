"""Translate the plain lines of a batch script into bash. Wine's cmd cannot be trusted with a test."""

import re
import shlex
from collections.abc import Callable, Mapping

_NOTHING = re.compile(
    r"@?(rem\b.*|::.*|echo (on|off)|if (errorlevel 1|%errorlevel% neq 0) exit( /b)? (1|%errorlevel%)"
    r"|exit( /b)? 0|)",
    re.IGNORECASE,
)
_EXISTS = re.compile(r'if (not )?exist ("[^"]+"|\S+) \(?exit( /b)? [1-9]\d*\)?', re.IGNORECASE)
_WORDS = re.compile(r'(?:"[^"]*"|[^\s"])+')
_SYNTAX = re.compile(r"[&|<>^()!%]")


def to_bash(
    script: str, variables: Mapping[str, str], is_program: Callable[[str], bool]
) -> tuple[list[str], str]:
    """The commands up to the first line that needs cmd, and that line, if there is one.

    `variables` hold this machine's paths.
    """
    commands: list[str] = []
    for line in filter(lambda text: not _NOTHING.fullmatch(text), map(str.strip, script.splitlines())):
        if not (command := _command(line, variables, is_program)):
            return commands, line
        commands.append(command)
    return commands, ""


def _command(line: str, variables: Mapping[str, str], is_program: Callable[[str], bool]) -> str:
    def expand(word: str) -> str:
        return re.sub(r"%(\w+)%", lambda found: variables[found[1].upper()], word.replace('"', ""))

    if {name.upper() for name in re.findall(r"%(\w+)%", line)} - variables.keys():
        return ""
    if found := _EXISTS.fullmatch(line):
        path = shlex.quote(re.sub(r"[\\/]+", "/", expand(found[2])).rstrip("/"))
        return f"exists {path}" if found[1] else f"absent {path}"
    program, *arguments = map(expand, _WORDS.findall(line) or [""])
    if _SYNTAX.search(re.sub(r'%\w+%|"[^"]*"', "", line)) or not is_program(program):
        return ""
    return shlex.join(["wine", program.replace("\\", "/"), *arguments])
