"""Parses an nvcc command line into typed flags, and renders flags as a command line."""

import difflib
import re
import shlex
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from forgeline.errors import InputError
from forgeline.nvcc.host_flags import is_gcc_flag
from forgeline.nvcc.options import OPTIONS, NvccOption

_BY_SPELLING = {spelling: option for option in OPTIONS.values() for spelling in option.spellings}
_BY_LETTERS = {re.sub("[-_]", "", spelling): option for spelling, option in _BY_SPELLING.items()}
_ATTACHED = re.compile(r"(-[DUILlO]|-[tm](?=\d))(.+)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Flag:
    """An option with its value. If `option` is None, a file name or a word that nvcc does not know."""

    words: tuple[str, ...]
    """The words as typed, so that a flag that needs no correction is rendered unchanged."""
    option: NvccOption | None = None
    value: str | None = None
    misspelt: bool = False
    """Whether `option` is only the closest match to what was typed."""

    @classmethod
    def of(cls, name: str, value: str | None = None) -> "Flag":
        """Create a flag from an option's long name, in its usual spelling."""
        option = OPTIONS[name]
        separator = "" if value is None or option.short in set("DUILlOm") else "="
        return cls(words=(f"{option.spellings[-1]}{separator}{value or ''}",), option=option, value=value)

    def __str__(self) -> str:
        return shlex.join(self.words)

    @property
    def name(self) -> str | None:
        return self.option.name if self.option else None

    @property
    def has_variable(self) -> bool:
        """Whether it contains a shell or build-tool variable, and so cannot be validated."""
        return any("$" in word for word in self.words)

    @property
    def is_codegen(self) -> bool:
        """Whether it is -arch, -code or -gencode."""
        return self.name in ("gpu-architecture", "gpu-code", "generate-code")


def parse(line: str | Iterable[str]) -> tuple[Flag, ...]:
    """Parse words, or a line quoted as for a POSIX shell. Invalid flags are left for `validate` to report."""
    try:
        words = deque(shlex.split(line) if isinstance(line, str) else line)
    except ValueError as error:
        fix = "Close each quote, as for a POSIX shell."
        raise InputError(f"cannot split the nvcc flags into words: {str(error).lower()}", fix=fix) from error
    flags = []
    while words:
        flags.append(_next_flag(words))
    return tuple(flags)


def render(flags: Iterable[Flag]) -> str:
    """Join flags into a line quoted for a POSIX shell."""
    return " ".join(map(str, flags))


def _next_flag(words: deque[str]) -> Flag:
    word = words.popleft()
    spelling, equals, value = word.partition("=")
    exact = _BY_SPELLING.get(spelling)
    if not exact and (attached := _ATTACHED.fullmatch(word)):
        return Flag(words=(word,), option=_BY_SPELLING[attached[1]], value=attached[2])
    option = exact or _nearest_option(word, spelling)
    if option is None:
        return Flag(words=(word,))
    if not equals and words and _is_value(words[0], option):
        return Flag(words=(word, words[0]), option=option, value=words.popleft(), misspelt=not exact)
    return Flag(words=(word,), option=option, value=value if equals else None, misspelt=not exact)


def _nearest_option(word: str, spelling: str) -> NvccOption | None:
    if not word.startswith("-") or is_gcc_flag(word):
        return None
    near = difflib.get_close_matches(re.sub("[-_]", "", spelling), _BY_LETTERS, n=1, cutoff=0.85)
    return _BY_LETTERS[near[0]] if near else None


def _is_value(word: str, option: NvccOption) -> bool:
    """Return whether a word is the option's value.

    nvcc takes any next word. Where that is clearly a mistake, treat the value as missing and keep the word.
    """
    if option.choices or option.takes == "number":
        return not word.startswith("-") and not word.endswith(".cu")
    return option.takes != "nothing"
